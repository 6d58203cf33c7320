//! The schemas that the API server publishes. Every user may read them, unlike the CRDs that they come from.

use http::Method;
use serde_json::{Value, json};

use super::{Cluster, Reply, request::escape};
use crate::object::json::Json;

impl Cluster {
    pub async fn published_schema(&self, group: &str, version: &str, kind: &str) -> Reply<Option<Value>> {
        let path = format!("/openapi/v3/apis/{}/{}", escape(group), escape(version));
        let (document, wanted) =
            (self.json(Method::GET, &path, None).await?, json!({"group": group, "version": version, "kind": kind}));
        let mut schemas = document["components"]["schemas"].entries().map(|(_, schema)| schema);
        Ok(schemas.find(|schema| schema["x-kubernetes-group-version-kind"].list().contains(&wanted)).cloned())
    }
}
