//! What a release says of itself. It is stored with the plan, so it outlives the records that it came from, and
//! it holds no object's content.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::{choices::Decision, conventions::Conventions, job::Job};
use crate::{
    model::Operand,
    object::{
        gitops,
        json::Labels,
        kinds,
        kinds::ObjectId,
        meta::Meta,
        rbac::{Account, Grant, PolicyRule, Rbac},
        release::{ReleaseId, Watched},
        tracking::Tracking,
        workload::{Mounts, Workload},
    },
    spec::OnUninstall,
};

/// The labels by which charts name themselves.
const CHART_LABELS: [&str; 5] =
    ["app.kubernetes.io/name", "app.kubernetes.io/part-of", "helm.sh/chart", "app", "chart"];

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub release: ReleaseId,
    pub conventions: Conventions,
    /// `None` where only remnants of the release are left.
    pub package: Option<String>,
    /// The further dunnage packages of a chart that has several as its subcharts.
    pub other_packages: BTreeSet<String>,
    /// The namespace of the installer's records, if it is not the release's.
    pub records_in: Option<String>,
    /// The GitOps controllers that manage it, or did.
    pub controllers: BTreeSet<ObjectId>,
    /// Of a release that was applied: the UIDs of the live objects that agree with what names them.
    pub applied: BTreeSet<String>,
    /// By UID: those that do not.
    pub disputed: BTreeMap<String, Dispute>,
    /// Releases in the same namespace that hold this one's CRDs.
    pub companions: BTreeSet<String>,
    pub installed_at: Option<Timestamp>,
    /// Where that is not known: when an earlier install was. What was older than that is older than this.
    pub earlier_install: Option<Timestamp>,
    /// A resourceVersion from after the install began, to order what happened within that second.
    pub early_version: Option<u64>,
    /// UIDs of the installer's records, which tell this install from a later one of the same name.
    pub identity: BTreeSet<String>,
    /// Whether dunnage generated the package, so that `crds` and `operands` are the author's word.
    pub declared: bool,
    pub watched: Watched,
    pub values: ChartValues,
    pub shipped: Vec<Shipped>,
    pub crds: Vec<CrdUse>,
    /// Where its custom resources have been seen; `None` for cluster-scoped ones.
    pub resource_namespaces: BTreeSet<Option<String>>,
    pub operands: Vec<Operand>,
    /// Labels that the installer puts on this release's objects and on no others.
    pub installer_labels: Vec<Labels>,
    /// The key of a label by which the installer lists an object under this release. Others may list it too.
    pub listing_label: Option<String>,
    pub chart_labels: BTreeSet<(String, String)>,
    /// Those that its pods run as.
    pub accounts: BTreeSet<Account>,
    pub grants: Vec<Grant>,
    /// The names of its workloads, images and commands, under which it may write objects.
    pub field_managers: BTreeSet<String>,
    pub learnt_managers: LearntManagers,
    /// Without registry, tag or digest.
    pub images: BTreeSet<String>,
    pub mounts: BTreeSet<Mounts>,
    pub jobs: Vec<Job>,
    /// The chart's own delete hooks, as shown in the plan.
    pub hooks: BTreeSet<String>,
    pub has_subcharts: bool,
    /// Whether any of its roles allows that.
    pub may_create_secrets: bool,
    /// CRDs that were someone else's when the release was installed, whatever labels they have got since.
    pub found_crds: BTreeSet<String>,
    /// CRDs that only the cluster shows to be the release's.
    pub inferred_crds: BTreeSet<String>,
    /// Its chart was read with its subcharts, so `crds` has all that it shipped.
    pub has_all_crds: bool,
    /// Only a marker is left of it, which does not say what it installed.
    pub lacks_record: bool,
    /// When its creations were seen to be stamped.
    pub tracking: Option<Tracking>,
}

/// Why an object may not be the one that was applied under its name.
#[derive(Clone, Debug)]
pub struct Dispute {
    pub reason: String,
    /// It is certainly not the release's alone.
    pub is_anothers: bool,
}

/// The values under `uninstall` of a dunnage chart, where they decide something.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChartValues {
    pub volumes: Option<Decision>,
    pub older: Option<Decision>,
    pub stranded: Option<Decision>,
    pub elsewhere: Option<Decision>,
}

/// Field managers, by what they were seen to write.
#[derive(Clone, Debug, Default)]
pub struct LearntManagers {
    /// The status of the release's custom resources.
    pub status: BTreeSet<String>,
    /// Objects that those own.
    pub operands: BTreeSet<String>,
    /// A Lease that one of its pods holds.
    pub leases: BTreeSet<String>,
}

impl LearntManagers {
    pub fn is_empty(&self) -> bool {
        self.status.is_empty() && self.operands.is_empty() && self.leases.is_empty()
    }

