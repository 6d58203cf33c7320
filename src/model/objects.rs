//! The spec's further objects.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Crd, Resolver, crds::is_cluster_scoped, placeholder, resources};
use crate::{
    object::{
        json::{Json, strip_server_fields},
        kinds,
        kinds::ObjectId,
    },
    problem::{Place, suggest},
    spec::{Target, schema, shape},
};

pub struct Object {
    /// Without a namespace, if it goes to the release's.
    pub object: Value,
    pub namespaced: bool,
    pub target: Option<Target>,
    pub when: Option<String>,
    pub place: Place,
}

impl Resolver<'_> {
    pub(super) fn objects(&mut self, crds: &[Crd]) -> Vec<Object> {
        let mut objects: Vec<Object> = Vec::new();
        let mut schemas = BTreeMap::new();
        for (index, entry) in self.spec.objects.iter().enumerate() {
            let entry_place = self.at(format!("objects/{index}"));
            let switches = || {
                self.spec
                    .values
                    .iter()
                    .filter(|(_, schema)| schema["default"].is_boolean())
                    .map(|(name, _)| name.as_str())
            };
            if let Some(when) = entry.when.as_ref().filter(|when| !switches().any(|name| name == *when)) {
                self.problems.error(
                    entry_place.at("when"),
                    format!("`{when}` is not a boolean among `values`"),
                    suggest(when, switches()),
                );
            }
            for (mut object, place) in
                self.file_or_inline(entry.file.as_deref(), ("object", &entry.object), &entry_place)
            {
                let id = ObjectId::of(&object);
                if id.api_version.is_empty() || id.kind.is_empty() || id.name.is_empty() {
                    self.problems.error(
                        place,
                        "an object needs apiVersion, kind and metadata.name",
                        "Add what is missing.",
                    );
                    continue;
                }
                if id.kind == kinds::CRD {
                    self.problems.error(
                        place,
                        "a CRD here would go, with its data, at any uninstall",
                        "Move it to `crds`.",
                    );
                    continue;
                }
                strip_server_fields(&mut object);
                let schema = schemas
                    .entry((id.api_version.clone(), id.kind.clone()))
                    .or_insert_with(|| schema::builtin_schema(&id.api_version, &id.kind));
                if let Some(schema) = schema {
                    shape::check(&mut object, schema, &place, &self.spec.newer_fields, &mut self.problems);
                }
                self.check_labels(&object["metadata"]["labels"].labels(), &place.at("metadata/labels"));
                self.check_placeholders(&mut object, &place);
                if let Some(pointer) = kinds::pod_template_pointer(&object).map(|template| format!("{template}/spec"))
                    && let Some(pod) = object.pointer_mut(&pointer).filter(|_| schema.is_some())
                {
                    resources::settle(pod, &place.at(&pointer), &mut self.problems);
                    resources::fill_limits(pod);
                }
                let namespaced = !entry.cluster_scoped && !is_cluster_scoped(crds, &id.api_version, &id.kind);
                if !namespaced || id.namespace.is_empty() || id.namespace == placeholder::NAMESPACE {
                    object["metadata"].take_key("namespace");
                }
                let same = |other: &Object| {
                    ObjectId::of(&other.object).key() == ObjectId::of(&object).key()
                        && (other.target.is_none() || entry.target.is_none() || other.target == entry.target)
                };
                if objects.iter().any(same) {
                    self.problems.error(place.clone(), format!("{id} is listed twice"), "Remove or rename one.");
                }
                objects.push(Object { object, namespaced, target: entry.target, when: entry.when.clone(), place });
            }
        }
        objects
    }
}
