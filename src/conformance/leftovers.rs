//! The whole cluster, compared with how it was.

use std::{
    collections::{BTreeSet, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::stage::Stage;
use crate::{
    cluster::ProgressDeadline,
    object::{
        kinds,
        kinds::{ObjectId, key, some_of},
        listing::Hidden,
        meta::Meta,
        tracking,
    },
};

/// Longer than garbage collection takes to begin.
const SETTLING: Duration = Duration::from_secs(3);

pub struct Baseline {
    uids: HashSet<String>,
    /// What was not on its way out already.
    lasting: Vec<(String, ObjectId)>,
}

/// What Kubernetes makes and drops by itself.
fn is_noise(object: &Meta) -> bool {
    let is_automatic =
        object.id.kind == "APIService" && object.label("kube-aggregator.kubernetes.io/automanaged").is_some();
    let is_heartbeat = object.id.kind == "Lease"
        && (object.id.is_in("kube-node-lease") || object.label("apiserver.kubernetes.io/identity").is_some());
    is_automatic
        || is_heartbeat
        || ["IPAddress", "CertificateSigningRequest", "CiliumIdentity"].contains(&object.id.kind.as_str())
}

async fn look(stage: &Stage<'_>) -> Result<Vec<Meta>> {
    let snapshot = stage.cluster().list_everything(&[]).await?;
    // The release's own aggregated API may be down at this moment, and stores nothing in the cluster.
    if let Some(spot) = snapshot.blind_spots.iter().find(|spot| !matches!(spot.hidden, Hidden::GroupVersion(_))) {
        bail!("{} cannot be listed ({}), so the cluster cannot be compared", spot.hidden.name(), spot.cause);
    }
    Ok(snapshot.objects.into_iter().map(std::sync::Arc::unwrap_or_clone).filter(|object| !is_noise(object)).collect())
}

impl Baseline {
    pub async fn take(stage: &Stage<'_>) -> Result<Self> {
        let objects = look(stage).await?;
        let ending: HashSet<_> = objects
            .iter()
            .filter(|object| object.deleting && object.id.kind == "Namespace")
            .map(|namespace| namespace.id.name.as_str())
            .collect();
        let is_lasting = |object: &&Meta| {
            !object.deleting
                && object.id.namespace().is_none_or(|namespace| !ending.contains(namespace))
                && object.owners.is_empty()
        };
        let lasting = objects.iter().filter(is_lasting).map(|object| (object.uid.clone(), object.id.clone())).collect();
        Ok(Self { lasting, uids: objects.into_iter().map(|object| object.uid).collect() })
    }

    pub async fn news(&self, stage: &Stage<'_>) -> Result<Vec<Meta>> {
        Ok(look(stage).await?.into_iter().filter(|object| !self.uids.contains(&object.uid)).collect())
    }

    /// Fails if anything has come or gone. Claims and objects that ask to be kept may stay.
    pub async fn expect_unchanged(&self, stage: &Stage<'_>) -> Result<()> {
        let (started, mut deadline) = (Instant::now(), ProgressDeadline::new(stage.cluster().access.timeout));
        let may_stay = |object: &Meta| {
            [kinds::CLAIM, "PersistentVolume"].contains(&object.id.kind.as_str())
                || (object.asks_to_be_kept() && object.id.kind != kinds::CRD)
        };
        loop {
            let left: Vec<_> = self.news(stage).await?.into_iter().filter(|object| !may_stay(object)).collect();
            let roots: Vec<_> = left
                .iter()
                .filter(|object| !object.deleting && object.owners.is_empty() && object.id.kind != "Endpoints")
                .collect();
            if left.is_empty() {
                break;
            }
            if (roots.is_empty() || started.elapsed() < SETTLING) && deadline.wait(left.len()).await {
                continue;
            }
            let shown = if roots.is_empty() { left.iter().collect() } else { roots };
            bail!("the uninstall left {}{}", some_of(shown.iter().map(|object| &object.id)), advice(stage, &shown));
        }
        let now: HashSet<_> = look(stage).await?.into_iter().map(|object| object.uid).collect();
        let lost: Vec<_> = self.lasting.iter().filter(|(uid, _)| !now.contains(uid)).map(|(_, id)| id).collect();
        ensure!(lost.is_empty(), "these were there before the install, and are gone: {}", some_of(lost));
        Ok(())
    }
}

/// The lines that would declare these as operands.
fn advice(stage: &Stage<'_>, left: &[&Meta]) -> String {
    let model = stage.suite.model;
    if left.iter().any(|object| model.crds.iter().any(|crd| object.id.is(crd.group(), crd.kind()))) {
        return ". Its resources were not drained: the chart's pre-delete hook must be on (hooks.enabled)".into();
    }
    let line = |object: &&Meta| {
        let is_general = |(label, value): &(&str, &str)| {
            !object.id.name.contains(value) || label.contains("by") || value.contains(&model.spec.name)
        };
        let labels: serde_json::Map<_, _> = object
            .labels()
            .filter(is_general)
            .filter(|(label, _)| *label != key::INSTANCE)
            .map(|(label, value)| (label.into(), value.into()))
            .collect();
        let is_nameable = object.id.namespace().is_none_or(|namespace| namespace == stage.release.namespace);
        let selector = match (labels.is_empty(), is_nameable) {
            (false, _) => format!("labels: {}}}", json!(labels)),
            (true, true) => format!("name: {}}}", object.id.name),
            (true, false) => "labels: {}}  # have the operator label it".into(),
        };
        format!("\n  - {{apiVersion: {}, kind: {}, {selector}", object.id.api_version, object.id.kind)
    };
    let lines: BTreeSet<_> = left
        .iter()
        .filter(|object| object.id.kind != kinds::CRD && object.annotation(key::HOOK).is_none())
        .filter(|object| !stage.is_tracked || tracking::is_stamped(object, &stage.release))
        .map(line)
        .collect();
    if lines.is_empty() {
        String::new()
    } else {
        let maker = if stage.is_tracked { ". Tracking shows that the operator made these" } else { "" };
        format!("{maker}. To have that removed, add to the spec:\noperands:{}", String::from_iter(lines))
    }
}
