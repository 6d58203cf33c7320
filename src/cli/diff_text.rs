//! The preview of an install, upgrade or rollback, for people. The JSON form folds and shortens nothing.

use std::collections::BTreeSet;

use super::{
    summary::{self, Concern},
    terminal::{count, paint_diff},
};
use crate::{
    change::{Preview, diff::Difference},
    object::kinds::{self, some_of},
};

/// How many carried values are named.
const VALUES: usize = 20;

pub fn preview(preview: &Preview) -> String {
    let differences = &preview.differences;
    let mut text = summary::by_kind(differences.iter().map(|difference| (concern(difference), &difference.id)));
    text.extend(differences.iter().map(|difference| paint_diff(&difference.brief)));
    text += &folded(differences);
    text += &carried(&preview.carried_values);
    if differences.is_empty() {
        return text + "No object changes.\n";
    }
    let tally = |change: &str| {
        let number = differences.iter().filter(|difference| difference.change == change).count();
        format!("{} {change}", count(number, "object"))
    };
    format!("{text}{}.\n", ["added", "changed", "removed"].map(tally).join(", "))
}

fn concern(difference: &Difference) -> Concern {
    let (rank, action, note) = match difference.change {
        "removed" => (0, "Remove", ""),
        "added" => (4, "Add", ""),
        _ if difference.brief.is_empty() && difference.folded.replaces_pods => (2, "Change", "pods are replaced"),
        _ if difference.brief.is_empty() => (5, "Change", "only version labels"),
        _ if difference.id.kind == kinds::CRD => (1, "Change", "affects their resources"),
        _ => (3, "Change", ""),
    };
    Concern { rank, action, note }
}

fn folded(differences: &[Difference]) -> String {
    let folded: Vec<_> = differences.iter().filter(|difference| !difference.folded.names.is_empty()).collect();
    if folded.is_empty() {
        return String::new();
    }
    let names: BTreeSet<_> = folded.iter().flat_map(|difference| difference.folded.names.iter().copied()).collect();
    let (objects, names) = (count(folded.len(), "object"), Vec::from_iter(names).join(", "));
    let mut text = format!("The version labels of {objects} change too, which -o json shows: {names}.\n");
    let workloads: Vec<_> = folded.iter().filter(|it| it.folded.replaces_pods).map(|it| &it.id).collect();
    if !workloads.is_empty() {
        text += &format!("That replaces the pods of {}.\n", some_of(workloads));
    }
    text
}

fn carried(names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let (named, rest) = names.split_at(names.len().min(VALUES));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more, which -o json lists", rest.len()) };
    format!(
        "These values are carried over from the installed release: {}{more}. To forget them, add --reset-values.\n",
        named.join(", ")
    )
}
