//! Going back to an earlier revision. CRDs never go back: an old schema drops newer data.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    command::Helm,
    record,
    record::{Record, Section, refuse_if_pending},
};
use crate::{
    change::{Intent, Preview, Previous, dependents, others, stranding, wait::Waiter},
    cluster::{Cluster, Session},
    object::{
        json::{Json, merge},
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        release::ReleaseId,
    },
    stored::marker::Marker,
};

pub struct Rollback<'a> {
    session: &'a Session,
    release: ReleaseId,
    history: Vec<Record>,
    pub revision: u64,
    pub preview: Preview,
}

impl<'a> Rollback<'a> {
    /// Changes nothing. Without a revision, it is the last earlier one that worked.
    pub async fn prepare(session: &'a Session, release: &ReleaseId, revision: Option<u64>) -> Result<Self> {
        let cluster = &session.cluster;
        let history = Record::history(cluster, release).await?;
        refuse_if_pending(release, &history)?;
        let (newest, earlier) = history.split_last().with_context(|| format!("the release {release} is gone"))?;
        let is_wanted = |record: &&Record| {
            revision.map_or(["superseded", "deployed"].contains(&record.status()), |wanted| record.revision() == wanted)
        };
        let target = earlier
            .iter()
            .rfind(is_wanted)
            .with_context(|| format!("the release {release} has no such earlier revision: see `helm history`"))?;
        let (mut objects, mut previous) = (target.manifest(cluster)?, newest.manifest(cluster)?);
        let hooks = hook_ids(cluster, target)?;
        previous.retain(|object| !hooks.iter().any(|hook| hook.key() == ObjectId::of(object).key()));
        objects.retain(|object| object.kind() != kinds::CRD);
        let mut preview = Preview::default();
        let intent = Intent {
            release,
            is_upgrade: true,
            objects: &objects,
            previous: Previous::of(&previous),
            crds: Vec::new(),
            new_namespaces: Default::default(),
        };
        preview.try_out(cluster, &intent).await;
        stranding::check(cluster, &previous, &objects, false, &mut preview.findings).await;
        if let Some(marker) = Marker::among(&objects) {
            others::check_overlap(cluster, &marker.usage(), true, &mut preview.findings).await;
        }
        Ok(Self { session, release: release.clone(), revision: target.revision(), history, preview })
    }

    /// Call it under the release's lock.
    pub async fn run(&self, no_wait: bool) -> Result<()> {
        record::ensure_unchanged(&self.session.cluster, &self.release, &self.history).await?;
        apply(self.session, &self.release, &self.history, self.revision, Review::Shown, no_wait).await
    }
}

/// Whether someone has seen what a rollback deletes.
#[derive(Clone, Copy, PartialEq)]
pub enum Review {
    Shown,
    None,
}

fn hook_ids(cluster: &Cluster, record: &Record) -> Result<Vec<ObjectId>> {
    Ok(record.hooks(cluster)?.iter().map(|hook| ObjectId::of(&hook.object)).collect())
}

/// The newest revision's objects, without those that Helm must not delete for being absent from `target`.
async fn sparing(session: &Session, newest: &Record, target: &Record, review: Review) -> Result<Vec<Value>> {
    let cluster = &session.cluster;
    let (wanted, hooks) = (target.manifest(cluster)?, hook_ids(cluster, target)?);
    let (mut manifest, dependents) = (Vec::new(), dependents::Dependents::new(cluster));
    for object in newest.manifest(cluster)? {
        let id = ObjectId::of(&object);
        let is_dropped = id.kind != kinds::CRD && !wanted.iter().any(|other| ObjectId::of(other).key() == id.key());
        let mut is_spared = is_dropped && hooks.iter().any(|hook| hook.key() == id.key());
        if is_dropped
            && !is_spared
            && review == Review::None
            && let Some(live) = cluster.get(&id).await?
        {
            let live = Meta::of(&live);
            let may_own_data = dependents.data_of(&live).await.is_at_risk();
            is_spared = kinds::holds_data(&id) || may_own_data || live.created < newest.meta().created;
        }
        if is_spared {
            session.say(format!("Keeping the {id}, which revision {} does not manage", target.revision()));
        } else {
            manifest.push(object);
        }
    }
    Ok(manifest)
}

/// The CRDs of `manifest` as they are now, so that applying them changes nothing but to bring back a keep policy that
/// `target` has.
async fn as_they_are(cluster: &Cluster, manifest: &[Value], target: &[Value]) -> Result<Vec<Value>> {
    let mut crds = Vec::new();
    for mut crd in manifest.iter().filter(|object| object.kind() == kinds::CRD).cloned() {
        let Some(live) = cluster.get(&ObjectId::of(&crd)).await? else { continue };
        // A dunnage chart's hook has taken it out of Helm's hands.
        if live.annotation(key::DIGEST).is_empty() {
            crd["spec"] = live["spec"].clone();
            if target.iter().any(|old| ObjectId::of(old) == ObjectId::of(&crd) && Meta::of(old).asks_to_be_kept()) {
                merge(&mut crd, &json!({"metadata": {"annotations": {key::RESOURCE_POLICY: "keep"}}}));
            }
            crds.push(crd);
        }
    }
    Ok(crds)
}

/// Helm applies the old record as it stands, and deletes what only the newest has. So, for that moment, the old
/// one is given today's CRDs, and the newest loses what must stay.
pub async fn apply(
    session: &Session,
    release: &ReleaseId,
    history: &[Record],
    revision: u64,
    review: Review,
    no_wait: bool,
) -> Result<()> {
    let (cluster, helm) = (&session.cluster, Helm::find().await?);
    let newest = history.last().context("the release has no revision")?;
    let original = history.iter().find(|record| record.revision() == revision).context("that revision is gone")?;
    let (mut current, mut target) = (newest.clone(), original.clone());
    let manifest = sparing(session, newest, original, review).await?;
    let mut objects = target.manifest(cluster)?;
    let had_crds = objects.iter().any(|object| object.kind() == kinds::CRD);
    objects.retain(|object| object.kind() != kinds::CRD);
    let ids: Vec<_> = objects.iter().map(ObjectId::of).collect();
    let crds = as_they_are(cluster, &manifest, &target.manifest(cluster)?).await?;
    if had_crds || !crds.is_empty() {
        target.set_manifest(&[crds, objects].concat())?;
    }
    target.drop_our_hooks();
    target.store(cluster).await?;
    if manifest.len() < newest.manifest(cluster)?.len() {
        current.set_manifest(&manifest)?;
        current.store(cluster).await?;
    }
    let waiter = Waiter::new(session, &ids).await;
    let mut arguments = Helm::on("rollback", release, &cluster.access);
    arguments.push(revision.to_string().into());
    arguments
        .extend((Helm::major().await? >= 4 && target.was_applied_server_side()).then(|| "--force-conflicts".into()));
    let rolled_back = helm.run(arguments).await;
    for mut record in Record::history(cluster, release).await? {
        let whole = [original, newest].into_iter().find(|whole| whole.revision() == record.revision());
        let mut has_changed = whole.is_some_and(|whole| record.copy(Section::Manifest, whole));
        // The new record needs the hooks too, for a later plain `helm uninstall`.
        if record.revision() == revision || record.revision() > newest.revision() {
            has_changed |= record.copy(Section::Hooks, original);
        }
        if has_changed {
            record.store(cluster).await?;
        }
    }
    rolled_back?;
    if no_wait { Ok(()) } else { waiter.until_ready(&ids).await }
}
