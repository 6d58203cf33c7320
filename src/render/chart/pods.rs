//! What every pod of a chart follows, also one in a hook or in `objects`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{accounts, literal::Writer, splice};
use crate::{
    model::{images, placeholder, placeholder::Part, resources::CONTAINER_LISTS},
    object::{
        json::Json,
        pod::{Container, Pod, Variable},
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

/// Whether it is an image with values of its own, which follows `global.imageRegistry` already.
fn has_settings(writer: Writer, part: Part) -> bool {
    part == Part::Image
        || part.value_name().and_then(|name| writer.model.values.get(name)).is_some_and(|it| it.is_image)
}

fn mirrored(writer: Writer, image: &str) -> String {
    format!(r#"(include "{}.mirrored" (list $ {}))"#, writer.chart, writer.expression(image))
}

/// Has a container's `RELATED_IMAGE_*` variables follow `global.imageRegistry`.
pub fn mirror_related_images(writer: Writer, container: &mut Value) {
    for variable in container.list_mut("env") {
        let Some(image) = images::related_image(Variable(variable)) else { continue };
        let parts = placeholder::parts(image);
        if parts.iter().any(|part| has_settings(writer, *part) || matches!(part, Part::Each(_))) {
            continue;
        }
        let mut expression = mirrored(writer, image);
        if placeholder::occurs_in(image) {
            // An empty value must stay empty.
            expression = format!("(and {} {expression})", writer.expression(image));
        }
        // What left the variable out must still do so.
        let switches = parts.into_iter().filter(|part| part.controls_item()).filter_map(Part::value_name);
        let switches: String = switches.map(|name| Part::When(name).source()).collect();
        variable["value"] = (switches + splice::expression(&expression).text()).into();
    }
}

/// For a pod that has no values of its own.
pub fn follow_global_values(writer: Writer, pod: &mut Value) {
    let is_set_elsewhere = |image: &str| placeholder::whole(image).is_some_and(|part| has_settings(writer, part));
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list) {
            if let Some(image) = Container(container).image().filter(|image| !is_set_elsewhere(image)) {
                container["image"] = splice::expression(&mirrored(writer, image));
            }
            mirror_related_images(writer, container);
        }
    }
    add_pull_secrets(writer, pod);
}

pub fn hook(writer: Writer, hook: &Hook) -> Result<Value> {
    let mut pod = hook.pod.clone();
    accounts::follow_in_pod(writer, &mut pod);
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
