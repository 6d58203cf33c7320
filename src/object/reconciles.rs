//! Whether RBAC shows a controller of a kind, and not only a client of it.

use std::collections::BTreeSet;

use super::rbac::Grant;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reconciles {
    Yes,
    Perhaps,
    No,
}

/// One kind, as some grants allow it. A wildcard for the group shows no interest in that kind.
struct Rights<'a> {
    grants: Vec<&'a Grant>,
    plural: &'a str,
    group: &'a str,
}

impl<'a> Rights<'a> {
    fn new(grants: impl Iterator<Item = &'a Grant>, crd: &'a str) -> Self {
        let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
        Self { grants: grants.collect(), plural, group }
    }

    fn allow(&self, verb: &str) -> bool {
        self.grants.iter().any(|grant| grant.rule.allows(verb, self.group, self.plural))
    }

    fn allow_by_name(&self, verb: &str, resource: &str) -> bool {
        self.grants
            .iter()
            .any(|Grant { rule, .. }| rule.allows(verb, self.group, resource) && rule.names_group(self.group))
    }

    fn watch(&self) -> bool {
        self.allow_by_name("watch", self.plural)
    }

    fn report(&self) -> bool {
        let parts = ["status", "finalizers"].map(|part| format!("{}/{part}", self.plural));
        parts.iter().any(|part| self.allow_by_name("update", part) || self.allow_by_name("patch", part))
    }
}

pub fn reconciles(grants: &[Grant], crd: &str, namespace: Option<&str>) -> Reconciles {
    let rights = Rights::new(grants.iter().filter(|grant| grant.reaches(namespace)), crd);
    if rights.watch() && (rights.report() || !rights.allow("create") || rights.allow_by_name("*", rights.plural)) {
        return Reconciles::Yes;
    }
    if rights.allow("watch") { Reconciles::Perhaps } else { Reconciles::No }
}

pub fn reconciles_anywhere(grants: &[Grant], crd: &str) -> Reconciles {
    let places: BTreeSet<_> = grants.iter().map(|grant| grant.namespace.as_deref()).collect();
    places.into_iter().map(|namespace| reconciles(grants, crd, namespace)).min().unwrap_or(Reconciles::No)
}

/// Whether the grants, anywhere, are those of the kind's own controller: it watches the kind and reports on it.
pub fn reports_on(grants: &[Grant], crd: &str) -> bool {
    let rights = Rights::new(grants.iter(), crd);
    rights.watch() && rights.report()
}
