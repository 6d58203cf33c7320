pub mod v1;

pub mod v2beta1 {
    #[derive(kube::CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    #[kube(group = "example.com", version = "v2beta1", kind = "Policy", namespaced)]
    pub struct PolicySpec {
        pub level: String,
    }
}
