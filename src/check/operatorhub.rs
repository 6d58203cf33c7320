//! The static rules by which the community-operators pipeline fails a bundle, as far as one version can show them.

use serde_json::Value;

use super::{Findings, rules};
use crate::{
    object::{
        csv::{Csv, Icon},
        json::Json,
        names,
        olm::OPENSHIFT_VERSIONS,
    },
    problem::Place,
};

const ICON_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/svg+xml"];
/// The pipeline compares no later OpenShift 4 with `minKubeVersion`.
const LAST_COMPARED_MINOR: u64 = 17;

pub struct Submission<'a> {
    /// The ClusterServiceVersion first.
    pub manifests: Vec<&'a Value>,
    pub package: Option<&'a str>,
    pub openshift_versions: Option<&'a str>,
}

/// Each message names the field of a spec that sets the matter.
pub fn check(submission: &Submission, place: &Place, findings: &mut Findings) {
    let csv = submission.manifests[0];
    for fault in listing_faults(Csv(csv))
        .into_iter()
        .map(str::to_owned)
        .chain(identity_faults(submission))
        .chain(version_fault(submission))
    {
        findings.add(rules::OPERATORHUB, csv, place.clone(), fault);
    }
}

fn listing_faults(csv: Csv) -> Vec<&'static str> {
    let has_letters = |text: &Value, least: usize| text.text().chars().count() >= least;
    let are_all = |list: &Value, field: &str, is_valid: fn(&str) -> bool| {
        !list.list().is_empty()
            && list.list().iter().all(|entry| !entry["name"].is_blank() && is_valid(entry[field].text()))
    };
    let is_shown = |icon: Icon| icon.base64().and(icon.media_type()).is_some_and(|kind| ICON_TYPES.contains(&kind));
    let has_icon = matches!(csv.icons()[..], [icon] if is_shown(icon));
    let demands = [
        (has_letters(csv.display_name(), 3), "it needs a display name of 3 characters or more (listing.displayName)"),
        (has_letters(csv.description(), 20), "it needs a description of 20 characters or more (listing.about)"),
        (has_letters(csv.provider(), 3), "it needs a provider of 3 characters or more (listing.provider)"),
        (has_icon, "it needs one icon, as PNG, JPEG, GIF or SVG (listing.icon)"),
        (
            are_all(csv.maintainers(), "email", names::is_email),
            "it needs maintainers, each with a name and an email address (listing.maintainers)",
        ),
        (are_all(csv.links(), "url", names::is_url), "it needs links, each with a name and a URL (listing.links)"),
    ];
    demands.into_iter().filter(|(is_met, _)| !is_met).map(|(_, fault)| fault).collect()
}

fn identity_faults(submission: &Submission) -> Vec<String> {
    let (csv, mut faults) = (submission.manifests[0], Vec::new());
    if let Some(package) =
        submission.package.filter(|package| csv.name().split_once('.').is_none_or(|(name, _)| name != *package))
    {
        faults.push(format!(
            "a new package's ClusterServiceVersion must be named {package}.vVERSION, with no dot in the package (name)"
        ));
    }
    if Csv(csv).version() == Some("0.0.0") {
        faults.push("the version 0.0.0 counts as none (version)".into());
    }
    if Csv(csv).replaces() == Some(csv.name()) {
        faults.push("it replaces itself (olm.replaces)".into());
    }
    let policies = submission.manifests.iter().filter(|object| object.kind() == "NetworkPolicy");
    faults.extend(
        policies.map(|policy| {
            format!("it may not hold the NetworkPolicy {} (`target: helm` on that object)", policy.name())
        }),
    );
    faults
}

fn version_fault(submission: &Submission) -> Option<String> {
    let least = semver::Version::parse(Csv(submission.manifests[0]).min_kube_version().text()).ok()?;
    let Some(range) = submission.openshift_versions.map(str::trim) else {
        return Some(format!(
            "with a minKubeVersion, OpenShift's catalog needs {OPENSHIFT_VERSIONS} (listing.openshiftVersions)"
        ));
    };
    let minor = |version: &str| {
        version.trim().trim_start_matches(['=', 'v']).strip_prefix("4.")?.split('.').next()?.parse::<u64>().ok()
    };
    let Some(lowest) = range.split(['-', ',']).map(minor).min().flatten() else {
        return Some(format!(
            "`{range}` is not a range such as v4.15, v4.15-v4.19 or =v4.15 (listing.openshiftVersions)"
        ));
    };
    let compared = if range.starts_with('=') { lowest.min(LAST_COMPARED_MINOR) } else { lowest };
    let kubernetes = semver::Version::new(1, compared.min(LAST_COMPARED_MINOR) + 13, 0);
    if compared > LAST_COMPARED_MINOR || kubernetes >= least {
        return None;
    }
    Some(format!(
        "OpenShift 4.{compared} counts as Kubernetes {kubernetes}, below the minKubeVersion {least} \
         (listing.openshiftVersions)"
    ))
}
