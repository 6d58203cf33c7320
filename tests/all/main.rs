//! Black-box tests: the binary, real Helm and a real cluster. One test binary, because linking is most of the cost.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod bundle;
mod chart_crds;
mod chart_hook;
mod chart_install;
mod chart_render;
mod check;
mod conformance;
mod corpus_cluster;
mod deploy;
mod docs;
mod generate;
mod import;
mod import_notes;
mod mistakes;
mod olm;
mod overwriting;
mod publish;
mod registry_access;
mod removal;
mod removal_cascade;
mod removal_faults;
mod secrets;
mod stored;
mod support;
