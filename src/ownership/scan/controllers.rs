//! Who could still act on an object. RBAC says who may, and names and field managers whether they are likely to.

use std::collections::{BTreeSet, HashMap};

use super::{
    facts::{Facts, group_of, is_under},
    holders::{Holder, Target},
    wiring::{BOOTSTRAP_LABEL, Subject},
};
use crate::{
    object::{kinds, meta::Meta, rbac::Grant},
    ownership::{
        field_managers,
        reconciles::{Reconciles, reconciles_anywhere, reports_on},
        usage::State,
    },
};

const READ_OR_WRITE: [&str; 6] = ["get", "list", "watch", "create", "update", "patch"];
const WRITE: [&str; 2] = ["update", "patch"];

#[derive(Clone, PartialEq, Eq)]
pub enum Controller {
    /// Or what would show it could not be listed.
    Present,
    /// Only someone whose rights are broad, and who shows no interest. The text says who.
    Perhaps(String),
    /// A ServiceAccount has the rights and no workload, as when its program runs outside the cluster.
    Idle(String),
    Gone,
}

pub struct Controllers<'a> {
    pub facts: &'a Facts<'a>,
    holders: Vec<Holder<'a>>,
    sees_all: bool,
    /// By the name of a CRD.
    of_crds: HashMap<&'a str, Controller>,
}

