//! The chart's CRDs that an install or upgrade does not apply, as the chart has them.

use serde_json::Value;

use super::{rendering::Rendering, trial::Trial, values::Layers};
use crate::{
    cluster::{Cluster, concurrently},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
    },
    stored::marker::Marker,
};

/// `applied` has the names of the others. Nothing here fails, since it only serves a warning.
pub async fn find(trial: &Trial<'_>, layers: &Layers, rendering: &Rendering, applied: &[&str]) -> Vec<Value> {
    let Trial { cluster, helm, release, chart, .. } = *trial;
    let mut crds = rendering.folder_crds.clone();
    if let Some(prefix) = chart.values_prefix()
        && may_lag(cluster, rendering, applied).await
    {
        // Where it sees no cluster, a dunnage chart renders them all.
        let (helm, mut flags) = layers.pass_to(helm);
        flags.push(format!("--set={prefix}crds.policy=auto,{prefix}crds.overrides=null").into());
        flags.push(format!("--kube-version={}", cluster.version).into());
        crds.extend(chart.render(&helm, release, None, &flags).await.into_iter().flat_map(|whole| whole.objects));
    }
    crds.retain(|crd| crd.kind() == kinds::CRD && !applied.contains(&crd.name()));
    crds
}

/// Whether a CRD that a dunnage chart uses may be of another version, which is worth rendering it again.
async fn may_lag(cluster: &Cluster, rendering: &Rendering, applied: &[&str]) -> bool {
    // A CRD chart has no marker.
    let Some(marker) = Marker::among(&rendering.objects) else { return applied.is_empty() };
    let left = marker.usage().uses.into_iter().filter(|name| !applied.contains(&name.as_str()));
    let lives = concurrently(left.map(async |name| cluster.get(&ObjectId::crd(&name)).await.ok().flatten())).await;
    lives.iter().any(|live| live.as_ref().is_none_or(|live| live.annotation(key::VERSION) != marker.version()))
}
