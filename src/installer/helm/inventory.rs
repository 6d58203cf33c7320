//! What Helm's records say that a release holds.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::Value;

use super::record::{Hook, Record};
use crate::{
    cluster::Cluster,
    gitops::Controllers,
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        rbac::Rbac,
        release::ReleaseId,
    },
    ownership::{Inventory, Job, Source},
    stored::{marker, marker::Marker},
};

/// One revision, from its record or from rendering its chart.
#[derive(Default)]
pub struct Revision {
    pub manifest: Vec<Value>,
    pub folder_crds: Vec<Value>,
    pub hooks: Vec<Hook>,
    /// By the server's clock, if it has a record.
    pub began: Option<Timestamp>,
}

impl Revision {
    fn of(record: &Record, cluster: &Cluster) -> Result<Self> {
        Ok(Self {
            manifest: record.manifest(cluster)?,
            folder_crds: record.folder_crds(),
            hooks: record.hooks(cluster)?,
            began: Some(record.meta().created),
        })
    }

    /// `objects` include the hooks.
    pub fn rendered(objects: Vec<Value>, folder_crds: Vec<Value>) -> Self {
        let (hooks, manifest): (Vec<_>, _) = objects.into_iter().partition(kinds::is_hook);
        let hooks = hooks.into_iter().map(|object| Hook { object, events: Vec::new(), ran: None }).collect();
        Self { manifest, folder_crds, hooks, began: None }
    }

    /// Gives its markers.
    pub fn add_to(&self, inventory: &mut Inventory) -> Vec<Marker> {
        let markers = Marker::all_among(&self.manifest);
        for crd in markers.iter().flat_map(|marker| marker.usage().manages) {
            // A hook applied it, so no manifest holds it.
            inventory.ship(ObjectId::crd(&crd), Source::Manifest, true);
        }
        for crd in markers.iter().flat_map(Marker::folder_crds) {
            inventory.ship(ObjectId::crd(&crd), Source::Folder, false);
        }
        let hooks: Vec<_> = self.hooks.iter().map(|hook| hook.object.clone()).collect();
        inventory.add(&self.manifest, Source::Manifest);
        inventory.add(&self.folder_crds, Source::Folder);
        inventory.add(&hooks, Source::Hook);
        let rbac = Rbac::of(self.manifest.iter().chain(&hooks));
        for Hook { object, ran, .. } in &self.hooks {
            inventory.add_job(Job::of(object).map(|job| match self.began {
                Some(began) => job.run_as_hook(object, &rbac, began, *ran),
                None => job,
            }));
        }
        markers
    }

    /// The chart's own Jobs that an uninstall runs.
    fn delete_hooks(&self) -> BTreeSet<String> {
        let describe = |Hook { object, events, .. }: &Hook| {
            let events: Vec<_> = events.iter().map(String::as_str).filter(|event| event.ends_with("-delete")).collect();
            let is_the_charts =
                matches!(object.kind(), "Job" | "Pod") && Meta::of(object).label(key::OUR_HOOK).is_none();
            (is_the_charts && !events.is_empty()).then(|| format!("{} ({})", ObjectId::of(object), events.join(", ")))
        };
        self.hooks.iter().filter_map(describe).collect()
    }
}

