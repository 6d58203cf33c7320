//! Asks the API server, without changing anything, whether it will accept a release's objects.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    dependents::{Dependents, OwnedData},
    diff::Difference,
    findings::Findings,
    intent::Intent,
};
use crate::{
    check::resource::Validator,
    cluster::{ApiError, Cluster, Refusal, concurrently},
    object::{
        common::Object,
        json,
        json::Json,
        kinds,
        kinds::{ObjectId, is_hook, key, some_of},
        meta::Meta,
        rbac,
    },
};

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

fn has_data_of(secret: &Value, live: &Value) -> bool {
    live["data"].entries().all(|(key, value)| match secret["stringData"][key].as_str() {
        Some(text) => *value == BASE64_STANDARD.encode(text),
        None => *value == secret["data"][key],
    })
}

impl Intent<'_> {
    /// Gives how the cluster would differ.
    pub(super) async fn check_objects(&self, cluster: &Cluster, findings: &mut Findings) -> Vec<Difference> {
        let (mut differences, dependents) = (Vec::new(), &Dependents::new(cluster));
        let fitting: Vec<_> = self.objects.iter().filter(|object| self.fits_its_crd(object, findings)).collect();
        let outcomes = concurrently(fitting.iter().map(|object| self.try_object(cluster, dependents, object))).await;
        for (object, outcome) in fitting.iter().zip(outcomes) {
            match outcome {
                Ok(difference) => differences.extend(difference),
                Err(cause) => findings.error(format!("{}: {cause}", ObjectId::of(object))),
            }
        }
        for id in self.dropped() {
            match cluster.get(&id).await {
                Ok(Some(live)) => differences.extend(self.check_dropped(dependents, &live, findings).await),
                Ok(None) => {}
                Err(error) => findings.error(format!("{id}: it would be deleted, and cannot be read: {error}")),
            }
        }
        differences
    }

    async fn check_dropped(
        &self,
        dependents: &Dependents<'_>,
        live: &Value,
        findings: &mut Findings,
    ) -> Option<Difference> {
        let (id, meta) = (ObjectId::of(live), Meta::of(live));
        if meta.annotation(key::RESOURCE_POLICY) == Some("keep") {
            if !meta.asks_to_be_kept() {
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
        } else {
            let doubt = |error| format!("{id}: the new version would delete it, and it may own a volume ({error})");
            match dependents.data_of(&meta).await {
                OwnedData::Nothing => {}
                OwnedData::Found(data) => findings
                    .error(format!("{id}: the new version would delete it, and with it {}. {remedy}", some_of(data))),
                OwnedData::Likely(error) => findings.error(format!("{}. {remedy}", doubt(error))),
                OwnedData::Unlikely(error) => findings.warn(doubt(error)),
            }
        }
        Difference::between(Some(live), None)
    }

    fn runs_hook(&self, object: &Value) -> bool {
        let operation = if self.is_upgrade { "-upgrade" } else { "-install" };
        object.annotation(key::HOOK).split(',').any(|event| event.trim().ends_with(operation))
    }

    /// An upgrade may replace the release's own Secret, as its chart intends.
    async fn lost_with_hook(&self, dependents: &Dependents<'_>, hook: &Value, live: &Value) -> Option<String> {
        let meta = Meta::of(live);
        if kinds::holds_data(&meta.id) || (kinds::is_secret(live) && !self.is_upgrade && !has_data_of(hook, live)) {
            return Some("its data".into());
        }
        match dependents.data_of(&meta).await {
            OwnedData::Found(data) => Some(some_of(data)),
            OwnedData::Likely(error) => Some(format!("any volume that it owns ({error})")),
            OwnedData::Nothing | OwnedData::Unlikely(_) => None,
        }
    }

    fn is_anothers(&self, live: &Meta) -> bool {
        live.release().is_some_and(|holder| holder != *self.release)
    }

    fn crd_of(&self, object: &Value) -> Option<&Value> {
        self.crds.iter().copied().find(|crd| kinds::defines(crd, object))
    }

    /// The API server cannot be asked about a resource whose CRD is not applied yet.
    fn fits_its_crd(&self, object: &Value, findings: &mut Findings) -> bool {
        let Some(crd) = self.crd_of(object) else { return true };
        let (id, validator) = (ObjectId::of(object), Validator::for_object(crd, object));
        if let Some(gap) = validator.gap() {
            findings.warn(format!("{id}: its values were not checked, because {gap}"));
        }
        let (faults, dropped) = (validator.faults(object), validator.dropped(object));
        let Some(fault) = faults.iter().find(|fault| !dropped.contains(&fault.pointer)) else { return true };
        findings.error(format!("{id}: {}: {}", json::dotted(&fault.pointer), fault.cause));
        false
    }

    async fn try_object(
        &self,
        cluster: &Cluster,
        dependents: &Dependents<'_>,
        object: &Value,
    ) -> Result<Option<Difference>, String> {
        let id = ObjectId::of(object);
        let added = || Difference::between(None, Some(object)).filter(|_| !is_hook(object));
        if self.crd_of(object).is_some() {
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
        if self.is_in_new_namespace(&id) || id.name.is_empty() {
            return Ok(added());
        }
        let Some(live) = cluster.get(&id).await.map_err(|error| error.message)? else {
            return self.excuse(object, cluster.create(object, true).await.map(drop)).map(|()| added());
        };
        let owner = Meta::of(&live);
        let is_ours = owner.release().as_ref() == Some(self.release);
        if self.runs_hook(object)
            && let Some(loss) = self.lost_with_hook(dependents, object, &live).await
        {
            return Err(format!(
                "it is a hook, so Helm would delete it and create it anew, which loses {loss}. Make it an ordinary \
                 object of the chart, or delete it yourself"
            ));
        }
        if is_hook(object) && (is_hook(&live) || is_ours) {
            return Ok(None);
        }
        if !is_ours && (self.previous_of(&id).is_none() || self.is_anothers(&owner)) {
            let holder = owner.holder();
            return Err(format!("it exists, and belongs to {holder}. Remove it, or give this release other names"));
        }
        self.try_patch(cluster, object, &live).await
    }

    async fn try_patch(&self, cluster: &Cluster, object: &Value, live: &Value) -> Result<Option<Difference>, String> {
        let id = ObjectId::of(object);
        let mut patch = patch_between(self.previous_of(&id).unwrap_or(&Value::Null), object);
        // Helm's own stay, whatever the chart drops.
        json::merge(
            &mut patch,
            &json!({"metadata": {"labels": {key::MANAGED_BY: Object(live).labels()[key::MANAGED_BY]}}}),
        );
        for name in [key::RELEASE_NAME, key::RELEASE_NAMESPACE] {
            patch["metadata"]["annotations"][name] = Object(live).annotations()[name].clone();
        }
        if self.previous_of(&id) == Some(object) && object.kind() == "Job" {
            return Ok(None);
        }
        match cluster.patch_at(&id, "?dryRun=All", &patch).await {
            Ok(changed) => Ok(Difference::between(Some(live), Some(&changed))),
            // The CRD that will allow it is not applied yet.
            Err(_) if self.crd_of(object).is_some() => Ok(Difference::between(self.previous_of(&id), Some(object))),
            Err(error) => self.excuse(object, Err(error)).map(|()| None),
        }
    }

    /// Passes a refusal that comes only from something of the release that does not exist yet.
    fn excuse(&self, object: &Value, reply: Result<(), ApiError>) -> Result<(), String> {
        let Err(error) = reply else { return Ok(()) };
        match error.refusal {
            _ if rbac::is_binding(object) && error.code == 404 => Ok(()),
            Refusal::Immutable(field) => {
                Err(format!("{field} is immutable. Keep its old value, or delete the object first"))
            }
            Refusal::Rbac => Err(error.message),
            // Admission is asked about pods by themselves.
            _ if object.kind() == "Pod" && error.is_forbidden() => Ok(()),
            _ => Err(error.message),
        }
    }
}
