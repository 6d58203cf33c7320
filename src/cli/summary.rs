//! The table by kind that a long plan opens with. It fits a screen, and has what is risky first.

use std::collections::{BTreeMap, BTreeSet};

use super::terminal::{count, table};
use crate::object::kinds::ObjectId;

/// A plan of more objects is too long to read.
pub const SHORT_PLAN: usize = 50;
const ROWS: usize = 16;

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
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    objects.for_each(|(concern, id)| groups.entry((concern, id.kind.as_str())).or_default().push(id));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|((concern, _), ids)| (*concern, std::cmp::Reverse(ids.len())));
    let rest = groups.split_off(groups.len().min(ROWS));
    let row = |((concern, kind), ids): &((Concern, &str), Vec<&ObjectId>)| {
        vec![format!("  {}", concern.action), ids.len().to_string(), (*kind).into(), place(ids), concern.note.into()]
    };
    let mut text = format!("{} in all, the riskiest first:\n", count(total, "object"));
    text += &table(&groups.iter().map(row).collect::<Vec<_>>());
    if !rest.is_empty() {
        let objects = rest.iter().map(|(_, ids)| ids.len()).sum();
        text += &format!("  and {} of {}\n", count(objects, "object"), count(rest.len(), "further kind"));
    }
    text + "\n"
}

fn place(ids: &[&ObjectId]) -> String {
    let namespaces: BTreeSet<_> = ids.iter().filter_map(|id| id.namespace()).collect();
    match namespaces.first() {
        None => "cluster-wide".into(),
        Some(only) if namespaces.len() == 1 => format!("in {only}"),
        Some(_) => format!("in {} namespaces", namespaces.len()),
    }
}
