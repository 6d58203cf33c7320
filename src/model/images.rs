//! The images of a package: those of its containers, and the values that are declared to be one.

use serde_json::Value;

use super::{
    Model, Resolver, Workload, placeholder,
    placeholder::{Part, version_tag},
    resources::CONTAINER_LISTS,
};
use crate::{
    object::{image::Image, json::Json, kinds},
    problem::Place,
};

/// A value that is an image, at its default.
pub struct NamedImage {
    pub name: String,
    pub reference: String,
}

/// Those that the spec writes out, and so not those that follow a value.
fn visit_pod(pod: &mut Value, visit: &mut impl FnMut(&mut String)) {
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list) {
            if let Some(Value::String(image)) = container.get_mut("image")
                && !placeholder::occurs_in(image)
            {
                visit(image);
            }
        }
    }
}

impl Model {
    pub fn images(&self) -> Vec<NamedImage> {
        let images = self.values.all().into_iter().filter(|value| value.is_image);
        images.map(|value| NamedImage { name: value.name.clone(), reference: value.default.text().into() }).collect()
    }

    /// Visits every image that the package names, each as often as it is written.
    pub fn visit_images(&mut self, mut visit: impl FnMut(&mut String)) {
        let shipped = self.objects.iter_mut().filter_map(|extra| kinds::pod_mut(&mut extra.object));
        let workloads = self.workloads.iter_mut().map(|workload| &mut workload.spec.pod);
        for pod in workloads.chain(self.hooks.iter_mut().map(|hook| &mut hook.pod)).chain(shipped) {
            visit_pod(pod, &mut visit);
        }
        self.values.visit_mut(&mut |value| {
            if let (true, Value::String(image)) = (value.is_image, &mut value.default) {
                visit(image);
            }
        });
        self.spec.olm.related_images.values_mut().for_each(visit);
    }

    /// What `${dunnage.image}` is unless the user sets another.
    pub fn operator_image(&self) -> &str {
        self.workloads.first().and_then(|first| first.main_container()?.image()).unwrap_or_default()
    }

    /// The tag of an image that was written with `${dunnage.version}` in it.
    pub fn versioned_tag<'a>(&self, reference: &'a str) -> Option<&'a str> {
        let unpinned = reference.split('@').next().unwrap_or_default();
        Image::parse(reference).tag.filter(|_| self.versioned_images.contains(unpinned))
    }
}

impl Resolver<'_> {
    pub(super) fn with_version(&mut self, image: &str) -> String {
        let tag = version_tag(&self.spec.version);
        let filled = placeholder::replace(image, |part| (part == Part::Version).then(|| tag.clone()));
        if Image::parse(image).tag.is_some_and(|tag| tag.contains(placeholder::VERSION)) {
            self.versioned_images.extend(filled.split('@').next().map(str::to_owned));
        }
        filled
    }

    pub(super) fn settle_image_default(&mut self, image: &str, place: &Place) -> String {
        let image = self.with_version(image);
        if placeholder::occurs_in(&image) {
            let remedy = "Only ${dunnage.version} can be part of it.";
            self.problems.error(place.clone(), "an image's default holds a placeholder", remedy);
        }
        image
    }

    pub(super) fn fill_image_versions(&mut self, pod: &mut Value) {
        for list in CONTAINER_LISTS {
            for container in pod.list_mut(list) {
                if let Some(Value::String(image)) = container.get_mut("image") {
                    *image = self.with_version(image);
                }
            }
        }
    }

    /// For a container whose image the chart offers as values.
    pub(super) fn check_image(&mut self, image: &str, place: Place) {
        let follows_another = match placeholder::parts(image)[..] {
            [Part::Image] => true,
            [Part::Value(name)] => self.values.get(name).is_none_or(|value| value.is_image),
            _ => false,
        };
        if placeholder::occurs_in(image) && !follows_another {
            let remedy = "Write it out, with ${dunnage.version} if you like; or make all of it ${dunnage.image}, or \
                          a value that has `format: image`.";
            self.problems.error(place, "an image is a chart value already", remedy);
        }
    }

    pub(super) fn check_operator_image(&mut self, operator: &Workload) {
        let Some(image) = operator.main_container().and_then(|main| main.image()) else { return };
        let place = operator.place.at(format!("pod/containers/{}/image", operator.main));
        if placeholder::occurs_in(image) {
            let remedy = "Write it out, like ghcr.io/acme/operator:${dunnage.version}.";
            return self.problems.error(place, "the operator's image is the chart's value `image`", remedy);
        }
        let tag = Image::parse(image).tag.unwrap_or_default();
        let bare = |version: &str| version_tag(version.trim_start_matches('v'));
        let (version, app_version) = (&self.spec.version, self.spec.app_version.as_ref());
        // A tag may add a flavour, as in 1.2.0-ubi.
        let is_tagged = |version: &String| format!("{}-", bare(tag)).starts_with(&format!("{}-", bare(version)));
        let is_version = semver::Version::parse(&bare(tag).replace('_', "+")).is_ok();
        if is_version && !is_tagged(version) && !app_version.is_some_and(is_tagged) {
            let cause = format!("the package's version is {version}, and the operator's image has the tag {tag}");
            let remedy = "Write the tag as ${dunnage.version}; or, if the operator has a version of its own, give \
                          that as `appVersion`.";
            self.problems.warn(place, cause, remedy);
        }
    }
}
