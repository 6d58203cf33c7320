//! Whether the API server would accept a CRD. `docs/compatibility.md` says what cannot be known offline.

use serde_json::Value;

use super::{Fault, Node, are_distinct, field_path, outline, structure};
use crate::object::{
    crd::{Conversion, Crd, Version},
    json::Json,
    names,
};

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMN_TYPES: [&str; 5] = ["integer", "number", "string", "boolean", "date"];
const COLUMN_FORMATS: [&str; 8] = ["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
const MOST_SELECTABLE_FIELDS: usize = 8;
const LONGEST_WARNING: usize = 256;

pub fn faults(definition: &Value) -> Vec<Fault> {
    let (crd, mut faults) = (Crd(definition), Vec::new());
    outline::check(definition, &mut faults);
    let root = &mut Node { pointer: "", faults: &mut faults };
    check_names(crd, root);
    check_group(crd, root);
    root.require(
        matches!(crd.scope(), "Namespaced" | "Cluster"),
        "spec/scope",
        "the scope must be Namespaced or Cluster",
    );
    root.forbid(
        crd.preserves_unknown_fields(),
        "spec/preserveUnknownFields",
        "a new CRD cannot set this; x-kubernetes-preserve-unknown-fields in the schema says the same",
    );
    let versions = crd.versions();
    let stored = versions.iter().filter(|version| version.is_storage()).count();
    root.require(stored == 1, "spec/versions", "exactly one version must have `storage: true`");
    root.require(
        are_distinct(versions.iter().map(|version| version.name())),
        "spec/versions",
        "a version is listed twice",
    );
    check_conversion(crd.conversion(), &mut Node { pointer: "/spec/conversion", faults: &mut faults });
    let mut schemas = structure::Checker::default();
    for (index, version) in versions.into_iter().enumerate() {
        let pointer = format!("/spec/versions/{index}");
        let node = &mut Node { pointer: &pointer, faults: &mut faults };
        check_version(version, node);
        check_columns(version, node);
        check_scale(version, node);
        check_selectable_fields(version, node);
        schemas.check(version, &format!("{pointer}/schema/openAPIV3Schema"), &mut faults);
    }
    faults
}

/// As RFC 1035 has it.
fn is_word(name: &str) -> bool {
    names::is_dns_label(name) && name.starts_with(|first: char| first.is_ascii_lowercase())
}

fn check_names(crd: Crd, root: &mut Node) {
    let (kind, name) = (crd.kind(), format!("{}.{}", crd.plural(), crd.group()));
    let list_kind = crd.list_kind().map_or_else(|| format!("{kind}List"), str::to_owned);
    let form = "must start with a letter, and hold at most 63 letters, digits and dashes";
    root.require(is_word(crd.plural()), "spec/names/plural", &format!("the plural {form}, in lower case"));
    root.require(
        crd.singular().is_none_or(is_word),
        "spec/names/singular",
        &format!("the singular {form}, in lower case"),
    );
    if is_word(&kind.to_lowercase()) {
        root.require(is_word(&list_kind.to_lowercase()), "spec/names/listKind", &format!("`{list_kind}` {form}"));
        root.forbid(list_kind == kind, "spec/names/listKind", "the listKind must differ from the kind");
    } else {
        root.add("spec/names/kind", &format!("the kind {form}"));
    }
    for (field, words) in [("shortNames", crd.short_names()), ("categories", crd.categories())] {
        for word in words.into_iter().filter(|word| !is_word(word)) {
            root.add(&format!("spec/names/{field}"), &format!("`{word}` {form}, in lower case"));
        }
    }
    root.require(crd.name() == name, "metadata/name", &format!("the name must be {name}"));
    root.forbid(name.len() > 253, "metadata/name", "the plural and the group together pass 253 characters");
}

fn check_group(crd: Crd, root: &mut Node) {
    let group = crd.group();
    root.require(
        names::is_dns_name(group) && group.contains('.'),
        "spec/group",
        "the group must be a domain with a dot",
    );
    let is_kubernetes = |domain: &&str| group == *domain || group.ends_with(&format!(".{domain}"));
    if let Some(domain) = ["k8s.io", "kubernetes.io"].iter().copied().find(is_kubernetes) {
        let approval = crd.0.annotation(APPROVAL);
        let cause = format!(
            "a group under {domain} needs the annotation {APPROVAL}: a URL, or text that starts with `unapproved`"
        );
        root.require(approval.starts_with("unapproved") || names::is_url(approval), "spec/group", &cause);
    }
}

fn check_version(version: Version, node: &mut Node) {
    node.require(is_word(version.name()), "", "a version needs a name such as v1");
    if let Some(warning) = version.deprecation_warning().as_str() {
        let is_printable = |letter: char| letter == ' ' || !(letter.is_control() || letter.is_whitespace());
        let fits = (1..=LONGEST_WARNING).contains(&warning.len()) && warning.chars().all(is_printable);
        node.require(
            version.is_deprecated(),
            "deprecationWarning",
            "only a version with `deprecated: true` has a warning",
        );
        node.require(
            fits,
            "deprecationWarning",
            &format!("the warning must be one line of 1 to {LONGEST_WARNING} bytes"),
        );
    }
}

fn check_columns(version: Version, node: &mut Node) {
    for (index, column) in version.columns().into_iter().enumerate() {
        let field = format!("additionalPrinterColumns/{index}");
        node.require(column.name().is_some(), &field, "a column needs a name");
        if !COLUMN_TYPES.contains(&column.declared_type()) {
            node.add(&field, &format!("a column's type must be one of {}", COLUMN_TYPES.join(", ")));
        }
        if column.format().is_some_and(|format| !COLUMN_FORMATS.contains(&format)) {
            node.add(&field, &format!("a column's format must be one of {}", COLUMN_FORMATS.join(", ")));
        }
        node.require(column.path().starts_with('.'), &field, "a column needs a jsonPath that starts with a dot");
    }
}

fn check_scale(version: Version, node: &mut Node) {
    let (scale, field) = (version.scale(), "subresources/scale");
    if scale.0.is_null() {
        return;
    }
    node.require(scale.wanted().starts_with(".spec."), field, "specReplicasPath must be a path under .spec");
    node.require(scale.actual().starts_with(".status."), field, "statusReplicasPath must be a path under .status");
    let is_placed = |path: &str| path.starts_with(".spec.") || path.starts_with(".status.");
    node.require(
        scale.selector().is_none_or(is_placed),
        field,
        "labelSelectorPath must be a path under .spec or .status",
    );
}

fn check_selectable_fields(version: Version, node: &mut Node) {
    let (paths, field): (Vec<_>, _) =
        (version.selectable_fields().iter().map(|field| field.path()).collect(), "selectableFields");
    node.require(are_distinct(paths.iter().copied()), field, "a field is listed twice");
    node.forbid(
        paths.len() > MOST_SELECTABLE_FIELDS,
        field,
        &format!("at most {MOST_SELECTABLE_FIELDS} fields are selectable"),
    );
    for (index, path) in paths.into_iter().enumerate() {
        let found = field_path::follow(version.schema(), path)
            .filter(|_| !path.contains('[') && !path.starts_with(".metadata."));
        if !found.is_some_and(|schema| matches!(schema.declared_type().text(), "string" | "boolean" | "integer")) {
            let cause = format!("`{path}` must lead, by dots, to a string, a boolean or an integer outside metadata");
            node.add(&format!("{field}/{index}"), &cause);
        }
    }
}

fn check_conversion(conversion: Conversion, node: &mut Node) {
    let (client, versions) = (conversion.client(), conversion.review_versions());
    match conversion.strategy() {
        _ if conversion.0.is_null() => {}
        Some("None") => {
            node.require(client.0.is_null() && versions.is_blank(), "webhook", "the strategy None takes no webhook")
        }
        Some("Webhook") => {
            let is_understood = versions.texts().any(|version| matches!(version, "v1" | "v1beta1"));
            let are_versions = is_understood && versions.texts().all(is_word) && are_distinct(versions.texts());
            node.require(
                are_versions,
                "webhook",
                "conversionReviewVersions must list v1 or v1beta1, and no version twice",
            );
            check_client(client.0, node);
        }
        _ => node.add("strategy", "the strategy must be None or Webhook"),
    }
}

fn check_client(client: &Value, node: &mut Node) {
    let (url, service, field) = (client["url"].as_str(), &client["service"], "webhook/clientConfig");
    node.require(url.is_some() == service.is_null(), field, "a webhook needs either a service or a url");
    let is_plain = |url: &str| url.starts_with("https://") && !url.contains(['?', '#', '@']);
    node.require(url.is_none_or(is_plain), field, "the url must be https, without a user, a query or a fragment");
    if service.is_null() {
        return;
    }
    node.forbid(
        service["name"].is_blank() || service["namespace"].is_blank(),
        field,
        "the service needs a name and a namespace",
    );
    node.require(
        service["port"].as_i64().is_none_or(|port| (1..=65535).contains(&port)),
        field,
        "the port must be 1 to 65535",
    );
    let path = service["path"].text();
    let steps = path.strip_prefix('/').map(|steps| steps.strip_suffix('/').unwrap_or(steps));
    let is_path = matches!(path, "" | "/") || steps.is_some_and(|steps| steps.split('/').all(names::is_dns_name));
    node.require(is_path, field, "the path must start with a slash, and hold lower-case names");
}
