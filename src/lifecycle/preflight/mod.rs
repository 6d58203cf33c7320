//! Asks the API server, without changing anything, whether it will accept a release.

mod pods;
pub mod stranding;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{ReleaseId, Watched, diff::Difference, helm::record::is_hook, marker::Marker};
use crate::{
    check::resource::Validator,
    cluster::{ApiError, Cluster, Meta, concurrently},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        olm,
        olm::ORIGINALS,
        rbac,
    },
};

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub errors: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
}

impl Findings {
    pub fn error(&mut self, finding: impl Into<String>) {
        self.errors.insert(finding.into());
    }

    pub fn warn(&mut self, finding: impl Into<String>) {
        self.warnings.insert(finding.into());
    }

    /// What the user has allowed is only a warning, and needs no remedy.
    pub fn error_unless(&mut self, allowed: bool, finding: String, remedy: &str) {
        if allowed { self.warn(finding) } else { self.error(format!("{finding}. {remedy}")) }
    }

    pub fn refuse(&self) -> Result<()> {
        if !self.errors.is_empty() {
            let lines: String =
                self.errors.iter().map(|error| format!("\n  - {}", error.replace('\n', "\n    "))).collect();
            bail!("this would fail, so it was not started:{lines}");
        }
        Ok(())
    }
}

/// What is about to be applied.
pub struct Intent<'a> {
    pub release: &'a ReleaseId,
    /// With hooks, and without CRDs.
    pub objects: &'a [Value],
    /// The release's objects until now.
    pub previous: &'a [Value],
    /// CRDs that are applied first.
    pub crds: Vec<&'a Value>,
    /// Namespaces that do not exist yet, and will.
    pub new_namespaces: BTreeSet<String>,
}

/// A merge patch that makes `live` what `new` says, and removes what only `old` said.
fn patch_between(old: &Value, new: &Value) -> Value {
    let mut patch = new.clone();
    if let Some(fields) = patch.as_object_mut() {
        for (field, before) in old.entries() {
            fields.insert(field.clone(), new.get(field).map_or(Value::Null, |after| patch_between(before, after)));
        }
    }
    patch
}

