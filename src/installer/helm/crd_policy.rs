//! Which of a chart's CRDs dunnage applies. Only CRDs are ever adopted, unlike with Helm's `--take-ownership`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    record::Record,
    rendering::{Rendering, is_claim_input},
};
use crate::{
    change::{CrdPolicy, Findings, crds::CrdChange, older_crds::is_newer},
    cluster::{Cluster, concurrently},
    object::{
        crd::Crd,
        json::{Json, merge, strip_server_fields},
        kinds,
        kinds::{ObjectId, is_hook, key},
        meta::Meta,
        release::ReleaseId,
        yaml,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Template,
    /// A dunnage chart has decided to take it over.
    Claim,
    Folder,
}

/// The CRDs that a dunnage chart's hook would apply. Each is in ConfigMaps, under the keys `NAME.PART`.
fn claimed(objects: &[Value]) -> Result<Vec<Value>> {
    let inputs = objects.iter().filter(|object| is_claim_input(object));
    let mut parts: Vec<_> = inputs
        .flat_map(|input| input["data"].entries())
        .filter_map(|(key, text)| {
            key.rsplit_once('.').map(|(name, part)| (name, part.parse::<u32>().ok(), text.text()))
        })
        .filter(|(name, ..)| name.contains('.'))
        .collect();
    parts.sort();
    let texts = parts.chunk_by(|a, b| a.0 == b.0).map(|parts| parts.iter().map(|part| part.2).collect::<String>());
    Ok(texts.map(|text| yaml::parse_rendered(&text)).collect::<Result<Vec<_>>>()?.concat())
}

pub async fn changes(
    cluster: &Cluster,
    release: &ReleaseId,
    rendering: &Rendering,
    policy: Option<CrdPolicy>,
    is_upgrade: bool,
    findings: &mut Findings,
) -> Result<Vec<CrdChange>> {
    let policy = policy.unwrap_or(CrdPolicy::Auto);
    let templated = rendering
        .objects
        .iter()
        .filter(|object| object.kind() == kinds::CRD && !is_hook(object))
        .map(|crd| (crd.clone(), Origin::Template));
    let claimed = claimed(&rendering.objects)?.into_iter().map(|crd| (crd, Origin::Claim));
    let folder =
        rendering.folder_crds.iter().filter(|_| policy != CrdPolicy::Skip).map(|crd| (crd.clone(), Origin::Folder));
    let wanted: Vec<(Value, Origin)> = templated.chain(claimed).chain(folder).collect();
    let lives = concurrently(wanted.iter().map(async |(crd, _)| cluster.get(&ObjectId::of(crd)).await)).await;
    let mut changes = Vec::new();
    for ((mut new, origin), live) in wanted.into_iter().zip(lives) {
        let id = ObjectId::of(&new);
        let Ok(live) =
            live.map_err(|error| findings.error(format!("{id}: {error}. If the CRD is in place, add --crds skip")))
        else {
            continue;
        };
        if let Some(live) = &live {
            let meta = Meta::of(live);
            let is_ours = meta.release().as_ref() == Some(release);
            let owner = meta.holder();
            let lacking: Vec<_> = Crd(&new).served_versions().filter(|version| !Crd(live).serves(version)).collect();
            match origin {
                _ if is_newer(live, &new) => continue,
                Origin::Claim => {}
                _ if is_ours || policy == CrdPolicy::Adopt => {}
                Origin::Template => {
                    findings.error(format!("{id}: it exists, and belongs to {owner}. Take it over with --crds adopt, or leave it out with the chart's own value"));
                    continue;
                }
                Origin::Folder if is_upgrade && meta.release().is_none() && meta.written_by_helm() => {}
                Origin::Folder if lacking.is_empty() && live["spec"]["scope"] == new["spec"]["scope"] => {
                    if is_upgrade {
                        findings.warn(format!("{id} belongs to {owner}, so it is not upgraded (see --crds adopt)"));
                    }
                    continue;
                }
                Origin::Folder => {
                    findings.error(format!("{id}: it belongs to {owner}, and differs in scope or lacks a version. Upgrade it there, or add --crds adopt"));
                    continue;
                }
            }
        }
        strip_server_fields(&mut new);
        if origin == Origin::Template && new.annotation(key::ARGO_HOOK) == "Skip" {
            new["metadata"]["annotations"].take_key(key::ARGO_HOOK);
        }
        if origin != Origin::Folder {
            let annotations = json!({key::RELEASE_NAME: release.name, key::RELEASE_NAMESPACE: release.namespace});
            merge(&mut new, &json!({"metadata": {"labels": {key::MANAGED_BY: "Helm"}, "annotations": annotations}}));
        }
        // Helm's record omits a subchart's `crds/`, so this is all that will say whose they are.
        if origin == Origin::Folder && live.as_ref().is_none_or(|live| Meta::of(live).is_created_for(release)) {
            merge(&mut new, &json!({"metadata": {"annotations": {key::CREATED_FOR: release.to_string()}}}));
        }
        changes.push(CrdChange { new, live });
    }
    Ok(changes)
}

/// Helm's uninstall deletes whatever a release's record holds, whoever has taken it over. So the record of a release
/// that loses a CRD is given the keep policy for it.
pub async fn disarm_former_owners(cluster: &Cluster, release: &ReleaseId, changes: &[CrdChange]) -> Result<()> {
    let mut taken = BTreeMap::<_, Vec<_>>::new();
    let lives = changes.iter().filter_map(|change| change.live.as_ref());
    // One with a digest was applied by a hook, and is in no manifest.
    for live in lives.filter(|live| live.annotation(key::DIGEST).is_empty()) {
        if let Some(owner) = Meta::of(live).release().filter(|owner| owner != release) {
            taken.entry(owner).or_default().push(live.name());
        }
    }
    for (owner, names) in taken {
        let step = || format!("cannot keep the release {owner} from deleting the CRDs that are taken from it");
        let history = Record::history(cluster, &owner).await.with_context(step)?;
        // An uninstall that has begun has its own marks in the record.
        for mut record in history.into_iter().filter(|record| record.status() != "uninstalling") {
            let mut manifest = record.manifest(cluster)?;
            let is_at_risk = |object: &&mut Value| {
                object.kind() == kinds::CRD && names.contains(&object.name()) && !Meta::of(object).asks_to_be_kept()
            };
            let keep = json!({"metadata": {"annotations": {key::RESOURCE_POLICY: "keep"}}});
            if manifest.iter_mut().filter(is_at_risk).map(|crd| merge(crd, &keep)).count() > 0 {
                record.set_manifest(&manifest)?;
                record.store(cluster).await.with_context(step)?;
            }
        }
    }
    Ok(())
}
