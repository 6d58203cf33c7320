//! Who could still act on an object. RBAC says who may, and names and field managers whether they are likely to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    facts::{Facts, group_of, is_under},
    installers::Mark,
    wiring::{BOOTSTRAP_LABEL, Runner, Subject},
};
use crate::{
    object::{
        kinds,
        kinds::key,
        listing::Lookup,
        meta::{Meta, Owner},
        olm,
        rbac::{Grant, PolicyRule},
    },
    ownership::{
        field_managers,
        reconciles::{Reconciles, reconciles_anywhere, reports_on},
        usage::State,
    },
};

const READ_OR_WRITE: [&str; 6] = ["get", "list", "watch", "create", "update", "patch"];
const WRITE: [&str; 2] = ["update", "patch"];
/// Programs that may write every kind because they install others, and reconcile only kinds that they are tied to.
const INSTALLERS: [&str; 4] = ["argocd", "helm-controller", "kustomize-controller", "olm"];
/// Words of an API group or a finalizer that name no operator.
const EMPTY_WORDS: [&str; 10] =
    ["com", "org", "net", "dev", "k8s", "kubernetes", "operator", "system", "controller", "finalizer"];
const PACKAGE_LABELS: [&str; 3] = [key::INSTANCE, "app.kubernetes.io/part-of", "app.kubernetes.io/name"];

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

#[derive(Default)]
struct Rights {
    /// From roles that someone wrote for it.
    own: Vec<Grant>,
    /// From Kubernetes's roles, such as `cluster-admin` and `edit`.
    built_in: Vec<Grant>,
}

/// A subject of bindings, with the workloads that run as it.
struct Holder<'a> {
    subject: &'a Subject,
    rights: Rights,
    workloads: Vec<&'a Runner>,
}

pub struct Controllers<'a> {
    pub facts: &'a Facts<'a>,
    holders: Vec<Holder<'a>>,
    sees_all: bool,
    /// By the name of a CRD.
    of_crds: HashMap<&'a str, Controller>,
}

/// A resource, and what shows who it is meant for.
struct Target<'a> {
    group: &'a str,
    plural: &'a str,
    /// Such as `keda` of `keda.sh`.
    words: Vec<&'a str>,
    managers: BTreeSet<&'a str>,
}