impl Intent<'_> {
    /// Dry-runs each object and a pod of each template. Gives how the cluster would differ.
    pub async fn check(&self, cluster: &Cluster, findings: &mut Findings) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (object, outcome) in self
            .objects
            .iter()
            .zip(concurrently(self.objects.iter().map(|object| self.try_object(cluster, object))).await)
        {
            match outcome {
                Ok(difference) => differences.extend(difference),
                Err(cause) => findings.error(format!("{}: {cause}", ObjectId::of(object))),
            }
        }
        // Helm also deletes what has become a hook.
        let is_dropped = |old: &&Value| {
            let stays = |new: &Value| !is_hook(new) && ObjectId::of(new).key() == ObjectId::of(old).key();
            old.kind() != kinds::CRD && !self.objects.iter().any(stays)
        };
        for id in self.previous.iter().filter(is_dropped).map(ObjectId::of) {
            match cluster.get(&id).await {
                Ok(Some(live)) => differences.extend(self.check_dropped(&live, findings)),
                Ok(None) => {}
                Err(error) => findings.error(format!("{id}: it would be deleted, and cannot be read: {error}")),
            }
        }
        pods::check(self, cluster, findings).await;
        differences
    }

    fn check_dropped(&self, live: &Value, findings: &mut Findings) -> Option<Difference> {
        let (id, meta) = (ObjectId::of(live), Meta::of(live));
        if meta.annotation(key::RESOURCE_POLICY) == "keep" {
            if !meta.annotation(key::GOES_WITH_RELEASE).is_empty() {
                findings.warn(format!("{id} is no longer in the chart. It stays until you delete it, or uninstall"));
            }
            return None;
        }
        let remedy = format!("Delete it yourself, or annotate it {}=keep", key::RESOURCE_POLICY);
        if kinds::holds_data(&id) {
            findings.error(format!("{id}: the new version would delete it with its data. {remedy}"));
        } else if self.is_anothers(&meta) {
            findings
                .error(format!("{id}: the new version would delete it, and {} has it now. {remedy}", meta.holder()));
        }
        Difference::between(Some(live), None)
    }

    fn is_anothers(&self, live: &Meta) -> bool {
        live.release().is_some_and(|holder| holder != (&self.release.namespace, &self.release.name))
    }

    fn previous_of(&self, id: &ObjectId) -> Option<&Value> {
        self.previous.iter().find(|old| old.name() == id.name && ObjectId::of(old).key() == id.key())
    }

    async fn try_object(&self, cluster: &Cluster, object: &Value) -> Result<Option<Difference>, String> {
        let id = ObjectId::of(object);
        let added = || Difference::between(None, Some(object)).filter(|_| !is_hook(object));
        if let Some(crd) = self.crds.iter().find(|crd| kinds::defines(crd, object)) {
            let validator = Validator::for_object(crd, object);
            let (faults, dropped) = (validator.faults(object), validator.dropped(object));
            if let Some(fault) = faults.iter().find(|fault| !dropped.contains(&fault.pointer)) {
                return Err(format!("{}: {}", crate::object::json::dotted(&fault.pointer), fault.cause));
            }
            if cluster.get(&id).await.is_ok_and(|live| live.is_none()) {
                return Ok(added());
            }
        } else if !cluster
            .kind(id.group(), &id.kind)
            .is_some_and(|kind| kind.versions.iter().any(|version| kind.api_version(version) == id.api_version))
        {
            return Err(format!(
                "the cluster does not serve {} {}. Install what provides it first",
                id.api_version, id.kind
            ));
        }
        if self.new_namespaces.contains(&id.namespace) || id.name.is_empty() {
            return Ok(added());
        }
        let Some(live) = cluster.get(&id).await.map_err(|error| error.message)? else {
            return self.excuse(object, cluster.create(object, true).await.map(drop)).map(|()| added());
        };
        let owner = Meta::of(&live);
        let is_ours = owner.release() == Some((&self.release.namespace, &self.release.name));
        if is_hook(object) && (is_hook(&live) || is_ours) {
            return Ok(None);
        }
        if !is_ours && (self.previous_of(&id).is_none() || self.is_anothers(&owner)) {
            let holder = owner.holder();
            return Err(format!("it exists, and belongs to {holder}. Remove it, or give this release other names"));
        }
        let mut patch = patch_between(self.previous_of(&id).unwrap_or(&Value::Null), object);
        // Helm's own stay, whatever the chart drops.
        crate::object::json::merge(
            &mut patch,
            &json!({"metadata": {"labels": {key::MANAGED_BY: live["metadata"]["labels"][key::MANAGED_BY]}}}),
        );
        for name in [key::RELEASE_NAME, key::RELEASE_NAMESPACE] {
            patch["metadata"]["annotations"][name] = live["metadata"]["annotations"][name].clone();
        }
        if self.previous_of(&id) == Some(object) && object.kind() == "Job" {
            return Ok(None);
        }
        match cluster.patch_at(&id, "?dryRun=All", &patch).await {
            Ok(changed) => Ok(Difference::between(Some(&live), Some(&changed))),
            // The CRD that will allow it is not applied yet.
            Err(_) if self.crds.iter().any(|crd| kinds::defines(crd, object)) => {
                Ok(Difference::between(self.previous_of(&id), Some(object)))
            }
            Err(error) => self.excuse(object, Err(error)).map(|()| None),
        }
    }

    /// Passes a refusal that comes only from something of the release that does not exist yet.
    fn excuse(&self, object: &Value, reply: Result<(), ApiError>) -> Result<(), String> {
        match reply {
            Err(error) if rbac::is_binding(object) && error.code == 404 => Ok(()),
            Err(error)
                if object.kind() == "Pod" && error.is_forbidden() && !error.message.contains("cannot create") =>
            {
                Ok(())
            }
            Err(error)
                if error.message.contains("field is immutable")
                    || error.message.contains("updates to statefulset spec") =>
            {
                // The server's message repeats the whole value.
                let field = error
                    .message
                    .split(" is invalid: ")
                    .nth(1)
                    .and_then(|rest| rest.trim_start_matches('[').split(':').next())
                    .unwrap_or("a field");
                Err(format!("{field} is immutable. Keep its old value, or delete the object first"))
            }
            reply => reply.map_err(|error| error.message),
        }
    }
}

/// Notes each of these that the caller may not do: verb, group, resource, namespace.
pub async fn check_permissions(cluster: &Cluster, needs: &[(&str, &str, &str, &str)], findings: &mut Findings) {
    let answers = concurrently(
        needs.iter().map(|(verb, group, resource, namespace)| cluster.allows(verb, group, resource, namespace, "")),
    )
    .await;
    for ((verb, _, resource, namespace), _) in
        needs.iter().zip(answers).filter(|(_, answer)| matches!(answer, Ok(false)))
    {
        let place = if namespace.is_empty() { String::new() } else { format!(" in {namespace}") };
        findings.error(format!("you may not {verb} {resource}{place}. Ask a cluster admin for that"));
    }
}

/// Two operators on one namespace would fight over its resources.
pub async fn check_overlap(cluster: &Cluster, new: &Marker, allowed: bool, findings: &mut Findings) {
    let markers = cluster.list_as("", "ConfigMap", "", key::MARKER, |marker| Marker::of(&marker)).await;
    let operators = cluster.list_as(olm::GROUP, olm::CSV, "", ORIGINALS, |csv| Marker::of_csv(&csv)).await;
    let is_rival = |other: &Marker| {
        other.release != new.release && other.rivals(&new.package, &[]) && other.watched.overlaps(&new.watched)
    };
    for other in markers
        .into_iter()
        .chain(operators)
        .flatten()
        .filter(|other| is_rival(other) && new.watched != Watched::Unknown)
    {
        let finding = format!("the release {} of {} already watches {}", other.release, new.package, other.watched);
        findings.error_unless(allowed, finding, "Watch other namespaces, or add --allow-overlap");
    }
}
