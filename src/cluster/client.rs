//! From a kubeconfig to an HTTP client.

use std::error::Error;

use anyhow::{Result, anyhow};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use kube::{
    Config,
    client::ConfigExt,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::{Access, CONNECT_TIMEOUT};

pub async fn load_config(access: &Access) -> Result<Config> {
    let options = KubeConfigOptions { context: access.context.clone(), ..KubeConfigOptions::default() };
    let load = async {
        Ok(match &access.kubeconfig {
            Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            None if access.context.is_some() => Config::from_kubeconfig(&options).await?,
            // Its source is why the kubeconfig failed. That this is no pod is not news.
            None => Config::infer().await.map_err(|error| anyhow!("{}", error.source().unwrap_or(&error)))?,
        })
    };
    load.await.map_err(|error: anyhow::Error| {
        anyhow!("no cluster is set up: {error}. Name one with --kubeconfig, --context or KUBECONFIG")
    })
}

/// kube's own client leaves Nagle's algorithm on, which holds each connection's first request for 40 ms. Only it
/// knows proxies.
pub fn new(mut config: Config) -> Result<kube::Client> {
    (config.connect_timeout, config.default_retry) = (Some(CONNECT_TIMEOUT), false);
    if config.proxy_url.is_some() {
        return Ok(config.try_into()?);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(Client::builder(TokioExecutor::new()).build(config.rustls_https_connector_with_connector(tcp)?));
    Ok(kube::Client::new(service, config.default_namespace))
}
