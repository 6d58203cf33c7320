//! One typed spec gives a Kubernetes operator its Helm chart and its OLM bundle, and an uninstall that says what
//! is gone.
//!
//! Say what the operator does, in your own types, and its RBAC and its cleanup follow. Hand the [`Spec`] to [`run`] in
//! your xtask for the whole command line, or call [`Spec::check`] and [`Spec::render`].
//!
//! ```no_run
//! use dunnage::{Crd, Spec, Watch, Workload, kind};
//! use k8s_openapi::api::{apps::v1::Deployment, core::v1::{Container, PodSpec, Secret}};
//! use kube::{CustomResource, CustomResourceExt};
//!
//! #[derive(CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! #[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
//! struct WidgetSpec {
//!     replicas: u16,
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     let image = Some("example.com/widgets:${dunnage.version}".into());
//!     let container = Container { name: "manager".into(), image, ..Default::default() };
//!     let manager = Workload::deployment("manager", PodSpec { containers: vec![container], ..Default::default() })
//!         .reconciles(kind!(Widget))
//!         .owns(kind!(Deployment).label("made-by", "widget-operator"))
//!         .reads(kind!(Secret))
//!         .emits_events()
//!         .elects_leader("widget-operator");
//!     let spec = Spec::new("widget-operator", "0.1.0").watch(Watch::list().or_all());
//!     dunnage::run(spec.crd(Crd::new(Widget::crd())).workload(manager))
//! }
//! ```
//!
//! No type of kube, k8s-openapi or schemars is part of this API, so you can be on other versions of them.
#![warn(missing_docs)]

mod base;
mod change;
mod check;
mod cli;
mod cluster;
mod conformance;
mod files;
mod gitops;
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
mod spec_check;
mod spec_files;
mod stored;
mod template;
mod trace;

pub use self::{
    cli::{Test, main, run, run_with},
    conformance::TestReport,
    files::Files,
    problem::{Finding, InvalidSpec, Severity},
    spec::{
        Account, BaseChart, Chart, Crd, CrdListing, Descriptor, Hook, HookEvent, Kind, Listing, Manifests, Object, Olm,
        OnUninstall, Operand, Operation, Rule, Spec, Target, ValueName, ValueRef, Verb, Watch, Webhook, Workload,
    },
};

#[cfg(doctest)]
#[doc = include_str!("../docs/from-rust.md")]
struct Tutorial;
