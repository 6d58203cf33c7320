//! Slips in the rules of roles and webhooks. Kubernetes accepts any word there, and then matches nothing. Anyone may
//! invent a verb or add a resource to a group, so an unknown word alone is no finding.

use serde_json::Value;

use super::{Findings, rules};
use crate::{
    model::placeholder,
    object::{
        crd::Crd,
        json::Json,
        kinds,
        resources::{self, PATH_VERBS, SUBRESOURCES, VERBS},
        roles::PolicyRule,
    },
    problem::Place,
};

/// The resources that a package can know of: its own, and those of Kubernetes.
pub struct Known<'a> {
    /// Each group and plural.
    resources: Vec<(&'a str, &'a str)>,
}

/// A word of a rule that matches nothing.
struct Slip {
    /// Within the rule.
    pointer: String,
    message: String,
}

impl<'a> Known<'a> {
    pub fn with_crds(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let crds = objects.into_iter().filter(|object| object.kind() == kinds::CRD).map(Crd);
        let mut resources: Vec<_> = crds.map(|crd| (crd.group(), crd.plural())).collect();
        for builtin in resources::builtin() {
            resources.push(builtin);
        }
        Self { resources }
    }

    /// The rules of a role, or of a webhook configuration.
    pub fn check_object(&self, object: &Value, place: &Place, findings: &mut Findings) {
        if object["apiVersion"] == kinds::RBAC_API {
            self.check(&object["rules"], object, &place.at("rules"), findings);
        } else if kinds::WEBHOOK_CONFIGURATIONS.contains(&object.kind()) {
            for (index, webhook) in object["webhooks"].list().iter().enumerate() {
                self.check(&webhook["rules"], object, &place.at(format!("webhooks/{index}/rules")), findings);
            }
        }
    }

    /// `place` is that of the list of rules.
    pub fn check(&self, list: &Value, owner: &Value, place: &Place, findings: &mut Findings) {
        let all: Vec<_> = list.list().iter().map(PolicyRule).collect();
        for (index, rule) in all.iter().copied().enumerate() {
            let slips =
                verb_slips(rule).into_iter().chain(self.group_slips(rule)).chain(self.resource_slips(rule, &all));
            for Slip { pointer, message } in slips {
                findings.add(rules::UNKNOWN_PERMISSION, owner, place.at(index).at(pointer), message);
            }
        }
    }

    fn has_group(&self, group: &str) -> bool {
        self.resources.iter().any(|(known, _)| *known == group)
    }

    fn group_slips(&self, rule: PolicyRule) -> Vec<Slip> {
        let groups = rule.api_groups();
        let slip = |(index, group): (usize, &str)| {
            // The resources tell a slip from another project's group.
            let named =
                self.resources.iter().filter(|(_, plural)| rule.resources().iter().any(|one| stem(one) == *plural));
            let meant = named.map(|(known, _)| *known).find(|known| is_slip_for_group(group, known))?;
            if self.has_group(group) || groups.contains(&meant) {
                return None;
            }
            let message = format!("`{group}` is not an API group. Did you mean `\"{meant}\"`?");
            Some(Slip { pointer: format!("apiGroups/{index}"), message })
        };
        literal_words(&groups).filter_map(slip).collect()
    }

    /// `all` are the rules of the same list. One of them that has the right name makes a slip harmless.
    fn resource_slips(&self, rule: PolicyRule, all: &[PolicyRule]) -> Vec<Slip> {
        let groups = rule.api_groups();
        if groups.is_empty() || !groups.iter().all(|group| self.has_group(group)) {
            return Vec::new();
        }
        // Operators that work often have a spare name in a long rule, so that alone is no slip.
        let matches_any = rule.targets().any(|(group, resource)| self.resources.contains(&(group, stem(resource))));
        let slip = |(index, resource): (usize, &str)| {
            let (group, meant) =
                self.meant(&groups, resource).filter(|(group, _)| groups.contains(group) || !matches_any)?;
            let is_granted = |verb: &&str| all.iter().any(|other| other.allows(verb, group, &meant));
            if !rule.verbs().is_empty() && rule.verbs().iter().all(is_granted) {
                return None;
            }
            let message = if groups.contains(&group) {
                format!("there is no resource `{resource}`. Did you mean `{meant}`?")
            } else {
                format!("the rule's groups have no `{resource}`. Did you mean the group `\"{group}\"`?")
            };
            Some(Slip { pointer: format!("resources/{index}"), message })
        };
        literal_words(&rule.resources()).filter_map(slip).collect()
    }