    pub fn includes(&self, name: &str) -> bool {
        [&self.status, &self.operands, &self.leases].iter().any(|names| names.contains(name))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shipped {
    pub id: ObjectId,
    pub source: Source,
    /// `helm.sh/resource-policy: keep`.
    pub keep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Manifest,
    Hook,
    /// A chart's `crds/`.
    Folder,
    /// The installer applied it, and put nothing on it that names the release.
    Bundle,
    /// An object of the installer's own API that serves this release alone.
    Installer,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrdUse {
    pub name: String,
    /// The user told the chart to leave the CRD alone.
    pub skipped: bool,
    pub on_uninstall: OnUninstall,
    pub order: i32,
    pub finalizers: Vec<String>,
}

/// What a dunnage package says of its custom resources and operands.
pub struct Declaration {
    pub crds: Vec<CrdUse>,
    pub operands: Vec<Operand>,
}

impl Inventory {
    pub fn new(release: &ReleaseId, conventions: Conventions) -> Self {
        Self { release: release.clone(), conventions, ..Self::default() }
    }

    /// Helm's record omits subcharts, and need not even show that there are any.
    pub fn may_lack_crds(&self) -> bool {
        self.conventions.annotates && !self.declared && !self.has_all_crds
    }

    pub fn home(&self) -> &str {
        &self.release.namespace
    }

    /// Whether Helm's annotations or records, where they name `release`, mean this one.
    pub fn is_release(&self, release: &ReleaseId) -> bool {
        self.conventions.annotates
            && (release.namespace == self.release.namespace || Some(&release.namespace) == self.records_in.as_ref())
            && (release.name == self.release.name || self.companions.contains(&release.name))
    }

    pub fn is_annotated_on(&self, object: &Meta) -> bool {
        object.release().is_some_and(|release| self.is_release(&release))
    }

    /// A controller may have made it anew since the inventory was read.
    pub fn has_applied(&self, object: &Meta) -> bool {
        if !self.conventions.applies || self.disputed.contains_key(&object.uid) {
            return false;
        }
        let is_ours = gitops::applier(object).map_or(self.applied.contains(&object.uid), |id| {
            self.is_controller(&id) || (self.controllers.is_empty() && self.applied.contains(&object.uid))
        });
        is_ours && object.release().is_none_or(|release| release == self.release) && self.ships(&object.id)
    }

    /// Whether the installer has it as this release's.
    pub fn holds(&self, object: &Meta) -> bool {
        self.is_annotated_on(object) || self.has_applied(object)
    }

    pub fn is_controller(&self, id: &ObjectId) -> bool {
        self.controllers.iter().any(|controller| gitops::is_same(controller, id))
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.package.as_deref() == Some(name) || self.other_packages.contains(name)
    }

    pub fn has_installer_labels(&self, object: &Meta) -> bool {
        self.installer_labels.iter().any(|labels| object.matches(labels))
    }

    pub fn crd(&self, name: &str) -> Option<&CrdUse> {
        self.crds.iter().find(|crd| crd.name == name)
    }

    pub fn ships(&self, id: &ObjectId) -> bool {
        self.shipped.iter().any(|shipped| shipped.id.name == id.name && shipped.id.key() == id.key())
    }

    /// Objects that the release was installed from. Later revisions overrule earlier ones.
    pub fn add(&mut self, objects: &[Value], source: Source) {
        for object in objects {
            let meta = Meta::of(object);
            let chart_labels = meta.labels().filter(|(key, _)| CHART_LABELS.contains(key));
            self.chart_labels.extend(chart_labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
            self.may_create_secrets |=
                PolicyRule::all_of(object).iter().any(|rule| rule.allows("create", "", "secrets"));
            self.ship(ObjectId::of(object), source, meta.asks_to_be_kept());
            let Some(workload) = Workload::of(object) else { continue };
            self.mounts.extend(workload.mounts);
            if source != Source::Hook {
                self.add_job(Job::of(object));
                self.accounts.insert(workload.account);
                self.field_managers.extend(workload.programs.into_iter().chain([workload.id.name.into()]));
                self.images.extend(workload.images);
            }
        }
        self.add_grants(&Rbac::of(objects));
    }

    pub fn ship(&mut self, id: ObjectId, source: Source, keep: bool) {
        if id.kind == kinds::CRD && self.crd(&id.name).is_none() {
            self.crds.push(CrdUse { name: id.name.to_string(), ..CrdUse::default() });
        }
        let same = |earlier: &&mut Shipped| {
            earlier.id.name == id.name && earlier.id.key() == id.key() && earlier.source == source
        };
        match self.shipped.iter_mut().find(same) {
            Some(earlier) => earlier.keep = keep,
            None => self.shipped.push(Shipped { id, source, keep }),
        }
    }

    pub fn add_grants(&mut self, rbac: &Rbac) {
        for grant in self.accounts.iter().flat_map(|account| rbac.grants(account)) {
            if !self.grants.contains(&grant) {
                self.grants.push(grant);
            }
        }
    }

    pub fn add_job(&mut self, job: Option<Job>) {
        self.jobs.extend(job.filter(|job| !self.jobs.contains(job)));
    }

    /// Takes the package's word.
    pub fn declare(&mut self, Declaration { crds, operands }: Declaration) {
        // No declaration speaks for the resources of a CRD that only an earlier version had.
        self.crds.retain(|earlier| !crds.iter().any(|crd| crd.name == earlier.name));
        self.crds.iter_mut().for_each(|earlier| earlier.on_uninstall = OnUninstall::Keep);
        self.crds.extend(crds);
        (self.declared, self.operands) = (true, operands);
    }

    /// Takes what the author of a kept chart adds. Such a chart may do more than its spec says, so the rest is inferred
    /// as for any chart.
    pub fn refine(&mut self, Declaration { crds, operands }: Declaration) {
        for crd in crds {
            if let Some(shipped) = self.crds.iter_mut().find(|shipped| shipped.name == crd.name) {
                *shipped = crd;
            }
        }
        self.operands = operands;
    }

    /// Without a workload or a marker, nothing shows that the files were ever applied here, or when.
    pub fn doubt_unless_dated(&mut self) {
        if self.installed_at.is_some() || !self.controllers.is_empty() {
            return;
        }
        for uid in std::mem::take(&mut self.applied) {
            let reason = "none of the release's workloads is there to show that it was applied".into();
            self.disputed.insert(uid, Dispute { reason, is_anothers: false });
        }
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
