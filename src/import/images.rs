//! An input repeats its images wherever it needs them. The spec names each once, so that a new version, a mirror and
//! a user's own tag reach every copy.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{Draft, Need, secrets::camel_case, stub, version::with_placeholder};
use crate::{
    model::placeholder,
    object::{
        image::Image,
        json::{Json, visit_texts},
        kinds,
        pod::Container,
    },
};

const OPERATOR_IMAGE: &str = "${dunnage.image}";

/// What could be an image, within other text.
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w][\w.:/@-]*\w").expect("the pattern is valid"));

/// With a path and a tag or a digest, which tells it from an address or a file.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[a-z0-9][a-z0-9._-]*";
    let pattern = format!(r"^{name}(:\d+)?(/{name})+(:\w[\w.-]*|(:\w[\w.-]*)?@sha256:[0-9a-f]{{64}})$");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether both come from one project's release, going by their owner and their tag.
fn is_sibling(reference: &str, operator: &str) -> bool {
    let (one, other) = (Image::parse(reference), Image::parse(operator));
    let owners = [one.repository, other.repository].map(|path| path.split_once('/').map(|(owner, _)| owner));
    one.registry == other.registry && owners[0] == owners[1] && one.tag.is_some() && one.tag == other.tag
}

/// Each variable and flag of a container, with its text.
fn settings(container: Container<'_>) -> Vec<(&str, &str)> {
    let variables = container.env().into_iter().filter_map(|variable| Some((variable.name(), variable.value()?)));
    let words = [container.command(), container.args()].concat();
    let joined = words.iter().filter_map(|word| word.split_once('='));
    let apart = words.windows(2).map(|pair| (pair[0], pair[1])).filter(|(flag, _)| !flag.contains('='));
    variables.chain(joined.chain(apart).filter(|(flag, _)| flag.starts_with('-'))).collect()
}

impl Draft {
    pub(super) fn name_images_once(&mut self) {
        let Some((index, operator)) = self.operator_image() else { return };
        let follows = self.tag_follows_version(&operator);
        let version = self.view().version().to_owned();
        let versioned = |reference: &str| match reference.rsplit_once(':') {
            Some((name, tag)) if follows && !reference.contains('@') && is_sibling(reference, &operator) => {
                format!("{name}:{}", with_placeholder(tag, &version))
            }
            _ => reference.to_owned(),
        };
        let mut named = BTreeMap::from([(operator.clone(), OPERATOR_IMAGE.to_owned())]);
        for (setting, reference) in self.operand_images(&operator) {
            named.entry(reference).or_insert_with_key(|reference| self.declare_image(&setting, &versioned(reference)));
        }
        // The operator's own container is the one place that spells it out.
        let own = format!("/pod/containers/{index}/image");
        self.spec["workloads"][0]["pod"]["containers"][index]["image"] = Value::Null;
        let what =
            "Copies of an image now follow the one place that names it, and tags of this version follow `version`.";
        self.rewrite_texts(what, |text, pointer| {
            let replace = |found: &Captures| match named.get(&found[0]) {
                Some(placeholder) if found[0].contains(':') => placeholder.clone(),
                _ => versioned(&found[0]),
            };
            if !pointer.ends_with("/image") {
                *text = WORD.replace_all(text, replace).into_owned();
            } else {
                *text = named.get(text).cloned().unwrap_or_else(|| versioned(text));
            }
        });
        if let Some(image) = self.spec["workloads"][0].pointer_mut(&own) {
            *image = json!(versioned(&operator));
        }
        if let Some(related) = self.spec.pointer_mut("/olm/relatedImages").and_then(Value::as_object_mut) {
            // The bundle lists these by itself.
            related.retain(|_, image| !named.contains_key(image.text()));
            related.values_mut().for_each(|image| *image = json!(versioned(image.text())));
        }
        self.note_shared_pull_policy(index);
        if follows {
            self.name_version_once();
        }
    }

    /// `main` is the index of the operator's container.
    fn note_shared_pull_policy(&mut self, main: usize) {
        let workloads = self.view().workloads();
        let own = workloads.first().and_then(|operator| operator.pod().containers().get(main)?.pull_policy());
        let Some(policy) = own else { return };
        let what =
            format!("Containers of the operator's image that had no imagePullPolicy now have its own, {policy}.");
        let inherits = |one: Container| one.image() == Some(OPERATOR_IMAGE) && one.pull_policy().is_none();
        let changed = workloads.iter().filter(|workload| workload.pod().all_containers().into_iter().any(inherits));
        for about in Vec::from_iter(changed.map(|workload| stub(workload.kind(), workload.object_name().text()))) {
            self.changed(&what, &about);
        }
    }

    /// With the index of its container.
    fn operator_image(&self) -> Option<(usize, String)> {
        let operator = self.view().workloads().into_iter().next()?;
        let containers = operator.pod().containers();
        let index = containers.iter().position(|container| Some(container.name()) == operator.container()).unwrap_or(0);
        let image = containers.get(index)?.image().filter(|image| !placeholder::occurs_in(image))?;
        Some((index, image.to_owned()))
    }

    /// The images that the workloads are told of, each with the variable or flag that tells them.
    fn operand_images(&self, operator: &str) -> Vec<(String, String)> {
        let is_related = |text: &str| self.view().related_images().entries().any(|(_, image)| image == text);
        let is_image = |(name, text): &(&str, &str)| {
            REFERENCE.is_match(text)
                && (name.to_lowercase().contains("image") || is_sibling(text, operator) || is_related(text))
        };
        let containers = self.view().workloads().into_iter().flat_map(|workload| workload.pod().all_containers());
        containers.flat_map(settings).filter(is_image).map(|(name, text)| (name.into(), text.into())).collect()
    }

    /// Gives the value's placeholder.
    fn declare_image(&mut self, setting: &str, default: &str) -> String {
        let lower = setting.to_lowercase();
        let words =
            lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !["related", "image"].contains(word));
        let stem = camel_case(&words.collect::<Vec<_>>().join("-"));
        let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { &stem } else { "operand" };
        let (mut name, mut number) = (format!("{stem}Image"), 1);
        while !self.spec["values"][&name].is_null() {
            number += 1;
            name = format!("{stem}Image{number}");
        }
        let description = format!("The image that {setting} names.");
        self.spec["values"][&name] =
            json!({"type": "string", "format": "image", "description": description, "default": default});
        let what = "Images that the operator is told to run are now values, so they are mirrored, pinned and listed.";
        self.changed(what, &stub("value", &name));
        placeholder::value(&name)
    }

    /// Visits the texts of the workloads and the objects, and notes `what` of each that changes.
    pub(super) fn rewrite_texts(&mut self, what: &str, mut rewrite: impl FnMut(&mut String, &str)) {
        let mut changed = Vec::new();
        let workloads = self.spec.list_mut("workloads").iter_mut();
        let workloads = workloads.map(|entry| (stub(entry.kind(), entry["objectName"].text()), entry));
        let objects = self.objects.iter_mut().map(|(object, _)| (stub(object.kind(), object.name()), object));
        for (about, part) in workloads.chain(objects.filter(|(_, object)| !kinds::is_secret(object))) {
            let before = part.clone();
            visit_texts(part, "", &mut rewrite);
            changed.extend((*part != before).then_some(about));
        }
        for about in changed {
            self.note(Need::Changed, what, Some(&about));
        }
    }
}
