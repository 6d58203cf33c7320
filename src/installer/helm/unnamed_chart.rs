//! What an upgrade that names no chart must refuse, because the chart itself might give something else.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::{chart::Chart, installed_chart, record::Record, rendering::Rendering, values::name_of};
use crate::{
    files::Files,
    object::{
        json::{Json, child_pointer, unescape_step},
        kinds,
        kinds::{ObjectId, some_of},
    },
};

/// A chart that was not named must be the installed one. Its folder may have been edited, or a post-renderer used.
pub fn ensure_renders(installed: &[Value], rendering: &Rendering, chart: &Chart) -> Result<()> {
    let ids: Vec<_> = rendering.objects.iter().map(ObjectId::of).collect();
    let rendered: HashSet<_> = ids.iter().map(ObjectId::key).collect();
    // A Job's name often has the revision in it.
    let lasting = installed.iter().filter(|object| ![kinds::CRD, "Job"].contains(&object.kind())).map(ObjectId::of);
    let lacking: Vec<_> = lasting.filter(|id| !rendered.contains(&id.key())).collect();
    ensure!(
        lacking.is_empty(),
        "with the release's own values, {} no longer gives {}, so it is not what was installed. Name the spec with -f, \
         or the chart with --chart",
        chart.name(),
        some_of(&lacking)
    );
    Ok(())
}

/// Helm's `--reuse-values` records the earlier values as the chart's defaults, and leaves no sign of that. Only a
/// first revision cannot have had it.
pub fn ensure_own_defaults(record: &Record, history: &[Record]) -> Result<()> {
    let defaults = |record: &Record| (record.chart()["metadata"].clone(), record.chart()["values"].clone());
    ensure!(
        history.iter().any(|first| first.revision() == 1 && defaults(first) == defaults(record)),
        "--reset-values needs the chart's own defaults, and Helm's record has earlier values in their place if an \
         upgrade had --reuse-values. {}",
        installed_chart::remedy(record)
    );
    Ok(())
}

/// Helm's record has no trace of a subchart that gave no object. Any switch may be the condition or a tag of one, and
/// a group of values that the chart does not read can only be meant for one.
pub fn ensure_needs_no_subchart(record: &Record, chart: &Chart, carried: &Value, given: &Value) -> Result<()> {
    let defaults = &record.chart()["values"];
    let (before, after) = (leaves(&[defaults, record.values()]), leaves(&[defaults, carried, given]));
    let templates = Files::read_top(&chart.folder, |top| top == "templates")?;
    let is_unread = |pointer: &str| {
        let group = pointer.trim_start_matches('/').split_once('/').map(|(group, _)| unescape_step(group));
        group.is_some_and(|group| !templates.iter().any(|(_, text)| has_word(&String::from_utf8_lossy(text), &group)))
    };
    let may_need_one = |pointer: &&String| match (before.get(*pointer), after.get(*pointer)) {
        (old, new) if old == new => false,
        (Some(Value::Bool(false)), _) | (_, Some(Value::Bool(true))) => true,
        _ => is_unread(pointer),
    };
    let doubtful: BTreeSet<_> = before.keys().chain(after.keys()).filter(may_need_one).collect();
    if !doubtful.is_empty() {
        bail!(
            "the change to {} may switch on a subchart, and Helm's record of {} would not show one that is off. {}",
            some_of(doubtful.into_iter().map(|pointer| name_of(pointer))),
            chart.name(),
            installed_chart::remedy(record)
        );
    }
    Ok(())
}

fn has_word(text: &str, word: &str) -> bool {
    let is_inside = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(word)
        .any(|(start, _)| !text[..start].ends_with(is_inside) && !text[start + word.len()..].starts_with(is_inside))
}

/// By JSON pointer, the values that hold when each layer is laid over the ones before it.
fn leaves<'a>(layers: &[&'a Value]) -> BTreeMap<String, &'a Value> {
    let mut leaves = BTreeMap::new();
    layers.iter().for_each(|layer| lay_over(&mut leaves, layer, ""));
    leaves
}

fn lay_over<'a>(leaves: &mut BTreeMap<String, &'a Value>, group: &'a Value, parent: &str) {
    for (key, value) in group.entries() {
        let pointer = child_pointer(parent, key);
        leaves.remove(&pointer);
        if value.is_object() {
            lay_over(leaves, value, &pointer);
            continue;
        }
        let inside = format!("{pointer}/");
        let replaced = leaves.range(inside.clone()..).map(|(known, _)| known).take_while(|it| it.starts_with(&inside));
        for known in replaced.cloned().collect::<Vec<_>>() {
            leaves.remove(&known);
        }
        if !value.is_null() {
            leaves.insert(pointer, value);
        }
    }
}
