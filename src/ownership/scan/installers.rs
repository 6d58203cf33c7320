//! The marks that Helm, OLM, Argo CD and Flux put on objects, and whether what they name still exists.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    object::{kinds::key, meta::Meta, olm, release::ReleaseId},
    ownership::snapshot::Snapshot,
};

const COPIED_FROM: &str = "olm.copiedFrom";
const ARGO: &str = "argoproj.io";
const FLUX: [(&str, &str); 2] =
    [("helm.toolkit.fluxcd.io", "HelmRelease"), ("kustomize.toolkit.fluxcd.io", "Kustomization")];

pub struct Installers<'a> {
    snapshot: &'a Snapshot,
    /// The newest record of each Helm release that is not uninstalled.
    pub records: BTreeMap<ReleaseId, &'a Meta>,
    /// CSVs, Applications and Flux's objects, by group and kind.
    holders: HashMap<(&'a str, &'a str), Vec<&'a Meta>>,
    /// Kind and name of the CRDs and hooks in those records.
    shipped: HashSet<(&'a str, &'a str)>,
}

/// Who an object says installed it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Release(ReleaseId),
    /// A hook has no annotation for its release, so this is from its labels.
    Hook(String),
    Csv {
        namespace: String,
        name: String,
    },
}

/// Under Helm's Secret driver or its ConfigMap driver.
fn record_of(object: &Meta) -> Option<ReleaseId> {
    let is_in_config_map = object.id.is("", "ConfigMap")
        && object.label("owner") == Some("helm")
        && object.id.name.starts_with("sh.helm.release.v1.");
    match is_in_config_map {
        true => Some(ReleaseId::new(object.id.namespace()?, object.label("name")?)),
        false => object.record_of(),
    }
}

impl Mark {
    pub fn of(object: &Meta) -> Option<Self> {
        let csv = |namespace: &str, name: &str| Self::Csv { namespace: namespace.into(), name: name.into() };
        if object.id.is(olm::GROUP, olm::CSV) {
            if let Some(namespace) = object.label(COPIED_FROM) {
                return Some(csv(namespace, &object.id.name));
            }
        } else if object.label("olm.owner.kind") == Some(olm::CSV) {
            return Some(csv(object.label("olm.owner.namespace")?, object.label("olm.owner")?));
        }
        // Annotations are copied, and written into charts that are only rendered.
        if !object.written_by_helm() {
            return None;
        }
        object.release().map(Self::Release).or_else(|| {
            object.annotation(key::HOOK)?;
            object.label(key::INSTANCE).or(object.label("release")).map(|name| Self::Hook(name.into()))
        })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Release(release) => format!("the Helm release {release}"),
            Self::Hook(name) => format!("the Helm release {name}"),
            Self::Csv { namespace, name } => format!("the ClusterServiceVersion {namespace}/{name}"),
        }
    }
}

impl<'a> Installers<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut records: Vec<_> = snapshot.objects().filter_map(|it| Some((record_of(it)?, it))).collect();
        records.sort_by_key(|(_, record)| record.label("version").and_then(|version| version.parse::<u64>().ok()));
        let mut records: BTreeMap<_, _> = records.into_iter().collect();
        records.retain(|_, record| record.label("status") != Some("uninstalled"));
        let mut holders = HashMap::<_, Vec<_>>::new();
        for object in snapshot.objects() {
            let kind = (object.id.group(), object.id.kind.as_str());
            if [(olm::GROUP, olm::CSV), (ARGO, "Application")].contains(&kind) || FLUX.contains(&kind) {
                holders.entry(kind).or_default().push(object);
            }
        }
        let shipped = snapshot.shipped_by_others.iter().map(|(_, id)| (id.kind.as_str(), id.name.as_str())).collect();
        Self { snapshot, records, holders, shipped }
    }

    fn all(&self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Meta> {
        self.holders.get(&(group, kind)).into_iter().flatten().copied()
    }

    fn sees_records(&self, namespace: Option<&str>) -> bool {
        ["Secret", "ConfigMap"].iter().all(|kind| self.snapshot.sees("", kind, namespace))
    }

    /// Whether every release that could ship or need a CRD was seen.
    pub fn sees_all(&self) -> bool {
        self.sees_records(None) && self.snapshot.sees(olm::GROUP, olm::CSV, None)
    }

    /// Only if that is certain.
    pub fn is_gone(&self, mark: &Mark) -> bool {
        match mark {
            Mark::Release(release) => {
                self.sees_records(Some(&release.namespace)) && !self.records.contains_key(release)
            }
            Mark::Hook(name) => self.sees_records(None) && !self.records.keys().any(|release| release.name == *name),
            Mark::Csv { namespace, name } => {
                self.snapshot.sees(olm::GROUP, olm::CSV, None) && !self.has_csv(namespace, olm::stem(name))
            }
        }
    }

    /// Of any version, since an upgrade leaves the old one's name on what both share. A copy stands for its original.
    fn has_csv(&self, namespace: &str, package: &str) -> bool {
        let versions = || self.all(olm::GROUP, olm::CSV).filter(|csv| olm::stem(&csv.id.name) == package);
        versions().filter(|csv| csv.id.is_in(namespace)).any(|csv| match csv.label(COPIED_FROM) {
            Some(home) => versions().any(|original| original.id.is_in(home) && original.label(COPIED_FROM).is_none()),
            None => true,
        })
    }

    /// Whether an installer has it in a release that exists, or may.
    pub fn may_hold(&self, object: &Meta) -> bool {
        let named = object.release().map(Mark::Release);
        named.into_iter().chain(Mark::of(object)).any(|mark| !self.is_gone(&mark))
            || self.shipped.contains(&(object.id.kind.as_str(), object.id.name.as_str()))
            || self.may_be_synced(object)
    }

    /// Whether Helm created the CRD from the `crds/` of a release that is gone. Those have no mark.
    pub fn has_lost_release(&self, crd: &Meta) -> bool {
        // What a subchart ships is in no record, and a record in a ConfigMap is not read.
        let may_have_shipped = |record: &&Meta| {
            record.id.kind == "ConfigMap" || (0..=10).contains(&record.created.duration_since(crd.created).as_secs())
        };
        crd.written_by_helm() && self.sees_records(None) && !self.records.values().any(may_have_shipped)
    }

    /// A controller in another cluster leaves the same marks, so they hold unless its kind is here without that name.
    fn may_be_synced(&self, object: &Meta) -> bool {
        let may_exist = |group: &'a str, kind: &'a str, name: &str| {
            self.snapshot.resource(group, kind).is_none()
                || !self.snapshot.sees(group, kind, None)
                || self.all(group, kind).any(|holder| holder.id.name == name)
        };
        let by_flux = |(group, kind): &(&'a str, &'a str)| {
            object.label(&format!("{group}/name")).is_some_and(|name| may_exist(group, kind, name))
        };
        let tracked = object.annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
        // An Application outside Argo CD's own namespace is `NAMESPACE_NAME`.
        let by_argo = |name: &str| may_exist(ARGO, "Application", name.rsplit('_').next().unwrap_or(name));
        let is_written_by_argo = object.managers.iter().any(|manager| manager.name.starts_with("argocd"));
        let has_argo = is_written_by_argo || self.snapshot.resource(ARGO, "Application").is_some();
        FLUX.iter().any(by_flux)
            || tracked.or(object.label("argocd.argoproj.io/instance")).is_some_and(by_argo)
            || (has_argo && object.label(key::INSTANCE).is_some_and(by_argo))
    }
}
