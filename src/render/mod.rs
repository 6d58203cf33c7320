//! The model as files. The same model gives the same bytes.

pub mod bundle;
pub mod chart;
