//! Deletions that cannot finish: the finalizers that nobody will remove, and what waits for them in turn.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    controllers::{Controller, Controllers},
    facts::{Facts, is_under},
    finding::{Finding, Rule},
    remedy::Remedy,
};
use crate::object::{
    kinds::{ObjectId, some_of},
    listing::Lookup,
    meta::Meta,
};

const FOREGROUND: &str = "foregroundDeletion";
/// How many causes one remedy deals with, so that it can still be read.
const MOST_COMMANDS: usize = 5;

/// `backends` are the findings of that rule.
pub fn find(controllers: &Controllers, backends: &[Finding]) -> Vec<Finding> {
    let facts = controllers.facts;
    let deleting: Vec<_> = facts.snapshot.objects().filter(|object| object.deleting).collect();
    let mut stuck: Vec<_> = deleting.iter().filter_map(|object| stuck_finalizer(controllers, object)).collect();
    stuck.sort_by(|a, b| a.object.id.cmp(&b.object.id));
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    // The namespace controller gives up while it cannot list some API.
    for dead in backends.iter().filter(|finding| finding.rule == Rule::DeadApiService) {
        for namespace in deleting.iter().filter(|object| object.id.is("", "Namespace")) {
            causes.entry(&namespace.uid).or_default().push(dead);
        }
    }
    for cause in &stuck {
        for waiting in waiting_for(facts, &cause.object) {
            causes.entry(&waiting.uid).or_default().push(cause);
        }
    }
    let waiting = causes.iter().filter_map(|(uid, causes)| stuck_deletion(facts.snapshot.seen(uid)?, causes));
    let waiting: Vec<_> = waiting.collect();
    stuck.extend(waiting);
    stuck
}

/// The control plane removes these, once what they wait for is gone.
fn is_kubernetes_own(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or(finalizer);
    ["kubernetes", "orphan", FOREGROUND].contains(&finalizer)
        || ["kubernetes.io", "k8s.io"].iter().any(|own| is_under(domain, own))
}

fn stuck_finalizer(controllers: &Controllers, object: &Meta) -> Option<Finding> {
    let facts = controllers.facts;
    let (mut abandoned, mut doubtful) = (Vec::new(), None);
    for (index, finalizer) in object.finalizers.iter().enumerate().filter(|(_, it)| !is_kubernetes_own(it)) {
        match controllers.of_finalizer(object, finalizer) {
            Controller::Gone => abandoned.push((index, finalizer)),
            Controller::Perhaps(who) | Controller::Idle(who) => doubtful = Some((finalizer, who)),
            Controller::Present => {}
        }
    }
    if abandoned.is_empty() {
        let since = object.deleting_since.as_deref().copied().filter(|since| facts.is_long_ago(*since))?;
        let (finalizer, who) = doubtful?;
        let reason = format!(
            "the finalizer {finalizer} has held it since {since}. No controller of its own was found, but {who}"
        );
        return Some(Finding::new(object, Rule::StuckFinalizer, reason, facts.commands.describe(&object.id)));
    }
    // The tests make the patch fail if the object or its finalizers have changed since.
    let mut patch = vec![json!({"op": "test", "path": "/metadata/uid", "value": object.uid})];
    for (index, finalizer) in abandoned.iter().rev() {
        let path = format!("/metadata/finalizers/{index}");
        patch.extend([json!({"op": "test", "path": path, "value": finalizer}), json!({"op": "remove", "path": path})]);
    }
    let names = some_of(abandoned.iter().map(|(_, finalizer)| finalizer));
    let reason = format!("it is being deleted, and no workload is left that could remove the finalizer {names}");
    let dependents = facts.snapshot.seen(&object.uid).map(|object| facts.dependents(&[object])).unwrap_or_default();
    if let Some(used) = controllers.first_in_use(&dependents) {
        let reason = format!("{reason}. Its deletion would take along the {}, which is in use", used.id);
        return Some(Finding::new(object, Rule::StuckFinalizer, reason, facts.commands.describe(&object.id)));
    }
    let unseen = if facts.may_hide_dependents() { ", and what it owns that could not be listed" } else { "" };
    let owned = facts.describe_owned(&dependents);
    let destroys = format!("the object{owned}{unseen}. What the finalizer was to clean up is left behind");
    let remedy = facts.commands.patch(&object.id, "json", &Value::Array(patch), destroys);
    Some(Finding::new(object, Rule::StuckFinalizer, reason, remedy))
}

/// Its namespace, its CRD and its owners, where their deletion waits for it, and what waits for those.
fn waiting_for<'a>(facts: &Facts<'a>, stuck: &Meta) -> Vec<&'a Meta> {
    let directly = |object: &Meta| {
        let namespace = match object.id.namespace().map(|name| facts.named(&ObjectId::of_namespace(name))) {
            Some(Lookup::Found(namespace)) => Some(namespace),
            _ => None,
        };
        let owners = object.owners.iter().filter_map(|owner| facts.snapshot.seen(&owner.uid));
        let owners = owners.filter(|owner| owner.finalizers.iter().any(|finalizer| finalizer == FOREGROUND));
        let all = owners.chain(namespace).chain(facts.crd_of(object.id.group(), &object.id.kind));
        all.filter(|it| it.deleting).collect::<Vec<&'a Meta>>()
    };
    let (mut found, mut open) = (Vec::<&Meta>::new(), directly(stuck));
    while let Some(next) = open.pop() {
        if next.uid != stuck.uid && found.iter().all(|known| known.uid != next.uid) {
            open.extend(directly(next));
            found.push(next);
        }
    }
    found
}

fn stuck_deletion(object: &Meta, causes: &[&Finding]) -> Option<Finding> {
    let (first, ids) = (causes.first()?, causes.iter().map(|cause| &cause.object.id));
    let reason = format!("its deletion waits for {}. {}: {}", some_of(ids.clone()), first.object.id, first.reason);
    let handled = &causes[..causes.len().min(MOST_COMMANDS)];
    let commands: Vec<_> = handled.iter().map(|cause| cause.remedy.command.as_str()).collect();
    let loss = |cause: &&Finding| Some(format!("for {}, {}", cause.object.id, cause.remedy.destroys.as_ref()?));
    let losses: Vec<_> = handled.iter().filter_map(loss).collect();
    let remedy = Remedy { command: commands.join("; "), destroys: (!losses.is_empty()).then(|| losses.join("; ")) };
    let finding = Finding::new(object, Rule::StuckDeletion, reason, remedy);
    Some(Finding { causes: ids.clone().cloned().collect(), ..finding }.touching(ids.filter_map(ObjectId::namespace)))
}
