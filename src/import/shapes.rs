//! Refuses an input that Kubernetes would refuse, while its places are still known.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use crate::{
    check::definition,
    input::Located,
    object::{
        common::Object,
        json::{Json, strip_server_fields},
        kinds::{self, ObjectId},
        olm,
    },
    problem::{Place, Problems},
    spec::{schema, shape},
};

pub fn check(objects: &[Located]) -> Result<()> {
    let (mut problems, mut schemas) = (Problems::default(), BTreeMap::new());
    let mut check = |object: &Value, place: &Place| {
        let ObjectId { api_version, kind, .. } = ObjectId::of(object);
        let schema = schemas
            .entry((api_version, kind))
            .or_insert_with_key(|(api_version, kind)| schema::builtin_schema(api_version, kind));
        check_object(object.clone(), schema.as_ref(), place, &mut problems);
    };
    for Located { object, place } in objects {
        check(object, place);
        for (index, deployment) in olm::deployments(object, None).iter().enumerate() {
            check(deployment, &place.at(format!("spec/install/spec/deployments/{index}")));
        }
    }
    // These become notes later.
    problems.take_newer_fields();
    problems.finish().map(drop)
}

fn check_object(mut object: Value, schema: Option<&Value>, place: &Place, problems: &mut Problems) {
    if !Object(&object).metadata().is_object() {
        return problems.error(place.at("metadata"), "the object has no metadata", "Give it a name.");
    }
    strip_server_fields(&mut object);
    if object.kind() == kinds::CRD && Object(&object).api_version() == kinds::CRD_API {
        for fault in definition::faults(&object).into_iter().filter(|fault| fault.is_certain) {
            problems.error(place.at(&fault.pointer), fault.cause, "The API server would refuse this CRD: fix it.");
        }
    } else if let Some(schema) = schema {
        shape::check(&mut object, schema, place, &[], problems);
    }
}
