//! The templates that give CRDs. Each stays as it is under another name, and what it gives passes through our helpers,
//! so the author's conditions and switches go on working.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::{Value, json};

use super::{super::literal::quoted, tree::Member};
use crate::{files::Files, spec::ReadChart};

static CRD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^kind:\s*["']?CustomResourceDefinition\b"#).expect("the pattern is valid"));
static POLICY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"helm\.sh/resource-policy").expect("the pattern is valid"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{\{-?\s*define\s+("[^"]+")"#).expect("the pattern is valid"));

fn is_partial(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

/// Gives a source for each time that such a template is rendered.
pub fn wrap(chart: &mut Files, members: &[Member], read: &ReadChart, helpers: &str) -> Result<Vec<Value>> {
    let mut sources = Vec::new();
    for member in members {
        let indirect = Indirect::of(member, &read.files);
        let rendered =
            member.templates(&read.files).filter(|(path, _)| !is_partial(path) && !path.ends_with("NOTES.txt"));
        for (path, text) in rendered {
            let was_seen = member.routes.iter().any(|route| read.crd_templates.contains(&helms_path(route, path)));
            if !was_seen && !CRD.is_match(text) && !indirect.may_be_in(text) {
                continue;
            }
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let partial = format!("{folder}/_{name}");
            let (source, helper) = (
                partial.trim_start_matches("templates"),
                if member.folder.is_empty() { "template" } else { "subchartTemplate" },
            );
            let wrapper = format!(
                "{{{{- /* The template is in _{name}. dunnage decides which of its CRDs the release holds. */}}}}\n\
                 {{{{- include \"{helpers}.{helper}\" (list . {}) }}}}\n",
                quoted(source)
            );
            chart.add(format!("{}{partial}", member.folder), text)?;
            chart.replace(&format!("{}{path}", member.folder), wrapper);
            let has_policy = read.has_keep_policy || indirect.has_policy || POLICY.is_match(text);
            let entry = |route| json!({"route": route, "template": source, "hasPolicy": has_policy});
            sources.extend(member.routes.iter().map(entry));
        }
    }
    Ok(sources)
}

/// Helm names a subchart by its alias.
fn helms_path(route: &[String], path: &str) -> String {
    route.iter().map(|key| format!("charts/{key}/")).chain([path.to_owned()]).collect()
}

/// Where else a chart's templates can take a CRD from.
struct Indirect {
    has_files: bool,
    /// The quoted names that are defined beside a CRD.
    definitions: Vec<String>,
    /// Whether the keep policy occurs there, so that a value may switch it.
    has_policy: bool,
}

impl Indirect {
    fn of(member: &Member, files: &Files) -> Self {
        let others =
            member.files(files, "").filter(|(path, _)| !path.starts_with("templates/") && !path.starts_with("charts/"));
        let crd_files: Vec<_> =
            others.filter_map(|(_, content)| str::from_utf8(content).ok()).filter(|text| CRD.is_match(text)).collect();
        let partials: Vec<_> =
            member.templates(files).filter(|(path, _)| is_partial(path)).map(|(_, text)| text).collect();
        let with_crds = partials.iter().filter(|text| CRD.is_match(text));
        Self {
            has_files: !crd_files.is_empty(),
            definitions: with_crds
                .flat_map(|text| DEFINITION.captures_iter(text))
                .map(|found| found[1].into())
                .collect(),
            has_policy: crd_files.iter().chain(&partials).any(|text| POLICY.is_match(text)),
        }
    }

    fn may_be_in(&self, template: &str) -> bool {
        (self.has_files && template.contains(".Files")) || self.definitions.iter().any(|name| template.contains(name))
    }
}
