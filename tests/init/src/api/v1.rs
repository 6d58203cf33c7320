use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(printcolumn = r#"{"name": "Level", "type": "string", "jsonPath": ".spec['level']"}"#)]
#[kube(group = "example.com", version = "v1")]
#[kube(kind = "Policy", namespaced)]
pub struct PolicySpec {
    pub level: String,
}
