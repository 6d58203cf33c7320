//! What OLM's objects say that an operator owns. They are read first, because they go with the Subscription.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{OWN_CRDS, V0, V1, extension_labels};
use crate::{
    cluster::{Cluster, Meta},
    lifecycle::{
        Session, Via, Watched,
        removal::{Footprint, Source},
    },
    object::{
        json::{Json, selector},
        kinds,
        kinds::{ObjectId, key},
        olm,
        olm::{API, CSV, FOOTPRINT, ORIGINALS, stem},
    },
};

/// An OperatorGroup or CatalogSource made this shortly before the Subscription was made for it.
const TOGETHER_SECONDS: i64 = 60;
/// What comes with OLM itself, however shortly before.
const OLMS_OWN: [&str; 4] = ["global-operators", "olm-operators", "olm", "openshift-marketplace"];

/// Finds the release by the name of its Subscription, package, CSV or ClusterExtension. Says whether it is there.
pub async fn read(session: &Session, footprint: &mut Footprint) -> Result<bool> {
    let found = read_v0(&session.cluster, footprint).await? || read_v1(&session.cluster, footprint).await?;
    // An install that ended before its Subscription left these.
    let release = footprint.release.clone();
    let mut made = false;
    let kinds = [(V0, "CatalogSource"), (V0, "OperatorGroup"), (V1, "ClusterCatalog")];
    for (group, kind) in kinds {
        let objects = session.cluster.list(group, kind, &release.namespace, "").await.unwrap_or_default();
        for object in objects.iter().filter(|object| {
            object.annotation(key::CREATED_FOR) == release.to_string() && (!found || kind != "OperatorGroup")
        }) {
            footprint.ship(ObjectId::of(object), Source::Installer, false);
            made |= kind != "OperatorGroup";
        }
    }
    if made && !found {
        footprint.via = Via::Olm;
    }
    Ok(found || made)
}

async fn read_v0(cluster: &Cluster, footprint: &mut Footprint) -> Result<bool> {
    let (namespace, name) = (footprint.release.namespace.clone(), footprint.release.name.clone());
    let subscriptions = cluster.list(V0, "Subscription", &namespace, "").await?;
    let by_alias =
        |subscription: &&Value| subscription["spec"]["name"] == name || subscription["status"]["installedCSV"] == name;
    let subscription = subscriptions
        .iter()
        .find(|subscription| subscription.name() == name)
        .or(subscriptions.iter().find(by_alias))
        .unwrap_or(&Value::Null);
    let named: Vec<_> =
        ["installedCSV", "currentCSV"].iter().filter_map(|field| subscription["status"][field].as_str()).collect();
    let is_ours = |csv: &str| {
        if subscription.is_null() {
            csv == name || stem(csv) == name
        } else {
            named.iter().any(|known| stem(known) == stem(csv))
        }
    };
    let mut csvs = cluster.list(V0, CSV, &namespace, ORIGINALS).await?;
    csvs.retain(|csv| is_ours(csv.name()));
    let Some(root) = Some(subscription).filter(|subscription| !subscription.is_null()).or(csvs.first()) else {
        return Ok(false);
    };
    let born = csvs.iter().chain([root]).map(|object| Meta::of(object).created).min();
    footprint.package = subscription["spec"]["name"].as_str().unwrap_or(stem(root.name())).to_owned();
    (footprint.via, footprint.born) = (Via::Olm, born);
    let operator = format!("{}.{namespace}", footprint.package);
    footprint.operator_label =
        Some(format!("{V0}/{}", operator.chars().take(63).collect::<String>().trim_end_matches(['.', '-', '_'])));
    footprint.ship(ObjectId::new("operators.coreos.com/v1", "Operator", "", &operator), Source::Installer, false);
    for object in csvs.iter().chain([root]) {
        footprint.identity.insert(Meta::of(object).uid);
        footprint.ship(ObjectId::of(object), Source::Installer, false);
    }
    for plan in cluster.list(V0, "InstallPlan", &namespace, "").await? {
        let is_done = |step: &&Value| {
            is_ours(step["resolving"].text()) && ["Created", "Present"].contains(&step["status"].text())
        };
        for resource in plan["status"]["plan"].list().iter().filter(is_done).map(|step| &step["resource"]) {
            if let Some(kind) = cluster
                .kind(resource["group"].text(), resource.kind())
                .or_else(|| cluster.kind(V0, resource.kind()))
                .filter(|kind| kind.name != "Subscription")
            {
                let id = ObjectId::new(
                    &kind.api_version(kind.version()),
                    &kind.name,
                    if kind.namespaced { &namespace } else { "" },
                    resource["name"].text(),
                );
                footprint.ship(id, if kind.name == CSV { Source::Installer } else { Source::Bundle }, false);
            }
        }
    }
    for csv in &csvs {
        add_csv(footprint, csv)?;
    }
    let own: BTreeSet<_> = subscription.annotation(OWN_CRDS).split(',').collect();
    for crd in footprint.crds.iter().filter(|crd| !own.contains(crd.name.as_str())) {
        let is_older = cluster
            .get(&ObjectId::crd(&crd.name))
            .await
            .ok()
            .flatten()
            .is_some_and(|crd| Some(Meta::of(&crd).created) < born);
        footprint.found_crds.extend(is_older.then(|| crd.name.clone()));
    }
    let mut grounds = cluster.list(V0, "OperatorGroup", &namespace, "").await?;
    let source = ObjectId::new(
        API,
        "CatalogSource",
        subscription["spec"]["sourceNamespace"].text(),
        subscription["spec"]["source"].text(),
    );
    if source.namespace == namespace {
        grounds.extend(cluster.get(&source).await?);
    }
    for ground in grounds.iter().map(Meta::of) {
        let came_along = born.is_some_and(|born| born.as_second() - ground.created.as_second() <= TOGETHER_SECONDS)
            && !OLMS_OWN.contains(&ground.id.name.as_str())
            && !OLMS_OWN.contains(&namespace.as_str());
        // What dunnage installed, it also marked.
        let is_for_it = !ground.annotation(key::CREATED_FOR).is_empty()
            || (came_along && subscription.annotation(key::CREATED_FOR).is_empty());
        footprint.ship(ground.id, if is_for_it { Source::Installer } else { Source::Bundle }, false);
    }
    Ok(true)
}

