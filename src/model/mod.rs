//! The spec resolved once: files read, defaults filled, references checked. Both renderers read only this.

mod crds;
mod objects;
mod operands;
pub mod placeholder;
pub mod resources;
mod watch;
mod webhooks;
mod workloads;

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

pub use self::{
    crds::Crd,
    objects::Object,
    operands::{Operand, OperandScope},
    watch::Mode,
    webhooks::{CERTIFICATE_FOLDER, Webhook},
    workloads::Workload,
};
use crate::{
    data::{
        json::{Json, Labels, child_pointer},
        kinds, yaml,
    },
    files::Files,
    input,
    problem::{Place, Problems},
    spec::{self, Spec},
};

pub struct Model {
    /// For what needs no resolving, such as the name and the listing.
    pub spec: Spec,
    pub modes: Vec<Mode>,
    /// In the order of draining.
    pub crds: Vec<Crd>,
    pub operands: Vec<Operand>,
    pub workloads: Vec<Workload>,
    /// The chart's.
    pub webhooks: Vec<Webhook>,
    pub bundle_webhooks: Vec<Webhook>,
    pub objects: Vec<Object>,
    pub hooks: Vec<spec::Hook>,
    pub chart_files: Vec<(String, Vec<u8>)>,
    pub icon: Option<Icon>,
    pub previous_catalog: Vec<Value>,
    pub warnings: Vec<crate::problem::Problem>,
}

pub struct Icon {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

struct Resolver<'a> {
    spec: &'a Spec,
    problems: Problems,
    /// Files read ahead. One that fails is read again where its error has a place.
    parsed: HashMap<&'a Path, Vec<(Value, Place)>>,
}

fn parse_file(path: &Path) -> Result<Vec<(Value, Place)>> {
    let found = input::objects_of_file(path)?;
    anyhow::ensure!(!found.is_empty(), "{} holds no object: fill it, or remove this entry", path.display());
    Ok(found.into_iter().map(|found| (found.object, found.place)).collect())
}

impl Model {
    pub fn resolve(spec: &Spec) -> Result<Self> {
        let (model, problems) = Self::resolve_leniently(spec)?;
        Ok(Self { warnings: problems.finish()?, ..model })
    }

    /// As much of the model as there is, with its problems.
    pub fn resolve_leniently(spec: &Spec) -> Result<(Self, Problems)> {
        let (spec, problems) = spec.well_formed()?;
        // Real CRDs are megabytes, and parsing them is most of the work.
        let files = spec.crds.par_iter().filter_map(|crd| crd.file.as_deref());
        let parsed = files.filter_map(|path| Some((path, parse_file(&spec.origin.folder.join(path)).ok()?))).collect();
        let mut resolver = Resolver { spec: &spec, problems, parsed };
        resolver.check_identity();
        let modes = resolver.modes();
        let crds = resolver.crds();
        let workloads = resolver.workloads(&crds, &modes);
        resolver.check_accounts();
        let webhooks = resolver.webhooks(&crds);
        let webhooks_but = |other| webhooks.iter().filter(|webhook| webhook.target != Some(other)).cloned().collect();
        let mut model = Self {
            operands: resolver.operands(&crds),
            webhooks: webhooks_but(spec::Target::Olm),
            bundle_webhooks: webhooks_but(spec::Target::Helm),
            objects: resolver.objects(&crds),
            hooks: resolver.hooks(),
            chart_files: resolver.chart_files(),
            icon: resolver.icon(),
            previous_catalog: resolver.previous_catalog(),
            warnings: Vec::new(),
            spec: Spec::default(),
            modes,
            crds,
            workloads,
        };
        let mut problems = resolver.problems;
        model.spec = spec;
        if model.spec.has_target(spec::Target::Helm) {
            crate::helm::check_expressible(&model, &mut problems);
        }
        if model.spec.has_target(spec::Target::Olm) {
            crate::olm::check_expressible(&model, &mut problems);
        }
        Ok((model, problems))
    }

    pub fn place(&self, steps: impl std::fmt::Display) -> Place {
        self.spec.origin.place.at(steps)
    }

    pub fn app_version(&self) -> &str {
        self.spec.app_version.as_deref().unwrap_or(&self.spec.version)
    }

    /// The version as a registry spells it: a tag cannot hold `+`.
    pub fn tag(&self) -> String {
        self.spec.version.replace('+', "_")
    }

    pub fn display_name(&self) -> String {
        let capitalize = |word: &str| {
            let mut letters = word.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
        };
        let from_name = || self.spec.name.split('-').map(capitalize).collect::<Vec<_>>().join(" ");
        self.spec.listing.display_name.clone().unwrap_or_else(from_name)
    }

    pub fn description(&self) -> String {
        if self.spec.description.is_empty() { self.display_name() } else { self.spec.description.clone() }
    }

    pub fn objects_for(&self, target: spec::Target) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(move |object| object.target.is_none_or(|only| only == target))
    }

    /// The labels that find a workload's pods. None of them changes between versions.
    pub fn selector(&self, workload: &Workload, instance: &str) -> Labels {
        let standard = [("name", self.spec.name.as_str()), ("instance", instance), ("component", &workload.spec.name)];
        let standard = standard.map(|(key, value)| (format!("app.kubernetes.io/{key}"), value.to_owned()));
        if workload.spec.selector.is_empty() { standard.into() } else { workload.spec.selector.clone() }
    }

    /// Every target's files.
    pub fn render(&self) -> Result<Files> {
        let render = |target, render: fn(&Self) -> Result<Files>| {
            if self.spec.has_target(target) { render(self) } else { Ok(Files::default()) }
        };
        let (chart, bundle) = rayon::join(
            || render(spec::Target::Helm, crate::helm::render),
            || render(spec::Target::Olm, crate::olm::render),
        );
        let mut files = chart?;
        files.extend(bundle?);
        Ok(files)
    }

    pub fn serves_webhooks(&self, workload: &Workload) -> bool {
        self.webhooks.iter().any(|webhook| webhook.workload == workload.spec.name)
    }
}