impl<'a> Target<'a> {
    fn new(resource: &'a str, domain: &'a str, objects: &[&'a Meta]) -> Self {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        let words = domain.split(['.', '-', '/']).filter(|word| word.len() > 2 && !EMPTY_WORDS.contains(word));
        let managers = objects.iter().flat_map(|object| object.managers.iter().chain(&object.status_managers));
        let managers = managers.map(|manager| manager.name.as_str()).filter(|name| !field_managers::is_human(name));
        Self { group, plural, words: words.collect(), managers: managers.collect() }
    }

    fn is_allowed_by(&self, rule: &PolicyRule, verbs: &[&str]) -> bool {
        verbs.iter().any(|verb| rule.allows(verb, self.group, self.plural))
    }

    fn is_named_by(&self, rule: &PolicyRule, verbs: &[&str]) -> bool {
        (rule.names_group(self.group) || rule.resources.iter().any(|given| given == self.plural))
            && self.is_allowed_by(rule, verbs)
    }

    fn is_tied_to(&self, Runner { workload, .. }: &Runner) -> bool {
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

impl Holder<'_> {
    fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.rights.own.iter().chain(&self.rights.built_in)
    }

    fn names(&self, target: &Target, verbs: &[&str]) -> bool {
        self.rights.own.iter().any(|grant| target.is_named_by(&grant.rule, verbs))
    }

    fn may(&self, target: &Target, verbs: &[&str]) -> bool {
        self.grants().any(|grant| target.is_allowed_by(&grant.rule, verbs))
    }

    fn is_tied_to(&self, target: &Target) -> bool {
        self.workloads.iter().any(|runner| target.is_tied_to(runner))
    }

    fn perhaps(&self) -> Option<Controller> {
        let installs = |runner: &Runner| runner.workload.programs.iter().any(|it| INSTALLERS.contains(&it.as_str()));
        let runner = self.workloads.iter().find(|runner| !installs(runner))?;
        Some(Controller::Perhaps(format!("the {} has rights that are broad enough", runner.workload.id)))
    }
}

impl<'a> Controllers<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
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
        let sees = |group, kind| facts.snapshot.sees(group, kind, None);
        let sees_all = facts.sees_workloads(None)
            && ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"].iter().all(|kind| sees(kinds::RBAC, kind))
            && sees("", "ServiceAccount")
            && sees("apiextensions.k8s.io", kinds::CRD);
        let holders = rights.into_iter().map(holder).collect();
        let mut controllers = Self { facts, holders, sees_all, of_crds: HashMap::new() };
        controllers.of_crds = controllers.judge_crds();
        controllers
    }

    pub fn of_crd(&self, crd: &Meta) -> &Controller {
        self.of_crds.get(crd.id.name.as_str()).unwrap_or(&Controller::Present)
    }

    fn judge_crds(&self) -> HashMap<&'a str, Controller> {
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
            _ => !holder.workloads.is_empty() && (holder.names(&target, verbs) || holder.is_tied_to(&target)),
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
        able.iter().find_map(idle).or_else(|| could.find_map(|holder| holder.perhaps())).unwrap_or(Controller::Gone)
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
        if able.iter().any(|holder| serves_domain(holder) || holder.is_tied_to(&target)) {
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
            _ => holder.perhaps(),
        };
        able.iter().find_map(perhaps).unwrap_or(Controller::Gone)
    }

    /// Whether a ServiceAccount that has no workload, or is gone, was granted what the CRD's controller needs.
    pub fn had_account(&self, crd: &Meta) -> bool {
        let target = Target::new(&crd.id.name, "", &[]);
        let is_account = |holder: &&Holder| matches!(holder.subject, Subject::Account(_));
        self.holders.iter().filter(is_account).any(|it| it.names(&target, &["watch"]) && it.names(&target, &WRITE))
    }

    /// Whether something that is still there keeps this object, as far as can be seen. It is then no leftover.
    pub fn is_maintained(&self, object: &Meta) -> bool {
        if is_kubernetes_own(object) || self.is_held(object) {
            return true;
        }
        // What an installer says outweighs what only looks alike.
        Mark::of(object).is_none() && (!self.facts.sees_workloads(None) || self.goes_with_a_workload(object))
    }

    /// Whether an installer or an owner that is still there has it.
    pub fn is_held(&self, object: &Meta) -> bool {
        self.facts.installers.may_hold(object) || object.owners.iter().any(|owner| self.is_live_owner(owner))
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

    fn is_live_owner(&self, owner: &Owner) -> bool {
        let has_controller = |crd| matches!(self.of_crd(crd), Controller::Present);
        !matches!(self.facts.snapshot.owner(owner), Lookup::Absent)
            && self.facts.crd_of(owner.group(), &owner.kind).is_none_or(has_controller)
    }

    /// As when kubectl applied both, or the workload wrote it.
    fn goes_with_a_workload(&self, object: &Meta) -> bool {
        let workloads = &self.facts.workloads;
        let package = PACKAGE_LABELS.iter().find_map(|key| Some((key, object.label(key)?)));
        let shares_label = |runner: &&Runner| {
            let workload = self.facts.snapshot.seen(&runner.uid);
            package.zip(workload).is_some_and(|((key, value), workload)| workload.label(key) == Some(value))
        };
        let still_runs = |manager: &str| {
            let mut programs = workloads.iter().flat_map(|runner| &runner.workload.programs);
            !field_managers::is_generic(manager) && programs.any(|it| field_managers::is_named_after(it, manager))
        };
        workloads.iter().any(shares_label)
            || (field_managers::made_by_program(object) && field_managers::of(object).all(still_runs))
    }
}

/// Made by the control plane or its add-on manager, whose controllers are no workloads.
fn is_kubernetes_own(object: &Meta) -> bool {
    let labels = [BOOTSTRAP_LABEL, "addonmanager.kubernetes.io/mode"];
    labels.iter().any(|key| object.label(key).is_some())
        || (object.managers.iter().any(|it| it.fields.content) && field_managers::of(object).next().is_none())
}
