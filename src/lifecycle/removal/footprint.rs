//! What a release says of itself. It is stored with the plan, so it outlives the records that it came from, and
//! it holds no object's content.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Job, mounts::Mounts};
use crate::{
    lifecycle::{ReleaseId, Via, Watched, marker::Marker},
    model::Operand,
    object::{
        image::Image,
        json::{Json, Labels},
        kinds,
        kinds::{ObjectId, key},
        rbac,
        rbac::Grant,
    },
    spec::OnUninstall,
};

/// The labels by which charts name themselves.
const CHART_LABELS: [&str; 5] =
    ["app.kubernetes.io/name", "app.kubernetes.io/part-of", "helm.sh/chart", "app", "chart"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Footprint {
    pub release: ReleaseId,
    pub via: Via,
    pub package: String,
    /// Releases in the same namespace that hold this one's CRDs.
    pub companions: BTreeSet<String>,
    pub born: Option<Timestamp>,
    /// Where `born` is not known: the birth of an earlier install. What was older than that is older than this.
    pub earlier_birth: Option<Timestamp>,
    /// A resourceVersion from after its birth, to order what happened within that second.
    pub early_version: Option<u64>,
    /// UIDs of the installer's records, which tell this install from a later one of the same name.
    pub identity: BTreeSet<String>,
    /// Whether dunnage generated the package, so that `crds` and `operands` are the author's word.
    pub declared: bool,
    pub watched: Watched,
    /// The chart's value `uninstall.elsewhere` says keep.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_elsewhere: bool,
    pub shipped: Vec<Shipped>,
    pub crds: Vec<CrdUse>,
    /// Where its resources have been seen.
    pub resource_namespaces: BTreeSet<String>,
    pub operands: Vec<Operand>,
    /// Labels that the installer puts on this release's objects and on no others.
    pub installer_labels: Vec<Labels>,
    /// The label by which OLM lists an object under this operator.
    pub operator_label: Option<String>,
    pub chart_labels: BTreeSet<(String, String)>,
    /// Namespace and name of each account that its pods run as.
    pub accounts: BTreeSet<(String, String)>,
    pub grants: Vec<Grant>,
    /// The names under which its programs may write objects.
    pub programs: BTreeSet<String>,
    /// Names that wrote the status of its resources, which is too little to delete on.
    pub kindred_programs: BTreeSet<String>,
    /// Without tag or digest.
    pub images: BTreeSet<String>,
    #[serde(rename = "statefulSets")]
    pub mounts: BTreeSet<Mounts>,
    pub jobs: Vec<Job>,
    /// The chart's own delete hooks, as shown in the plan.
    pub hooks: BTreeSet<String>,
    pub has_subcharts: bool,
    pub job_creates_secrets: bool,
    /// Under OLM: CRDs that were someone else's when the release was installed.
    pub found_crds: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shipped {
    #[serde(flatten)]
    pub id: ObjectId,
    pub source: Source,
    /// `helm.sh/resource-policy: keep`.
    pub keep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Manifest,
    Hook,
    /// A chart's `crds/`.
    Folder,
    /// A step of one of OLM's InstallPlans.
    Bundle,
    /// An object of OLM's API that serves this release alone.
    Installer,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CrdUse {
    #[serde(rename = "crd")]
    pub name: String,
    /// The user told the chart to leave the CRD alone.
    pub skipped: bool,
    pub on_uninstall: OnUninstall,
    pub order: i32,
    pub finalizers: Vec<String>,
}

pub fn repository(image: &str) -> String {
    Image::parse(image).repository.to_owned()
}

pub fn last_step(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_owned()
}

impl Footprint {
    pub fn new(release: &ReleaseId) -> Self {
        Self { release: release.clone(), ..Self::default() }
    }

    /// Whether Helm's ownership annotations with these values mean this release.
    pub fn is_release(&self, (namespace, name): (&str, &str)) -> bool {
        self.via == Via::Helm
            && namespace == self.release.namespace
            && (name == self.release.name || self.companions.contains(name))
    }

    /// Objects that the release was installed from. Later revisions overrule earlier ones.
    pub fn add(&mut self, objects: &[Value], source: Source) {
        let mut accounts = BTreeSet::new();
        for object in objects {
            let keeps = object.annotation(key::RESOURCE_POLICY) == "keep"
                && object.annotation(key::GOES_WITH_RELEASE).is_empty();
            self.ship(ObjectId::of(object), source, keeps);
            let labels = object["metadata"]["labels"].labels();
            self.chart_labels.extend(labels.into_iter().filter(|(key, _)| CHART_LABELS.contains(&key.as_str())));
            self.mounts.extend(Mounts::of(object));
            let mut rules =
                object["rules"].list().iter().map(|rule| Grant { namespace: String::new(), rule: rule.clone() });
            self.job_creates_secrets |= rules.any(|grant| grant.allows("create", "", "secrets"));
            let Some(pod) = kinds::pod_template(object).map(|template| &template["spec"]) else { continue };
            if source == Source::Hook {
                continue;
            }
            self.add_job(Job::of(object));
            accounts
                .insert((object["metadata"]["namespace"].text().to_owned(), kinds::service_account_of(pod).to_owned()));
            self.programs.insert(object.name().to_owned());
            for container in pod["containers"].list() {
                let image = repository(container["image"].text());
                self.programs
                    .extend([last_step(&image)].into_iter().chain(container["command"][0].as_str().map(last_step)));
                self.images.insert(image);
            }
        }
        self.accounts.extend(accounts);
        self.add_grants(&objects.iter().collect::<Vec<_>>());
    }

    pub fn ship(&mut self, id: ObjectId, source: Source, keep: bool) {
        if id.kind == kinds::CRD && !self.crds.iter().any(|crd| crd.name == id.name) {
            self.crds.push(CrdUse { name: id.name.clone(), ..CrdUse::default() });
        }
        let same = |earlier: &&mut Shipped| {
            earlier.id.name == id.name && earlier.id.key() == id.key() && earlier.source == source
        };
        match self.shipped.iter_mut().find(same) {
            Some(earlier) => earlier.keep = keep,
            None => self.shipped.push(Shipped { id, source, keep }),
        }
    }

    /// What the roles and bindings among `objects` grant to the release's accounts.
    pub fn add_grants(&mut self, objects: &[&Value]) {
        for grant in self.accounts.iter().flat_map(|(namespace, name)| rbac::grants(objects, (namespace, name))) {
            if !self.grants.contains(&grant) {
                self.grants.push(grant);
            }
        }
    }

    pub fn add_job(&mut self, job: Option<Job>) {
        self.jobs.extend(job.filter(|job| !self.jobs.contains(job)));
    }

    /// Takes the word of the release's marker.
    pub fn declare(&mut self, marker: &Value) -> Result<()> {
        let (crds, operands) = Marker::declarations(marker)?;
        let Marker { package, watched, .. } = Marker::of(marker);
        (self.package, self.watched) = (package, watched);
        self.keeps_elsewhere = marker["data"]["elsewhere"] == "keep";
        self.declare_uses(crds, operands);
        Ok(())
    }

    pub fn declare_uses(&mut self, crds: Vec<CrdUse>, operands: Vec<Operand>) {
        // No declaration speaks for the resources of a CRD that only an earlier version had.
        self.crds.retain(|earlier| !crds.iter().any(|crd| crd.name == earlier.name));
        self.crds.iter_mut().for_each(|earlier| earlier.on_uninstall = OnUninstall::Keep);
        self.crds.extend(crds);
        (self.declared, self.operands) = (true, operands);
    }

    /// The namespaces to list where the caller may not list them all.
    pub fn namespaces(&self) -> Vec<String> {
        let mut namespaces = BTreeSet::from([self.release.namespace.clone()]);
        if let Watched::Only(watched) = &self.watched {
            namespaces.extend(watched.iter().cloned());
        }
        namespaces.into_iter().collect()
    }
}
