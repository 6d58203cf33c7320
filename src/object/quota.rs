//! A ResourceQuota.

use serde_json::Value;

use super::{json::Json, quantity, view::view};

view! {
    Quota<'a> {
        hard: &'a Value = "spec" / "hard";
        used: &'a Value = "status" / "used";
        scopes: &'a Value = "spec" / "scopes";
        scope_selector: &'a Value = "spec" / "scopeSelector";
    }
}

impl<'a> Quota<'a> {
    pub fn counts_every_pod(self) -> bool {
        self.scopes().is_blank() && self.scope_selector().is_blank()
    }

    /// What is left of each resource that it limits, in nano-units.
    pub fn free(self) -> impl Iterator<Item = (&'a str, i128)> {
        self.hard().entries().filter_map(move |(resource, hard)| {
            let used = quantity::parse(&self.used()[resource]).unwrap_or(0);
            Some((resource.as_str(), (quantity::parse(hard)? - used).max(0)))
        })
    }
}
