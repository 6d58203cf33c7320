//! The JSON Schemas of our types and Kubernetes's.

use std::{borrow::Cow, collections::HashMap, sync::LazyLock};

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::object::{json::Json, schema::Schema};

/// Kubernetes's schemas, unparsed, by the name of a type or by an `apiVersion` and a kind.
static KUBERNETES: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| include_str!("kubernetes_schemas.tsv").lines().filter_map(|line| line.split_once('\t')).collect());

pub fn schema_of<T: JsonSchema>() -> Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}

/// For our own checks, which need none of the slow rewriting that other readers of draft 7 do.
pub fn raw_schema_of<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| settings.transforms.clear());
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema of a built-in kind that packages commonly hold.
pub fn builtin_schema(api_version: &str, kind: &str) -> Option<Value> {
    let reference = kubernetes_schema(&format!("{api_version} {kind}"))?;
    let mut schema = kubernetes_schema(referenced_name(&reference)?)?;
    let mut definitions = Map::new();
    define_referenced(&schema, &mut definitions);
    schema["definitions"] = definitions.into();
    Some(schema)
}

/// Declares a type that has the schema of one of Kubernetes's. `cargo xtask codegen` chooses which there are.
macro_rules! kubernetes_type {
    ($type:ident, $module:literal) => {
        pub enum $type {}

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                concat!($module, ".", stringify!($type)).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
                let schema =
                    kubernetes_schema(&Self::schema_name()).expect("xtask's `kubernetes_schemas` lists this type");
                define_referenced(&schema, generator.definitions_mut());
                if let Some(container) = generator.definitions_mut().get_mut("io.k8s.api.core.v1.Container") {
                    let about = "In a workload: the name of a boolean among `values` that switches this container on.";
                    container["properties"]["when"] = json!({"description": about, "type": "string"});
                }
                schema.try_into().expect("codegen writes schemas")
            }
        }
    };
}

kubernetes_type!(MutatingWebhook, "io.k8s.api.admissionregistration.v1");
kubernetes_type!(PodSpec, "io.k8s.api.core.v1");
kubernetes_type!(RuleWithOperations, "io.k8s.api.admissionregistration.v1");

fn kubernetes_schema(name: &str) -> Option<Value> {
    KUBERNETES.get(name).map(|text| serde_json::from_str(text).expect("codegen writes JSON"))
}

fn referenced_name(schema: &Value) -> Option<&str> {
    Schema(schema).reference()?.strip_prefix("#/definitions/")
}

/// Adds each type that `schema` reaches, in the order that schemars would: a type before those in its fields.
fn define_referenced(schema: &Value, definitions: &mut Map<String, Value>) {
    match schema {
        Value::Array(items) => items.iter().for_each(|item| define_referenced(item, definitions)),
        Value::Object(entries) => entries.values().for_each(|item| define_referenced(item, definitions)),
        _ => return,
    }
    if let Some(name) = referenced_name(schema).filter(|name| !definitions.contains_key(*name)) {
        let definition = kubernetes_schema(name).expect("codegen writes each type that another refers to");
        definitions.insert(name.to_owned(), Value::Null);
        define_referenced(&definition, definitions);
        definitions[name] = definition;
    }
}

/// Follows references and the wrappers that schemars puts around them. Also gives the last definition's name.
pub fn resolve<'a>(mut schema: &'a Value, root: &'a Value) -> (&'a Value, Option<&'a str>) {
    let mut name = None;
    loop {
        if let Some(reference) = Schema(schema).reference() {
            name = reference.rsplit('/').next();
            schema = root.pointer(reference.trim_start_matches('#')).unwrap_or(&Value::Null);
        } else if let [Schema(inner)] = Schema(schema).all_of()[..] {
            schema = inner;
        } else if let [Schema(inner), null] = Schema(schema).any_of()[..]
            && null.declared_type() == "null"
        {
            schema = inner;
        } else {
            return (schema, name);
        }
    }
}

pub fn types<'a>(schema: &'a Value, name: Option<&str>) -> Vec<&'a str> {
    if name.is_some_and(|name| name.ends_with(".Quantity")) {
        return vec!["string", "number"];
    }
    if name.is_some_and(|name| name.ends_with(".IntOrString")) {
        return vec!["string", "integer"];
    }
    let own = |schema: Schema<'a>| schema.declared_type().as_str().into_iter().chain(schema.declared_type().texts());
    let schema = Schema(schema);
    let variants = schema.any_of().into_iter().chain(schema.one_of());
    own(schema).chain(variants.flat_map(own)).filter(|name| *name != "null").collect()
}

pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub fn in_words(json_type: &str) -> &'static str {
    match json_type {
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "text",
        "array" => "a list",
        "object" => "a mapping",
        _ => "nothing",
    }
}

/// Lets a placeholder stand where Kubernetes has another type. A pattern binds only text.
fn admit_placeholder(schema: &mut Value) {
    if let Some(declared) = Schema(schema).declared_type().as_str().filter(|declared| *declared != "string") {
        schema["type"] = json!([declared, "string"]);
        schema["pattern"] = r"^\$\{dunnage\.".into();
    }
}

/// Makes editors agree with `shape::check`: typos are flagged, and neither `cpu: 1` nor a placeholder is.
pub fn for_editors(mut schema: Value) -> Value {
    for (name, definition) in schema["definitions"].as_object_mut().into_iter().flatten() {
        if name.ends_with(".Quantity") || name.ends_with(".IntOrString") {
            *definition = json!({"type": types(definition, Some(name))});
        } else if Schema(definition).is_struct() {
            definition["additionalProperties"] = false.into();
            if name.starts_with("io.k8s.") {
                admit_placeholder(definition);
                definition["properties"]
                    .as_object_mut()
                    .into_iter()
                    .flatten()
                    .for_each(|(_, field)| admit_placeholder(field));
            }
        }
    }
    schema
}

/// Removes the fields of our own types that are at their defaults.
pub fn drop_defaults(value: &mut Value, schema: &Value, root: &Value) {
    let schema = Schema(resolve(schema, root).0);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, schema.items(), root)),
        Value::Object(entries) if schema.is_closed() => entries.retain(|key, item| {
            let field = &schema.properties()[key];
            let needed = schema.required().contains(&key.as_str()) || item != Schema(field).default();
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
            let reference = Schema(schema).reference();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_builtin_kind_has_its_fields_and_their_types() {
        let kinds: Vec<_> = KUBERNETES.keys().filter_map(|name| name.split_once(' ')).collect();
        assert!(kinds.contains(&("apps/v1", "Deployment")));
        for (api_version, kind) in kinds {
            let schema = builtin_schema(api_version, kind).expect(kind);
            let (metadata, _) = resolve(&schema["properties"]["metadata"], &schema);
            assert_eq!(metadata["properties"]["name"]["type"], "string", "{kind}");
        }
        assert_eq!(builtin_schema("apps/v1beta1", "Deployment"), None);
    }
}
