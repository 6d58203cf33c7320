//! What the API server would say of a CRD and of its custom resources, without asking one.

mod cel;
mod defaults;
pub mod definition;
mod engine;
mod field_path;
mod keywords;
mod lists;
mod outline;
mod pattern;
mod position;
pub mod resource;
mod structure;

use std::collections::BTreeSet;

/// What is wrong with one node of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub pointer: String,
    pub cause: String,
    /// False for a word that we do not know, and that a newer or a laxer server may take.
    pub is_certain: bool,
}

impl Fault {
    pub fn new(pointer: &str, cause: &str) -> Self {
        Self { pointer: pointer.into(), cause: cause.into(), is_certain: true }
    }
}

/// Collects the faults under one node.
struct Node<'a> {
    pointer: &'a str,
    faults: &'a mut Vec<Fault>,
}

impl Node<'_> {
    /// `field` is a path below the node, or empty for the node itself.
    fn add(&mut self, field: &str, cause: &str) {
        let separator = if field.is_empty() { "" } else { "/" };
        self.faults.push(Fault::new(&format!("{}{separator}{field}", self.pointer), cause));
    }

    fn forbid(&mut self, is_found: bool, field: &str, cause: &str) {
        if is_found {
            self.add(field, cause);
        }
    }

    fn require(&mut self, holds: bool, field: &str, cause: &str) {
        self.forbid(!holds, field, cause);
    }

    fn doubt(&mut self, field: &str, cause: &str) {
        self.add(field, cause);
        self.faults.last_mut().into_iter().for_each(|fault| fault.is_certain = false);
    }
}

fn are_distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> bool {
    let mut seen = BTreeSet::new();
    names.into_iter().all(|name| seen.insert(name))
}