impl Resolver<'_> {
    fn at(&self, steps: impl std::fmt::Display) -> Place {
        self.spec.origin.place.at(steps)
    }

    fn check_identity(&mut self) {
        let Spec { name, version, .. } = self.spec;
        if !kinds::is_dns_label(name) || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
            let remedy = "Use up to 63 lower-case letters, digits and dashes, starting with a letter.";
            self.problems.error(self.at("name"), format!("`{name}` is not a package name"), remedy);
        }
        if let Err(error) = semver::Version::parse(version) {
            self.problems.error(
                self.at("version"),
                format!("`{version}` is not semver ({error})"),
                "Write it like 1.2.0.",
            );
        }
        for (name, schema) in &self.spec.values {
            let place = self.at(child_pointer("values", name));
            if !name.starts_with(|c: char| c.is_ascii_alphabetic())
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            {
                self.problems.error(place, format!("`{name}` is not a value's name"), "Write it like logLevel.");
            } else if schema.get("default").is_none() {
                let remedy =
                    "Write it like {type: string, default: info}; in Rust, add #[serde(default)] and Serialize.";
                self.problems.error(place, "the value has no default", remedy);
            } else if let Some(fault) = crate::check::resource::fault_in_default(schema) {
                self.problems.error(place, fault, "Mend the schema or the default.");
            }
        }
    }

    /// Reports a name that is malformed, or that `seen` already holds.
    fn check_short_name<'n>(&mut self, name: &'n str, place: Place, seen: &mut BTreeSet<&'n str>) {
        if !kinds::is_dns_label(name) {
            self.problems.error(
                place,
                format!("`{name}` is not a name"),
                "Use up to 63 lower-case letters, digits and dashes.",
            );
        } else if !seen.insert(name) {
            self.problems.error(place, format!("`{name}` is used twice"), "Rename one.");
        }
    }

    fn check_labels(&mut self, labels: &Labels, place: &Place) {
        for (key, value) in labels {
            let place = place.at(child_pointer("", key));
            self.check_placeholders(&mut value.as_str().into(), &place);
            if !kinds::is_qualified_name(key) || !(kinds::is_label_value(value) || placeholder::occurs_in(value)) {
                let remedy = "Use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end.";
                self.problems.error(place, format!("`{key}: {value}` is not a valid label"), remedy);
            }
        }
    }

    fn read<T>(&mut self, path: &Path, place: Place, read: impl FnOnce(&Path) -> Result<T>) -> Option<T> {
        let full = self.spec.origin.folder.join(path);
        let remedy = if full.exists() { "" } else { "Paths are relative to the spec." };
        read(&full).map_err(|error| self.problems.error(place, format!("{error:#}"), remedy)).ok()
    }

    fn read_bytes(&mut self, path: &Path, place: Place) -> Option<Vec<u8>> {
        self.read(path, place, |path| {
            std::fs::read(path).map_err(|error| anyhow::anyhow!("cannot read {}: {error}", path.display()))
        })
    }

    fn read_objects(&mut self, path: &Path, place: Place) -> Vec<(Value, Place)> {
        self.parsed.remove(path).or_else(|| self.read(path, place, parse_file)).unwrap_or_default()
    }

    /// The objects of an entry that has either a `file` or its content under the key `inline`.
    fn file_or_inline(
        &mut self,
        file: Option<&Path>,
        (key, inline): (&str, &Value),
        place: &Place,
    ) -> Vec<(Value, Place)> {
        match (file, inline.is_null()) {
            (Some(file), true) => self.read_objects(file, place.at("file")),
            (None, false) => vec![(inline.clone(), place.at(key))],
            _ => {
                self.problems.error(
                    place.at("file"),
                    format!("this needs either `file` or `{key}`"),
                    "Give exactly one.",
                );
                Vec::new()
            }
        }
    }

    fn chart_files(&mut self) -> Vec<(String, Vec<u8>)> {
        let files = self.spec.chart.files.iter();
        files
            .filter_map(|(path, from)| {
                Some((path.clone(), self.read_bytes(from, self.at(child_pointer("chart/files", path)))?))
            })
            .collect()
    }

    fn icon(&mut self) -> Option<Icon> {
        let (path, place) = (self.spec.listing.icon.as_ref()?, self.at("listing/icon"));
        let media_type = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => "image/png",
            Some("jpg" | "jpeg") => "image/jpeg",
            Some("gif") => "image/gif",
            Some("svg") => "image/svg+xml",
            _ => {
                self.problems.error(place, "the hubs cannot show this kind of file", "Use .png, .jpg, .gif or .svg.");
                return None;
            }
        };
        Some(Icon { media_type, bytes: self.read_bytes(path, place)? })
    }

    fn previous_catalog(&mut self) -> Vec<Value> {
        let Some(path) = &self.spec.olm.previous_catalog else { return Vec::new() };
        let read = |path: &Path| {
            let entries = yaml::parse(&yaml::read_text(path)?, &path.display().to_string())?;
            let is_catalog = entries.iter().all(|entry| !entry["schema"].text().is_empty());
            anyhow::ensure!(is_catalog, "{} is not a file-based catalog: name an earlier catalog.yaml", path.display());
            Ok(entries)
        };
        self.read(path, self.at("olm/previousCatalog"), read).unwrap_or_default()
    }
}
