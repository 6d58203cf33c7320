//! What every pod of a chart follows, also one in a hook or in `objects`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{accounts, literal::Writer, splice};
use crate::{
    model::{placeholder, placeholder::Part, resources::CONTAINER_LISTS},
    object::{
        json::Json,
        pod::{Container, Pod},
    },
    spec::Hook,
};

pub fn add_pull_secrets(writer: Writer, pod: &mut Value) {
    // Server-side apply refuses a name that is listed twice.
    let own = Pod(pod).image_pull_secrets().into_iter().filter(|secret| placeholder::controls(secret.0).is_empty());
    let own: String = own.map(|secret| format!(r#" (dict "name" {})"#, writer.expression(secret.name()))).collect();
    let more = match own.as_str() {
        "" => "$.Values.imagePullSecrets".to_owned(),
        _ => format!("without ($.Values.imagePullSecrets | default list){own}"),
    };
    splice::extend_list(writer.chart, pod, "imagePullSecrets", &more);
}

/// For a pod that has no values of its own.
pub fn follow_global_values(writer: Writer, pod: &mut Value) {
    let has_settings = |part: Part| match part {
        Part::Value(name) => writer.model.values.get(name).is_some_and(|value| value.is_image),
        other => other == Part::Image,
    };
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list) {
            let image =
                Container(container).image().filter(|image| !placeholder::whole(image).is_some_and(has_settings));
            if let Some(image) = image.map(|image| writer.expression(image)) {
                container["image"] =
                    splice::expression(&format!(r#"(include "{}.mirrored" (list $ {image}))"#, writer.chart));
            }
        }
    }
    add_pull_secrets(writer, pod);
}

pub fn hook(writer: Writer, hook: &Hook) -> Result<Value> {
    let mut pod = hook.pod.clone();
    accounts::follow_in_pod(writer.model, &mut pod);
    let account = pod.take_key("serviceAccountName");
    if pod["restartPolicy"].is_null() {
        pod["restartPolicy"] = json!("Never");
    }
    follow_global_values(writer, &mut pod);
    let inherited = ["nodeSelector", "tolerations"].into_iter().filter(|field| pod[field].is_null());
    Ok(json!({
        "name": hook.name,
        "when": writer.switch(hook.when.as_deref()),
        "events": hook.events,
        "weight": hook.weight,
        "given_account": account.as_str().map(|name| writer.expression(name)),
        "grants": accounts::grants(writer, &[("rules", &hook.rules), ("clusterRules", &hook.cluster_rules)])?,
        "inherited": inherited.collect::<Vec<_>>(),
        "pod": writer.yaml(&pod, 6)?,
    }))
}
