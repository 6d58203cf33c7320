//! Black-box tests: the binary, real Helm and a real cluster. One test binary, because linking is most of the cost.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod bundle;
mod chart_consent;
mod chart_crds;
mod chart_hook;
mod chart_install;
mod chart_render;
mod chart_rollback;
mod check;
mod cluster_choice;
mod conformance;
mod corpus_cluster;
mod deploy;
mod deploy_safety;
mod docs;
mod generate;
mod gitops;
mod import;
mod import_notes;
mod lock;
mod mistakes;
mod olm;
mod overwriting;
mod publish;
mod publish_breaking;
mod publish_catalog;
mod publish_folder;
mod registry_access;
mod removal;
mod removal_bystanders;
mod removal_cascade;
mod removal_faults;
mod secrecy;
mod secrets;
mod stored;
mod support;
