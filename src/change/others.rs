//! What a release needs of the cluster besides its own objects: a namespace, rights, and no overlapping release.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Options, findings::Findings};
use crate::{
    cluster::{ApiError, Cluster, concurrently},
    object::{
        json::Json,
        kinds::{ObjectId, key},
        meta::Meta,
        olm,
        release::{ReleaseId, Watched},
    },
    ownership::{State, Usage},
    stored::marker::Marker,
};

/// Verb, group, resource, and the namespace unless it is needed everywhere.
pub type Right<'a> = (&'a str, &'a str, &'a str, Option<&'a str>);

pub async fn check_permissions(cluster: &Cluster, needs: &[Right<'_>], findings: &mut Findings) {
    let asked =
        needs.iter().map(|(verb, group, resource, namespace)| cluster.allows(verb, group, resource, *namespace));
    for ((verb, _, resource, namespace), answer) in needs.iter().zip(concurrently(asked).await) {
        let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        match answer {
            Ok(true) => {}
            Ok(false) => findings.error(format!("you may not {verb} {resource}{place}. Ask a cluster admin for that")),
            Err(error) => findings.warn(format!("cannot tell whether you may {verb} {resource}{place}: {error}")),
        }
    }
}

/// Says whether the release's namespace is still to be created.
pub async fn check_namespace(
    cluster: &Cluster,
    name: &str,
    options: &Options,
    findings: &mut Findings,
) -> Result<bool> {
    match cluster.get(&ObjectId::of_namespace(name)).await {
        Ok(None) if options.create_namespace => {
            check_permissions(cluster, &[("create", "", "namespaces", None)], findings).await
        }
        Ok(None) => {
            findings.error(format!("the namespace {name} does not exist. Create it, or add --create-namespace"))
        }
        Ok(Some(namespace)) if Meta::of(&namespace).deleting => {
            bail!("the namespace {name} is being deleted: try again once it is gone")
        }
        Ok(Some(_)) => return Ok(false),
        // Whoever may work in a namespace need not be allowed to read it. The dry runs will tell.
        Err(error) if error.is_forbidden() => return Ok(false),
        Err(error) => return Err(error).with_context(|| format!("cannot read the namespace {name}")),
    }
    Ok(true)
}

/// What a marker or a ClusterServiceVersion says that its release uses.
pub fn usage(object: &Value) -> Option<Usage> {
    if object.kind() != olm::CSV {
        return Marker::of(object).map(|marker| marker.usage());
    }
    let (source, package) = (ObjectId::of(object), olm::stem(object.name()));
    let (owned, required) = (olm::crd_names(object, "owned"), olm::crd_names(object, "required"));
    Some(Usage {
        release: ReleaseId::new(source.namespace()?, package),
        package: package.into(),
        state: State::Active,
        // It reconciles only what it owns.
        watched: if owned.is_empty() {
            Watched::Only(Vec::new())
        } else {
            Watched::parse(object.annotation(olm::TARGETS))
        },
        uses: [owned, required].concat(),
        manages: Vec::new(),
        has_own_roles: true,
        source,
    })
}

/// Two operators on one namespace would fight over its resources.
pub async fn check_overlap(cluster: &Cluster, new: &Usage, allowed: bool, findings: &mut Findings) {
    for (group, kind, selector) in [("", "ConfigMap", key::MARKER), (olm::GROUP, olm::CSV, olm::ORIGINALS)] {
        let mut reply = cluster.list_as(group, kind, None, Some(selector), |object| usage(&object)).await;
        if reply.as_ref().is_err_and(ApiError::is_forbidden) {
            let home = Some(new.release.namespace.as_str());
            reply = cluster.list_as(group, kind, home, Some(selector), |object| usage(&object)).await;
        }
        let others = reply.unwrap_or_else(|error| {
            findings.warn(format!("cannot tell whether another release watches the same namespaces: {error}"));
            Vec::new()
        });
        for other in others.into_iter().flatten().filter(|other| other.release != new.release) {
            if other.overlaps(Some(&new.package), |_| false) && other.watched.overlaps(&new.watched) {
                let finding =
                    format!("the release {} of {} already watches {}", other.release, new.package, other.watched);
                findings.error_unless(allowed, finding, "Watch other namespaces, or add --allow-overlap");
            }
        }
    }
}
