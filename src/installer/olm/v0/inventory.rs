//! What OLM's objects say that an operator owns. They are read first, because they go with the Subscription.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::views::{OWN_CRDS, Step, Subscription, done_steps};
use crate::{
    cluster::Cluster,
    object::{
        json::Json,
        kinds::{ObjectId, key},
        meta::Meta,
        olm,
        release::{ReleaseId, Watched},
    },
    ownership::{Dispute, Inventory, Source},
    stored::annotation,
};

/// An OperatorGroup or CatalogSource made within this time of the Subscription was made for it.
const TOGETHER_SECONDS: i64 = 60;
/// What comes with OLM itself, whenever it was made.
const OLMS_OWN: [&str; 4] = ["global-operators", "olm-operators", "olm", "openshift-marketplace"];

/// Finds the release by the name of its Subscription, package or CSV. Says whether it is there.
pub async fn read(cluster: &Cluster, inventory: &mut Inventory) -> Result<bool> {
    let ReleaseId { namespace, name } = inventory.release.clone();
    let subscriptions = Subscription::list(cluster, Some(&namespace)).await?;
    let by_alias = |it: &&Subscription| it.package == name || it.installed_csv.as_ref() == Some(&name);
    let subscription = subscriptions.iter().find(|it| it.meta.id.name == name).or(subscriptions.iter().find(by_alias));
    let is_ours = |csv: &str| match subscription {
        Some(it) => it.installed_csv.iter().chain(&it.current_csv).any(|known| olm::stem(known) == olm::stem(csv)),
        None => csv == name || olm::stem(csv) == name,
    };
    let mut csvs = cluster.list(olm::GROUP, olm::CSV, Some(&namespace), Some(olm::ORIGINALS)).await?;
    csvs.retain(|csv| is_ours(csv.name()));
    let Some(package) = subscription.map(|it| it.package.as_str()).or(csvs.first().map(|csv| olm::stem(csv.name())))
    else {
        return Ok(false);
    };
    add_records(inventory, package, csvs.iter().map(Meta::of).chain(subscription.map(|it| it.meta.clone())));
    for plan in cluster.list(olm::GROUP, "InstallPlan", Some(&namespace), None).await? {
        done_steps(&plan).filter(|step| is_ours(step.csv)).for_each(|step| add_step(cluster, inventory, &step));
    }
    csvs.iter().try_for_each(|csv| add_csv(inventory, csv))?;
    add_found_crds(cluster, inventory, subscription).await?;
    add_group_and_catalog(cluster, inventory, subscription).await?;
    Ok(true)
}

/// `records` are its Subscription and its CSVs.
fn add_records(inventory: &mut Inventory, package: &str, records: impl Iterator<Item = Meta>) {
    let operator = format!("{package}.{}", inventory.home());
    let label: String = operator.chars().take(63).collect();
    inventory.package = Some(package.into());
    inventory.listing_label = Some(format!("{}/{}", olm::GROUP, label.trim_end_matches(['.', '-', '_'])));
    inventory.ship(ObjectId::new("operators.coreos.com/v1", "Operator", None, &operator), Source::Installer, false);
    for record in records {
        inventory.installed_at = inventory.installed_at.into_iter().chain([record.created]).min();
        inventory.identity.insert(record.uid);
        inventory.ship(record.id, Source::Installer, false);
    }
}

fn add_step(cluster: &Cluster, inventory: &mut Inventory, step: &Step) {
    let kind = cluster.kind(step.group, step.kind).or_else(|| cluster.kind(olm::GROUP, step.kind));
    let Some(kind) = kind.filter(|kind| kind.name != "Subscription") else { return };
    let namespace = Some(inventory.home()).filter(|_| kind.namespaced);
    let id = ObjectId::new(&kind.api_version(kind.version()), &kind.name, namespace, step.name);
    inventory.ship(id, if kind.name == olm::CSV { Source::Installer } else { Source::Bundle }, false);
}

fn add_csv(inventory: &mut Inventory, csv: &Value) -> Result<()> {
    inventory.add(&olm::deployments(csv, Some(inventory.home())), Source::Bundle);
    olm::crd_names(csv, "owned").iter().for_each(|crd| inventory.ship(ObjectId::crd(crd), Source::Bundle, false));
    if let Some(targets) = csv["metadata"]["annotations"][olm::TARGETS].as_str() {
        inventory.watched = Watched::parse(targets);
    }
    if let Some(declaration) = annotation::declaration(csv)? {
        inventory.declare(declaration);
    }
    Ok(())
}

/// OLM labels any CRD that it finds, so only age tells which were someone else's.
async fn add_found_crds(
    cluster: &Cluster,
    inventory: &mut Inventory,
    subscription: Option<&Subscription>,
) -> Result<()> {
    let own: Vec<_> = subscription.and_then(|it| it.meta.annotation(OWN_CRDS)).unwrap_or_default().split(',').collect();
    for crd in inventory.crds.iter().filter(|crd| !own.contains(&crd.name.as_str())) {
        let may_be_older = match cluster.get(&ObjectId::crd(&crd.name)).await {
            Err(error) if error.is_forbidden() => true,
            reply => reply?.is_some_and(|live| Some(Meta::of(&live).created) < inventory.installed_at),
        };
        if may_be_older {
            inventory.found_crds.insert(crd.name.clone());
        }
    }
    Ok(())
}

async fn add_group_and_catalog(
    cluster: &Cluster,
    inventory: &mut Inventory,
    subscription: Option<&Subscription>,
) -> Result<()> {
    let namespace = inventory.home().to_owned();
    let mut needed = cluster.list(olm::GROUP, "OperatorGroup", Some(&namespace), None).await?;
    if let Some(subscription) = subscription.filter(|it| it.catalog.is_in(&namespace)) {
        needed.extend(cluster.get(&subscription.catalog).await?);
    }
    // What dunnage installed, it also marked.
    let is_marked = |object: &Meta| object.annotation(key::CREATED_FOR).is_some();
    let is_by_dunnage = subscription.is_some_and(|it| is_marked(&it.meta));
    for object in needed.iter().map(Meta::of) {
        let is_for_it = is_marked(&object) || (!is_by_dunnage && came_along(&object, inventory.installed_at));
        // An older one is kept for its age. A younger one was put in place by someone, perhaps for others too.
        if !is_for_it && Some(object.created) >= inventory.installed_at {
            let reason = "it was not created with the Subscription (see --include)".into();
            inventory.disputed.insert(object.uid, Dispute { reason, is_anothers: true });
        }
        inventory.ship(object.id, if is_for_it { Source::Installer } else { Source::Bundle }, false);
    }
    Ok(())
}

fn came_along(object: &Meta, installed_at: Option<Timestamp>) -> bool {
    installed_at.is_some_and(|at| at.duration_since(object.created).abs().as_secs() <= TOGETHER_SECONDS)
        && !OLMS_OWN.iter().any(|own| object.id.name == *own || object.id.is_in(own))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_group_came_with_a_subscription_only_within_a_minute_of_it() {
        for (name, time, expected) in [
            ("a", "11:58:59", false),
            ("a", "11:59:00", true),
            ("a", "12:01:00", true),
            ("a", "12:01:01", false),
            ("global-operators", "12:00:01", false),
        ] {
            let metadata =
                json!({"name": name, "namespace": "ops", "creationTimestamp": format!("2026-01-01T{time}Z")});
            let group = Meta::of(&json!({"metadata": metadata}));
            assert_eq!(came_along(&group, "2026-01-01T12:00:00Z".parse().ok()), expected, "{name} at {time}");
        }
    }
}
