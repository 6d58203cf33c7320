//! The images of a package: those of its containers and of their `RELATED_IMAGE_*` variables, and the values that are
//! declared to be one.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Model, Resolver, Workload, placeholder,
    placeholder::{Part, version_tag},
    resources::CONTAINER_LISTS,
};
use crate::{
    object::{
        image::Image,
        json::Json,
        kinds,
        pod::{Pod, Variable},
    },
    problem::Place,
    spec::Target,
};

/// How the names of the variables begin that tell an operator its operands' images, by OLM's convention.
const RELATED_IMAGE: &str = "RELATED_IMAGE_";

/// A value that is an image, at its default, or a variable that holds one.
pub struct NamedImage {
    pub name: String,
    pub reference: String,
}

/// The text of a variable that names an image. One that the kubelet puts together from others does not count.
pub fn related_image(variable: Variable<'_>) -> Option<&str> {
    let may_be_image = |text: &&str| placeholder::occurs_in(text) || Image::parse(text).is_well_formed();
    let text = variable.value().filter(|_| variable.name().starts_with(RELATED_IMAGE));
    text.filter(|text| !text.contains("$(")).filter(may_be_image)
}

/// Named as operator-sdk names them. `pod` has its values filled.
pub fn related_images(pod: Pod) -> Vec<NamedImage> {
    let named = |variable: Variable| {
        let name = variable.name().strip_prefix(RELATED_IMAGE)?.to_lowercase().replace('_', "-");
        let reference = related_image(variable).filter(|text| !placeholder::occurs_in(text))?;
        Some(NamedImage { name, reference: reference.to_owned() })
    };
    pod.variables().filter_map(named).collect()
}

fn visit_pod(pod: &mut Value, visit: &mut impl FnMut(&mut String)) {
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list) {
            if let Some(Value::String(image)) = container.get_mut("image") {
                visit(image);
            }
            for variable in container.list_mut("env").iter_mut().filter(|it| related_image(Variable(it)).is_some()) {
                if let Some(Value::String(image)) = variable.get_mut("value") {
                    visit(image);
                }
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
            visit_pod(pod, &mut |image| {
                // One that follows a value is visited there.
                if !placeholder::occurs_in(image) {
                    visit(image);
                }
            });
        }
        self.values.visit_mut(&mut |value| {
            if let (true, Value::String(image)) = (value.is_image, &mut value.default) {
                visit(image);
            }
        });
        self.spec.olm.related_images.values_mut().for_each(visit);
    }

    /// Every image that one kind of package can run or tell the operator of, whatever is switched on.
    pub fn images_for(&self, target: Target) -> BTreeSet<String> {
        let workloads = self.workloads.iter().filter(|one| one.is_for(target)).map(|one| &one.spec.pod);
        let hooks = self.hooks.iter().filter(|_| target == Target::Helm).map(|hook| &hook.pod);
        let shipped = self.objects_for(target).filter_map(|extra| Some(Pod::of(&extra.object)?.0));
        let mut images: BTreeSet<_> = self.images().into_iter().map(|value| value.reference).collect();
        images.extend(self.spec.olm.related_images.values().cloned());
        for pod in workloads.chain(hooks).chain(shipped) {
            visit_pod(&mut pod.clone(), &mut |image| {
                let filled = self.defaults(target).fill_values_in(image);
                // A value without a default leaves no image.
                images.extend(
                    Some(filled).filter(|it| !placeholder::occurs_in(image) || Image::parse(it).is_well_formed()),
                );
            });
        }
        images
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
        visit_pod(pod, &mut |image| *image = self.with_version(image));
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
