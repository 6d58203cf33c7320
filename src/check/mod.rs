//! Rules over objects and over changes to CRDs. Findings are data: nothing here prints or asks a cluster.

pub mod change;
pub mod resource;
pub mod structure;

/// What is wrong with one node of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub pointer: String,
    pub cause: String,
}

impl Fault {
    pub fn new(pointer: &str, cause: &str) -> Self {
        Self { pointer: pointer.into(), cause: cause.into() }
    }
}
