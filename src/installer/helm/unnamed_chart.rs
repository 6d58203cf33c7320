//! What an upgrade that names no chart must refuse, because the chart itself might give something else.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;

use super::{
    chart::Chart,
    installed_chart, integers,
    record::Record,
    trial::Trial,
    values::{Layers, name_of},
};
use crate::{
    files::Files,
    object::{
        json::{Json, child_pointer, dotted, unescape_step},
        kinds,
        kinds::{ObjectId, some_of},
    },
    stored::marker::Marker,
};

/// A chart that was not named must give what was installed. Plain Helm may have had a post-renderer, or a subchart that
/// only supplied values. `values` are the release's own.
pub async fn ensure_renders(record: &Record, installed: &[Value], trial: &Trial<'_>, values: &Layers) -> Result<()> {
    let render = async || anyhow::Ok(by_id(integers::render(trial, values, installed).await?.0.objects));
    let (first, chart) = (render().await?, trial.chart);
    let refuse = |what: String| {
        anyhow!(
            "with the release's own values, {} {what}, so it may not be what was installed. Name the spec \
             with -f, or the chart with --chart",
            chart.name()
        )
    };
    let (mut lacking, mut changed) = (Vec::new(), Vec::new());
    for object in installed.iter().filter(|object| is_comparable(object, chart)) {
        let id = ObjectId::of(object).without_version();
        match first.get(&id) {
            Some(rendered) => changed.extend(differences(object, rendered).into_iter().map(|at| (id.clone(), at))),
            None if object.kind() == kinds::CRD => {}
            None => lacking.push(id),
        }
    }
    if !lacking.is_empty() {
        return Err(refuse(format!("no longer gives {}", some_of(&lacking))));
    }
    let hooks = record.hooks(trial.cluster)?;
    let recorded = installed.iter().chain(hooks.iter().map(|hook| &hook.object));
    let recorded: HashSet<_> = recorded.map(|object| ObjectId::of(object).without_version()).collect();
    let is_lasting =
        |object: &Value| !kinds::is_hook(object) && object.kind() != kinds::CRD && is_comparable(object, chart);
    let added: BTreeSet<_> =
        first.iter().filter(|(id, it)| is_lasting(it) && !recorded.contains(id)).map(|(id, _)| id).collect();
    if !added.is_empty() {
        return Err(refuse(format!("also gives {}", some_of(added))));
    }
    if !changed.is_empty() {
        // What is random, or the time, differs between these two. A random password may have been replaced, though.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let second = render().await?;
        changed.retain(|(id, at)| {
            let is_secret = kinds::is_secret(&first[id]) && !at.starts_with("/metadata/");
            is_secret || second.get(id).is_none_or(|again| again.pointer(at) == first[id].pointer(at))
        });
    }
    if !changed.is_empty() {
        let fields = changed.iter().map(|(id, at)| format!("the {} of {id}", dotted(at)));
        return Err(refuse(format!("no longer gives {}", some_of(fields))));
    }
    Ok(())
}

fn by_id(objects: Vec<Value>) -> HashMap<ObjectId, Value> {
    objects.into_iter().map(|object| (ObjectId::of(&object).without_version(), object)).collect()
}

/// A Job's name often has the revision in it. A marker holds consent that lapses, and a dunnage chart sees to it itself
/// that no CRD goes back.
fn is_comparable(object: &Value, chart: &Chart) -> bool {
    let is_own_crd = object.kind() == kinds::CRD && chart.values_prefix().is_some();
    object.kind() != "Job" && Marker::of(object).is_none() && !is_own_crd
}

/// JSON pointers. Of a CRD only the versions count, since dunnage may have recorded the rest from the live one.
fn differences(installed: &Value, rendered: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let start = if installed.kind() == kinds::CRD { "/spec/versions" } else { "" };
    let [old, new] = [installed, rendered].map(|object| object.pointer(start).unwrap_or(&Value::Null));
    collect_differences(old, new, start, &mut found);
    found
}

fn collect_differences(old: &Value, new: &Value, pointer: &str, found: &mut Vec<String>) {
    match (old, new) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for key in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
                collect_differences(&old[key], &new[key], &child_pointer(pointer, key), found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                collect_differences(old, new, &format!("{pointer}/{index}"), found);
            }
        }
        _ if old == new => {}
        _ => found.push(pointer.to_owned()),
    }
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
