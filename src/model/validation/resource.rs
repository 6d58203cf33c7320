//! Whether a custom resource fits its CRD, as the API server would decide it.

use std::borrow::Cow;

use kube::core::cel;
use serde_json::Value;

use super::{
    Fault,
    cel::depth::has_rules_to_run,
    engine, lists,
    position::{Position, RESOURCE_FIELDS},
};
use crate::{
    object::{
        common::Object,
        crd::{Crd, Version},
        json::{Json, child_pointer},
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
            let engine = engine::for_resource(&source)
                .map_err(|cause| format!("the schema of {} cannot be compiled at {cause}", version.name()));
            Compiled { source, engine }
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
            prune(&mut object.clone(), Schema(&schema.source), true, "", &mut faults);
        }
        faults.into_iter().map(|fault| fault.pointer).collect()
    }

    pub fn faults(&self, object: &Value) -> Vec<Fault> {
        let Some(Compiled { source: schema, engine }) = &self.schema else {
            return vec![Fault::new("/apiVersion", "the CRD has no such version")];
        };
        let mut object = object.clone();
        let mut faults = Vec::new();
        prune(&mut object, Schema(schema), true, "", &mut faults);
        validate_as_stored(schema, engine.as_ref().ok(), &object, faults)
    }
}

/// Whether a resource is valid once it has gained this default. The server accepts some defaults for which it is not.
pub fn survives_default(schema: Schema) -> bool {
    validate_as_stored(schema.0, engine::for_resource(schema.0).ok().as_ref(), schema.default(), Vec::new()).is_empty()
}

fn validate_as_stored(
    schema: &Value,
    engine: Option<&jsonschema::Validator>,
    value: &Value,
    mut faults: Vec<Fault>,
) -> Vec<Fault> {
    let value = cel::apply_defaults(schema, value);
    lists::find_duplicates(&value, Schema(schema), "", &mut faults);
    validate(schema, engine, &value, faults)
}

/// A default is taken as it is: no null is dropped from it, and no inner default is filled in.
pub(super) fn faults_of_default(schema: Schema, position: Position) -> Vec<Fault> {
    let mut faults = Vec::new();
    if !position.is_in_metadata {
        prune(&mut schema.default().clone(), schema, position.is_root, "", &mut faults);
    }
    let lacks = |field: &&str| schema.default()[field].is_blank();
    for field in
        ["apiVersion", "kind"].into_iter().filter(lacks).filter(|_| position.is_root || schema.is_embedded_resource())
    {
        faults.push(Fault::new("", &format!("a resource needs its `{field}`")));
    }
    let faults = validate(schema.0, engine::for_default(schema.0).ok().as_ref(), schema.default(), faults);
    // The server also tries it as an update from itself.
    if faults.is_empty() { failed_rules(schema.0, schema.default(), Some(schema.default())) } else { faults }
}

fn validate(
    schema: &Value,
    engine: Option<&jsonschema::Validator>,
    value: &Value,
    mut faults: Vec<Fault>,
) -> Vec<Fault> {
    let errors = engine.iter().flat_map(|engine| engine.iter_errors(value));
    // Masked, because a resource can hold a password.
    faults.extend(errors.map(|error| Fault::new(error.instance_path().as_str(), &error.masked().to_string())));
    if faults.is_empty() { failed_rules(schema, value, None) } else { faults }
}

fn failed_rules(schema: &Value, value: &Value, old: Option<&Value>) -> Vec<Fault> {
    if !has_rules_to_run(schema) {
        return Vec::new();
    }
    let Err(errors) = cel::Validator::new().validate(schema, value, old) else { return Vec::new() };
    // A rule that this CEL cannot evaluate proves nothing.
    let failed = errors.into_vec().into_iter().filter(|error| error.kind == cel::ErrorKind::ValidationFailure);
    let pointer = |path: &str| {
        path.split(['.', '[', ']'])
            .filter(|step| !step.is_empty())
            .fold(String::new(), |parent, step| child_pointer(&parent, step))
    };
    failed.map(|error| Fault::new(&pointer(&error.field_path), &error.message)).collect()
}

/// Drops nulls as the API server does, and reports the fields that it would drop.
fn prune(value: &mut Value, schema: Schema, is_root: bool, pointer: &str, faults: &mut Vec<Fault>) {
    match value {
        Value::Array(items) if schema.items().is_object() => {
            items.retain(|item| !item.is_null() || Schema(schema.items()).is_nullable());
            // A list hands its preserving on to its items.
            let mut inner = Cow::Borrowed(schema.items());
            if schema.preserves_unknown_fields() {
                inner.to_mut()["x-kubernetes-preserve-unknown-fields"] = true.into();
            }
            for (index, item) in items.iter_mut().enumerate() {
                prune(item, Schema(&inner), false, &format!("{pointer}/{index}"), faults);
            }
        }
        Value::Object(entries) => {
            let declared = |key: &str| schema.properties().get(key).or(schema.0.get("additionalProperties"));
            entries.retain(|key, entry| {
                !entry.is_null() || declared(key).is_some_and(|field| Schema(field).is_nullable())
            });
            let is_resource = is_root || schema.is_embedded_resource();
            for (key, entry) in entries {
                let pointer = child_pointer(pointer, key);
                match declared(key) {
                    _ if is_resource && RESOURCE_FIELDS.iter().any(|(field, _)| field == key) => {}
                    // Under `additionalProperties: true` a value stays, and the fields inside it do not.
                    Some(inner) => prune(entry, Schema(inner), false, &pointer, faults),
                    None if !schema.preserves_unknown_fields() => {
                        let known = schema.property_names();
                        let hint =
                            nearest(key, known).map(|known| format!(" (did you mean `{known}`?)")).unwrap_or_default();
                        faults.push(Fault::new(
                            &pointer,
                            &format!("the schema has no `{key}`, so it would be dropped{hint}"),
                        ));
                    }
                    None => {}
                }
            }
        }
        _ => {}
    }
}
