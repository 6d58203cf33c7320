//! Changing a CRD that holds people's data: checked against that data first, and applied before anything uses it.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{diff::Difference, findings::Findings, wait};
use crate::{
    check::{change, change::Impact, resource::Validator},
    cluster::{Cluster, Session, absent_as_none, concurrently},
    object::{
        api_kind::Kind,
        common::{ManagedFields, Object},
        crd::{Crd, Version},
        json::{Json, dotted},
        kinds::{ObjectId, key, some_of},
        meta::Meta,
    },
};

/// Helm's name, so that its own next apply meets no conflict.
const MANAGER: &str = "helm";
/// That of a dunnage chart's hook, for the CRDs that it would apply.
const HOOK_MANAGER: &str = "helm-hook";

pub struct CrdChange {
    pub new: Value,
    pub live: Option<Value>,
}

impl CrdChange {
    pub fn id(&self) -> ObjectId {
        ObjectId::of(&self.new)
    }

    fn manager(&self) -> &'static str {
        if self.new.annotation(key::DIGEST).is_empty() { MANAGER } else { HOOK_MANAGER }
    }

    pub fn is_breaking(&self) -> bool {
        let changes = self.live.iter().flat_map(|live| change::compare(live, &self.new));
        changes.into_iter().any(|change| change.impact == Impact::Breaking)
    }

    /// Whether its resources must be rewritten.
    pub fn migrates(&self) -> bool {
        !self.lingering().is_empty()
    }

    /// Stored versions that the new CRD lacks. The API server refuses it until they are migrated.
    fn lingering(&self) -> Vec<&str> {
        let stored = self.live.iter().flat_map(|live| Crd(live).stored_versions());
        stored.filter(|version| Crd(&self.new).version(version).is_none()).collect()
    }

    /// The live CRD as it must be for the migration: storing the new version, and still knowing the old.
    fn interim(&self) -> Option<Value> {
        let (mut interim, storage) = (self.live.clone()?, Crd(&self.new).storage_version()?);
        if Crd(&interim).version(storage.name()).is_none() {
            // The running webhook does not know the new version.
            if [&interim, &self.new].into_iter().map(Crd).any(Crd::has_conversion_webhook) {
                return None;
            }
            interim["spec"].push_to("versions", storage.0.clone());
        }
        for version in interim["spec"].list_mut("versions") {
            let is_storage = Version(version).name() == storage.name();
            version["storage"] = json!(is_storage);
            version["served"] = json!(is_storage || Version(version).is_served());
        }
        Some(interim)
    }

    pub async fn check(&self, cluster: &Cluster, allow_breaking: bool, findings: &mut Findings) -> Option<Difference> {
        let id = self.id();
        let Some(live) = &self.live else {
            if let Err(error) = cluster.create(&self.new, true).await {
                findings.error(format!("{id}: {error}"));
            }
            return Difference::between(None, Some(&self.new));
        };
        if Meta::of(live).deleting {
            findings.error(format!("{id}: it is being deleted. Try again once it is gone"));
        }
        let changes = change::compare(live, &self.new);
        if let Some(impossible) = changes.iter().find(|change| change.impact == Impact::Impossible) {
            findings.error(format!(
                "{id}: {impossible}, which Kubernetes does not allow. Move its resources to a CRD of another name"
            ));
            return Difference::between(Some(live), Some(&self.new));
        }
        let breaking: Vec<_> =
            changes.iter().filter(|change| change.impact == Impact::Breaking).map(ToString::to_string).collect();
        if !breaking.is_empty() || self.migrates() {
            let lines: String =
                breaking.into_iter().chain(self.misfits(cluster, live).await).map(|line| format!("\n{line}")).collect();
            match (lines.is_empty(), allow_breaking) {
                (true, _) => {}
                (_, true) => findings.warn(format!("{id} has breaking changes:{}", lines.replace('\n', "\n  "))),
                (_, false) => {
                    findings.error(format!("{id} has breaking changes. To accept them, add --allow-breaking:{lines}"))
                }
            }
        }
        if self.migrates() {
            self.check_migration(findings);
            return Difference::between(Some(live), Some(&self.new));
        }
        match cluster.apply(&self.new, self.manager(), true).await {
            Ok(changed) => Difference::between(Some(live), Some(&changed)),
            Err(error) => {
                findings.error(format!("{id}: {error}"));
                None
            }
        }
    }

    fn check_migration(&self, findings: &mut Findings) {
        let (id, old) = (self.id(), self.lingering().join(", "));
        let Some(new) = Crd(&self.new).storage_version().map(Version::name) else {
            return findings.error(format!("{id}: exactly one version must have `storage: true`"));
        };
        match self.interim() {
            Some(_) => findings.warn(format!("{id}: its resources will be rewritten from {old} to {new}")),
            None => findings.error(format!(
                "{id}: resources are stored as {old}, which it drops. First upgrade to a version that has both {old} \
                 and {new}"
            )),
        }
    }

    /// The live resources that the new schema rejects or cuts, and the old one did not.
    async fn misfits(&self, cluster: &Cluster, live: &Value) -> Vec<String> {
        let kind = Kind::of_crd(live);
        cluster.learn(kind.clone());
        let stays = Crd(&self.new).version(kind.version()).is_some();
        if !stays && Crd(live).has_conversion_webhook() {
            return Vec::new();
        }
        let old = Validator::new(live, kind.version());
        let new = if stays { Validator::new(&self.new, kind.version()) } else { Validator::for_storage(&self.new) };
        let first_new_fault = |resource: Value| {
            let faults = new.faults(&resource);
            let known = if faults.is_empty() { Vec::new() } else { old.faults(&resource) };
            let fault = faults.into_iter().find(|fault| !known.contains(fault))?;
            Some((format!("{}: {}", dotted(&fault.pointer), fault.cause), ObjectId::of(&resource)))
        };
        let resources = match cluster.list_as(&kind.group, &kind.name, None, None, first_new_fault).await {
            Ok(resources) => resources,
            Err(error) => return vec![format!("its resources could not be checked: {error}")],
        };
        let gap = new.gap().filter(|_| !resources.is_empty());
        let mut by_fault = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (fault, id) in resources.into_iter().flatten() {
            by_fault.entry(fault).or_default().push(id);
        }
        let misfits = by_fault.into_iter().take(10);
        let misfits = misfits.map(|(fault, ids)| format!("{} would not fit: {fault}", some_of(ids)));
        misfits.chain(gap.map(|gap| format!("the values of its resources could not be checked: {gap}"))).collect()
    }

    /// Rewrites every resource in the new storage version. Each step can be repeated.
    pub async fn migrate(&self, session: &Session) -> Result<()> {
        let Some(interim) = self.interim().filter(|_| self.migrates()) else { return Ok(()) };
        let (cluster, kind) = (&session.cluster, Kind::of_crd(&interim));
        session.say(format!("Rewriting the {} as {}", kind.resource(), kind.version()));
        cluster
            .patch_at(
                &self.id(),
                &format!("?fieldManager={MANAGER}"),
                &json!({"spec": {"versions": interim["spec"]["versions"]}}),
            )
            .await?;
        // Each API server swaps its storage a moment after the CRD changes, and nothing shows when.
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        cluster.learn(kind.clone());
        let resources = cluster.list_metadata(&kind, None, None).await?;
        let nothing = json!({});
        for (resource, reply) in resources
            .iter()
            .zip(concurrently(resources.iter().map(|resource| cluster.patch(&resource.id, &nothing))).await)
        {
            absent_as_none(reply)
                .with_context(|| format!("cannot rewrite the {}; fix it, and run this again", resource.id))?;
        }
        cluster.patch_at(&self.id(), "/status", &json!({"status": {"storedVersions": [kind.version()]}})).await?;
        Ok(())
    }

    async fn apply(&self, session: &Session) -> Result<()> {
        self.migrate(session).await?;
        let applied = session.cluster.apply(&self.new, self.manager(), false).await?;
        // Helm 4 would conflict with earlier managers when the schema next changes.
        let managers = Object(&applied).managed_fields();
        let is_kept = |entry: &&ManagedFields| {
            (entry.manager() == self.manager() && entry.operation() == "Apply") || entry.subresource() == Some("status")
        };
        let kept: Vec<_> = managers.iter().filter(is_kept).map(|entry| entry.0).collect();
        if kept.len() < managers.len() {
            session.cluster.patch(&self.id(), &json!({"metadata": {"managedFields": kept}})).await?;
        }
        Ok(())
    }
}

pub async fn apply(session: &Session, changes: &[CrdChange]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    session.say(format!("Applying the CRDs {}", some_of(changes.iter().map(|change| change.new.name()))));
    for (change, reply) in changes.iter().zip(concurrently(changes.iter().map(|change| change.apply(session))).await) {
        reply.with_context(|| format!("cannot apply the {}", change.id()))?;
    }
    wait::until_ready(session, &changes.iter().map(CrdChange::id).collect::<Vec<_>>()).await?;
    changes.iter().for_each(|change| session.cluster.learn(Kind::of_crd(&change.new)));
    Ok(())
}
