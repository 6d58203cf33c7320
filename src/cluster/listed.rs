//! What a list of metadata gives, and a watch goes on from.

use std::sync::Arc;

use serde::Deserialize;

use crate::object::meta::Meta;

#[derive(Deserialize)]
pub struct Item {
    pub metadata: Meta,
}

#[derive(Default)]
pub struct Listed {
    pub objects: Vec<Arc<Meta>>,
    /// The API version and the resourceVersion from which a watch would go on.
    pub position: Option<(String, String)>,
}
