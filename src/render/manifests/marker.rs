//! The marker, as the chart's template writes it, with the list of what is applied with it.

use serde_json::{Value, json};

use super::release::Release;
use crate::{
    model::{Crd, placeholder},
    object::{
        json::Json,
        kinds::{ObjectId, key},
    },
    stored::marker,
};

fn resource_line(crd: &Crd) -> String {
    let finalizers = if crd.finalizers.is_empty() { "-".into() } else { crd.finalizers.join(",") };
    let (scope, rule) = (crd.view().scope(), json!(crd.on_uninstall));
    format!("{} {} {scope} auto {} {} {finalizers}\n", crd.name(), crd.kind(), rule.text(), crd.order)
}

/// `objects` hold no placeholder any more.
pub fn object(release: &Release, objects: &[Value]) -> Value {
    let (model, name) = (release.model, &release.model.spec.name);
    let crds = model.crds.iter().map(Crd::name).collect::<Vec<_>>().join(",");
    let operands = release.defaults.operands().into_iter().map(|operand| marker::operand_line(operand) + "\n");
    let lines = objects.iter().map(|object| marker::object_line(&ObjectId::of(object)) + "\n");
    let data = json!({
        "release": name,
        "version": model.spec.version,
        "home": placeholder::NAMESPACE,
        "watch": if release.watches_all { "*" } else { placeholder::NAMESPACE },
        "uses": crds,
        "manages": crds,
        "resources": model.crds.iter().map(resource_line).collect::<String>(),
        "operands": release.defaults.fill_values_in(&operands.collect::<String>()),
    });
    let labels = json!({key::MARKER: marker::FORMAT, key::PACKAGE: name});
    let rest = json!({"metadata": {"labels": labels}, "data": data});
    let mut marker = release.object("v1", "ConfigMap", &format!("dunnage-{name}"), rest);
    release.fill(&mut marker);
    marker["data"]["objects"] = lines.collect::<String>().into();
    marker
}
