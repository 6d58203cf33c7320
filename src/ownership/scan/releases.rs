//! Releases that a killed client left pending, and objects that outlived their release.

use std::collections::BTreeSet;

use super::{
    controllers::Controllers,
    facts::Facts,
    finding::{Finding, Rule},
    installers::Mark,
    wiring::Subject,
};
use crate::{
    object::{kinds, kinds::key, meta::Meta, names, rbac::Account, release::ReleaseId},
    ownership::field_managers,
};

pub fn find_pending(facts: &Facts) -> Vec<Finding> {
    facts.installers.records.iter().filter_map(|(release, record)| pending(facts, release, record)).collect()
}

fn pending(facts: &Facts, release: &ReleaseId, record: &Meta) -> Option<Finding> {
    let status = record.label("status").filter(|status| status.starts_with("pending") || *status == "uninstalling")?;
    let since = record.managers.iter().map(|manager| manager.time).fold(record.created, Ord::max);
    if !facts.is_long_ago(since) {
        return None;
    }
    let mut reason = format!("the release {release} has been {status} since {since}, and Helm refuses to upgrade it");
    let remedy = match (record.id.kind.as_str(), status) {
        ("Secret", "uninstalling") => {
            reason += ". The remedy gives the uninstall up, and `dunnage uninstall` would finish it";
            facts.commands.dunnage(&["recover"], release, None)
        }
        ("Secret", _) => {
            let destroys = "what only the pending revision changed, by a rollback to the last deployed one, if any";
            facts.commands.dunnage(&["recover"], release, Some(destroys.into()))
        }
        _ => {
            reason += ". Roll it back or uninstall it with Helm, under HELM_DRIVER=configmap";
            facts.commands.describe(&record.id)
        }
    };
    Some(Finding::new(record, Rule::PendingRelease, reason, remedy))
}

pub fn find_orphans<'a>(controllers: &'a Controllers) -> impl Iterator<Item = Finding> + 'a {
    let facts = controllers.facts;
    let workloads = facts.workloads.iter().filter_map(|runner| facts.snapshot.seen(&runner.uid));
    let running: BTreeSet<_> = workloads.filter_map(Mark::of).collect();
    facts.snapshot.objects().filter_map(move |object| {
        // What has an owner goes with that, and often has a copy of its marks.
        if object.deleting || object.asks_to_be_kept() || !object.owners.is_empty() {
            return None;
        }
        let mark = Mark::of(object).filter(|_| !is_taken_over(object) && !controllers.is_maintained(object))?;
        Some(orphan(facts, object, &mark, running.contains(&mark)))
    })
}

/// A release can be handed to another tool by dropping its record.
fn is_taken_over(object: &Meta) -> bool {
    let applies = |name: &str| ["kubectl", "kubectl-client-side-apply", "kapp"].contains(&name);
    object.annotation(key::RELEASE_NAME).is_some() && field_managers::of(object).any(applies)
}

fn orphan(facts: &Facts, object: &Meta, mark: &Mark, still_runs: bool) -> Finding {
    let relation = if matches!(mark, Mark::Hook(_)) { "is a hook of" } else { "belongs to" };
    let mut reason = format!("it {relation} {}, which no longer exists", mark.describe());
    let is_decided = !still_runs && facts.sees_workloads(None) && facts.dependents(&[object]).is_empty();
    let remedy = match loss_if_unused(facts, object).filter(|_| is_decided) {
        Some(destroys) => facts.commands.delete(&object.id, destroys),
        None => {
            reason += if still_runs { ". A workload of it is still there" } else { ". Something may still use it" };
            match mark {
                // Anyone can type an annotation, and this one must not become a flag.
                Mark::Release(it) if names::is_dns_name(&it.name) && names::is_dns_label(&it.namespace) => {
                    facts.commands.dunnage(&["uninstall", "--dry-run"], it, None)
                }
                _ => facts.commands.describe(&object.id),
            }
        }
    };
    match mark {
        Mark::Csv { namespace, .. } => Finding::new(object, Rule::CsvGone, reason, remedy).touching([&**namespace]),
        _ => Finding::new(object, Rule::ReleaseGone, reason, remedy),
    }
}

/// Only for the kinds whose every use shows in a snapshot. Anything can read a Secret or a ConfigMap by its name.
fn loss_if_unused(facts: &Facts, object: &Meta) -> Option<&'static str> {
    let (id, bindings) = (&object.id, &facts.wiring.bindings);
    let is_nobody =
        |subject: &Subject| matches!(subject, Subject::Account(it) if facts.is_missing(it) && !facts.may_run_as(it));
    let (is_unused, loss) = match (id.group(), id.kind.as_str()) {
        ("", "ServiceAccount") => {
            let account = Account::new(id.namespace()?, &id.name);
            (!facts.may_run_as(&account), "the ServiceAccount, which no workload runs as, and its tokens")
        }
        ("", "Service") => (facts.selects_nothing(object), "the Service, which selects nothing, and its addresses"),
        (kinds::RBAC, "Role" | "ClusterRole") => {
            let sees = ["RoleBinding", "ClusterRoleBinding", "ClusterRole"]
                .iter()
                .all(|it| facts.snapshot.sees(kinds::RBAC, it, None));
            let is_unbound = bindings.iter().filter(|it| it.role == *id).flat_map(|it| &it.subjects).all(is_nobody);
            let is_gathered =
                facts.wiring.aggregations.iter().any(|selector| selector.is_empty() || object.matches(selector));
            (sees && is_unbound && !is_gathered, "the role, which is bound to nobody")
        }
        (kinds::RBAC, _) => {
            let subjects = &bindings.iter().find(|binding| binding.uid == object.uid)?.subjects;
            let is_idle = |subject: &Subject| matches!(subject, Subject::Account(it) if !facts.may_run_as(it));
            (subjects.iter().all(is_idle), "the binding, whose ServiceAccounts no workload runs as")
        }
        _ => return None,
    };
    is_unused.then_some(loss)
}