impl<'a> Controllers<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let sees = |group, kind| facts.snapshot.sees(group, kind, None);
        let sees_all = facts.sees_workloads(None)
            && ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"].iter().all(|kind| sees(kinds::RBAC, kind))
            && sees("", "ServiceAccount")
            && sees("apiextensions.k8s.io", kinds::CRD);
        let mut controllers = Self { facts, holders: Holder::all(facts), sees_all, of_crds: HashMap::new() };
        controllers.of_crds = controllers.classify_crds();
        controllers
    }

    pub fn of_crd(&self, crd: &Meta) -> &Controller {
        self.of_crds.get(crd.id.name.as_str()).unwrap_or(&Controller::Present)
    }

    fn classify_crds(&self) -> HashMap<&'a str, Controller> {
        let crds = self.facts.crds.iter().copied().filter(|_| self.sees_all);
        // An operator often has no rights on the kinds of a feature that is turned off.
        let is_reconciled = |crd: &&Meta| {
            let is_running = |holder: &&Holder| !holder.workloads.is_empty();
            let named = |holder: &&Holder| holder.rights.own.iter().any(|it| it.rule.names_group(group_of(crd)));
            let mut holders = self.holders.iter().filter(is_running).filter(named);
            holders.any(|holder| reconciles_anywhere(&holder.rights.own, &crd.id.name) == Reconciles::Yes)
        };
        let live_groups: BTreeSet<_> = crds.clone().filter(is_reconciled).map(group_of).collect();
        let classify = |crd: &'a Meta| match live_groups.contains(group_of(crd)) {
            true => Controller::Present,
            false => self.of_custom_kind(crd, self.facts.resources_of(&crd.id.name), &READ_OR_WRITE),
        };
        crds.map(|crd| (crd.id.name.as_str(), classify(crd))).collect()
    }

    /// Who could do one of `verbs` to these resources of the CRD.
    fn of_custom_kind(&self, crd: &Meta, resources: &[&Meta], verbs: &[&str]) -> Controller {
        let (facts, name) = (self.facts, &crd.id.name);
        let target = Target::new(name, group_of(crd), resources);
        let able: Vec<_> = self.holders.iter().filter(|holder| holder.may(&target, verbs)).collect();
        let is_meant = |holder: &&Holder| match holder.subject {
            // A managed control plane runs its controllers as users.
            Subject::User(_) => holder.names(&target, &["watch"]),
            Subject::Group(_) if holder.workloads.is_empty() => reports_on(&holder.rights.own, name),
            _ => !holder.workloads.is_empty() && (holder.names(&target, verbs) || holder.shows_interest_in(&target)),
        };
        let is_declared =
            facts.snapshot.usages.iter().any(|it| it.state == State::Active && it.uses.iter().any(|used| name == used));
        if is_declared || is_kubernetes_own(crd) || able.iter().any(is_meant) {
            return Controller::Present;
        }
        // Whoever only reads every kind is an auditor or a backup.
        let mut could = able.iter().filter(|holder| holder.may(&target, &["watch"]) && holder.may(&target, &WRITE));
        let idle = |holder: &&Holder| match holder.subject {
            Subject::Account(it) if !facts.is_missing(it) && holder.names(&target, &["watch"]) => {
                let (namespace, name) = (&it.namespace, &it.name);
                Some(Controller::Idle(format!(
                    "a program outside the cluster may use the ServiceAccount {namespace}/{name}"
                )))
            }
            _ => None,
        };
        able.iter()
            .find_map(idle)
            .or_else(|| could.find_map(|holder| with_broad_rights(holder)))
            .unwrap_or(Controller::Gone)
    }

    /// Who could remove it from the object.
    pub fn of_finalizer(&self, object: &Meta, finalizer: &str) -> Controller {
        let facts = self.facts;
        let Some(resource) = facts.snapshot.resource_of(&object.id).filter(|_| self.sees_all) else {
            return Controller::Present;
        };
        let domain = finalizer.split('/').next().unwrap_or(finalizer);
        let target = Target::new(resource, domain, &[object]);
        let may_write =
            |grant: &Grant| grant.reaches(object.id.namespace()) && target.is_allowed_by(&grant.rule, &WRITE);
        let able: Vec<_> = self.holders.iter().filter(|holder| holder.grants().any(may_write)).collect();
        let in_domain = |group: &String| is_under(domain, group) || is_under(group, domain);
        let serves_domain = |holder: &Holder| {
            !holder.workloads.is_empty() && holder.rights.own.iter().any(|it| it.rule.api_groups.iter().any(in_domain))
        };
        if able.iter().any(|holder| serves_domain(holder) || holder.shows_interest_in(&target)) {
            return Controller::Present;
        }
        if let Some(crd) = facts.crd_of(object.id.group(), &object.id.kind) {
            return self.of_custom_kind(crd, &[object], &WRITE);
        }
        // Many may write a built-in kind, so that right shows no interest in this finalizer.
        let perhaps = |holder: &&Holder| match holder.subject {
            Subject::User(name) if holder.names(&target, &WRITE) => {
                Some(Controller::Perhaps(format!("the user {name} has the right, and may be a controller")))
            }
            _ => with_broad_rights(holder),
        };
        able.iter().find_map(perhaps).unwrap_or(Controller::Gone)
    }

    /// Whether a ServiceAccount that has no workload, or is gone, was granted what the CRD's controller needs.
    pub fn had_account(&self, crd: &Meta) -> bool {
        let target = Target::new(&crd.id.name, "", &[]);
        let is_account = |holder: &&Holder| matches!(holder.subject, Subject::Account(_));
        self.holders.iter().filter(is_account).any(|it| it.names(&target, &["watch"]) && it.names(&target, &WRITE))
    }

    /// Among what a deletion would take along: a resource or a CRD of an operator that runs, or such an operator.
    pub fn first_in_use<'m>(&self, objects: &[&'m Meta]) -> Option<&'m Meta> {
        let facts = self.facts;
        let reconciles = |holder: &Holder| facts.crds.iter().any(|crd| reports_on(&holder.rights.own, &crd.id.name));
        let is_in_use = |object: &&Meta| {
            let own = Some(*object).filter(|object| object.id.kind == kinds::CRD);
            let crd = facts.crd_of(object.id.group(), &object.id.kind).or(own);
            let runs_it = |holder: &&Holder| holder.workloads.iter().any(|runner| runner.uid == object.uid);
            crd.is_some_and(|crd| *self.of_crd(crd) != Controller::Gone)
                || self.holders.iter().filter(runs_it).any(reconciles)
        };
        objects.iter().copied().find(is_in_use)
    }
}

/// Made by the control plane or its add-on manager, whose controllers are no workloads.
pub fn is_kubernetes_own(object: &Meta) -> bool {
    let labels = [BOOTSTRAP_LABEL, "addonmanager.kubernetes.io/mode"];
    labels.iter().any(|key| object.label(key).is_some())
        || (object.managers.iter().any(|it| it.fields.content) && field_managers::of(object).next().is_none())
}

fn with_broad_rights(holder: &Holder) -> Option<Controller> {
    let workload = &holder.possible_controller()?.workload;
    Some(Controller::Perhaps(format!("the {} has rights that are broad enough", workload.id)))
}
