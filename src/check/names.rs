//! What each kind allows of a name, and of the names and labels within it.

use serde_json::Value;

use super::{Findings, rules};
use crate::{
    input::Located,
    model::{placeholder, placeholder::Part},
    object::{
        common::Object,
        json::{Json, child_pointer},
        kinds, names,
        pod::Pod,
    },
    problem::Place,
};

/// A name that Kubernetes refuses.
pub struct Fault {
    pointer: String,
    pub cause: String,
}

/// What a text in an object names.
#[derive(Clone, Copy)]
struct Limit {
    what: &'static str,
    length: usize,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    /// What the API server asks of every name, since that is a step of a URL.
    PathStep,
    Subdomain,
    Label,
    /// A label that starts with a letter.
    Host,
    Port,
    LabelValue,
}

impl Form {
    /// What it allows, if that is not this text.
    fn refusal(self, text: &str) -> Option<&'static str> {
        let is_label = names::has_label_form;
        let (fits, allowed) = match self {
            Self::PathStep => {
                (!text.contains(['/', '%']) && ![".", ".."].contains(&text), "characters other than `/` and `%`")
            }
            Self::Subdomain => {
                (text.split('.').all(is_label), "lower-case letters and digits, with `-` or `.` between")
            }
            Self::Label => (is_label(text), "lower-case letters and digits, with `-` between"),
            Self::Host => (
                is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
                "lower-case letters and digits, with `-` between and a letter first",
            ),
            Self::Port => (
                is_label(text) && text.contains(|c: char| c.is_ascii_lowercase()) && !text.contains("--"),
                "lower-case letters and digits, with one `-` between and at least one letter",
            ),
            Self::LabelValue => (names::is_label_value(text), "letters and digits, with `-`, `_` or `.` between"),
        };
        (!fits).then_some(allowed)
    }
}

/// `None` for a CRD, which has a rule of its own.
fn limit_on_name(object: &Value) -> Option<Limit> {
    let any = ("an object's name", usize::MAX, Form::PathStep);
    let (what, length, form) = match (kinds::group_of(Object(object).api_version()), object.kind()) {
        (_, kinds::CRD) => return None,
        (kinds::RBAC | "apiregistration.k8s.io" | "certificates.k8s.io" | "policy", _) => any,
        ("", "Event") | ("networking.k8s.io", "IPAddress") => any,
        (group, _) if group.ends_with("openshift.io") => any,
        // Kubernetes 1.36 allows a digit first, and the earlier ones that dunnage supports do not.
        ("", "Service") => ("a Service's name", 63, Form::Host),
        ("", "Namespace") => ("a Namespace's name", 63, Form::Label),
        ("batch", "Job") if Object(object).spec()["manualSelector"] != true => {
            ("a Job's name, which becomes a label,", 63, Form::Subdomain)
        }
        ("batch", "CronJob") => ("a CronJob's name", 52, Form::Subdomain),
        // The API server takes 63, and then refuses every pod.
        ("apps", "StatefulSet") => ("a StatefulSet's name, which becomes a label with a hash,", 52, Form::Label),
        // The API server takes 253, and then refuses every volume that names the driver.
        ("storage.k8s.io", "CSIDriver") => ("a CSIDriver's name", 63, Form::Subdomain),
        _ => ("an object's name", 253, Form::Subdomain),
    };
    Some(Limit { what, length, form })
}

/// Each text of the object that has a limit, with its pointer.
fn limited_texts(object: &Value) -> Vec<(String, &str, Limit)> {
    let name = limit_on_name(object).filter(|_| !object.name().is_empty());
    let mut texts = Vec::from_iter(name.map(|limit| ("/metadata/name".to_owned(), object.name(), limit)));
    let template = kinds::pod_template_pointer(object);
    let label = Limit { what: "a label's value", length: 63, form: Form::LabelValue };
    for holder in [""].into_iter().chain(template.filter(|pointer| !pointer.is_empty())) {
        let pointer = format!("{holder}/metadata/labels");
        let labels = object.pointer(&pointer).into_iter().flat_map(Json::entries);
        texts.extend(labels.map(|(key, value)| (child_pointer(&pointer, key), value.text(), label)));
    }
    let mut add_names = |list: String, what: &'static str, length: usize, form: Form| {
        for (index, item) in object.pointer(&list).map_or(&[][..], Json::list).iter().enumerate() {
            let limit = Limit { what, length, form };
            let name = item["name"].as_str().filter(|name| !name.is_empty());
            texts.extend(name.map(|name| (format!("{list}/{index}/name"), name, limit)));
        }
    };
    if Object(object).api_version() == "v1" && object.kind() == "Service" {
        add_names("/spec/ports".to_owned(), "the name of a Service's port", 63, Form::Label);
    }
    if let Some((template, pod)) = template.zip(Pod::of(object)) {
        add_names(format!("{template}/spec/volumes"), "a volume's name", 63, Form::Label);
        for list in ["initContainers", "containers"] {
            add_names(format!("{template}/spec/{list}"), "a container's name", 63, Form::Label);
        }
        for (container, _) in pod.located_containers() {
            add_names(format!("{template}/spec/{container}/ports"), "the name of a container's port", 15, Form::Port);
        }
    }
    texts
}

