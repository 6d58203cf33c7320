//! A CustomResourceDefinition.

use serde_json::Value;

use super::{schema::Schema, view::view, webhook::ClientConfig};

view! {
    Crd<'a> {
        name: &'a str = "metadata" / "name";
        group: &'a str = "spec" / "group";
        kind: &'a str = "spec" / "names" / "kind";
        plural: &'a str = "spec" / "names" / "plural";
        singular: Option<&'a str> = "spec" / "names" / "singular";
        list_kind: Option<&'a str> = "spec" / "names" / "listKind";
        short_names: Vec<&'a str> = "spec" / "names" / "shortNames";
        categories: Vec<&'a str> = "spec" / "names" / "categories";
        scope: &'a str = "spec" / "scope";
        versions: Vec<Version<'a>> = "spec" / "versions";
        conversion: Conversion<'a> = "spec" / "conversion";
        preserves_unknown_fields: bool = "spec" / "preserveUnknownFields";
        /// Only a live CRD has them.
        stored_versions: Vec<&'a str> = "status" / "storedVersions";
    }

    Version<'a> {
        name: &'a str = "name";
        is_served: bool = "served";
        is_storage: bool = "storage";
        schema: Schema<'a> = "schema" / "openAPIV3Schema";
        subresources: &'a Value = "subresources";
        status: &'a Value = "subresources" / "status";
        scale: Scale<'a> = "subresources" / "scale";
        is_deprecated: bool = "deprecated";
        deprecation_warning: &'a Value = "deprecationWarning";
        columns: Vec<Column<'a>> = "additionalPrinterColumns";
        selectable_fields: Vec<SelectableField<'a>> = "selectableFields";
    }

    Scale<'a> {
        wanted: &'a str = "specReplicasPath";
        actual: &'a str = "statusReplicasPath";
        selector: Option<&'a str> = "labelSelectorPath";
    }

    Column<'a> {
        name: Option<&'a str> = "name";
        declared_type: &'a str = "type";
        format: Option<&'a str> = "format";
        path: &'a str = "jsonPath";
    }

    SelectableField<'a> {
        path: &'a str = "jsonPath";
    }

    Conversion<'a> {
        strategy: Option<&'a str> = "strategy";
        client: ClientConfig<'a> = "webhook" / "clientConfig";
        review_versions: &'a Value = "webhook" / "conversionReviewVersions";
    }
}

impl<'a> Crd<'a> {
    pub fn is_cluster_scoped(self) -> bool {
        self.scope() == "Cluster"
    }

    pub fn has_conversion_webhook(self) -> bool {
        self.conversion().strategy() == Some("Webhook")
    }

    pub fn version(self, name: &str) -> Option<Version<'a>> {
        self.versions().into_iter().find(|version| version.name() == name)
    }

    pub fn storage_version(self) -> Option<Version<'a>> {
        self.versions().into_iter().find(|version| version.is_storage())
    }

    pub fn served_versions(self) -> impl Iterator<Item = &'a str> {
        self.versions().into_iter().filter(|version| version.is_served()).map(Version::name)
    }

    pub fn serves(self, name: &str) -> bool {
        self.served_versions().any(|served| served == name)
    }
}
