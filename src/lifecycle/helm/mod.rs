//! The Helm driver: the real binary, and the records that it keeps.

mod command;
pub mod record;
pub mod removal;

pub use self::{command::Helm, record::Record};
