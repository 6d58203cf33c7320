//! Secret data that a package would carry to everyone who can pull it. No finding quotes the data.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde_json::{Value, json};

use super::{Findings, rules::LITERAL_SECRET};
use crate::{
    model::{Model, placeholder, placeholder::Part, values::Values},
    object::{
        json::{Json, child_pointer, dotted, visit_texts},
        kinds, yaml,
    },
    problem::Place,
    spec::Target,
};

/// A header with key material after it: documentation often has the header alone.
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.{0,120}?[A-Za-z0-9+/]{40}"));
static TEMPLATE_ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\{\{.*?\}\}"));

fn pattern(text: &'static str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// A published version can never be taken back, so this stops `publish` where `check` only warns.
pub fn refuse_unless_allowed(model: &Model) -> Result<()> {
    let mut findings = Findings { allow: model.spec.allow.clone(), ..Findings::default() };
    check_model(model, &mut findings);
    let mut lines = String::new();
    for finding in
        findings.list.iter().filter(|finding| finding.allowed.as_ref().is_none_or(|why| why.trim().is_empty()))
    {
        let place =
            finding.file.as_ref().zip(finding.line).map_or("spec".into(), |(file, line)| format!("{file}:{line}"));
        lines += &format!("\n  {place}: {}: {}", finding.object, finding.message);
    }
    if lines.is_empty() {
        return Ok(());
    }
    let (remedy, rule) = (LITERAL_SECRET.remedy, LITERAL_SECRET.name);
    bail!(
        "the package holds secret data, so nothing was published:{lines}\n{remedy} If the data is meant to be public, \
         annotate the object `dunnage.dev/allow-{rule}: REASON`, or write `allow: {{{rule}: REASON}}` in the spec"
    )
}

pub fn check_model(model: &Model, findings: &mut Findings) {
    let values = &model.values;
    for extra in &model.objects {
        check_object(&extra.object, &extra.place, values, findings);
    }
    check_settings(model, Target::Olm, "the bundle's", findings);
    check_settings(model, Target::Manifests, "the manifests'", findings);
    for workload in &model.workloads {
        let metadata = json!({"name": workload.spec.name, "annotations": workload.spec.annotations});
        let owner = json!({"kind": workload.kind(), "metadata": metadata});
        check_private_keys(&owner, &workload.spec.pod, &workload.place.at("pod"), findings);
    }
    for (index, hook) in model.hooks.iter().enumerate() {
        let owner = json!({"kind": "Job", "metadata": {"name": hook.name}});
        check_private_keys(&owner, &hook.pod, &model.place(format!("hooks/{index}/pod")), findings);
    }
    for crd in &model.crds {
        crd.samples.iter().for_each(|sample| check_private_keys(sample, sample, &crd.place, findings));
    }
    check_private_keys(&json!({"kind": "values"}), &json!(model.spec.values), &model.place("values"), findings);
    for (path, content) in &model.chart_files {
        check_chart_file(
            path,
            &String::from_utf8_lossy(content),
            &model.place(child_pointer("chart/files", path)),
            findings,
        );
    }
}

/// A target's own values ship in it, as a default would.
fn check_settings(model: &Model, target: Target, whose: &str, findings: &mut Findings) {
    let defaults = model.defaults(target);
    let Some((given, field)) = defaults.settings() else { return };
    let place = model.place(field);
    check_private_keys(&json!({"kind": "values"}), &json!(given), &place, findings);
    for secret in defaults.objects().map(|extra| &extra.object).filter(|object| kinds::is_secret(object)) {
        let used = placeholder::values_used(&json!(kinds::SECRET_FIELDS.map(|field| &secret[field])));
        let is_within = |part: &str, whole: &str| format!("{part}.").starts_with(&format!("{whole}."));
        for (name, _) in given.iter().filter(|(_, value)| !value.is_blank() && !value.is_boolean()) {
            if used.iter().any(|used| is_within(used, name) || is_within(name, used)) {
                let message = format!("it holds {whose} value `{name}`");
                findings.add(LITERAL_SECRET, secret, place.at(child_pointer("", name)), message);
            }
        }
    }
}

/// `values` are the spec's, whose defaults ship too.
pub fn check_object(object: &Value, place: &Place, values: &Values, findings: &mut Findings) {
    if kinds::is_secret(object) {
        for (pointer, message) in literal_entries(object, values) {
            findings.add(LITERAL_SECRET, object, place.at(pointer), message);
        }
    } else if object.kind() != kinds::CRD {
        check_private_keys(object, object, place, findings);
    }
}

/// The pointer of each, and what is wrong with it.
fn literal_entries(secret: &Value, values: &Values) -> Vec<(String, String)> {
    let cause = |part: Part| match part {
        Part::Text(text) if text.contains(char::is_alphanumeric) => Some("is written out".to_owned()),
        other => {
            let name = other.value_name()?;
            let default = &values.get(name)?.default;
            if default.is_blank() || default.is_boolean() {
                return None;
            }
            Some(format!("holds the default of the value `{name}`"))
        }
    };
    let mut found = Vec::new();
    for field in kinds::SECRET_FIELDS {
        for (key, entry) in secret[field].entries() {
            let cause = match entry {
                Value::Number(_) => Some("is written out".to_owned()),
                // Punctuation may join placeholders, but by itself it is the secret.
                Value::String(text) if !placeholder::occurs_in(text) && !text.trim().is_empty() => {
                    Some("is written out".to_owned())
                }
                other => placeholder::parts(other.text()).into_iter().find_map(cause),
            };
            found.extend(cause.map(|cause| (child_pointer(field, key), format!("{field}.{key} {cause}"))));
        }
    }
    found
}

pub fn holds_private_key(text: &str) -> bool {
    PRIVATE_KEY.is_match(text)
        || BASE64_STANDARD.decode(text).is_ok_and(|decoded| PRIVATE_KEY.is_match(&String::from_utf8_lossy(&decoded)))
}

fn check_private_keys(owner: &Value, part: &Value, place: &Place, findings: &mut Findings) {
    visit_texts(&mut part.clone(), "", &mut |text, pointer| {
        if holds_private_key(text) {
            findings.add(LITERAL_SECRET, owner, place.at(pointer), format!("{} holds a private key", dotted(pointer)));
        }
    });
}

/// A template is read without its actions, since what they give is not in the file.
fn check_chart_file(path: &str, text: &str, place: &Place, findings: &mut Findings) {
    let marked = TEMPLATE_ACTION.replace_all(text, regex::NoExpand(placeholder::NAMESPACE));
    let lines =
        marked.lines().filter(|line| !line.replace(placeholder::NAMESPACE, "").trim().is_empty() || line.is_empty());
    // The file need not be YAML. Then it is searched only for private keys.
    let objects = yaml::parse(&lines.collect::<Vec<_>>().join("\n"), path).unwrap_or_default();
    let before = findings.list.len();
    for secret in objects.iter().filter(|object| kinds::is_secret(object)) {
        for (_, message) in literal_entries(secret, &Values::default()) {
            findings.add(LITERAL_SECRET, secret, place.clone(), format!("in {path}, {message}"));
        }
    }
    if findings.list.len() == before && holds_private_key(text) {
        findings.add(LITERAL_SECRET, &json!({"kind": path}), place.clone(), "the file holds a private key");
    }
}
