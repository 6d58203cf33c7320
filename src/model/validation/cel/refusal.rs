//! Why an expression would not compile.

use crate::model::validation::Node;

#[derive(Clone)]
pub enum Refusal {
    /// Our parser cannot read it, which says nothing of the server's.
    BeyondUs,
    Certain(String),
    UnknownFunction(String),
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::Certain(cause)
    }
}

impl Refusal {
    pub(super) fn report(&self, field: &str, node: &mut Node) {
        match self {
            Self::BeyondUs => {}
            Self::Certain(cause) => node.add(field, &format!("this CEL is refused, since {cause}")),
            Self::UnknownFunction(name) => {
                node.doubt(field, &format!("the CEL of Kubernetes 1.34 has no function `{name}`"))
            }
        }
    }
}
