//! The Helm driver: the real binary, and the records that it keeps.

pub mod chart;
mod command;
mod crd_policy;
pub mod deploy;
mod failure;
pub mod record;
pub mod removal;
mod rendering;
pub mod rollback;
mod values;

pub use self::{command::Helm, record::Record, values::Values};
