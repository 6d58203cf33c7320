//! The inventory within a stored plan, which calls it the footprint.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::common::{StoredCrdUse, StoredId, StoredOperand, StoredRelease, Via, convert, unless_empty, words};
use crate::{
    object::{
        json::{Json, Labels},
        rbac::{Account, Grant, PolicyRule},
        release::Watched,
        tracking::{Scope, Tracking},
        workload::Mounts,
    },
    ownership::{ChartValues, Conventions, Decision, Dispute, Inventory, Job, LearntManagers, Shipped, Source},
};

words!(StoredSource for Source {
    "manifest" = Manifest, "hook" = Hook, "folder" = Folder, "bundle" = Bundle, "installer" = Installer
});

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredInventory {
    release: StoredRelease,
    pub via: Via,
    package: String,
    companions: BTreeSet<String>,
    born: Option<Timestamp>,
    earlier_birth: Option<Timestamp>,
    early_version: Option<u64>,
    identity: BTreeSet<String>,
    declared: bool,
    watched: StoredWatched,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keeps_elsewhere: bool,
    shipped: Vec<StoredShipped>,
    crds: Vec<StoredCrdUse>,
    resource_namespaces: Vec<String>,
    operands: Vec<StoredOperand>,
    installer_labels: Vec<Labels>,
    operator_label: Option<String>,
    chart_labels: BTreeSet<(String, String)>,
    accounts: Vec<(String, String)>,
    grants: Vec<StoredGrant>,
    programs: BTreeSet<String>,
    kindred_programs: BTreeSet<String>,
    images: BTreeSet<String>,
    stateful_sets: Vec<StoredMounts>,
    jobs: Vec<StoredJob>,
    hooks: BTreeSet<String>,
    has_subcharts: bool,
    job_creates_secrets: bool,
    found_crds: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    operand_managers: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    lease_managers: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    inferred_crds: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_all_crds: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    lacks_record: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tracking: Option<StoredTracking>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    other_packages: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    records_in: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    controllers: Vec<StoredId>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    applied: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    disputed: Vec<StoredDispute>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredDispute {
    uid: String,
    reason: String,
    is_anothers: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredTracking {
    accounts: Vec<(String, String)>,
    resources: BTreeMap<String, BTreeSet<String>>,
    since: Timestamp,
    until: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredWatched {
    Unknown,
    All,
    Only(Vec<String>),
}

#[derive(Serialize, Deserialize)]
struct StoredShipped {
    #[serde(flatten)]
    id: StoredId,
    source: StoredSource,
    keep: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredGrant {
    namespace: String,
    /// As a Role has it.
    rule: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredMounts {
    namespace: String,
    name: String,
    claim_templates: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    claims: BTreeSet<String>,
    secrets: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredJob {
    name: String,
    words: BTreeSet<String>,
    ran: Option<(Timestamp, Timestamp)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    creates_secrets_from: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    programs: BTreeSet<String>,
}

impl StoredInventory {
    pub fn new(inventory: Inventory, via: Via) -> Self {
        Self {
            release: inventory.release.into(),
            via,
            package: inventory.package.unwrap_or_default(),
            companions: inventory.companions,
            born: inventory.installed_at,
            earlier_birth: inventory.earlier_install,
            early_version: inventory.early_version,
            identity: inventory.identity,
            declared: inventory.declared,
            watched: match inventory.watched {
                Watched::Unknown => StoredWatched::Unknown,
                Watched::All => StoredWatched::All,
                Watched::Only(namespaces) => StoredWatched::Only(namespaces),
            },
            keeps_elsewhere: inventory.values.elsewhere == Some(Decision::Keep),
            shipped: convert(inventory.shipped),
            crds: convert(inventory.crds),
            resource_namespaces: inventory.resource_namespaces.into_iter().map(Option::unwrap_or_default).collect(),
            operands: convert(inventory.operands),
            installer_labels: inventory.installer_labels,
            operator_label: inventory.listing_label,
            chart_labels: inventory.chart_labels,
            accounts: inventory.accounts.into_iter().map(|account| (account.namespace, account.name)).collect(),
            grants: convert(inventory.grants),
            programs: inventory.field_managers,
            kindred_programs: inventory.learnt_managers.status,
            operand_managers: inventory.learnt_managers.operands,
            lease_managers: inventory.learnt_managers.leases,
            images: inventory.images,
            stateful_sets: convert(inventory.mounts),
            jobs: convert(inventory.jobs),
            hooks: inventory.hooks,
            has_subcharts: inventory.has_subcharts,
            job_creates_secrets: inventory.may_create_secrets,
            found_crds: inventory.found_crds,
            inferred_crds: inventory.inferred_crds,
            has_all_crds: inventory.has_all_crds,
            lacks_record: inventory.lacks_record,
            tracking: inventory.tracking.map(Into::into),
            other_packages: inventory.other_packages,
            records_in: inventory.records_in,
            controllers: convert(inventory.controllers),
            applied: inventory.applied,
            disputed: convert(inventory.disputed),
        }
    }

    /// `conventions` are those of the installer that `via` names.
    pub fn open(self, conventions: Conventions) -> Inventory {
        Inventory {
            release: self.release.into(),
            conventions,
            package: unless_empty(self.package),
            companions: self.companions,
            installed_at: self.born,
            earlier_install: self.earlier_birth,
            early_version: self.early_version,
            identity: self.identity,
            declared: self.declared,
            watched: match self.watched {
                StoredWatched::Unknown => Watched::Unknown,
                StoredWatched::All => Watched::All,
                StoredWatched::Only(namespaces) => Watched::Only(namespaces),
            },
            values: ChartValues { elsewhere: self.keeps_elsewhere.then_some(Decision::Keep), ..ChartValues::default() },
            shipped: convert(self.shipped),
            crds: convert(self.crds),
            resource_namespaces: self.resource_namespaces.into_iter().map(unless_empty).collect(),
            operands: convert(self.operands),
            installer_labels: self.installer_labels,
            listing_label: self.operator_label,
            chart_labels: self.chart_labels,
            accounts: self.accounts.into_iter().map(|(namespace, name)| Account { namespace, name }).collect(),
            grants: convert(self.grants),
            field_managers: self.programs,
            learnt_managers: LearntManagers {
                status: self.kindred_programs,
                operands: self.operand_managers,
                leases: self.lease_managers,
            },
            images: self.images,
            mounts: convert(self.stateful_sets),
            jobs: convert(self.jobs),
            hooks: self.hooks,
            has_subcharts: self.has_subcharts,
            may_create_secrets: self.job_creates_secrets,
            found_crds: self.found_crds,
            inferred_crds: self.inferred_crds,
            has_all_crds: self.has_all_crds,
            lacks_record: self.lacks_record,
            tracking: self.tracking.map(Into::into),
            other_packages: self.other_packages,
            records_in: self.records_in,
            controllers: convert(self.controllers),
            applied: self.applied,
            disputed: convert(self.disputed),
        }
    }
}

impl From<(String, Dispute)> for StoredDispute {
    fn from((uid, Dispute { reason, is_anothers }): (String, Dispute)) -> Self {
        Self { uid, reason, is_anothers }
    }
}

impl From<StoredDispute> for (String, Dispute) {
    fn from(StoredDispute { uid, reason, is_anothers }: StoredDispute) -> Self {
        (uid, Dispute { reason, is_anothers })
    }
}

impl From<Tracking> for StoredTracking {
    fn from(Tracking { scope: Scope { accounts, resources }, since, until }: Tracking) -> Self {
        let accounts = accounts.into_iter().map(|account| (account.namespace, account.name)).collect();
        Self { accounts, resources, since, until: until.unwrap_or(since) }
    }
}

impl From<StoredTracking> for Tracking {
    fn from(StoredTracking { accounts, resources, since, until }: StoredTracking) -> Self {
        let accounts = accounts.into_iter().map(|(namespace, name)| Account { namespace, name }).collect();
        Self { scope: Scope { accounts, resources }, since, until: Some(until) }
    }
}

impl From<Shipped> for StoredShipped {
    fn from(Shipped { id, source, keep }: Shipped) -> Self {
        Self { id: id.into(), source: source.into(), keep }
    }
}

impl From<StoredShipped> for Shipped {
    fn from(StoredShipped { id, source, keep }: StoredShipped) -> Self {
        Self { id: id.into(), source: source.into(), keep }
    }
}

impl From<Grant> for StoredGrant {
    fn from(Grant { namespace, rule }: Grant) -> Self {
        let rule = json!({
            "apiGroups": rule.api_groups,
            "resources": rule.resources,
            "resourceNames": rule.resource_names,
            "nonResourceURLs": rule.non_resource_urls,
            "verbs": rule.verbs,
        });
        Self { namespace: namespace.unwrap_or_default(), rule: rule.without_blanks() }
    }
}

impl From<StoredGrant> for Grant {
    fn from(StoredGrant { namespace, rule }: StoredGrant) -> Self {
        Self { namespace: unless_empty(namespace), rule: PolicyRule::of(&rule) }
    }
}

impl From<Mounts> for StoredMounts {
    fn from(Mounts { namespace, name, claim_templates, claims, secrets }: Mounts) -> Self {
        Self { namespace, name, claim_templates, claims, secrets }
    }
}

impl From<StoredMounts> for Mounts {
    fn from(StoredMounts { namespace, name, claim_templates, claims, secrets }: StoredMounts) -> Self {
        Self { namespace, name, claim_templates, claims, secrets }
    }
}

impl From<Job> for StoredJob {
    fn from(Job { name, words, ran, creates_secrets_from, programs }: Job) -> Self {
        Self { name, words, ran, creates_secrets_from, programs }
    }
}

impl From<StoredJob> for Job {
    fn from(StoredJob { name, words, ran, creates_secrets_from, programs }: StoredJob) -> Self {
        Self { name, words, ran, creates_secrets_from, programs }
    }
}
