//! Kubernetes objects as plain data: reading, writing and naming them. Nothing here talks to a cluster.

pub mod catalog;
pub mod chart;
pub mod crd;
pub mod csv;
pub mod digest;
pub mod image;
pub mod install_mode;
pub mod json;
pub mod kinds;
pub mod meta;
pub mod names;
pub mod olm;
pub mod pod;
pub mod quantity;
pub mod rbac;
pub mod redact;
pub mod roles;
pub mod schema;
pub mod view;
pub mod webhook;
pub mod yaml;
mod yaml_lines;
pub mod yaml_writer;
