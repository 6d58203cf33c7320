//! The optional agent: on each node, it logs how many pods fit there.

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};

pub async fn run(client: Client, node: &str) -> Result<()> {
    let nodes = Api::<Node>::all(client);
    loop {
        let allocatable = nodes.get(node).await?.status.and_then(|status| status.allocatable).unwrap_or_default();
        if let Some(pods) = allocatable.get("pods") {
            println!("{node} has room for {} pods", pods.0);
        }
        tokio::time::sleep(Duration::from_secs(60)).await;
    }
}
