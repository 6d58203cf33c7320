//! Webhooks, APIServices and conversion webhooks that call a Service with nothing behind it.

use serde_json::json;

use super::{
    controllers::{Controller, Controllers},
    finding::{Finding, Rule, Severity},
    remedy::Remedy,
};
use crate::{
    object::{
        kinds::{ObjectId, some_of},
        listing::Lookup,
        meta::Meta,
    },
    ownership::snapshot::Reference,
};

struct Dead<'a> {
    service: &'a ObjectId,
    why: String,
    /// Whether something that is still installed has that Service.
    is_maintained: bool,
}

pub fn find(controllers: &Controllers) -> Vec<Finding> {
    let snapshot = controllers.facts.snapshot;
    let callers = snapshot.objects().filter_map(|object| match snapshot.references.get(&object.uid)? {
        Reference::Webhooks(webhooks) => dead_webhook(controllers, object, webhooks),
        Reference::Backend(service) => dead_api_service(controllers, object, service),
        _ => None,
    });
    callers.chain(controllers.facts.crds.iter().filter_map(|crd| dead_conversion(controllers, crd))).collect()
}

/// A workload with no ready pod is a backend all the same: it may be starting, or scaled to zero.
fn dead<'a>(controllers: &Controllers, service: &'a ObjectId) -> Option<Dead<'a>> {
    let (state, is_maintained) = match controllers.facts.named(service) {
        Lookup::Absent => ("does not exist", false),
        Lookup::Found(found) if controllers.facts.selects_nothing(found) => {
            ("selects no pod and no workload", controllers.is_maintained(found))
        }
        Lookup::Found(_) | Lookup::Unknown => return None,
    };
    Some(Dead { service, why: format!("the {service} {state}"), is_maintained })
}

/// What is still installed gets time to start, and then no advice to remove a part of it.
fn finding(
    controllers: &Controllers,
    (object, rule): (&Meta, Rule),
    dead: &Dead,
    harm: &str,
    remedy: Remedy,
) -> Option<Finding> {
    let facts = controllers.facts;
    let reason = format!("{}, so {harm}", dead.why);
    let finding = match dead.is_maintained || controllers.is_maintained(object) {
        false => Finding::new(object, rule, reason, remedy),
        true if facts.is_long_ago(object.created) => {
            let reason = format!("{reason}. Its operator may still be installed: repair that, or uninstall it");
            Finding::new(object, rule, reason, facts.commands.describe(&object.id))
        }
        true => return None,
    };
    Some(finding.touching(dead.service.namespace()))
}

fn dead_webhook(controllers: &Controllers, object: &Meta, webhooks: &[(String, Option<ObjectId>)]) -> Option<Finding> {
    let facts = controllers.facts;
    let (names, mut services): (Vec<_>, Vec<_>) =
        webhooks.iter().filter_map(|(name, service)| Some((name, dead(controllers, service.as_ref()?)?))).unzip();
    services.sort_by_key(|dead| !dead.is_maintained);
    let listed = some_of(&names);
    let remedy = if names.len() == webhooks.len() {
        facts.commands.delete(&object.id, "the configuration; requests then pass without its checks and changes")
    } else {
        let removals: Vec<_> = names.iter().map(|name| json!({"name": name, "$patch": "delete"})).collect();
        let destroys = format!("{listed}, and no other webhook of the configuration");
        facts.commands.patch(&object.id, "strategic", &json!({"webhooks": removals}), destroys)
    };
    let fails_open =
        names.iter().all(|name| facts.wiring.failing_open.contains(&(object.uid.clone(), (*name).clone())));
    let (outcome, severity) =
        if fails_open { ("pass unchecked", Severity::Risky) } else { ("are refused", Severity::Blocking) };
    let harm = format!("the requests that go to {listed} {outcome}");
    let finding = finding(controllers, (object, Rule::DeadWebhook), services.first()?, &harm, remedy)?;
    Some(Finding { severity, ..finding }.touching(services.iter().filter_map(|dead| dead.service.namespace())))
}

fn dead_api_service(controllers: &Controllers, object: &Meta, service: &ObjectId) -> Option<Finding> {
    let remedy = controllers.facts.commands.delete(&object.id, "the registration of an API that does not answer");
    let harm = "discovery fails for this API, and no namespace can finish being deleted";
    finding(controllers, (object, Rule::DeadApiService), &dead(controllers, service)?, harm, remedy)
}

fn dead_conversion(controllers: &Controllers, crd: &Meta) -> Option<Finding> {
    let facts = controllers.facts;
    let conversion = facts.snapshot.conversions.get(crd.id.name.as_str())?;
    let mut dead = dead(controllers, &conversion.service)?;
    dead.is_maintained |= *controllers.of_crd(crd) != Controller::Gone;
    let patch = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
    let destroys = "the conversion: a resource that is then written in another version than it is stored in loses the \
                    fields that this version lacks";
    let remedy = facts.commands.patch(&crd.id, "merge", &patch, destroys);
    let harm = format!("its resources can be read only as {}, if they are stored so", conversion.storage_version);
    finding(controllers, (crd, Rule::DeadConversion), &dead, &harm, remedy)
}
