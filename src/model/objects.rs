//! The spec's further objects.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Crd, Resolver, crds::is_cluster_scoped, placeholder, resources};
use crate::{
    object::{
        common,
        json::{Json, strip_server_fields},
        kinds,
        kinds::ObjectId,
        schema::Schema,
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

/// By apiVersion and kind; `None` for a kind that is not Kubernetes's own. Each is costly to make.
type Schemas = BTreeMap<(String, String), Option<Value>>;

impl Resolver<'_> {
    pub(super) fn objects(&mut self, crds: &[Crd]) -> Vec<Object> {
        let mut objects: Vec<Object> = Vec::new();
        let mut schemas = Schemas::new();
        for (index, entry) in self.spec.objects.iter().enumerate() {
            let entry_place = self.at(format!("objects/{index}"));
            if let Some(when) = &entry.when {
                self.check_switch(when, entry_place.at("when"));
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
                    let cause = "a CRD here would be deleted, with its data, at any uninstall";
                    self.problems.error(place, cause, "Move it to `crds`.");
                    continue;
                }
                let is_at_home =
                    common::Object(&object).namespace().is_none_or(|given| given == placeholder::NAMESPACE);
                self.settle_object(&mut object, &id, &place, &mut schemas);
                let namespaced = !entry.cluster_scoped && !is_cluster_scoped(crds, &id.api_version, &id.kind);
                if !namespaced || is_at_home {
                    common::take_namespace(&mut object);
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

    fn check_switch(&mut self, when: &str, place: Place) {
        let booleans = self.spec.values.iter().filter(|(_, schema)| Schema(schema).default().is_boolean());
        let switches: Vec<_> = booleans.map(|(name, _)| name.as_str()).collect();
        if !switches.contains(&when) {
            self.problems.error(place, format!("`{when}` is not a boolean among `values`"), suggest(when, switches));
        }
    }

    fn settle_object(&mut self, object: &mut Value, id: &ObjectId, place: &Place, schemas: &mut Schemas) {
        strip_server_fields(object);
        let schema = schemas
            .entry((id.api_version.clone(), id.kind.clone()))
            .or_insert_with(|| schema::builtin_schema(&id.api_version, &id.kind));
        if let Some(schema) = schema {
            shape::check(object, schema, place, &self.spec.newer_fields, &mut self.problems);
        }
        self.check_labels(&common::Object(object).labels().labels(), &place.at("metadata/labels"));
        self.check_placeholders(object, place);
        if let Some(pointer) = kinds::pod_template_pointer(object).map(|template| format!("{template}/spec"))
            && let Some(pod) = object.pointer_mut(&pointer).filter(|_| schema.is_some())
        {
            resources::settle(pod, &place.at(&pointer), &mut self.problems);
            resources::fill_limits(pod);
        }
    }
}
