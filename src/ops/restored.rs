//! What became of one object of a backup.

use serde::Serialize;

use crate::object::kinds::ObjectId;

#[derive(Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub id: ObjectId,
    /// `restored`, `exists`, `skipped` or `failed`.
    pub outcome: &'static str,
    pub reason: String,
}

impl Restored {
    pub fn new(id: ObjectId, what: &str) -> Self {
        Self { id, outcome: "restored", reason: what.into() }
    }

    pub fn is_new(&self) -> bool {
        self.outcome == "restored"
    }

    pub fn skipped(id: ObjectId, reason: &str) -> Self {
        Self { id, outcome: "skipped", reason: reason.into() }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome == "failed"
    }

    pub fn exists(id: ObjectId) -> Self {
        Self { id, outcome: "exists", reason: "left as it is".into() }
    }

    pub fn failed(id: ObjectId, reason: String) -> Self {
        Self { id, outcome: "failed", reason }
    }
}
