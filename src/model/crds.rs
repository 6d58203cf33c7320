//! CRDs and their samples.

use std::collections::HashSet;

use serde_json::Value;

use super::{Resolver, placeholder, validation};
use crate::{
    object::{
        common::Object,
        crd,
        json::{Json, strip_server_fields},
        kinds,
        kinds::{CRD, CRD_API, Definitions},
        names,
    },
    problem::{Place, suggest},
    spec,
    spec::{CrdListing, OnUninstall, Sample},
};

pub struct Crd {
    pub definition: Value,
    pub samples: Vec<Value>,
    pub on_uninstall: OnUninstall,
    pub order: i32,
    pub finalizers: Vec<String>,
    pub ready_condition: Option<String>,
    /// The entries that are about it, each with its place.
    pub listing: Vec<(CrdListing, Place)>,
    pub place: Place,
}

impl Crd {
    pub fn view(&self) -> crd::Crd<'_> {
        crd::Crd(&self.definition)
    }

    pub fn name(&self) -> &str {
        self.definition.name()
    }

    pub fn group(&self) -> &str {
        self.view().group()
    }

    pub fn kind(&self) -> &str {
        self.view().kind()
    }

    pub fn plural(&self) -> &str {
        self.view().plural()
    }

    pub fn namespaced(&self) -> bool {
        !self.view().is_cluster_scoped()
    }
}

/// Whether a kind is cluster-scoped, as far as Kubernetes and the package's own CRDs say.
pub fn is_cluster_scoped(crds: &Definitions, api_version: &str, kind: &str) -> bool {
    kinds::is_cluster_scoped(kinds::group_of(api_version), kind)
        || crds.of_kind(api_version, kind).is_some_and(|crd| crd::Crd(crd).is_cluster_scoped())
}

pub fn definitions(crds: &[Crd]) -> Definitions<'_> {
    Definitions::among(crds.iter().map(|crd| &crd.definition))
}

