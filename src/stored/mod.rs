//! The formats that outlive a run, as types of their own: renaming a field elsewhere cannot change them.
//!
//! A field is added with a default, and never renamed or removed. `tests/stored` has a file of each format.

pub mod annotation;
pub mod backup;
mod common;
mod inventory;
pub mod marker;
pub mod plan;
pub mod report;

pub use self::common::Via;
