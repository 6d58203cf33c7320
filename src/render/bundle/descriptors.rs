//! How a console shows the package's resources, as the author lists them or else derived from their schemas.

use serde_json::{Value, json};

use crate::{
    model::{Crd, Model},
    object::{
        crd::Version,
        json::{Json, merge},
        schema::Schema,
    },
    problem::{Problems, suggest},
    spec::CrdListing,
};

/// An entry of `owned` for each version: OLM's validator wants them all.
pub fn owned(model: &Model, crd: &Crd) -> Vec<Value> {
    let operands =
        model.spec.operands.iter().map(
            |operand| json!({"kind": operand.kind, "name": "", "version": operand.api_version.rsplit('/').next()}),
        );
    let operands: Value = operands.collect();
    let mut versions = crd.view().versions();
    // Consoles show the first.
    versions.sort_by_key(|version| !version.is_storage());
    let entry = |version: Version| {
        let schema = version.schema();
        let mut entry = json!({
            "name": crd.name(),
            "version": version.name(),
            "kind": crd.kind(),
            "displayName": words(crd.kind()),
            "description": summary(schema).unwrap_or_else(|| words(crd.kind())),
            "resources": operands,
            "specDescriptors": descriptors(schema.property("spec"), spec_widget),
            "statusDescriptors": descriptors(schema.property("status"), status_widget),
        });
        for wanted in [None, Some(version.name())] {
            if let Some((listing, _)) = crd.listing.iter().find(|(listing, _)| listing.version.as_deref() == wanted) {
                merge(&mut entry, &written(listing));
            }
        }
        entry.without_blanks()
    };
    versions.into_iter().map(entry).collect()
}

/// Null where the author says nothing.
fn written(listing: &CrdListing) -> Value {
    let mut fields = json!(listing);
    for list in ["specDescriptors", "statusDescriptors", "actionDescriptors"] {
        fields.list_mut(list).iter_mut().for_each(|descriptor| *descriptor = descriptor.take().without_blanks());
    }
    fields
}

/// A console shows nothing for a descriptor whose field does not exist.
pub fn check_paths(crd: &Crd, problems: &mut Problems) {
    for (listing, place) in &crd.listing {
        let mut versions = crd.view().versions();
        versions.retain(|version| listing.version.as_ref().is_none_or(|wanted| wanted == version.name()));
        for (root, descriptors) in [("spec", &listing.spec_descriptors), ("status", &listing.status_descriptors)] {
            for (index, descriptor) in descriptors.iter().flatten().enumerate() {
                let path = format!("{root}.{}", descriptor.path);
                let faults: Option<Vec<_>> = versions.iter().map(|one| missing_step(one.schema(), &path)).collect();
                if let Some(remedy) = faults.and_then(|faults| faults.into_iter().next()) {
                    let cause = format!("{} has no field {path}, so a console shows nothing for it", crd.kind());
                    problems.warn(place.at(format!("{root}Descriptors/{index}/path")), cause, remedy);
                }
            }
        }
    }
}

/// The remedy for the first step of a path such as `spec.ports[0].name` that the schema lacks.
fn missing_step(mut schema: Schema, path: &str) -> Option<String> {
    for step in path.split('.').filter_map(|step| step.split('[').next()) {
        while schema.items().is_object() {
            schema = Schema(schema.items());
        }
        if step.parse::<usize>().is_ok() {
            continue;
        }
        match schema.property(step) {
            Some(inner) => schema = inner,
            None if schema.is_struct() && !schema.preserves_unknown_fields() => {
                return Some(suggest(step, schema.property_names()));
            }
            None => return None,
        }
    }
    None
}

fn descriptors(parent: Option<Schema>, widget: fn(&str, Schema) -> Option<&'static str>) -> Value {
    let describe = |(name, schema): (&String, &Value)| {
        let schema = Schema(schema);
        let widgets = widget(name, schema).map(|widget| [format!("urn:alm:descriptor:{widget}")]);
        json!({"path": name, "displayName": words(name), "description": summary(schema), "x-descriptors": widgets})
            .without_blanks()
    };
    parent.into_iter().flat_map(|parent| parent.properties().entries()).map(describe).collect()
}

fn spec_widget(name: &str, schema: Schema) -> Option<&'static str> {
    match schema.declared_type().text() {
        "integer" if name == "replicas" => Some("com.tectonic.ui:podCount"),
        "boolean" => Some("com.tectonic.ui:booleanSwitch"),
        "object" if schema.property("limits").is_some() => Some("com.tectonic.ui:resourceRequirements"),
        _ => None,
    }
}

fn status_widget(name: &str, _: Schema) -> Option<&'static str> {
    match name {
        "conditions" => Some("io.kubernetes.conditions"),
        "phase" => Some("io.kubernetes.phase"),
        _ => None,
    }
}

/// The first sentence of a description.
fn summary(schema: Schema) -> Option<String> {
    let paragraph =
        schema.description().as_str()?.split("\n\n").next()?.split_whitespace().collect::<Vec<_>>().join(" ");
    paragraph.split_inclusive(". ").next().map(|sentence| sentence.trim_end().to_owned())
}

/// `podTemplate` as `Pod Template`, and `DNSPolicy` as `DNS Policy`. `OAuth`, `IPs` and `IPv4` stay whole.
fn words(name: &str) -> String {
    let letters: Vec<_> = name.chars().collect();
    let mut text = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let (before, after) = (&letters[..index], &letters[index + 1..]);
        let follows_word = before.last().is_some_and(|last| last.is_lowercase());
        let follows_acronym = before.iter().rev().take_while(|one| one.is_uppercase()).count() > 1
            && after.iter().take_while(|one| one.is_lowercase()).count() > 1;
        if index == 0 {
            text.extend(letter.to_uppercase());
        } else if letter.is_uppercase() && (follows_word || follows_acronym) {
            text.extend([' ', *letter]);
        } else {
            text.push(*letter);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_acronym_is_a_word() {
        let names = ["podTemplate", "DNSPolicy", "OpAMPBridge", "OAuthClient", "externalIPs", "IPv4Pool", "tlsCA"];
        let shown =
            ["Pod Template", "DNS Policy", "Op AMP Bridge", "OAuth Client", "External IPs", "IPv4Pool", "Tls CA"];
        assert_eq!(names.map(super::words), shown);
    }
}
