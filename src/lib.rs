//! One typed spec gives a Kubernetes operator its Helm chart and its OLM bundle, and an uninstall that says what
//! is gone.
//!
//! Describe the operator with a [`Spec`]. Hand that to [`run`] in your xtask for the whole command line, or call
//! [`Spec::render`] for the files.
//!
//! ```no_run
//! use dunnage::{Crd, Rule, Spec, Watch, Workload};
//!
//! fn main() -> std::process::ExitCode {
//!     let pod = serde_json::json!({"containers": [{"name": "manager", "image": "example.com/widgets:0.1.0"}]});
//!     let rule = Rule::new("example.com", &["widgets"], &["get", "list", "watch", "patch"]);
//!     let spec = Spec::new("widget-operator", "0.1.0")
//!         .watch(Watch::list().or_all())
//!         .crd(Crd::file("widgets.crd.yaml")) // or Crd::new(Widget::crd())
//!         .workload(Workload::deployment("manager", pod).rule(rule));
//!     dunnage::run(spec)
//! }
//! ```
#![warn(missing_docs)]

mod change;
mod check;
mod cli;
mod cluster;
mod conformance;
mod files;
mod import;
mod init;
mod input;
mod installer;
mod model;
mod object;
mod ops;
mod ownership;
mod problem;
mod publish;
mod render;
mod spec;
mod stored;
mod template;

pub use self::{
    cli::{Test, main, run, run_with},
    conformance::TestReport,
    files::Files,
    spec::{
        Account, Chart, Crd, CrdListing, Descriptor, Hook, Listing, Object, Olm, OnUninstall, Operand, Rule, Spec,
        Target, Watch, Webhook, Workload,
    },
};

#[cfg(doctest)]
#[doc = include_str!("../docs/from-rust.md")]
struct Tutorial;