/// Fills an empty inventory from every revision of the release and of its CRD charts.
pub(super) async fn read(cluster: &Cluster, mut inventory: Inventory) -> Result<Option<Inventory>> {
    let release = inventory.release.clone();
    let history = history(cluster, &mut inventory).await?;
    let mut recorded = Vec::new();
    for record in &history {
        let revision = add_record(&mut inventory, record, cluster)?;
        if inventory.records_in.is_none() {
            inventory.hooks = revision.delete_hooks();
        }
        let markers = Marker::all_among(&revision.manifest);
        if !markers.is_empty() {
            recorded = markers;
        }
    }
    let (mut live, mut ids) = (Vec::new(), Vec::from_iter(recorded.iter().map(|marker| marker.meta().id.clone())));
    ids.extend(ids.is_empty().then(|| marker::id(&release)));
    for id in &ids {
        live.extend(cluster.get(id).await.context("cannot read the release's marker")?.as_ref().and_then(Marker::of));
    }
    let companions = format!("owner=helm,{}={}", key::COMPANION_OF, release.name);
    let companions = Record::list(cluster, Some(&release.namespace), &companions).await?;
    if history.is_empty() && live.is_empty() && companions.is_empty() {
        return Ok(None);
    }
    // The delete hook dates the release by its marker, and must not take it for older than the command does.
    let marked_at = live.iter().map(|marker| marker.meta().created).max();
    inventory.installed_at = Record::installed_at(&history).into_iter().chain(marked_at).min();
    inventory.lacks_record = history.is_empty();
    inventory.package = history.last().map(|record| record.chart_name().to_owned());
    inventory.identity.extend(live.iter().map(|marker| marker.meta().uid.clone()));
    for companion in Record::newest(&companions).into_keys() {
        for record in Record::history(cluster, &companion).await? {
            add_record(&mut inventory, &record, cluster)?;
        }
        inventory.companions.insert(companion.name);
    }
    recorded.retain(|marker| !live.iter().any(|it| it.meta().id == marker.meta().id));
    live.extend(recorded);
    marker::declare_all(&live, &mut inventory)?;
    Ok(Some(inventory))
}

/// Flux can keep a release's records in another namespace than its objects.
async fn history(cluster: &Cluster, inventory: &mut Inventory) -> Result<Vec<Record>> {
    let release = &inventory.release;
    let history = Record::history(cluster, release).await?;
    match history.last().map(Record::release) {
        Some(actual) if actual != *release => {
            bail!(
                "{} holds only the records of the release {actual}: name it as `{}`",
                release.namespace,
                actual.arguments()
            )
        }
        Some(_) => return Ok(history),
        None => {}
    }
    let controllers = Controllers::read(cluster, Some(&release.namespace)).await.seen;
    let stores = controllers.into_iter().filter(|it| it.release == *release).filter_map(|it| it.records_in);
    let mut namespaces: BTreeSet<_> = stores.collect();
    // The HelmRelease may be gone. Whoever may not look everywhere gets a release without a record, which is unverified.
    if let Ok(records) = Record::list(cluster, None, &format!("owner=helm,name={}", release.name)).await {
        namespaces.extend(records.into_iter().filter_map(|record| record.id.namespace.map(String::from)));
    }
    for namespace in namespaces {
        // A namesake's damaged record is no concern of this release.
        let history = Record::history(cluster, &ReleaseId::new(&namespace, &release.name)).await.unwrap_or_default();
        if history.last().is_some_and(|record| record.release() == *release) {
            inventory.records_in = Some(namespace);
            return Ok(history);
        }
    }
    Ok(Vec::new())
}

fn add_record(inventory: &mut Inventory, record: &Record, cluster: &Cluster) -> Result<Revision> {
    let revision = Revision::of(record, cluster)?;
    revision.add_to(inventory);
    inventory.identity.insert(record.meta().uid);
    inventory.has_subcharts |= record.has_subcharts();
    Ok(revision)
}

/// The CRDs and hooks of another release, which this one's uninstall must leave to it.
pub fn shared_objects(record: &Record, cluster: &Cluster) -> Result<Vec<ObjectId>> {
    let Revision { manifest, folder_crds, hooks, .. } = Revision::of(record, cluster)?;
    // A marker says more exactly whether a release of ours still uses a CRD.
    let has_marker = Marker::among(&manifest).is_some();
    let crds = manifest.iter().chain(&folder_crds).filter(|object| object.kind() == kinds::CRD && !has_marker);
    Ok(crds.chain(hooks.iter().map(|hook| &hook.object)).map(ObjectId::of).collect())
}
