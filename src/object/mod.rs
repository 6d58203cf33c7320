//! Kubernetes objects as plain data: reading, writing and naming them. Nothing here talks to a cluster.

pub mod digest;
pub mod image;
pub mod json;
pub mod kinds;
pub mod api_kind;
pub mod listing;
pub mod meta;
pub mod names;
pub mod release;
pub mod workload;
pub mod olm;
pub mod quantity;
pub mod rbac;
pub mod redact;
pub mod yaml;
mod yaml_lines;
pub mod yaml_writer;
