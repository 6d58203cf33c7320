//! The spec's further objects.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Resolver, crds::is_cluster_scoped, placeholder, resources, typing::Expected};
use crate::{
    object::{
        common,
        crd::Crd,
        json::{Json, strip_server_fields},
        kinds,
        kinds::{Definitions, ObjectId},
    },
    problem::Place,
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
    pub(super) fn objects(&mut self, crds: &Definitions) -> Vec<Object> {
        let mut objects: Vec<Object> = Vec::new();
        let mut schemas = Schemas::new();
        let mut listed = BTreeMap::<_, Vec<Option<Target>>>::new();
        for (index, entry) in self.spec.objects.iter().enumerate() {
            let entry_place = self.at(format!("objects/{index}"));
            self.check_switch(entry.when.as_deref(), entry_place.at("when"));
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
                self.settle_object(&mut object, &id, &place, &mut schemas, crds);
                let namespaced = !entry.cluster_scoped && !is_cluster_scoped(crds, &id.api_version, &id.kind);
                if !namespaced || is_at_home {
                    common::take_namespace(&mut object);
                }
                let targets = listed.entry(ObjectId::of(&object).without_version()).or_default();
                let is_twice =
                    targets.iter().any(|other| other.is_none() || entry.target.is_none() || *other == entry.target);
                targets.push(entry.target);
                if is_twice {
                    self.problems.error(place.clone(), format!("{id} is listed twice"), "Remove or rename one.");
                }
                objects.push(Object { object, namespaced, target: entry.target, when: entry.when.clone(), place });
            }
        }
        objects
    }

    fn settle_object(
        &mut self,
        object: &mut Value,
        id: &ObjectId,
        place: &Place,
        schemas: &mut Schemas,
        crds: &Definitions,
    ) {
        strip_server_fields(object);
        let schema = schemas
            .entry((id.api_version.to_string(), id.kind.to_string()))
            .or_insert_with(|| schema::builtin_schema(&id.api_version, &id.kind));
        if let Some(schema) = schema {
            shape::check(object, schema, place, &self.spec.newer_fields, &mut self.problems);
        }
        for pointer in ["/metadata/labels", "/metadata/annotations"] {
            self.require_literal(object.pointer_mut(pointer), place.at(pointer));
        }
        self.check_labels(&common::Object(object).labels().labels(), &place.at("metadata/labels"));
        self.check_placeholders(object, place);
        let template = kinds::pod_template_pointer(object);
        for metadata in ["", template.unwrap_or_default()] {
            let labels = object.pointer_mut(&format!("{metadata}/metadata/labels")).and_then(Value::as_object_mut);
            let texts = labels.into_iter().flatten().filter_map(|(_, label)| match label {
                Value::String(text) => Some(text),
                _ => None,
            });
            self.fill_label_versions(texts);
        }
        if let Some(pod) = kinds::pod_mut(object) {
            let place = place.at(format!("{}/spec", template.unwrap_or_default()));
            self.require_literal_containers(pod, &place);
            self.fill_image_versions(pod);
            if schema.is_some() {
                resources::settle(pod, &place, &mut self.problems);
                resources::fill_limits(pod);
            }
        }
        let own = crds.of_kind(&id.api_version, &id.kind);
        let own = own.and_then(|crd| Crd(crd).version(id.api_version.rsplit('/').next()?));
        let schema = schema.as_ref().or(own.map(|version| version.schema().0));
        self.type_placeholders(object, Expected::of(schema.unwrap_or(&Value::Null)), place);
    }
}
