//! Copies of the operator's version, which would stay behind when `version` is raised.

use serde_json::{Value, json};

use super::{Draft, Need, stub};
use crate::{
    model::placeholder::VERSION,
    object::{
        image::Image,
        json::{Json, child_pointer, visit_texts},
        kinds::key::VERSION_LABELS,
        pod::Variable,
    },
};

/// Replaces `version` where it is not a part of a longer number.
pub(super) fn with_placeholder(text: &str, version: &str) -> String {
    let is_digit = |c: char| c.is_ascii_digit();
    let (mut result, mut end) = (String::new(), 0);
    for (at, _) in text.match_indices(version) {
        let (before, after) = (&text[..at], &text[at + version.len()..]);
        if !before.trim_end_matches('.').ends_with(is_digit) && !after.trim_start_matches('.').starts_with(is_digit) {
            result += &text[end..at];
            result += VERSION;
            end = at + version.len();
        }
    }
    result + &text[end..]
}

impl Draft {
    /// Whether the operator's tag holds the package's version. If not, says what a release must change.
    pub(super) fn tag_follows_version(&mut self, operator: &str) -> bool {
        let (image, version) = (Image::parse(operator), self.view().version().to_owned());
        let tag = image.tag.unwrap_or_default();
        if image.digest.is_none() && with_placeholder(tag, &version) != tag {
            // It would stay behind too.
            self.spec.take_key("appVersion");
            let what = "The operator's image tag now follows `version`, so a release changes only that.";
            self.note(Need::Changed, what, None);
            return true;
        }
        let bare = tag.trim_start_matches('v');
        if bare != version && semver::Version::parse(bare).is_ok() {
            self.spec["appVersion"] = json!(tag);
        }
        self.decide(format!(
            "The operator's image is {operator}, which does not follow `version`: change it at each release, or \
             write its tag as {VERSION}. `publish --pin-images` adds digests."
        ));
        false
    }

    pub(super) fn name_version_once(&mut self) {
        let version = self.view().version().to_owned();
        let follow = |text: &mut String| *text = with_placeholder(text, &version);
        let labels: Vec<_> = VERSION_LABELS.into_iter().filter(|label| !self.selects_by(label)).collect();
        let variables = self.version_variables(&version);
        let now_follow = "Their labels, variables and flags that held the version now follow it.";
        self.rewrite_texts(now_follow, |text, pointer| {
            let is_label = labels.iter().any(|label| pointer.ends_with(&child_pointer("abels", label)));
            let is_flag = text.split_once('=').is_some_and(|(flag, value)| {
                flag.starts_with('-') && flag.ends_with("version") && value.trim_start_matches('v') == version
            });
            if is_label || is_flag {
                follow(text);
            }
        });
        for (pointer, about) in variables {
            if let Some(Value::String(text)) = self.spec.pointer_mut(&pointer) {
                follow(text);
                self.changed(now_follow, &about);
            }
        }
        let what = format!("These still say {version}. Where that means the operator's version, write {VERSION}.");
        let is_mentioned = |part: &Value| {
            let text = part.to_string();
            with_placeholder(&text, &version) != text
        };
        let workloads = self.view().workloads().into_iter().filter(|workload| is_mentioned(workload.0));
        let mut left: Vec<_> = workloads.map(|workload| stub(workload.kind(), workload.object_name().text())).collect();
        let objects = self.objects.iter().map(|(object, _)| object).filter(|object| is_mentioned(object));
        left.extend(objects.map(|object| stub(object.kind(), object.name())));
        left.iter().for_each(|about| self.note(Need::Decide, &what, Some(about)));
    }

    /// A range that ends at this version means "all before this one".
    pub(super) fn let_upgrade_graph_follow(&mut self) {
        let version = self.view().version().to_owned();
        if let Some(Value::String(range)) = self.spec.pointer_mut("/olm/skipRange")
            && let Some(start) = range.strip_suffix(&format!("<{version}"))
        {
            *range = format!("{start}<{VERSION}");
        }
        if self.spec.pointer("/olm/replaces").is_some() {
            self.decide(
                "`olm.replaces` is true of this version only. Remove it for the next, which then replaces the next \
                 lower version in the catalog.",
            );
        }
    }

    /// A label that something selects by must stay as it is.
    fn selects_by(&mut self, label: &str) -> bool {
        let mut found = false;
        let objects = self.objects.iter_mut().map(|(object, _)| object);
        for part in objects.chain(self.spec.list_mut("workloads")) {
            visit_texts(part, "", &mut |text, pointer| {
                found |=
                    pointer.contains("elector/") && (pointer.ends_with(&child_pointer("", label)) || text == label);
            });
        }
        found
    }

    /// The pointers of their values in the spec, each with its workload.
    fn version_variables(&self, version: &str) -> Vec<(String, Value)> {
        let holds_it = |variable: &Variable| {
            variable.name().ends_with("VERSION")
                && variable.value().is_some_and(|value| value.trim_start_matches('v') == version)
        };
        let mut found = Vec::new();
        for (index, workload) in self.view().workloads().into_iter().enumerate() {
            for (pointer, container) in workload.pod().located_containers() {
                for (number, _) in container.env().iter().enumerate().filter(|(_, variable)| holds_it(variable)) {
                    let about = stub(workload.kind(), workload.object_name().text());
                    found.push((format!("/workloads/{index}/pod/{pointer}/env/{number}/value"), about));
                }
            }
        }
        found
    }
}
