//! What a chart lets its users set, read from its files. Any chart will do, and it needs no Helm.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    files::Files,
    model::Mode,
    object::{json::Json, schema::Schema, yaml},
};

/// How the names of those values end that charts pass on to Kubernetes whole. Their keys are data, not settings.
const PASSED_ON: [&str; 11] = [
    "affinity",
    "annotations",
    "env",
    "labels",
    "probe",
    "resources",
    "securitycontext",
    "selector",
    "strategy",
    "config",
    "args",
];
/// Opens the list of install modes in a generated chart's `_helpers.tpl`.
const MODE_LIST: &str = "(has $mode (list ";
/// A generated schema has this key for the subchart of large CRDs, and nobody sets it.
const CRD_SUBCHART: &str = "crd-data";
/// A schema can refer to itself.
const MAX_DEPTH: usize = 16;

#[derive(Clone)]
pub struct ChartInterface {
    values: Value,
    schema: Value,
    /// Only a chart that dunnage generated tells them.
    pub(super) modes: Option<Vec<Mode>>,
}

/// One value, in one version of the chart.
#[derive(Clone, Copy)]
struct Node<'a> {
    default: &'a Value,
    schema: Schema<'a>,
    root: &'a Value,
}

impl<'a> Node<'a> {
    fn new(default: &'a Value, mut schema: &'a Value, root: &'a Value) -> Self {
        for _ in 0..MAX_DEPTH {
            let Some(pointer) = Schema(schema).reference().and_then(|to| to.strip_prefix('#')) else { break };
            schema = root.pointer(pointer).unwrap_or(&Value::Null);
        }
        Self { default, schema: Schema(schema), root }
    }

    fn child(self, key: &str) -> Option<Self> {
        let is_there = self.default.get(key).is_some() || self.schema.property(key).is_some();
        is_there.then(|| Self::new(&self.default[key], &self.schema.properties()[key], self.root))
    }

    /// Whether it takes keys that neither its default nor its schema lists.
    fn is_free_form(self, path: &[&str]) -> bool {
        let is_passed_on = |step: &&str| PASSED_ON.iter().any(|end| step.to_lowercase().ends_with(end));
        let is_plain_map = self.schema.0.get("type").is_some() && !self.schema.is_struct() && self.default.is_object();
        let is_empty_map = self.default.is_blank() && !self.default.is_string();
        !path.is_empty() && !self.schema.is_closed() && (is_plain_map || is_empty_map || path.iter().any(is_passed_on))
    }
}

fn collect_removed<'a>(old: Node<'a>, new: Node, path: &mut Vec<&'a str>, removed: &mut Vec<String>) {
    let keys: BTreeSet<_> =
        old.default.entries().map(|(key, _)| key.as_str()).chain(old.schema.property_names()).collect();
    for key in keys {
        let is_data = old.schema.property(key).is_none() && new.is_free_form(path);
        path.push(key);
        match old.child(key).zip(new.child(key)) {
            Some((old, new)) if path.len() < MAX_DEPTH => collect_removed(old, new, path, removed),
            None if !is_data && *path != [CRD_SUBCHART] => removed.push(path.join(".")),
            _ => {}
        }
        path.pop();
    }
}

impl ChartInterface {
    pub fn of(chart: &Files) -> Result<Self> {
        let text = |path: &str| String::from_utf8_lossy(chart.get(path).unwrap_or_default());
        let (schema, helpers) = (text("values.schema.json"), text("templates/_helpers.tpl"));
        let listed = helpers.lines().find_map(|line| line.split_once(MODE_LIST));
        Ok(Self {
            values: yaml::parse_values(chart.get("values.yaml").unwrap_or_default())?,
            schema: match schema.trim() {
                "" => Value::Null,
                json => serde_json::from_str(json).context("values.schema.json is not JSON")?,
            },
            modes: listed.map(|(_, list)| Mode::ALL.into_iter().filter(|mode| list.contains(mode.name())).collect()),
        })
    }

    fn top(&self) -> Node<'_> {
        Node::new(&self.values, &self.schema, &self.schema)
    }

    fn at(&self, path: &[String]) -> Option<Node<'_>> {
        path.iter().try_fold(self.top(), |node, step| node.child(step))
    }

    /// The values in the group at `path`.
    pub fn names_under(&self, path: &[String]) -> Vec<String> {
        let Some(group) = self.at(path) else { return Vec::new() };
        let names = group.default.entries().map(|(name, _)| name.as_str()).chain(group.schema.property_names());
        names.filter(|name| *name != CRD_SUBCHART).map(str::to_owned).collect()
    }

    pub fn takes_any_name_under(&self, path: &[String]) -> bool {
        self.at(path).is_none_or(|group| group.is_free_form(&path.iter().map(String::as_str).collect::<Vec<_>>()))
    }

    /// Their dotted names. Of a group that is gone, only the group's.
    pub(super) fn values_removed_since(&self, earlier: &Self) -> Vec<String> {
        let mut removed = Vec::new();
        collect_removed(earlier.top(), self.top(), &mut Vec::new(), &mut removed);
        removed
    }
}
