//! Reads the spec's files, and checks what every part of it shares.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::{
    Icon, placeholder,
    placeholder::{Part, version_tag},
    validation::definition,
    values::Values,
};
use crate::{
    input,
    object::{
        catalog,
        json::{Json, Labels, child_pointer},
        kinds::CRD,
        limits::{self, Allowance, Limit},
        names, yaml,
    },
    problem::{Place, Problems},
    spec::Spec,
};

type Parsed<'a> = HashMap<&'a Path, ReadAhead>;

/// Each file that is being parsed may hold as many nodes as the whole input, so few are parsed at once.
const MOST_PARSERS: usize = 4;

pub struct ReadAhead {
    objects: Vec<(Value, Place)>,
    /// Whether each is a CRD in which validation finds nothing.
    pub is_sound: bool,
}

pub struct Resolver<'a> {
    pub spec: &'a Spec,
    pub problems: Problems,
    /// Files read ahead. One that fails is read again where its error has a place.
    pub parsed: Parsed<'a>,
    /// For all the files that the spec names. `None` once one was past a limit: the rest are not read.
    pub allowance: Option<Allowance>,
    pub values: Values,
    pub versioned_images: BTreeSet<String>,
}

/// Real CRDs are megabytes, and parsing and validating them is most of the work.
pub fn read_crds_ahead<'a>(spec: &'a Spec, allowance: &Allowance) -> Result<Parsed<'a>> {
    let read = |path: &'a Path| match parse_file(&spec.origin.folder.join(path), allowance) {
        Ok(objects) => {
            let is_sound = objects.iter().all(|(it, _)| it.kind() == CRD && definition::faults(it).is_empty());
            Some(Ok((path, ReadAhead { objects, is_sound })))
        }
        Err(error) => error.is::<Limit>().then_some(Err(error)),
    };
    let read_all = || spec.crds.par_iter().filter_map(|crd| read(crd.file.as_deref()?)).collect();
    if rayon::current_num_threads() <= MOST_PARSERS {
        return read_all();
    }
    rayon::ThreadPoolBuilder::new().num_threads(MOST_PARSERS).build()?.install(read_all)
}

fn parse_file(path: &Path, allowance: &Allowance) -> Result<Vec<(Value, Place)>> {
    let found = input::objects_of_file(path, allowance)?;
    anyhow::ensure!(!found.is_empty(), "{} holds no object: fill it, or remove this entry", path.display());
    Ok(found.into_iter().map(|found| (found.object, found.place)).collect())
}

impl Resolver<'_> {
    pub(super) fn at(&self, steps: impl std::fmt::Display) -> Place {
        self.spec.origin.place.at(steps)
    }

    pub(super) fn check_identity(&mut self) {
        let Spec { name, version, .. } = self.spec;
        if !names::is_dns_label(name) || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
            let remedy = "Use up to 63 lower-case letters, digits and dashes, starting with a letter.";
            self.problems.error(self.at("name"), format!("`{name}` is not a package name"), remedy);
        }
        if version.is_empty() {
            self.problems.error(self.at("version"), "the package has no version", "Write it like 1.2.0.");
        } else if let Err(error) = semver::Version::parse(version) {
            self.problems.error(
                self.at("version"),
                format!("`{version}` is not semver ({error})"),
                "Write it like 1.2.0.",
            );
        }
    }

    /// Reports a name that is malformed, or that `seen` already holds.
    pub(super) fn check_short_name<'n>(&mut self, name: &'n str, place: Place, seen: &mut BTreeSet<&'n str>) {
        if !names::is_dns_label(name) {
            self.problems.error(
                place,
                format!("`{name}` is not a name"),
                "Use up to 63 lower-case letters, digits and dashes.",
            );
        } else if !seen.insert(name) {
            self.problems.error(place, format!("`{name}` is used twice"), "Rename one.");
        }
    }

    pub(super) fn check_labels(&mut self, labels: &Labels, place: &Place) {
        for (key, value) in labels {
            let place = place.at(child_pointer("", key));
            self.check_placeholders(&mut value.as_str().into(), &place);
            if !names::is_qualified_name(key) || !(names::is_label_value(value) || placeholder::occurs_in(value)) {
                let remedy = "Use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end.";
                self.problems.error(place, format!("`{key}: {value}` is not a valid label"), remedy);
            }
        }
    }

    /// A label cannot hold the `+` of a version.
    pub(super) fn fill_label_versions<'l>(&self, labels: impl Iterator<Item = &'l mut String>) {
        let tag = version_tag(&self.spec.version);
        for label in labels.filter(|label| label.contains(placeholder::VERSION)) {
            *label = placeholder::replace(label, |part| (part == Part::Version).then(|| tag.clone()));
        }
    }

    fn read<T>(&mut self, path: &Path, place: Place, read: impl FnOnce(&Path, &Allowance) -> Result<T>) -> Option<T> {
        let full = self.spec.origin.folder.join(path);
        let remedy = if full.exists() { "" } else { "Paths are relative to the spec." };
        let read = read(&full, self.allowance.as_ref()?);
        if read.as_ref().is_err_and(anyhow::Error::is::<Limit>) {
            self.allowance = None;
        }
        read.map_err(|error| self.problems.error(place, format!("{error:#}"), remedy)).ok()
    }

    pub(super) fn read_objects(&mut self, path: &Path, place: Place) -> Vec<(Value, Place)> {
        self.parsed
            .remove(path)
            .map(|ahead| ahead.objects)
            .or_else(|| self.read(path, place, parse_file))
            .unwrap_or_default()
    }

    /// The objects of an entry that has either a `file` or its content under the key `inline`.
    pub(super) fn file_or_inline(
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

    pub(super) fn chart_files(&mut self) -> Vec<(String, Vec<u8>)> {
        let mut files = Vec::new();
        for (path, from) in &self.spec.chart.files {
            let place = self.at(child_pointer("chart/files", path));
            match crate::files::paths::fault(path) {
                Some((cause, remedy)) => self.problems.error(place, cause, remedy),
                None => files.extend(self.read(from, place, limits::read_file).map(|content| (path.clone(), content))),
            }
        }
        files
    }

    pub(super) fn icon(&mut self) -> Option<Icon> {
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
        Some(Icon { media_type, bytes: self.read(path, place, limits::read_file)? })
    }

    pub(super) fn previous_catalog(&mut self) -> Vec<Value> {
        let Some(path) = &self.spec.olm.previous_catalog else { return Vec::new() };
        let read = |path: &Path, allowance: &Allowance| {
            let text = yaml::read_text_within(path, allowance)?;
            let entries = yaml::parse_within(&text, &path.display().to_string(), allowance)?;
            let is_catalog = entries.iter().all(|entry| catalog::Entry(entry).schema().is_some());
            anyhow::ensure!(is_catalog, "{} is not a file-based catalog: name an earlier catalog.yaml", path.display());
            Ok(entries)
        };
        self.read(path, self.at("olm/previousCatalog"), read).unwrap_or_default()
    }
}
