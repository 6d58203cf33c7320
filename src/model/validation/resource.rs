//! Whether a custom resource fits its CRD, as the API server would decide it.

use kube::core::cel;
use serde_json::{Value, json};

use super::Fault;
use crate::{
    object::{
        common::Object,
        crd::{Crd, Version},
        json::{Json, child_pointer, dotted},
        schema::Schema,
    },
    problem::nearest,
};

pub fn fault_in_default(schema: &Value) -> Option<String> {
    match jsonschema::draft7::new(schema) {
        Ok(validator) => validator
            .iter_errors(Schema(schema).default())
            .next()
            .map(|error| format!("the default does not fit: {error}")),
        Err(error) => Some(format!("this is not a JSON Schema: {error}")),
    }
}

/// One version of a CRD, compiled.
pub struct Validator {
    /// `None` if the CRD has no such version.
    schema: Option<Compiled>,
}

struct Compiled {
    source: Value,
    /// Or why this engine refuses the schema.
    engine: Result<jsonschema::Validator, String>,
}

impl Validator {
    pub fn for_object(crd: &Value, object: &Value) -> Self {
        Self::new(crd, Object(object).api_version().rsplit('/').next().unwrap_or_default())
    }

    pub fn for_storage(crd: &Value) -> Self {
        Self::of_version(Crd(crd).storage_version())
    }

    pub fn new(crd: &Value, version: &str) -> Self {
        Self::of_version(Crd(crd).version(version))
    }

    fn of_version(version: Option<Version>) -> Self {
        let compile = |version: Version| {
            let source = version.schema().0.clone();
            let mut schema = source.clone();
            to_draft4(&mut schema);
            let engine = jsonschema::draft4::options().should_validate_formats(false).build(&schema);
            let explain = |error: jsonschema::ValidationError| {
                let path = dotted(error.instance_path().as_str());
                format!("the schema of {} cannot be compiled at `{path}`: {}", version.name(), error.masked())
            };
            Compiled { source, engine: engine.map_err(explain) }
        };
        Self { schema: version.map(compile) }
    }

    /// Why [`Self::faults`] finds only what pruning and CEL show. It proves nothing against a resource, since the API
    /// server may accept the schema, so each caller must say that the check was partial.
    pub fn gap(&self) -> Option<&str> {
        self.schema.as_ref()?.engine.as_ref().err().map(String::as_str)
    }

    /// The pointers of the fields that the API server would drop.
    pub fn dropped(&self, object: &Value) -> Vec<String> {
        let mut faults = Vec::new();
        if let Some(schema) = &self.schema {
            prune(&mut object.clone(), Schema(&schema.source), "", &mut faults);
        }
        faults.into_iter().map(|fault| fault.pointer).collect()
    }

    pub fn faults(&self, object: &Value) -> Vec<Fault> {
        let Some(Compiled { source: schema, engine }) = &self.schema else {
            return vec![Fault::new("/apiVersion", "the CRD has no such version")];
        };
        let mut object = object.clone();
        let mut faults = Vec::new();
        prune(&mut object, Schema(schema), "", &mut faults);
        let object = cel::apply_defaults(schema, &object);
        let errors = engine.iter().flat_map(|engine| engine.iter_errors(&object));
        // Masked, because a resource can hold a password.
        faults.extend(errors.map(|error| Fault::new(error.instance_path().as_str(), &error.masked().to_string())));
        if faults.is_empty()
            && let Err(errors) = cel::Validator::new().validate(schema, &object, None)
        {
            // A rule that this CEL cannot evaluate proves nothing.
            let failed = errors.into_vec().into_iter().filter(|error| error.kind == cel::ErrorKind::ValidationFailure);
            let pointer = |path: &str| {
                path.split(['.', '[', ']'])
                    .filter(|step| !step.is_empty())
                    .fold(String::new(), |parent, step| child_pointer(&parent, step))
            };
            faults.extend(failed.map(|error| Fault::new(&pointer(&error.field_path), &error.message)));
        }
        faults
    }
}

/// OpenAPI's `nullable` and Kubernetes's int-or-string, in JSON Schema's words.
fn to_draft4(schema: &mut Value) {
    if !schema.is_object() {
        return;
    }
    if Schema(schema).is_int_or_string() {
        schema["type"] = json!(["integer", "string"]);
    }
    // Go's patterns can hold what this engine refuses, and one such must not silence the rest.
    if Schema(schema).pattern().is_some_and(|pattern| jsonschema::draft4::new(&json!({"pattern": pattern})).is_err()) {
        schema.take_key("pattern");
    }
    if Schema(schema).required().is_empty() {
        schema.take_key("required");
    }
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(to_draft4);
    }
    for field in ["items", "additionalProperties", "not"] {
        schema.get_mut(field).into_iter().for_each(to_draft4);
    }
    for field in ["allOf", "anyOf", "oneOf"] {
        schema.list_mut(field).iter_mut().for_each(to_draft4);
    }
}

/// Drops nulls as the API server does, and reports the fields that it would drop.
fn prune(value: &mut Value, schema: Schema, pointer: &str, faults: &mut Vec<Fault>) {
    match value {
        Value::Array(items) if schema.items().is_object() => {
            items.retain(|item| !item.is_null());
            for (index, item) in items.iter_mut().enumerate() {
                prune(item, Schema(schema.items()), &format!("{pointer}/{index}"), faults);
            }
        }
        Value::Object(entries) => {
            entries.retain(|_, entry| !entry.is_null());
            let is_resource = pointer.is_empty() || schema.is_embedded_resource();
            for (key, entry) in entries {
                let pointer = child_pointer(pointer, key);
                match schema.properties().get(key).or(schema.0.get("additionalProperties")) {
                    _ if is_resource && ["apiVersion", "kind", "metadata"].contains(&key.as_str()) => {}
                    Some(inner) if inner.is_object() => prune(entry, Schema(inner), &pointer, faults),
                    None if !schema.preserves_unknown_fields() => {
                        let known = schema.property_names();
                        let hint =
                            nearest(key, known).map(|known| format!(" (did you mean `{known}`?)")).unwrap_or_default();
                        faults.push(Fault::new(
                            &pointer,
                            &format!("the schema has no `{key}`, so it would be dropped{hint}"),
                        ));
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
