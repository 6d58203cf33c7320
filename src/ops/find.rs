//! Where the plan for a release comes from: the cluster, or else what the user or this machine remembers.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::plans;
pub use super::plans::Found;
use crate::{
    cluster::{Cluster, Session},
    installer,
    installer::{
        Installer, Location, Package, Values,
        helm::{Helm, Record, chart::Charts, inventory::Revision},
        manifests::ManifestsInstaller,
    },
    object::{json::Json, release::ReleaseId, yaml},
    ownership::{Action, Inventory, Plan, Source},
    stored::{Via, marker, report::StoredReport},
};

/// What is installed under this name, or is half removed.
pub async fn installed(cluster: &Cluster, release: &ReleaseId, via: Option<Via>) -> Result<Option<Found>> {
    let stored = plans::load(cluster, release).await?;
    let mut found = None::<(&dyn Installer, Inventory)>;
    for installer in installer::meant_by(via) {
        // A marker without Helm's record may have been applied, and not installed.
        let is_open = |(_, earlier): &(_, Inventory)| earlier.lacks_record && installer.via() == Via::Manifests;
        if found.as_ref().is_none_or(is_open) {
            found = installer.inventory(cluster, release).await?.map(|inventory| (installer, inventory)).or(found);
        }
    }
    Ok(match found {
        Some((installer, inventory)) => Some(resumed(stored, installer, inventory)),
        None => stored,
    })
}

/// A stored plan knows more, unless the release was installed again since.
fn resumed(stored: Option<Found>, installer: &'static dyn Installer, mut inventory: Inventory) -> Found {
    let is_current = |stored: &Found| {
        inventory.identity.is_empty() || stored.plan.entries.iter().any(|entry| inventory.identity.contains(&entry.uid))
    };
    if let Some(mut stored) = stored.filter(is_current) {
        stored.plan.absorb(inventory);
        return stored;
    }
    inventory.doubt_unless_dated();
    // Only a marker, a CRD chart or a catalog may be left, and those do not say what the release held.
    let unrecorded = inventory.package.is_none() || inventory.lacks_record;
    Found { installer, plan: Plan { unrecorded, ..Plan::new(inventory) } }
}

/// From the objects that kubectl or kustomize applied.
pub async fn in_manifests(cluster: &Cluster, release: &ReleaseId, objects: Vec<Value>) -> Result<Found> {
    let (stored, installer) = (plans::load(cluster, release).await?, installer::of(Via::Manifests));
    let helm = installer::of(Via::Helm);
    ensure!(
        !helm.has(cluster, release).await? && stored.as_ref().is_none_or(|it| it.installer.via() == Via::Manifests),
        "the release {release} has a record of its own: leave out --manifests, or choose another name for these"
    );
    Ok(resumed(stored, installer, ManifestsInstaller::read(cluster, release, objects).await?))
}

/// From the saved JSON output of an uninstall or a verification.
pub fn in_report(path: &Path, release: &ReleaseId) -> Result<Found> {
    let mut found = Found::open(StoredReport::read_plan(path)?);
    let (name, about) = (path.display(), &found.plan.inventory.release);
    ensure!(about == release, "{name} is about the release {about}: name that one");
    found.plan.rests_on = Some(format!("the report {name}"));
    found.plan.choices.forget_consent();
    Ok(found)
}

/// From its chart, rendered as an install would.
pub async fn in_chart(cluster: &Cluster, release: &ReleaseId, package: Package<'_>, values: &Values) -> Result<Found> {
    let (helm, charts, installer) = (Helm::find().await?, Charts::of(package).await?, installer::of(Via::Helm));
    let rendering = charts.main.render(&helm, release, Some(cluster), &values.arguments()).await?;
    let mut inventory = Inventory::new(release, installer.conventions());
    inventory.package = Some(charts.main.name().into());
    let markers = Revision::rendered(rendering.objects, rendering.folder_crds).add_to(&mut inventory);
    marker::declare_all(&markers, &mut inventory)?;
    inventory.has_all_crds = true;
    Ok(Found { installer, plan: Plan { rests_on: Some("its chart".into()), ..Plan::new(inventory) } })
}

/// Adds the CRDs of the chart's subcharts, which Helm's record omits.
pub async fn complete_from_chart(
    cluster: &Cluster,
    inventory: &mut Inventory,
    chart: &Location,
    values: &Values,
) -> Result<()> {
    let (mut helm, charts, release) = (Helm::find().await?, Charts::fetch(chart).await?, inventory.release.clone());
    let (given, held) = (charts.main.name(), inventory.package.as_deref().unwrap_or_default());
    ensure!(given == held, "the release {release} holds {held}, and this chart is {given}: name the right one");
    let mut arguments = Vec::new();
    // The values turn subcharts on and off.
    if let Some(record) = Record::history(cluster, &release).await?.pop().filter(|it| it.values().is_object()) {
        helm = helm.with_stdin(yaml::as_json(record.values()));
        arguments.push("--values=-".into());
    }
    arguments.extend(values.arguments());
    let rendering = charts.main.render(&helm, &release, Some(cluster), &arguments).await?;
    inventory.add(&rendering.folder_crds, Source::Folder);
    inventory.inferred_crds.retain(|name| !rendering.folder_crds.iter().any(|crd| crd.name() == name));
    inventory.has_all_crds = true;
    Ok(())
}

/// From this machine's last uninstall of it, or from its name alone.
pub fn remembered(session: &Session, release: &ReleaseId) -> Found {
    let receipt = plans::load_receipt(&session.cluster, release).unwrap_or_else(|error| {
        session.warn(format!("this machine's record of its last uninstall cannot be used: {error:#}"));
        None
    });
    let Some(Found { installer, mut plan }) = receipt else {
        let installer = installer::of(Via::default());
        let plan = Plan { unrecorded: true, ..Plan::new(Inventory::new(release, installer.conventions())) };
        return Found { installer, plan };
    };
    plan.rests_on = Some("this machine's record of its uninstall".into());
    plan.entries.retain(|entry| entry.action != Action::Suspect);
    // The name may have had another life since, so its age decides nothing.
    plan.inventory.earlier_install = plan.inventory.installed_at.take().or(plan.inventory.earlier_install);
    plan.history = plan.entries.iter().map(|entry| entry.uid.clone()).collect();
    plan.choices.forget_consent();
    Found { installer, plan }
}
