//! The values of one run of Helm: those carried over from the installed release, under those that are given now.

use std::ffi::OsString;

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{command::Helm, record::Record};
use crate::{
    files::scratch::Scratch,
    installer::contract::Values,
    object::{
        json::{Json, child_pointer, unescape_step},
        yaml,
    },
    stored::marker::Marker,
};

#[derive(Clone, Default)]
pub struct Layers {
    /// They reach Helm on its stdin.
    pub carried: Value,
    pub given: Values,
}

impl Layers {
    /// A Helm that reads the carried values, and the flags with which it takes them all.
    pub fn pass_to(&self, helm: &Helm) -> (Helm, Vec<OsString>) {
        if self.carried.is_blank() {
            return (helm.clone(), self.given.arguments());
        }
        (helm.with_stdin(yaml::as_json(&self.carried)), [vec!["--values=-".into()], self.given.arguments()].concat())
    }

    /// All in one, without any chart's defaults. Only Helm knows what its flags mean, so it renders a chart that
    /// prints them.
    pub async fn merged(&self, helm: &Helm) -> Result<Value> {
        if self.given.arguments().is_empty() {
            return Ok(self.carried.clone());
        }
        let scratch = Scratch::new()?;
        std::fs::create_dir(scratch.path().join("templates"))?;
        std::fs::write(scratch.path().join("Chart.yaml"), "{apiVersion: v2, name: values, version: 0.0.0}")?;
        std::fs::write(scratch.path().join("templates/values.yaml"), "values: {{ toJson .Values | b64enc }}")?;
        let (helm, flags) = self.pass_to(helm);
        let printed =
            helm.run([vec!["template".into(), "values".into(), scratch.path().into()], flags].concat()).await?;
        let decode = |text: &str| serde_json::from_slice(&BASE64_STANDARD.decode(text.trim()).ok()?).ok();
        printed.lines().find_map(|line| decode(line.strip_prefix("values:")?)).context("helm did not print the values")
    }

    /// Only those that are given now.
    pub async fn given_alone(&self, helm: &Helm) -> Result<Value> {
        Self { carried: Value::Null, given: self.given.clone() }.merged(helm).await
    }

    /// The names of the carried values that nothing in `given` replaces.
    pub fn still_carried(&self, given: &Value) -> Vec<String> {
        let mut names = Vec::new();
        collect_unreplaced(&self.carried, given, "", &mut names);
        names
    }

    /// The same without the values at these JSON pointers. `merged` is what [`merged`](Self::merged) gave.
    pub fn without(&self, mut merged: Value, pointers: &[&str]) -> Self {
        for (parent, step) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
            merged.pointer_mut(parent).map(|parent| parent.take_key(&unescape_step(step)));
        }
        let names: Vec<_> = pointers.iter().map(|pointer| name_of(pointer)).collect();
        let is_dropped = |setting: &&str| {
            names.iter().filter_map(|name| setting.strip_prefix(name.as_str())).any(|rest| rest.starts_with(['=', '.']))
        };
        // `merged` holds these too, but only `--set` gives a template an integer and not a float.
        let set = self.given.set.iter().flat_map(|flag| settings(flag)).filter(|it| !it.is_empty() && !is_dropped(it));
        let (set, set_string) = (set.map(str::to_owned).collect(), self.given.set_string.clone());
        Self { carried: merged, given: Values { set, set_string, ..Values::default() } }
    }
}

/// As `--set` takes it.
pub fn name_of(pointer: &str) -> String {
    let steps = pointer.split('/').skip(1).map(|step| escape_key(&unescape_step(step)));
    steps.collect::<Vec<_>>().join(".")
}

/// One step of a name that `--set` takes.
pub fn escape_key(key: &str) -> String {
    ["\\", ".", ",", "=", "["].iter().fold(key.to_owned(), |key, sign| key.replace(sign, &format!("\\{sign}")))
}

/// Whether it sets nothing, and only takes away.
pub fn is_only_null(value: &Value) -> bool {
    value.is_null() || (value.is_object() && !value.is_blank() && value.entries().all(|(_, inner)| is_only_null(inner)))
}

fn collect_unreplaced(carried: &Value, given: &Value, pointer: &str, names: &mut Vec<String>) {
    for (key, value) in carried.entries() {
        let (pointer, is_group) = (child_pointer(pointer, key), value.is_object() && !value.is_blank());
        match given.get(key) {
            Some(given) if !given.is_object() => {}
            _ if is_group => collect_unreplaced(value, &given[key], &pointer, names),
            Some(_) => {}
            None => names.push(name_of(&pointer)),
        }
    }
}

/// The parts of one `--set`, which commas divide outside a list.
fn settings(flag: &str) -> Vec<&str> {
    let (mut is_escaped, mut is_in_list, mut last) = (false, false, ' ');
    let is_divider = |letter: char| {
        let is_literal = std::mem::take(&mut is_escaped);
        match letter {
            _ if is_literal => {}
            '\\' => is_escaped = true,
            '{' if last == '=' => is_in_list = true,
            '}' => is_in_list = false,
            _ => {}
        }
        last = letter;
        letter == ',' && !is_literal && !is_in_list
    };
    flag.split(is_divider).collect()
}

/// An earlier revision's values, without consent that held for that run alone.
pub fn carried_over(record: &Record, manifest: &[Value]) -> Value {
    let mut values = record.values().clone();
    let Some(marker) = Marker::among(manifest) else { return values };
    let forget_adoption = |holder: &mut Value| {
        if holder["policy"] == "adopt" {
            holder["policy"] = "auto".into();
        }
    };
    if let Some(crds) = values.pointer_mut(if marker.is_of_kept_chart() { "/dunnage/crds" } else { "/crds" }) {
        forget_adoption(crds);
        let overrides = crds.get_mut("overrides").and_then(Value::as_object_mut);
        overrides.into_iter().flat_map(|by_name| by_name.values_mut()).for_each(forget_adoption);
    }
    if let Some(watch) = values.get_mut("watch").filter(|_| !marker.is_of_kept_chart()) {
        watch.take_key("abandon");
        if watch.is_object() && watch.is_blank() {
            values.take_key("watch");
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn dropping_a_value_leaves_its_neighbours_in_the_same_flag() {
        let set = vec![r"team=null,teams={a,team=b},note=a\,team=b,old.a=null".to_owned()];
        let layers = Layers { carried: Value::Null, given: Values { set, ..Values::default() } };
        let left = layers.without(json!({"team": null, "old": {"a": null}, "note": "x"}), &["/team", "/old"]);
        assert_eq!(left.given.set, ["teams={a,team=b}", r"note=a\,team=b"]);
        assert_eq!(left.carried, json!({"note": "x"}));
    }
}
