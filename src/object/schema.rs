//! A JSON Schema: a node of a CRD's `openAPIV3Schema`, or the schema of a chart value.

use serde_json::Value;

use super::{json::Json, view::view};

view! {
    Schema<'a> {
        /// Of any JSON type, since a malformed one must be reported.
        declared_type: &'a Value = "type";
        description: &'a Value = "description";
        default: &'a Value = "default";
        pattern: Option<&'a str> = "pattern";
        properties: &'a Value = "properties";
        additional_properties: &'a Value = "additionalProperties";
        items: &'a Value = "items";
        required: Vec<&'a str> = "required";
        allowed_values: Vec<&'a Value> = "enum";
        constant: Option<&'a str> = "const";
        format: Option<&'a str> = "format";
        reference: Option<&'a str> = "$ref";
        definitions: &'a Value = "definitions";
        all_of: Vec<Schema<'a>> = "allOf";
        any_of: Vec<Schema<'a>> = "anyOf";
        one_of: Vec<Schema<'a>> = "oneOf";
        is_nullable: bool = "nullable";
        map_type: Option<&'a str> = "x-kubernetes-map-type";
        has_unique_items: bool = "uniqueItems";
        list_type: Option<&'a str> = "x-kubernetes-list-type";
        list_map_keys: &'a Value = "x-kubernetes-list-map-keys";
        validations: Vec<Validation<'a>> = "x-kubernetes-validations";
        is_int_or_string: bool = "x-kubernetes-int-or-string";
        is_embedded_resource: bool = "x-kubernetes-embedded-resource";
        preserves_unknown_fields: bool = "x-kubernetes-preserve-unknown-fields";
    }

    /// A CEL rule.
    Validation<'a> {
        rule: &'a str = "rule";
        message: Option<&'a str> = "message";
        message_expression: Option<&'a str> = "messageExpression";
        reason: Option<&'a str> = "reason";
        field_path: Option<&'a str> = "fieldPath";
        optional_old_self: &'a Value = "optionalOldSelf";
        has_optional_old_self: bool = "optionalOldSelf";
    }
}

impl<'a> Schema<'a> {
    pub fn property(self, name: &str) -> Option<Self> {
        self.properties().get(name).map(Self)
    }

    /// Whether it lists its fields, as a map does not.
    pub fn is_struct(self) -> bool {
        !self.properties().is_null()
    }

    /// Whether it forbids the fields that it does not list.
    pub fn is_closed(self) -> bool {
        self.additional_properties() == false
    }

    /// The schemas under `allOf`, `anyOf`, `oneOf` and `not`, each with its path, such as `oneOf/1`.
    pub fn branches(self) -> impl Iterator<Item = (String, Self)> {
        let listed = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(move |keyword| {
            self.0[keyword]
                .list()
                .iter()
                .enumerate()
                .map(move |(index, branch)| (format!("{keyword}/{index}"), Self(branch)))
        });
        listed.chain(self.0.get("not").filter(|branch| branch.is_object()).map(|branch| ("not".into(), Self(branch))))
    }

    pub fn property_names(self) -> impl Iterator<Item = &'a str> {
        self.properties().entries().map(|(name, _)| name.as_str())
    }
}