impl Resolver<'_> {
    pub(super) fn crds(&mut self) -> Vec<Crd> {
        let (mut crds, mut listed) = (Vec::<Crd>::new(), HashSet::new());
        for (index, entry) in self.spec.crds.iter().enumerate() {
            let entry_place = self.at(format!("crds/{index}"));
            if entry.name.is_some() {
                let cause = "a CRD is named only where `chart.base` gives it";
                self.problems.error(entry_place.at("name"), cause, "Give its `file`.");
                continue;
            }
            let (first, errors) = (crds.len(), self.problems.errors.len());
            let is_sound = entry.file.as_deref().and_then(|file| self.parsed.get(file)).is_some_and(|it| it.is_sound);
            for (definition, place) in
                self.file_or_inline(entry.file.as_deref(), ("definition", &entry.definition), &entry_place)
            {
                let Some(crd) = self.crd(entry, definition, place, is_sound) else { continue };
                if !listed.insert(crd.name().to_owned()) {
                    self.problems.error(
                        crd.place.clone(),
                        format!("the CRD {} is listed twice", crd.name()),
                        "Remove one.",
                    );
                }
                crds.push(crd);
            }
            if self.problems.errors.len() == errors {
                self.attach_samples(entry, &mut crds[first..], &entry_place);
                self.attach_listing(entry, &mut crds[first..], &entry_place);
            }
            for (index, finalizer) in
                entry.finalizers.iter().enumerate().filter(|(_, name)| !names::is_qualified_name(name))
            {
                let place = entry_place.at(format!("finalizers/{index}"));
                self.problems.error(
                    place,
                    format!("`{finalizer}` is not a finalizer"),
                    "Write it like example.com/cleanup.",
                );
            }
        }
        crds.sort_by_key(|crd| crd.order);
        crds
    }

    fn crd(&mut self, entry: &spec::Crd, mut definition: Value, place: Place, is_sound: bool) -> Option<Crd> {
        let object = Object(&definition);
        if definition.kind() != CRD || object.api_version() != CRD_API || !object.spec().is_object() {
            let cause = format!("{} {} is not a CRD of {CRD_API}", definition.kind(), definition.name());
            self.problems.error(place, cause, "Move other objects to `objects`; convert v1beta1 CRDs to v1.");
            return None;
        }
        strip_server_fields(&mut definition);
        let scope = &mut definition["spec"]["scope"];
        if scope.is_blank() {
            *scope = if entry.cluster_scoped { "Cluster" } else { "Namespaced" }.into();
        }
        if *scope == "Cluster" && !entry.cluster_scoped {
            let remedy = "Make it `Namespaced` (in Rust, #[kube(namespaced)]), or confirm with `clusterScoped: true`.";
            let cause = format!("{} is cluster-scoped, so no namespace can hold its resources", definition.name());
            self.problems.error(place.at("spec/scope"), cause, remedy);
        }
        let is_conversion_final = !placeholder::occurs_within(&definition["spec"]["conversion"])
            && !self.spec.webhooks.iter().any(|webhook| webhook.crds.iter().any(|name| name == definition.name()));
        let found = if is_sound { Vec::new() } else { validation::definition::faults(&definition) };
        let (faults, doubts): (Vec<_>, Vec<_>) = found
            .into_iter()
            .filter(|fault| is_conversion_final || !fault.pointer.starts_with("/spec/conversion"))
            .partition(|fault| fault.is_certain);
        for doubt in doubts {
            self.problems.warn(
                place.at(&doubt.pointer),
                doubt.cause,
                "Remove it, unless all your users' clusters know it.",
            );
        }
        for fault in &faults {
            self.problems.error(
                place.at(&fault.pointer),
                &fault.cause,
                "The API server would refuse this CRD: fix it.",
            );
        }
        if !faults.is_empty() {
            return None;
        }
        for pointer in placeholder::places_in(&definition) {
            if let Some(part) = definition.pointer_mut(pointer) {
                self.check_placeholders(part, &place.at(pointer));
            }
        }
        Some(Crd {
            definition,
            samples: Vec::new(),
            on_uninstall: entry.on_uninstall,
            order: entry.order,
            finalizers: entry.finalizers.clone(),
            ready_condition: entry.ready_condition.clone(),
            listing: Vec::new(),
            place,
        })
    }

    fn attach_listing(&mut self, entry: &spec::Crd, crds: &mut [Crd], entry_place: &Place) {
        for (index, listing) in entry.listing.iter().enumerate() {
            let (place, is_alone) = (entry_place.at(format!("listing/{index}")), crds.len() == 1);
            let is_meant = |crd: &Crd| listing.kind.as_ref().map_or(is_alone, |kind| kind == crd.kind());
            let Some(found) = crds.iter().position(is_meant) else {
                let remedy = suggest(listing.kind.as_deref().unwrap_or_default(), crds.iter().map(Crd::kind));
                self.problems.error(place.at("kind"), "`kind` must name one of this entry's CRDs", remedy);
                continue;
            };
            let crd = &mut crds[found];
            if let Some(version) = listing.version.as_ref().filter(|name| crd.view().version(name).is_none()) {
                let remedy = suggest(version, crd.view().versions().into_iter().map(crd::Version::name));
                self.problems.error(place.at("version"), format!("{} has no version `{version}`", crd.name()), remedy);
            } else if crd.listing.iter().any(|(earlier, _)| earlier.version == listing.version) {
                let cause = format!("an earlier entry lists {} for the same versions", crd.kind());
                self.problems.error(place, cause, "Merge the two, or give each a `version`.");
            } else {
                crd.listing.push((listing.clone(), place));
            }
        }
    }

    fn attach_samples(&mut self, entry: &spec::Crd, crds: &mut [Crd], entry_place: &Place) {
        for (index, sample) in entry.samples.iter().enumerate() {
            let place = entry_place.at(format!("samples/{index}"));
            let found = match sample {
                Sample::File(path) => self.read_objects(path, place),
                Sample::Inline(object) => vec![(object.clone(), place)],
            };
            for (mut sample, place) in found {
                strip_server_fields(&mut sample);
                let Some(crd) = crds.iter_mut().find(|crd| kinds::defines(&crd.definition, &sample)) else {
                    let cause = format!("this {} is not a resource of the CRD that lists it", sample.kind());
                    self.problems.error(place, cause, "Fix its apiVersion and kind, or move it to its own CRD.");
                    continue;
                };
                if sample.name().is_empty() {
                    self.problems.error(place.at("metadata"), "the sample has no name", "Add metadata.name.");
                }
                let validator = validation::resource::Validator::for_object(&crd.definition, &sample);
                if let Some(gap) = validator.gap() {
                    let cause = format!("the sample's values were not checked, because {gap}");
                    self.problems.warn(place.clone(), cause, "Fix the schema, or try the sample with `dunnage test`.");
                }
                for fault in validator.faults(&sample) {
                    self.problems.error(
                        place.at(&fault.pointer),
                        fault.cause,
                        format!("Make the sample fit {}.", crd.name()),
                    );
                }
                crd.samples.push(sample);
            }
        }
    }
}