/// `spell` gives what a text of the object stands for.
fn faults(object: &Value, spell: impl Fn(&str) -> String) -> Vec<Fault> {
    let fault = |(pointer, text, Limit { what, length, form }): (String, &str, Limit)| {
        let spelt = spell(text);
        let cause = if spelt.len() > length {
            format!("`{text}` has {} characters, and {what} can have {length}", spelt.len())
        } else {
            format!("`{text}` is malformed: {what} has only {}", form.refusal(&spelt)?)
        };
        Some(Fault { pointer, cause })
    };
    limited_texts(object).into_iter().filter_map(fault).collect()
}

/// With each placeholder as short as it can be, or as long. A value is the user's to keep short.
fn spelt(text: &str, is_longest: bool) -> String {
    let filler = |longest: usize| "a".repeat(if is_longest { longest } else { 1 });
    let spell = |part: Part| match part {
        Part::Text(text) => text.to_owned(),
        Part::When(_) | Part::Typed => String::new(),
        Part::Cut(cut) => cut.apply(&filler(cut.stem().longest())),
        other => filler(other.longest()),
    };
    placeholder::parts(text).into_iter().map(spell).collect()
}

/// Those of `longest` that `usual` does not have, as faults of a long release name.
fn only_in(mut longest: Vec<Fault>, usual: &[Fault]) -> Vec<Fault> {
    longest.retain(|fault| !usual.iter().any(|known| known.pointer == fault.pointer));
    for fault in &mut longest {
        fault.cause = format!("for a release name of {} characters, {}", names::LONGEST_RELEASE, fault.cause);
    }
    longest
}

/// Of an object with placeholders: the faults of every release, and the further ones of the longest name.
pub fn faults_in_spec(object: &Value) -> [Vec<Fault>; 2] {
    // The chart cuts such a name, to add a hash.
    let is_renamed = object.kind() == "Job" && !kinds::is_hook(object);
    let [always, longest] = [false, true].map(|is_longest| {
        let mut found = faults(object, |text| spelt(text, is_longest));
        found.retain(|fault| !(is_renamed && fault.pointer == "/metadata/name"));
        found
    });
    let longest = only_in(longest, &always);
    [always, longest]
}

pub fn check(object: &Value, place: &Place, findings: &mut Findings) {
    for Fault { pointer, cause } in faults(object, str::to_owned) {
        findings.add(rules::INVALID_NAME, object, place.at(pointer), cause);
    }
}

/// `place_of` gives the place in the spec of a pointer in the object. Only a chart has releases of any name.
pub fn check_in_spec(object: &Value, is_in_chart: bool, place_of: impl Fn(&str) -> Place, findings: &mut Findings) {
    let [always, longest] = faults_in_spec(object);
    for Fault { pointer, cause } in always {
        findings.add(rules::INVALID_NAME, object, place_of(&pointer), cause);
    }
    for Fault { pointer, cause } in longest.into_iter().filter(|_| is_in_chart) {
        findings.add(rules::LONG_RELEASE_NAME, object, place_of(&pointer), cause);
    }
}

/// The objects of a chart's release, and in the same order those of a release with the longest name.
pub fn check_longest(usual: &[Located], longest: &[Value], findings: &mut Findings) {
    for (Located { object, place }, long) in usual.iter().zip(longest) {
        for fault in only_in(faults(long, str::to_owned), &faults(object, str::to_owned)) {
            findings.add(rules::LONG_RELEASE_NAME, object, place.clone(), fault.cause);
        }
    }
}
