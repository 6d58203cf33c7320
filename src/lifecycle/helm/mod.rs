//! The Helm driver: the real binary, and the records that it keeps.

pub mod chart;
mod command;
mod crd_policy;
pub mod deploy;
pub mod record;
pub mod removal;
pub mod rollback;

pub use self::{chart::Values, command::Helm, record::Record};
