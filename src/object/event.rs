//! An Event of the core API.

use super::{status::Cause, view::view};

view! {
    Event<'a> {
        severity: &'a str = "type";
        reason: &'a str = "reason";
        /// The UID of the object that it is about.
        subject: Option<&'a str> = "involvedObject" / "uid";
        /// In RFC 3339, which sorts as text.
        last_seen: Option<&'a str> = "lastTimestamp";
    }
}

impl Event<'_> {
    pub fn explain(self) -> String {
        Cause(self.0).explain()
    }
}
