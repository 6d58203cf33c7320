//! Every kind of package ships the same CRDs, so a CRD that one of them converts needs converting in the others too.

use serde_json::Value;

use crate::{
    model::{Crd, Model, Webhook},
    object::{crd::Version, json::Json},
    problem::Problems,
    spec::Target,
};

pub fn check(model: &Model, crd: &Crd, problems: &mut Problems) {
    let converts = |webhook: &&Webhook| webhook.converts(crd);
    let (view, client) = (crd.view(), crd.view().conversion().client());
    let (webhook, package, target) =
        match (model.webhooks.iter().find(converts), model.bundle_webhooks.iter().find(converts)) {
            // Only OLM can give a bundle's CRD a Service and its certificate authority.
            (Some(webhook), None) if !view.has_conversion_webhook() || client.service_name().is_some() => {
                (webhook, "bundle", "helm")
            }
            (None, Some(webhook)) if model.spec.has_target(Target::Helm) && !view.has_conversion_webhook() => {
                (webhook, "chart", "olm")
            }
            (None, Some(webhook)) if model.spec.has_target(Target::Manifests) && !view.has_conversion_webhook() => {
                (webhook, "manifests", "olm")
            }
            _ => return,
        };
    let mut versions = view.versions();
    versions.retain(|version| version.is_served() || version.is_storage());
    let names = versions.iter().copied().map(Version::name).collect::<Vec<_>>().join(" and ");
    let cause = format!("the {package} would have {names} of {} with nothing to convert between them", crd.name());
    let remedy = format!(
        "Put the webhook and its workload in both packages, which needs `watch.olm: {{namespaces: none, all: true}}` \
         if the chart has other modes; or set `targets: [{target}]`."
    );
    if versions.windows(2).any(|pair| !is_same_shape(pair[0].schema().0, pair[1].schema().0)) {
        problems.error(webhook.place.clone(), cause + ", so it would prune their fields", remedy);
    } else if versions.len() > 1 {
        problems.warn(webhook.place.clone(), cause + ", which is safe only if they mean the same", remedy);
    }
}

fn is_same_shape(one: &Value, other: &Value) -> bool {
    // A property of that name has a schema, not text.
    fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
        schema.entries().filter(|(key, value)| !(["description", "title"].contains(&key.as_str()) && value.is_string()))
    }
    if !one.is_object() || !other.is_object() {
        return one == other;
    }
    fields(one).count() == fields(other).count() && fields(one).all(|(key, value)| is_same_shape(value, &other[key]))
}
