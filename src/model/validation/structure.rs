//! Whether the schema of a CRD's version is structural, as the API server demands.

use serde_json::json;

use super::{
    Fault, Node, cel, defaults, keywords, lists, pattern,
    position::{Position, RESOURCE_FIELDS},
};
use crate::object::{
    crd::Version,
    json::{Json, child_pointer},
    schema::Schema,
};

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
/// With the status subresource, the server validates `status` by itself, which these would defeat.
const NOT_BESIDE_STATUS: [&str; 12] = [
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "enum",
    "default",
    "minProperties",
    "maxProperties",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-map-type",
    "x-kubernetes-list-type",
];

/// Remembers what it has parsed, since generated schemas repeat their patterns, defaults and rules.
#[derive(Default)]
pub(super) struct Checker {
    patterns: pattern::Known,
    defaults: defaults::Known,
    rules: cel::Parsed,
}

impl Checker {
    pub fn check(&mut self, version: Version, pointer: &str, faults: &mut Vec<Fault>) {
        let (schema, root) = (version.schema(), &mut Node { pointer, faults });
        let may_be_untyped = schema.preserves_unknown_fields() || schema.is_int_or_string();
        if !(schema.declared_type() == "object" || (schema.declared_type().is_blank() && may_be_untyped)) {
            return root.add("", "a version needs an openAPIV3Schema of type object");
        }
        root.forbid(schema.is_nullable(), "nullable", "the root cannot be nullable");
        root.require(
            schema.additional_properties().is_null(),
            "additionalProperties",
            "the root cannot have `additionalProperties`",
        );
        if !version.status().is_null() {
            for keyword in NOT_BESIDE_STATUS.into_iter().filter(|keyword| keywords::is_set(keyword, &schema.0[keyword]))
            {
                root.add(keyword, &format!("with the status subresource, the root cannot have `{keyword}`"));
            }
        }
        if let Some(metadata) = schema.property("metadata") {
            check_root_metadata(metadata, root);
        }
        for (step, branch) in schema.branches() {
            require_declared(branch, schema, &format!("{pointer}/{step}"), faults);
        }
        self.visit(schema, Position::root(), pointer, faults);
    }

    fn visit(&mut self, schema: Schema, position: Position, pointer: &str, faults: &mut Vec<Fault>) {
        let earlier = faults.len();
        let node = &mut Node { pointer, faults };
        keywords::check(schema, &mut self.patterns, node);
        keywords::doubt_unknown(schema, position, node);
        check_type(schema, node);
        check_resource(schema, position, node);
        lists::check(schema, node);
        node.forbid(
            position.forbids_defaults && !schema.default().is_null(),
            "default",
            "a resource's own metadata cannot have this default",
        );
        self.visit_branches(schema, position, pointer, faults);

        for (name, field) in schema.properties().entries() {
            self.visit(
                Schema(field),
                position.of_field(schema, name),
                &child_pointer(&format!("{pointer}/properties"), name),
                faults,
            );
        }
        if schema.items().is_object() {
            self.visit(Schema(schema.items()), position.of_items(schema), &format!("{pointer}/items"), faults);
        }
        if schema.additional_properties().is_object() {
            self.visit(
                Schema(schema.additional_properties()),
                position.of_values(),
                &format!("{pointer}/additionalProperties"),
                faults,
            );
        }
        // Defaults and rules mean something only under a sound schema.
        if faults[earlier..].iter().all(|fault| !fault.is_certain) {
            let node = &mut Node { pointer, faults };
            cel::check(schema, position, &mut self.rules, node);
            self.defaults.check(schema, position, node);
        }
    }

    fn visit_branches(&mut self, schema: Schema, position: Position, pointer: &str, faults: &mut Vec<Fault>) {
        for (step, branch) in schema.branches() {
            // The one place where a branch may have a type: the two halves of an int-or-string.
            let is_half = step.starts_with("anyOf") && has_both_halves(schema);
            let holds_halves = step == "allOf/0" && has_both_halves(branch);
            if !is_half {
                self.visit_branch(branch, position, holds_halves, &format!("{pointer}/{step}"), faults);
            }
        }
    }

