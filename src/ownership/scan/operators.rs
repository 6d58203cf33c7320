//! Names the operator that left each finding, and puts the worst first. The name decides nothing else.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    facts::{Facts, group_of},
    finding::{Finding, Rule},
    installers::Mark,
};
use crate::{
    object::{kinds, kinds::key, meta::Meta, olm},
    ownership::snapshot::Reference,
};

/// Unrelated operators have their API groups under these.
const SHARED_DOMAINS: [&str; 9] = [
    "k8s.io",
    "x-k8s.io",
    "coreos.com",
    "openshift.io",
    "redhat.com",
    "github.io",
    "apache.org",
    "k8s.aws",
    "example.com",
];
const SHARED_NAMESPACES: [&str; 5] = ["default", "kube-system", "kube-public", "operators", "openshift-operators"];

pub fn group(facts: &Facts, findings: &mut [Finding]) {
    let named: Vec<_> = findings.iter().map(|it| (own_name(facts, it), clues(facts, it))).collect();
    // A domain or a namespace stands for the one operator that it was seen with.
    let mut seen_with = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, clues) in &named {
        let name = name.as_ref().or(clues.first().filter(|_| clues.len() > 1));
        clues.iter().for_each(|clue| seen_with.entry(clue).or_default().extend(name));
    }
    for (finding, (name, clues)) in findings.iter_mut().zip(&named) {
        let alias = |clue| seen_with.get(clue).filter(|names| names.len() == 1)?.first().copied();
        let name = name.as_ref().or_else(|| alias(clues.first()?)).or(clues.first());
        finding.operator = name.map_or("unknown", String::as_str).to_owned();
    }
    let operators: HashMap<_, _> = findings.iter().map(|it| (it.object.id.clone(), it.operator.clone())).collect();
    let mut worst = BTreeMap::new();
    for finding in findings.iter_mut() {
        if let Some(operator) = finding.causes.first().and_then(|cause| operators.get(cause)) {
            finding.operator.clone_from(operator);
        }
        let rank = (finding.severity, finding.rule);
        let known = worst.entry(finding.operator.clone()).or_insert(rank);
        *known = rank.min(*known);
    }
    findings.sort_by_cached_key(|it| {
        (worst.get(&it.operator).copied(), it.operator.clone(), it.severity, it.rule, it.object.id.clone())
    });
}

/// A custom resource's labels are its user's, so its CRD speaks for it.
fn speaker<'a>(facts: &Facts<'a>, finding: &'a Finding) -> &'a Meta {
    let object = finding.crd.as_ref().unwrap_or(&finding.object);
    facts.crd_of(object.id.group(), &object.id.kind).filter(|_| finding.rule == Rule::StuckFinalizer).unwrap_or(object)
}

fn own_name(facts: &Facts, finding: &Finding) -> Option<String> {
    let object = speaker(facts, finding);
    let label = |keys: &[&str]| keys.iter().find_map(|key| object.label(key)).map(str::to_owned);
    match (finding.rule, Mark::of(object)) {
        (Rule::PendingRelease, _) => label(&["name"]),
        (Rule::StuckFinalizer, _) if object.id.kind != kinds::CRD => None,
        (_, Some(Mark::Release(release))) => Some(release.name),
        (_, Some(Mark::Hook(name))) => Some(name),
        (_, Some(Mark::Csv { name, .. })) => Some(olm::stem(&name).into()),
        (_, None) => label(&[key::INSTANCE, "app.kubernetes.io/part-of", "app.kubernetes.io/name"]),
    }
}

/// The best first: a domain, and the namespace where the operator ran.
fn clues(facts: &Facts, finding: &Finding) -> Vec<String> {
    let object = speaker(facts, finding);
    let name = match facts.snapshot.references.get(&object.uid) {
        _ if object.id.kind == kinds::CRD => Some(group_of(object)),
        Some(Reference::Webhooks(webhooks)) => webhooks.first().map(|(name, _)| name.as_str()),
        _ if finding.rule == Rule::StuckFinalizer => object.finalizers.iter().find_map(|it| it.split('/').next()),
        _ => None,
    };
    let home = match finding.rule {
        // Their namespaces are those of the operator's users.
        Rule::OperatorGone | Rule::AbandonedCrd | Rule::StuckFinalizer | Rule::StuckDeletion => None,
        _ => finding.namespaces.first().cloned().or_else(|| object.id.namespace().map(str::to_owned)),
    };
    let home = object.release().map(|release| release.namespace).or(home);
    name.map(domain).into_iter().chain(home.filter(|home| !SHARED_NAMESPACES.contains(&home.as_str()))).collect()
}

/// `gatekeeper.sh` of `templates.gatekeeper.sh`.
fn domain(name: &str) -> String {
    let labels: Vec<_> = name.split('.').collect();
    let last = |count: usize| labels[labels.len().saturating_sub(count)..].join(".");
    if SHARED_DOMAINS.contains(&last(2).as_str()) { last(3) } else { last(2) }
}
