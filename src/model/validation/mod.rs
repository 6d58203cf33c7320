//! What the API server would say of a CRD and of its custom resources, without asking one.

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
