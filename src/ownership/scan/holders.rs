//! Who holds which rights, and whether the names of their workloads show an interest in a resource.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    facts::Facts,
    wiring::{Runner, Subject},
};
use crate::{
    object::{
        meta::Meta,
        olm,
        rbac::{Grant, PolicyRule},
    },
    ownership::field_managers,
};

/// Programs that may write every kind because they install others, and reconcile only the kinds that they show interest in.
const INSTALLERS: [&str; 4] = ["argocd", "helm-controller", "kustomize-controller", "olm"];
/// Words of an API group or a finalizer that name no operator.
const EMPTY_WORDS: [&str; 10] =
    ["com", "org", "net", "dev", "k8s", "kubernetes", "operator", "system", "controller", "finalizer"];

#[derive(Default)]
pub struct Rights {
    /// From roles that someone wrote for it.
    pub own: Vec<Grant>,
    /// From Kubernetes's roles, such as `cluster-admin` and `edit`.
    built_in: Vec<Grant>,
}

/// A subject of bindings, with the workloads that run as it.
pub struct Holder<'a> {
    pub subject: &'a Subject,
    pub rights: Rights,
    pub workloads: Vec<&'a Runner>,
}

/// A resource, and what shows who it is meant for.
pub struct Target<'a> {
    group: &'a str,
    plural: &'a str,
    /// Such as `keda` of `keda.sh`.
    words: Vec<&'a str>,
    managers: BTreeSet<&'a str>,
}

impl<'a> Target<'a> {
    pub fn new(resource: &'a str, domain: &'a str, objects: &[&'a Meta]) -> Self {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        let words = domain.split(['.', '-', '/']).filter(|word| word.len() > 2 && !EMPTY_WORDS.contains(word));
        let managers = objects.iter().flat_map(|object| object.managers.iter().chain(&object.status_managers));
        let managers = managers.map(|manager| manager.name.as_str()).filter(|name| !field_managers::is_human(name));
        Self { group, plural, words: words.collect(), managers: managers.collect() }
    }

    pub fn is_allowed_by(&self, rule: &PolicyRule, verbs: &[&str]) -> bool {
        verbs.iter().any(|verb| rule.allows(verb, self.group, self.plural))
    }

    fn is_named_by(&self, rule: &PolicyRule, verbs: &[&str]) -> bool {
        (rule.names_group(self.group) || rule.resources.iter().any(|given| given == self.plural))
            && self.is_allowed_by(rule, verbs)
    }

    fn is_of_interest_to(&self, Runner { workload, .. }: &Runner) -> bool {
        let names = || {
            [workload.id.name.as_str(), &workload.account.namespace]
                .into_iter()
                .chain(workload.images.iter().map(String::as_str))
        };
        let wrote = |program: &String| self.managers.iter().any(|it| field_managers::is_named_after(program, it));
        self.words.iter().any(|word| names().any(|name| name.contains(word)))
            || workload.programs.iter().any(|program| !field_managers::is_generic(program) && wrote(program))
            || (self.group == olm::GROUP && workload.programs.iter().any(|program| program == "olm"))
    }
}

impl<'a> Holder<'a> {
    pub fn all(facts: &'a Facts<'a>) -> Vec<Self> {
        let mut rights = BTreeMap::<_, Rights>::new();
        for binding in &facts.wiring.bindings {
            let Some(role) = facts.wiring.roles.get(&binding.role) else { continue };
            for subject in &binding.subjects {
                let Rights { own, built_in } = rights.entry(subject).or_default();
                let grant = |rule: &PolicyRule| Grant { namespace: binding.namespace.clone(), rule: rule.clone() };
                if role.is_built_in { built_in } else { own }.extend(role.rules.iter().map(grant));
            }
        }
        let holder = |(subject, rights): (&'a Subject, Rights)| {
            let runs_as = |runner: &&Runner| match subject {
                Subject::Account(account) => runner.workload.account == *account,
                Subject::Group(name) if ["system:serviceaccounts", "system:authenticated"].contains(&&**name) => true,
                _ => subject.namespace().is_some_and(|namespace| runner.workload.id.is_in(namespace)),
            };
            Holder { subject, rights, workloads: facts.workloads.iter().copied().filter(runs_as).collect() }
        };
        rights.into_iter().map(holder).collect()
    }

    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.rights.own.iter().chain(&self.rights.built_in)
    }

    pub fn names(&self, target: &Target, verbs: &[&str]) -> bool {
        self.rights.own.iter().any(|grant| target.is_named_by(&grant.rule, verbs))
    }

    pub fn may(&self, target: &Target, verbs: &[&str]) -> bool {
        self.grants().any(|grant| target.is_allowed_by(&grant.rule, verbs))
    }

    pub fn shows_interest_in(&self, target: &Target) -> bool {
        self.workloads.iter().any(|runner| target.is_of_interest_to(runner))
    }

    /// One of its workloads that is no installer, and so might be anything's controller.
    pub fn possible_controller(&self) -> Option<&Runner> {
        let installs = |runner: &Runner| runner.workload.programs.iter().any(|it| INSTALLERS.contains(&it.as_str()));
        self.workloads.iter().copied().find(|runner| !installs(runner))
    }
}
