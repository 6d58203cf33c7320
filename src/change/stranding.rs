//! An operator that stops watching a namespace no longer runs the finalizers of the resources there.

use std::collections::BTreeSet;

use serde_json::Value;

use super::findings::Findings;
use crate::{
    cluster::Cluster,
    object::{kinds::some_of, meta::Meta, release::Watched},
    stored::marker::Marker,
};

/// `old` and `new` are a release's objects before and after a change.
pub async fn check(cluster: &Cluster, old: &[Value], new: &[Value], allowed: bool, findings: &mut Findings) {
    let Some((old, new)) = Marker::among(old).filter(Marker::knows_watch).zip(Marker::among(new)) else { return };
    let remedy = match new.is_of_kept_chart() {
        true => "Delete them first, or add --allow-breaking",
        false => "Delete them first, or upgrade with their namespaces in watch.abandon",
    };
    let (abandoned, old, new) = (new.abandons(), old.usage(), new.usage());
    let places: Vec<_> = match &old.watched {
        _ if new.watched == old.watched || new.watched == Watched::All || abandoned.contains(&"*".into()) => return,
        Watched::Only(namespaces) => namespaces.iter().map(|namespace| Some(namespace.as_str())).collect(),
        _ => vec![None],
    };
    let kinds: Vec<_> =
        cluster.discovery().kinds.iter().filter(|kind| old.uses.contains(&kind.resource())).cloned().collect();
    let is_stranded = |Meta { id, finalizers, .. }: &Meta| {
        !finalizers.is_empty()
            && !new.watched.covers(id.namespace())
            && !abandoned.iter().any(|namespace| id.is_in(namespace))
    };
    let mut stranded = BTreeSet::new();
    for (kind, place) in kinds.iter().flat_map(|kind| places.iter().map(move |place| (kind, place))) {
        match cluster.list_metadata(kind, *place, None).await {
            Ok(resources) => stranded.extend(resources.into_iter().filter(is_stranded).map(|resource| resource.id)),
            Err(error) => findings.error(format!("cannot tell which {} would be stranded: {error}", kind.resource())),
        }
    }
    if !stranded.is_empty() {
        let finding =
            format!("the release would stop watching {}, and nothing would run their finalizers", some_of(stranded));
        findings.error_unless(allowed, finding, remedy);
    }
}