    /// The group and resource that a resource which `groups` lack was meant to be.
    fn meant(&self, groups: &[&str], resource: &str) -> Option<(&'a str, String)> {
        let (plural, subresource) = resource.split_at(stem(resource).len());
        let in_groups = || self.resources.iter().copied().filter(|(group, _)| groups.contains(group));
        if let Some((group, _)) = in_groups().find(|(_, known)| *known == plural) {
            let given = subresource.strip_prefix('/')?;
            // Only nodes have `logs`, and it is the usual slip for a pod's `log`.
            let meant = if resource == "pods/logs" { "log" } else { slip_for(given, SUBRESOURCES)? };
            return Some((group, format!("{plural}/{meant}")));
        }
        let is_near = |(_, known): &(&str, &str)| kinds::guess_plural(plural) == *known || is_near(plural, known);
        // Other packages can add to a group of CRDs, but not to one of Kubernetes's own.
        let is_closed = groups.iter().all(|group| resources::is_builtin_group(group));
        let elsewhere = || self.resources.iter().copied().find(|(_, known)| is_closed && *known == plural);
        let (group, known) = in_groups().find(is_near).or_else(elsewhere)?;
        Some((group, format!("{known}{subresource}")))
    }
}

fn verb_slips(rule: PolicyRule) -> Vec<Slip> {
    let verbs = rule.verbs();
    let known = if rule.non_resource_urls().is_empty() { VERBS } else { PATH_VERBS };
    let is_builtin = rule.targets().next().is_some() && rule.api_groups().into_iter().all(resources::is_builtin_group);
    let slip = |(index, verb): (usize, &str)| {
        let meant = match verb {
            "read" if is_builtin => "get",
            "post" if is_builtin => "create",
            "write" | "edit" | "put" if is_builtin => "update",
            "apply" if is_builtin => "patch",
            "remove" if is_builtin => "delete",
            _ => slip_for(verb, known)?,
        };
        if verbs.contains(&meant) || verbs.contains(&"*") {
            return None;
        }
        Some(Slip {
            pointer: format!("verbs/{index}"),
            message: format!("`{verb}` is not a verb. Did you mean `{meant}`?"),
        })
    };
    literal_words(&verbs).filter_map(slip).collect()
}

fn literal_words<'a>(words: &[&'a str]) -> impl Iterator<Item = (usize, &'a str)> {
    words.iter().copied().enumerate().filter(|(_, word)| !word.contains('*') && !placeholder::occurs_in(word))
}

/// `pods` of `pods/log`.
fn stem(resource: &str) -> &str {
    resource.split_once('/').map_or(resource, |(plural, _)| plural)
}

/// Stricter than for a suggestion, since real names can be close: `dnspolicies` and `tlspolicies`.
fn is_near(word: &str, known: &str) -> bool {
    strsim::osa_distance(&word.to_lowercase(), known) <= 1
}

/// The one of these words that `word` nearly is, unless it is one of them.
fn slip_for(word: &str, known: &'static str) -> Option<&'static str> {
    if known.split_whitespace().any(|known| known == word) {
        return None;
    }
    known.split_whitespace().find(|known| is_near(word, known))
}

fn is_slip_for_group(group: &str, known: &str) -> bool {
    if known.is_empty() {
        return ["core", "v1", "core/v1"].contains(&group);
    }
    let is_cut_short = known.strip_prefix(group).is_some_and(|rest| rest.starts_with('.'));
    is_near(stem(group), known) || is_cut_short
}
