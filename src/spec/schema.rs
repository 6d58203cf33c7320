//! The JSON Schemas of our types and Kubernetes's.

use k8s_openapi::api;
use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::object::json::Json;

pub fn schema_of<T: JsonSchema>() -> Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema of a built-in kind that packages commonly hold.
pub fn builtin_schema(api_version: &str, kind: &str) -> Option<Value> {
    macro_rules! first_match {
        ($($type:ty),*) => {$(
            if (<$type as k8s_openapi::Resource>::API_VERSION, <$type as k8s_openapi::Resource>::KIND) == (api_version, kind) {
                return Some(schema_of::<$type>());
            }
        )*};
    }
    use api::{
        admissionregistration::v1 as admission, apps::v1 as apps, batch::v1 as batch, core::v1 as core,
        rbac::v1 as rbac,
    };
    first_match!(core::ConfigMap, core::Secret, core::Service, core::ServiceAccount, core::PersistentVolumeClaim);
    first_match!(apps::Deployment, apps::DaemonSet, apps::StatefulSet, batch::Job, batch::CronJob, core::Pod);
    first_match!(rbac::Role, rbac::RoleBinding, rbac::ClusterRole, rbac::ClusterRoleBinding);
    first_match!(admission::ValidatingWebhookConfiguration, admission::MutatingWebhookConfiguration);
    first_match!(api::networking::v1::NetworkPolicy, api::policy::v1::PodDisruptionBudget);
    None
}

/// Follows references and the wrappers that schemars puts around them. Also gives the last definition's name.
pub fn resolve<'a>(mut schema: &'a Value, root: &'a Value) -> (&'a Value, &'a str) {
    let mut name = "";
    loop {
        if let Some(reference) = schema["$ref"].as_str() {
            name = reference.rsplit('/').next().unwrap_or_default();
            schema = root.pointer(reference.trim_start_matches('#')).unwrap_or(&Value::Null);
        } else if let [inner] = schema["allOf"].list() {
            schema = inner;
        } else if let [inner, null] = schema["anyOf"].list()
            && null["type"] == "null"
        {
            schema = inner;
        } else {
            return (schema, name);
        }
    }
}

pub fn types<'a>(schema: &'a Value, name: &str) -> Vec<&'a str> {
    if name.ends_with(".Quantity") {
        return vec!["string", "number"];
    }
    if name.ends_with(".IntOrString") {
        return vec!["string", "integer"];
    }
    let own = |schema: &'a Value| schema["type"].as_str().into_iter().chain(schema["type"].texts());
    let variants = schema["anyOf"].list().iter().chain(schema["oneOf"].list());
    own(schema).chain(variants.flat_map(own)).filter(|name| *name != "null").collect()
}

/// Makes editors agree with [`check`]: typos are flagged, and `cpu: 1` is not.
pub fn for_editors(mut schema: Value) -> Value {
    for (name, definition) in schema["definitions"].as_object_mut().into_iter().flatten() {
        if name.ends_with(".Quantity") || name.ends_with(".IntOrString") {
            *definition = json!({"type": types(definition, name)});
        } else if definition.get("properties").is_some() {
            definition["additionalProperties"] = false.into();
        }
    }
    schema
}

/// Removes the fields of our own types that are at their defaults.
pub fn drop_defaults(value: &mut Value, schema: &Value, root: &Value) {
    let (schema, _) = resolve(schema, root);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, &schema["items"], root)),
        Value::Object(entries) if schema["additionalProperties"] == false => entries.retain(|key, item| {
            let field = &schema["properties"][key];
            let needed = schema["required"].texts().any(|required| required == key) || *item != field["default"];
            drop_defaults(item, field, root);
            needed
        }),
        _ => {}
    }
}

/// A copy of `schema` that stands alone. Past a depth that only a recursive type reaches, anything is allowed.
pub fn inline_references(schema: &Value, root: &Value, depth: usize) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(|item| inline_references(item, root, depth)).collect(),
        Value::Object(entries) => {
            let reference = schema["$ref"].as_str();
            let target = reference.and_then(|path| root.pointer(path.trim_start_matches('#'))).filter(|_| depth < 6);
            let mut inlined = target.map_or(json!({}), |target| inline_references(target, root, depth + 1));
            for (key, item) in entries.iter().filter(|(key, _)| reference.is_none() || *key != "$ref") {
                if let Some(inlined) = inlined.as_object_mut() {
                    inlined.insert(key.clone(), inline_references(item, root, depth));
                }
            }
            inlined
        }
        other => other.clone(),
    }
}