    /// A branch may only narrow values: what a field is stands outside it.
    fn visit_branch(
        &mut self,
        branch: Schema,
        position: Position,
        holds_halves: bool,
        pointer: &str,
        faults: &mut Vec<Fault>,
    ) {
        let node = &mut Node { pointer, faults };
        keywords::check(branch, &mut self.patterns, node);
        keywords::doubt_unknown(branch, position, node);
        for (keyword, value) in branch.0.entries().filter(|(keyword, value)| keywords::is_set(keyword, value)) {
            let describes = match keyword.as_str() {
                "type" | "description" | "title" | "default" | "nullable" => true,
                "additionalProperties" => *value != false || !branch.properties().is_blank(),
                other => other.starts_with("x-kubernetes-") && keywords::is_known(other),
            };
            if describes {
                node.add(
                    keyword,
                    &format!("a branch of oneOf, anyOf, allOf or not may have no `{keyword}`: move it outside"),
                );
            }
        }
        node.forbid(branch.property("metadata").is_some(), "properties/metadata", "a branch may not narrow `metadata`");
        let fields =
            branch.properties().entries().map(|(name, field)| (child_pointer("properties", name), Schema(field)));
        let items = branch.items().is_object().then(|| ("items".to_owned(), Schema(branch.items())));
        for (step, inner) in branch.branches().chain(fields).chain(items) {
            if !(holds_halves && step.starts_with("anyOf")) {
                self.visit_branch(inner, position, false, &format!("{pointer}/{step}"), faults);
            }
        }
    }
}

fn has_both_halves(schema: Schema) -> bool {
    schema.0["anyOf"] == json!([{"type": "integer"}, {"type": "string"}])
}

fn check_type(schema: Schema, node: &mut Node) {
    let (given, is_either) = (schema.declared_type(), schema.is_int_or_string());
    node.forbid(
        given.is_blank() && !is_either && !schema.preserves_unknown_fields(),
        "",
        "a structural schema gives each field a type",
    );
    node.forbid(
        given.as_str().is_some_and(|given| !given.is_empty() && !TYPES.contains(&given)),
        "type",
        "the type must be one of object, array, string, integer, number and boolean",
    );
    node.forbid(given == "array" && schema.items().is_null(), "", "an array needs one schema as its `items`");
    let more = schema.additional_properties();
    node.forbid(
        !schema.properties().is_blank() && !more.is_null() && *more != true,
        "",
        "`properties` and `additionalProperties` exclude each other",
    );
    node.forbid(
        is_either && (schema.preserves_unknown_fields() || schema.is_embedded_resource()),
        "",
        "an int-or-string can neither preserve unknown fields nor be an embedded resource",
    );
}

fn check_resource(schema: Schema, position: Position, node: &mut Node) {
    if schema.is_embedded_resource() {
        let has_content = schema.preserves_unknown_fields() || !schema.properties().is_blank();
        node.require(schema.declared_type() == "object", "", "an embedded resource must have the type object");
        node.require(
            has_content,
            "",
            "an embedded resource needs `properties`, or x-kubernetes-preserve-unknown-fields",
        );
        node.require(
            schema.additional_properties().is_null(),
            "",
            "an embedded resource cannot have `additionalProperties`",
        );
        node.forbid(position.is_in_metadata, "", "metadata cannot hold an embedded resource");
    } else if !position.is_root {
        return;
    }
    for (name, wanted) in RESOURCE_FIELDS {
        if schema.property(name).is_some_and(|field| field.declared_type() != wanted) {
            node.add(&format!("properties/{name}"), &format!("a resource's `{name}` must have the type {wanted}"));
        }
    }
}

fn check_root_metadata(metadata: Schema, root: &mut Node) {
    let is_spared = |keyword: &str| matches!(keyword, "type" | "default" | "properties" | "example" | "externalDocs");
    let keywords = metadata.0.entries().filter(|(keyword, value)| keywords::is_set(keyword, value));
    let keywords = keywords
        .map(|(keyword, _)| keyword.as_str())
        .filter(|keyword| keywords::is_known(keyword) && !is_spared(keyword));
    for extra in keywords.chain(metadata.property_names().filter(|name| !matches!(*name, "name" | "generateName"))) {
        root.add(
            "properties/metadata",
            &format!("a resource's metadata may only narrow `name` and `generateName`, so it has no `{extra}`"),
        );
    }
}

/// The server asks this of the root's branches alone.
fn require_declared(branch: Schema, schema: Schema, pointer: &str, faults: &mut Vec<Fault>) {
    let fields = branch
        .properties()
        .entries()
        .map(|(name, field)| (child_pointer("properties", name), Schema(field), schema.property(name)));
    let declared_items = schema.items().is_object().then(|| Schema(schema.items()));
    let items = branch.items().is_object().then(|| ("items".to_owned(), Schema(branch.items()), declared_items));
    for (step, inner, declared) in
        branch.branches().map(|(step, inner)| (step, inner, Some(schema))).chain(fields).chain(items)
    {
        let pointer = format!("{pointer}/{step}");
        match declared {
            Some(declared) => require_declared(inner, declared, &pointer, faults),
            None => faults.push(Fault::new(&pointer, "what a branch narrows must also be declared outside the branch")),
        }
    }
}
