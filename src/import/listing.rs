//! How a bundle presents itself, and its place in a catalog.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Draft, Need};
use crate::{
    input::Bundle,
    object::{
        common::Object,
        csv::{Csv, Property},
        json::{Json, merge, object},
        kinds, names, olm,
    },
    render::bundle::{
        range,
        rules::{CAPABILITIES, CATEGORIES},
    },
};

/// The CSV's annotations that the spec has fields for, or that were true only of the old file.
const ACCOUNTED_FOR: [&str; 11] = [
    "alm-examples",
    "capabilities",
    "categories",
    "containerImage",
    "description",
    "repository",
    "olm.skipRange",
    "createdAt",
    "operators.operatorframework.io/builder",
    "operators.operatorframework.io/project_layout",
    olm::FOOTPRINT,
];

impl Draft {
    pub(super) fn listing(&mut self, csv: &Value, bundle: &Bundle) -> Result<()> {
        let view = Csv(csv);
        let listing = json!({
            "displayName": view.display_name(),
            "about": view.description(),
            "provider": view.provider(),
            "icon": self.icon(view)?,
            "maintainers": self.named_entries(csv, "maintainers", "email", names::is_email),
            "links": self.named_entries(csv, "links", "url", names::is_url),
            "repository": Some(csv.annotation("repository")).filter(|url| names::is_url(url)),
            "keywords": view.keywords(),
            "categories": self.known_words(csv, "categories", &CATEGORIES),
            "capabilities": self.known_words(csv, "capabilities", &CAPABILITIES).first(),
            "openshiftVersions": bundle.raw_annotation(olm::OPENSHIFT_VERSIONS),
        });
        let description = csv.annotation("description").trim();
        merge(&mut self.spec, &json!({"description": description, "listing": listing.without_blanks()}));
        Ok(())
    }

