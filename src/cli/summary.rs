//! The table by kind that a long plan opens with. It fits a screen of 24 lines and 100 columns, and has what is risky
//! first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::terminal::{count, table};
use crate::object::kinds::ObjectId;

/// A plan of more objects is too long to read.
pub const SHORT_PLAN: usize = 50;
const ROWS: usize = 18;
/// Names can have 63 characters.
const LONGEST_KIND: usize = 32;
const LONGEST_NAMESPACE: usize = 20;

/// What becomes of an object, and why that deserves a look.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Concern {
    /// The lowest is the riskiest.
    pub rank: u8,
    pub action: &'static str,
    pub note: &'static str,
}

/// Empty for a short plan.
pub fn by_kind<'a>(objects: impl ExactSizeIterator<Item = (Concern, &'a ObjectId)>) -> String {
    let total = objects.len();
    if total <= SHORT_PLAN {
        return String::new();
    }
    let mut concerns = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (concern, id) in objects {
        concerns.entry(concern).or_default().entry(id.kind.as_str()).or_default().push(id);
    }
    let shares = share_rows(&concerns.values().map(BTreeMap::len).collect::<Vec<_>>());
    let rows = concerns.into_iter().zip(shares).flat_map(|((concern, kinds), share)| rows_of(concern, kinds, share));
    format!("{} in all, the riskiest first:\n{}\n", count(total, "object"), table(&rows.collect::<Vec<_>>()))
}

/// Deals the rows out in turn, so that a concern with very many kinds hides no other.
fn share_rows(wanted: &[usize]) -> Vec<usize> {
    let mut shares = vec![1; wanted.len()];
    let turns = (1..ROWS).flat_map(|round| (0..wanted.len()).filter(move |index| wanted[*index] > round));
    turns.take(ROWS.saturating_sub(wanted.len())).for_each(|index| shares[index] += 1);
    shares
}

/// The most numerous kinds first. Those that have no room share the last row.
fn rows_of(concern: Concern, kinds: BTreeMap<&str, Vec<&ObjectId>>, share: usize) -> Vec<Vec<String>> {
    let row = |what: String, ids: &[&ObjectId]| {
        vec![format!("  {}", concern.action), ids.len().to_string(), what, place(ids), concern.note.into()]
    };
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(_, ids)| Reverse(ids.len()));
    let rest = kinds.split_off(if kinds.len() > share { share - 1 } else { kinds.len() });
    let mut rows: Vec<_> = kinds.iter().map(|(kind, ids)| row(shortened(kind, LONGEST_KIND), ids)).collect();
    if !rest.is_empty() {
        let what = format!("of {}", count(rest.len(), if rows.is_empty() { "kind" } else { "more kind" }));
        rows.push(row(what, &rest.into_iter().flat_map(|(_, ids)| ids).collect::<Vec<_>>()));
    }
    rows
}

fn place(ids: &[&ObjectId]) -> String {
    let namespaces: Option<BTreeSet<_>> = ids.iter().map(|id| id.namespace()).collect();
    match Vec::from_iter(namespaces.unwrap_or_default())[..] {
        [] => "cluster-wide".into(),
        [only] => format!("in {}", shortened(only, LONGEST_NAMESPACE)),
        ref several => format!("in {} namespaces", several.len()),
    }
}

fn shortened(name: &str, longest: usize) -> String {
    if name.chars().count() <= longest { name.into() } else { name.chars().take(longest - 1).chain(['…']).collect() }
}
