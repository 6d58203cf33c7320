//! One typed spec gives a Kubernetes operator its Helm chart and its OLM bundle.
#![warn(missing_docs)]

mod check;
mod cli;
mod cluster;
mod data;
mod files;
mod helm;
mod import;
mod init;
mod input;
mod lifecycle;
mod model;
mod olm;
mod problem;
mod publish;
mod spec;
mod template;

pub use self::{
    cli::{Test, main, run, run_with},
    files::Files,
    lifecycle::conformance::TestReport,
    spec::{
        Account, Chart, Crd, Hook, Listing, Object, Olm, OnUninstall, Operand, Rule, Spec, Target, Watch, Webhook,
        Workload,
    },
};