    /// Those words of a comma-separated annotation that OperatorHub knows.
    fn known_words<'a>(&mut self, csv: &'a Value, field: &str, words: &[&str]) -> Vec<&'a str> {
        let given = csv.annotation(field).split(',').map(str::trim).filter(|word| !word.is_empty());
        let (known, unknown): (Vec<_>, Vec<_>) = given.partition(|word| words.contains(word));
        for word in unknown {
            let what = format!("OperatorHub does not know `{word}` among the {field}, so it is dropped.");
            self.note(Need::Changed, what, None);
        }
        known
    }

    /// A list of the CSV's, as a map from each entry's name to its `key`.
    fn named_entries(&mut self, csv: &Value, field: &str, key: &str, fits: fn(&str) -> bool) -> Value {
        let entries = Object(csv).spec()[field].list();
        let (fit, unfit): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| fits(entry[key].text()));
        for entry in unfit {
            self.note(Need::Changed, format!("The malformed entry {entry} of the CSV's {field} is dropped."), None);
        }
        object(fit.into_iter().map(|entry| (entry["name"].text(), entry[key].clone())))
    }

    /// Adds the icon's file, and gives its path.
    fn icon(&mut self, csv: Csv) -> Result<Option<String>> {
        let Some(icon) = csv.icons().first().copied() else { return Ok(None) };
        let Some(encoded) = icon.base64() else { return Ok(None) };
        let extension =
            icon.media_type().and_then(|kind| kind.strip_prefix("image/")).map(|kind| kind.trim_end_matches("+xml"));
        match (extension, BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>())) {
            (Some(extension @ ("png" | "jpeg" | "gif" | "svg")), Ok(bytes)) if !bytes.is_empty() => {
                let path = format!("icon.{extension}");
                self.files.add(&path, bytes)?;
                Ok(Some(path))
            }
            _ => {
                self.note(Need::Changed, "The CSV's icon cannot be read, so it is dropped.", None);
                Ok(None)
            }
        }
    }

    pub(super) fn catalog(&mut self, csv: &Value, bundle: &Bundle) {
        let (view, package) = (Csv(csv), self.view().name().to_owned());
        let edge = |name: &str| {
            name.strip_prefix(&format!("{package}.v"))
                .filter(|version| semver::Version::parse(version).is_ok())
                .unwrap_or(name)
                .to_owned()
        };
        let (dependencies, required_crds) = self.dependencies(view, bundle);
        let skip_range = Some(csv.annotation("olm.skipRange")).filter(|given| range::is_valid(given));
        if skip_range.is_none() && !csv.annotation("olm.skipRange").is_empty() {
            self.note(Need::Changed, "OLM cannot read the CSV's olm.skipRange, so it is dropped.", None);
        }
        let text = |value: &Value| json!(value.as_str().map_or(value.to_string(), str::to_owned));
        let annotations = Object(csv)
            .annotations()
            .entries()
            .filter(|(key, value)| !ACCOUNTED_FOR.contains(&key.as_str()) && !value.is_null());
        let olm = json!({
            "channels": self.channels(bundle),
            "replaces": view.replaces().map(edge),
            "skips": view.skips().into_iter().map(edge).collect::<Vec<_>>(),
            "minKubeVersion": view.min_kube_version(),
            "skipRange": skip_range,
            "dependencies": dependencies,
            "requiredCrds": required_crds,
            "relatedImages": related_images(view),
            "annotations": object(annotations.map(|(key, value)| (key, text(value)))),
            "labels": Object(csv).labels(),
        });
        self.spec["olm"] = olm.without_blanks();
        if let Some(version) = view.min_kube_version().as_str() {
            self.decide(format!(
                "The bundle needs Kubernetes {version}. To bind the chart too, move minKubeVersion to `listing`."
            ));
        }
        let name = crate::render::bundle::csv_name(&package, self.view().version());
        if name != csv.name() {
            self.changed(format!("The CSV is now named {name}."), csv);
        }
    }

    /// The default one first.
    fn channels<'a>(&mut self, bundle: &'a Bundle) -> Vec<&'a str> {
        if bundle.annotations.is_none() {
            self.decide(
                "The input has no metadata/annotations.yaml, so its channels and dependencies may be missing: import \
                 the folder that holds manifests/ and metadata/.",
            );
        }
        let Some(given) = bundle.annotation("channels") else { return Vec::new() };
        let mut channels: Vec<_> = given.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        channels.sort_by_key(|name| Some(*name) != bundle.annotation("channel.default"));
        channels
    }

    /// The ranges of the packages that it needs, by name, and the CRDs that it needs.
    fn dependencies(&mut self, csv: Csv, bundle: &Bundle) -> (Value, Vec<Value>) {
        let (mut packages, mut crds) = (json!({}), Vec::new());
        for crd in csv.required_crds() {
            crds.push(json!({"name": crd.name(), "version": crd.version(), "kind": crd.kind()}));
        }
        for dependency in bundle.dependencies.iter().map(Property) {
            match dependency.name() {
                "olm.package" => packages[dependency.package()] = dependency.version().clone(),
                "olm.package.required" => packages[dependency.package()] = dependency.version_range().clone(),
                "olm.gvk" | "olm.gvk.required" => {
                    let name = format!("{}.{}", kinds::guess_plural(dependency.kind().text()), dependency.group());
                    crds.push(json!({"name": name, "version": dependency.version(), "kind": dependency.kind()}));
                }
                _ => self.decide(format!("The dependency or property {} is not carried over.", dependency.0)),
            }
        }
        (packages, crds)
    }
}

/// By name. One whose name is missing or taken gets a number.
fn related_images(csv: Csv) -> Value {
    let mut images = json!({});
    for (number, related) in csv.related_images().into_iter().enumerate() {
        let name = related.name().filter(|name| images[name].is_null());
        images[name.map_or(format!("image-{number}"), str::to_owned)] = related.image().clone();
    }
    images
}
