//! `-v`: prints dunnage's own `tracing` events. Those of its libraries are left out, since they can hold secrets.

use std::fmt::Debug;

use tracing::{
    Event, Metadata, Subscriber,
    field::Field,
    span::{Attributes, Id, Record},
};

use super::terminal::{FAINT, paint, tell};

/// There are no spans to keep, so tracing-subscriber would only lengthen the build.
pub struct Printer;

impl Subscriber for Printer {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span() && metadata.target().starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"))
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |_: &Field, message: &dyn Debug| tell(&(paint(FAINT, format!("debug: {message:?}")) + "\n")));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
