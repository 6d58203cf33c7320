//! The spec resolved once: files read, defaults filled, references checked. The renderers read only this.
//! `render::resolve` gives one that each target can also express.

mod bundle;
mod crds;
mod declarations;
mod defaults;
pub mod images;
mod objects;
mod operands;
pub mod placeholder;
mod references;
mod resolver;
pub mod resources;
mod role_files;
mod rules;
mod typing;
pub mod validation;
pub mod values;
mod watch;
mod webhooks;
mod workloads;

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

pub use self::{
    crds::Crd,
    defaults::Defaults,
    objects::Object,
    operands::{Operand, OperandScope},
    webhooks::{CERTIFICATE_FOLDER, Webhook},
    workloads::Workload,
};
use self::{
    resolver::{Resolver, read_crds_ahead},
    values::Values,
};
pub use crate::object::install_mode::Mode;
use crate::{
    object::{json::Labels, kinds::Definitions, limits::Allowance},
    problem::{Place, Problems},
    spec,
    spec::Spec,
};

pub struct Model {
    /// For what needs no resolving, such as the name and the listing.
    pub spec: Spec,
    pub values: Values,
    /// The chart's.
    pub modes: Vec<Mode>,
    pub bundle_modes: Vec<Mode>,
    /// In the order of draining.
    pub crds: Vec<Crd>,
    pub operands: Vec<Operand>,
    /// Of any target. The first is the operator, which every target has.
    pub workloads: Vec<Workload>,
    /// The chart's.
    pub webhooks: Vec<Webhook>,
    /// Those that are on by default.
    pub bundle_webhooks: Vec<Webhook>,
    /// Likewise.
    pub manifests_webhooks: Vec<Webhook>,
    pub objects: Vec<Object>,
    pub hooks: Vec<spec::Hook>,
    pub chart_files: Vec<(String, Vec<u8>)>,
    pub icon: Option<Icon>,
    pub previous_catalog: Vec<Value>,
    pub warnings: Vec<crate::problem::Problem>,
    /// The images whose tag was written with `${dunnage.version}`, without their digests.
    pub versioned_images: BTreeSet<String>,
}

pub struct Icon {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Model {
    /// As much of the model as there is, with its problems.
    pub fn from_spec(spec: &Spec) -> Result<(Self, Problems)> {
        anyhow::ensure!(spec.chart.base.is_none() || spec.origin.base.is_some(), "the base chart has not been read");
        let (spec, problems) = spec.well_formed()?;
        let allowance = Allowance::default();
        let mut resolver = Resolver {
            spec: &spec,
            problems,
            parsed: read_crds_ahead(&spec, &allowance)?,
            allowance: Some(allowance),
            values: Values::default(),
            versioned_images: BTreeSet::new(),
        };
        resolver.check_identity();
        resolver.declare_values();
        let (modes, bundle_modes) = resolver.modes();
        let crds = resolver.crds();
        let workloads = resolver.workloads(&crds, modes.len() > 1 || modes != bundle_modes);
        resolver.check_accounts();
        let webhooks = resolver.webhooks(&crds);
        let mut model = Self {
            operands: resolver.operands(&crds::definitions(&crds)),
            webhooks: webhooks.iter().filter(|webhook| spec::Target::Helm.holds(webhook.target)).cloned().collect(),
            bundle_webhooks: Vec::new(),
            manifests_webhooks: Vec::new(),
            objects: resolver.objects(&crds::definitions(&crds)),
            hooks: resolver.hooks(),
            chart_files: resolver.chart_files(),
            icon: resolver.icon(),
            previous_catalog: resolver.previous_catalog(),
            warnings: Vec::new(),
            spec: Spec::default(),
            values: resolver.values,
            versioned_images: resolver.versioned_images,
            modes,
            bundle_modes,
            crds,
            workloads,
        };
        let problems = resolver.problems;
        model.spec = spec;
        let tag = model.tag();
        model.spec.olm.related_images.values_mut().for_each(|image| *image = image.replace(placeholder::VERSION, &tag));
        model.bundle_webhooks = model.defaults(spec::Target::Olm).webhooks_among(&webhooks);
        model.manifests_webhooks = model.defaults(spec::Target::Manifests).webhooks_among(&webhooks);
        Ok((model, problems))
    }

    pub fn place(&self, steps: impl std::fmt::Display) -> Place {
        self.spec.origin.place.at(steps)
    }

    pub fn app_version(&self) -> &str {
        self.spec.app_version.as_deref().unwrap_or(&self.spec.version)
    }

    /// The version as a registry spells it: a tag cannot hold `+`.
    pub fn tag(&self) -> String {
        placeholder::version_tag(&self.spec.version)
    }

    pub fn display_name(&self) -> String {
        let capitalize = |word: &str| {
            let mut letters = word.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
        };
        let from_name = || self.spec.name.split('-').map(capitalize).collect::<Vec<_>>().join(" ");
        self.spec.listing.display_name.clone().unwrap_or_else(from_name)
    }

    pub fn description(&self) -> String {
        if self.spec.description.is_empty() { self.display_name() } else { self.spec.description.clone() }
    }

    /// Whether a webhook of the bundle converts this CRD. OLM then replaces the CRD's own conversion.
    pub fn bundle_converts(&self, crd: &Crd) -> bool {
        self.bundle_webhooks.iter().any(|webhook| webhook.converts(crd))
    }

    /// An index of the CRDs by their kinds.
    pub fn definitions(&self) -> Definitions<'_> {
        crds::definitions(&self.crds)
    }

    pub fn objects_for(&self, target: spec::Target) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(move |object| target.holds(object.target))
    }

    pub fn chart_workloads(&self) -> impl Iterator<Item = &Workload> {
        self.workloads.iter().filter(|workload| workload.is_for(spec::Target::Helm))
    }

    /// The workloads of which one must run for this to be an operand. None, if it always is one.
    pub fn makers_of(&self, operand: &Operand) -> Vec<&Workload> {
        let entries = self.spec.operands.iter().zip(&self.operands).filter(|(_, resolved)| *resolved == operand);
        let Some(named) = entries.map(|(entry, _)| entry.workload.as_ref()).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let is_lease = operand.group == "coordination.k8s.io" && operand.plural == "leases" && operand.name.is_some();
        let makes =
            |spec: &spec::Workload| named.contains(&&spec.name) || (is_lease && spec.leader_lease == operand.name);
        self.workloads.iter().filter(|workload| makes(&workload.spec)).collect()
    }

    /// The labels that find a workload's pods. None of them changes between versions.
    pub fn selector(&self, workload: &Workload, instance: &str) -> Labels {
        let standard = [("name", self.spec.name.as_str()), ("instance", instance), ("component", &workload.spec.name)];
        let standard = standard.map(|(key, value)| (format!("app.kubernetes.io/{key}"), value.to_owned()));
        if workload.spec.selector.is_empty() { standard.into() } else { workload.spec.selector.clone() }
    }

    /// The chart's.
    pub fn webhooks_of<'a>(&'a self, workload: &'a Workload) -> impl Iterator<Item = &'a Webhook> {
        self.webhooks.iter().filter(|webhook| webhook.workload == workload.spec.name)
    }

    pub fn serves_webhooks(&self, workload: &Workload) -> bool {
        self.webhooks_of(workload).next().is_some()
    }
}