fn add_csv(footprint: &mut Footprint, csv: &Value) -> Result<()> {
    footprint.add(&olm::deployments(csv, csv["metadata"]["namespace"].text()), Source::Bundle);
    for owned in csv["spec"]["customresourcedefinitions"]["owned"].list() {
        footprint.ship(ObjectId::crd(owned["name"].text()), Source::Bundle, false);
    }
    if let Some(targets) = csv["metadata"]["annotations"]["olm.targetNamespaces"].as_str() {
        footprint.watched = Watched::parse(targets);
    }
    declare(footprint, csv.annotation(FOOTPRINT))
}

fn declare(footprint: &mut Footprint, annotation: &str) -> Result<()> {
    let Ok(mut declared) = serde_json::from_str::<Value>(annotation) else { return Ok(()) };
    ensure!(declared["version"] == 1, "the operator's annotation {FOOTPRINT} is from a newer dunnage: upgrade dunnage");
    footprint.declare_uses(
        serde_json::from_value(declared.take_key("resources"))?,
        serde_json::from_value(declared.take_key("operands"))?,
    );
    Ok(())
}

async fn read_v1(cluster: &Cluster, footprint: &mut Footprint) -> Result<bool> {
    let release = footprint.release.clone();
    let extension = cluster.get(&super::extension::id(&release)).await?;
    let Some(extension) = extension.filter(|extension| extension["spec"]["namespace"] == release.namespace) else {
        return Ok(false);
    };
    let meta = Meta::of(&extension);
    (footprint.via, footprint.born, footprint.watched) = (
        Via::OlmV1,
        Some(meta.created),
        Watched::parse(extension["spec"]["config"]["inline"]["watchNamespace"].text()),
    );
    footprint.package = extension["spec"]["source"]["catalog"]["packageName"].text().into();
    footprint.identity.insert(meta.uid);
    footprint.ship(meta.id, Source::Installer, false);
    let labels = extension_labels(&release.name);
    let deployments = cluster.list("apps", "Deployment", &release.namespace, &selector(&labels)).await?;
    footprint.add(&deployments, Source::Bundle);
    for name in
        cluster.list_as("apiextensions.k8s.io", kinds::CRD, "", &selector(&labels), |crd| crd.name().to_owned()).await?
    {
        footprint.ship(ObjectId::crd(&name), Source::Bundle, false);
    }
    footprint.installer_labels.push(labels);
    // OLM copies the CSV's annotations to the pods.
    deployments
        .iter()
        .take(1)
        .try_for_each(|deployment| declare(footprint, deployment["spec"]["template"].annotation(FOOTPRINT)))?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_of_the_annotation_opens_whole() {
        let mut footprint = Footprint::default();
        declare(&mut footprint, include_str!("../../../tests/stored/footprint-v1.json")).unwrap();
        assert_eq!((footprint.crds[0].finalizers[0].as_str(), footprint.operands.len()), ("example.com/cleanup", 3));
        assert!(declare(&mut footprint, r#"{"version": 2}"#).is_err());
    }
}
