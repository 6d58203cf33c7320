//! A CRD that a change leaves alone may be older than the operator, whose newer fields the server then drops unsaid.

use serde_json::Value;

use super::findings::Findings;
use crate::{
    cluster::{Cluster, concurrently},
    object::{
        crd::{Crd, Version},
        json::Json,
        kinds::{ObjectId, key, some_of},
        meta::Meta,
        schema::Schema,
    },
};

/// Whether `one` is from a later version of the same package than `other`.
pub fn is_newer(one: &Value, other: &Value) -> bool {
    let version = |crd: &Value| semver::Version::parse(crd.annotation(key::VERSION)).ok();
    let package = |crd: &Value| Meta::of(crd).label(key::PACKAGE).map(str::to_owned);
    package(one) == package(other) && version(one).zip(version(other)).is_some_and(|(one, other)| one > other)
}

/// `wanted` are CRDs as the package has them.
pub async fn check(cluster: &Cluster, wanted: &[Value], findings: &mut Findings) {
    let shortfalls = concurrently(wanted.iter().map(|crd| shortfall(cluster, crd))).await;
    for (crd, shortfall) in wanted.iter().zip(shortfalls) {
        if let Some(shortfall) = shortfall {
            findings.warn(format!(
                "{} is left as it is, and {shortfall}. The operator may not work until a cluster admin applies this \
                 chart's CRD, which `helm template --include-crds` prints",
                ObjectId::of(crd)
            ));
        }
    }
}

async fn shortfall(cluster: &Cluster, wanted: &Value) -> Option<String> {
    let crd = Crd(wanted);
    let Some(kind) = cluster.kind(crd.group(), crd.kind()) else { return Some("the cluster does not have it".into()) };
    let live = cluster.get(&ObjectId::of(wanted)).await.ok().flatten();
    if live.as_ref().is_some_and(|live| is_newer(live, wanted)) {
        return None;
    }
    let mut lacking = Vec::new();
    for version in crd.versions().into_iter().filter(|version| version.is_served()) {
        let name = version.name();
        if !kind.versions.iter().any(|served| served == name) {
            lacking.push(format!("the version {name}"));
            continue;
        }
        let schema = match &live {
            Some(live) => Crd(live).version(name).map(Version::schema).map(|schema| schema.0.clone()),
            None => match cluster.published_schema(crd.group(), name, crd.kind()).await {
                Ok(schema) => schema,
                Err(error) => return Some(format!("it cannot be compared with this chart's: {error}")),
            },
        };
        if let Some(schema) = &schema {
            collect_lacking(version.schema(), Schema(schema), "", &mut lacking);
        }
    }
    if !lacking.is_empty() {
        return Some(format!("it is older than this chart's: it lacks {}", some_of(lacking)));
    }
    let older = live.filter(|live| is_newer(wanted, live))?;
    Some(format!("it is older than this chart's: it is from version {}", older.annotation(key::VERSION)))
}

/// The fields that `live` would drop, and the choices that it would refuse.
fn collect_lacking(wanted: Schema, live: Schema, path: &str, lacking: &mut Vec<String>) {
    let (known, is_open) = (live.allowed_values(), live.preserves_unknown_fields());
    let choices = wanted.allowed_values().into_iter().filter(|value| !known.is_empty() && !known.contains(value));
    lacking.extend(choices.map(|value| format!("{value} for {}", path.trim_start_matches('.'))));
    let has_own_metadata = path.is_empty() || wanted.is_embedded_resource();
    for (name, field) in wanted.properties().entries() {
        let path = format!("{path}.{name}");
        match live.property(name) {
            _ if has_own_metadata && ["apiVersion", "kind", "metadata"].contains(&name.as_str()) => {}
            Some(live) => collect_lacking(Schema(field), live, &path, lacking),
            None if is_open || !live.additional_properties().is_null() => {}
            None => lacking.push(path.trim_start_matches('.').to_owned()),
        }
    }
    for (wanted, live) in
        [(wanted.items(), live.items()), (wanted.additional_properties(), live.additional_properties())]
    {
        if wanted.is_object() && live.is_object() {
            collect_lacking(Schema(wanted), Schema(live), &format!("{path}[]"), lacking);
        }
    }
}
