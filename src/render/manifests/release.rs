//! The one release that the manifests are. Its names and labels are those that `_helpers.tpl` gives a release of the
//! package's name, so that both agree.

use serde_json::{Value, json};

use crate::{
    model::{Defaults, Mode, Model, Workload, placeholder, placeholder::Part},
    object::{
        digest,
        json::{Json, Labels, merge, visit_texts},
        kinds,
        kinds::key,
    },
    spec::Target,
};

pub struct Release<'a> {
    pub(super) model: &'a Model,
    pub(super) defaults: Defaults<'a>,
    pub(super) namespace: String,
    pub(super) watches_all: bool,
    crds: kinds::Definitions<'a>,
}

/// A longer name is cut, and ends in a hash that keeps it distinct.
fn shorten(name: &str, limit: usize) -> String {
    if name.len() <= limit {
        return name.to_owned();
    }
    let start: String = name.chars().take(limit - 7).collect();
    format!("{}-{}", start.trim_matches(['-', '.']), &digest::sha256(name.as_bytes())[..6])
}

/// Visits the texts in which placeholders count.
pub(super) fn visit_templated(object: &mut Value, visit: &mut impl FnMut(&mut String, &str)) {
    for pointer in placeholder::places_in(object) {
        if let Some(part) = object.pointer_mut(pointer) {
            visit_texts(part, pointer, visit);
        }
    }
}

pub(super) fn component(name: &str) -> Value {
    json!({"app.kubernetes.io/component": name})
}

impl<'a> Release<'a> {
    pub fn of(model: &'a Model) -> Self {
        let settings = &model.spec.manifests;
        Self {
            crds: model.definitions(),
            model,
            defaults: model.defaults(Target::Manifests),
            namespace: settings
                .namespace
                .clone()
                .unwrap_or_else(|| shorten(&format!("{}-system", model.spec.name), 63)),
            watches_all: settings.watch_all || !model.modes.contains(&Mode::OwnNamespace),
        }
    }

    fn fullname(&self) -> String {
        shorten(&self.model.spec.name, 40)
    }

    pub(super) fn clustername(&self) -> String {
        let hash = digest::sha256(format!("{}/{}", self.namespace, self.model.spec.name).as_bytes());
        format!("{}-{}", self.fullname(), &hash[..8])
    }

    /// A name that is short enough for every kind.
    pub(super) fn name(&self, suffix: &str) -> String {
        shorten(&format!("{}-{suffix}", self.fullname()), 52)
    }

    /// It may hold placeholders.
    pub fn workload_name(&self, workload: &Workload) -> String {
        workload.spec.object_name.clone().unwrap_or_else(|| self.name(&workload.spec.name))
    }

    /// It may hold placeholders.
    pub fn account(&self, workload: &Workload) -> String {
        workload.given_account().map_or_else(|| self.name(&workload.spec.name), str::to_owned)
    }

    pub fn selector(&self, workload: &Workload) -> Labels {
        self.model.selector(workload, &self.model.spec.name)
    }

    /// With no placeholder left.
    pub fn fill_text(&self, text: &str) -> String {
        let account = |name: &str| {
            let workload = self.model.workloads.iter().find(|workload| workload.spec.name == name)?;
            Some(self.fill_text(&self.account(workload)))
        };
        let fill = |part: Part| match part {
            Part::Text(text) => text.to_owned(),
            Part::Namespace => self.namespace.clone(),
            Part::Release => self.model.spec.name.clone(),
            Part::Fullname => self.fullname(),
            Part::Cut(cut) => cut.apply(&self.fill_text(&cut.stem().source())),
            Part::Clustername => self.clustername(),
            Part::ServiceAccount(name) => account(name).unwrap_or_else(|| self.name(name)),
            // `fill_values_in` has left no other that the model accepts.
            _ => String::new(),
        };
        placeholder::parts(&self.defaults.fill_values_in(text)).into_iter().map(fill).collect()
    }

    pub fn fill(&self, object: &mut Value) {
        visit_templated(object, &mut |text, _| {
            if placeholder::occurs_in(text) {
                *text = self.fill_text(text);
            }
        });
    }

    pub(super) fn is_of_own_kind(&self, object: &Value) -> bool {
        self.crds.of(object).is_some()
    }

    fn labels(&self) -> Value {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let version = placeholder::version_tag(self.model.app_version());
        let version: String = version.chars().map(|c| if is_allowed(c) { c } else { '-' }).take(63).collect();
        json!({
            "app.kubernetes.io/name": self.model.spec.name,
            key::INSTANCE: self.model.spec.name,
            "app.kubernetes.io/version": version.trim_matches(['.', '_', '-']),
        })
    }

    /// `rest` is laid over its kind and its metadata.
    pub(super) fn cluster_object(&self, api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
        self.object_in(None, api_version, kind, name, rest)
    }

    /// The same in the release's namespace.
    pub(super) fn object(&self, api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
        self.object_in(Some(placeholder::NAMESPACE), api_version, kind, name, rest)
    }

    pub(super) fn object_in(
        &self,
        namespace: Option<&str>,
        api_version: &str,
        kind: &str,
        name: &str,
        rest: Value,
    ) -> Value {
        let metadata = json!({"name": name, "namespace": namespace, "labels": self.labels()}).without_blanks();
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        merge(&mut object, &rest);
        object["metadata"] = object["metadata"].take().without_blanks();
        object
    }
}
