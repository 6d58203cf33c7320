//! From one context to a client's settings. Where kube-rs reads a kubeconfig otherwise than kubectl, kubectl's way holds.

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Config,
    config::{AuthInfo, Cluster, Kubeconfig},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;

use super::proxy;

/// Not by kube's own conversion, which fails on entries of `NO_PROXY` that kubectl passes over.
pub fn of(kubeconfig: &Kubeconfig) -> Result<Config> {
    let cluster = kubeconfig
        .clusters
        .first()
        .and_then(|named| named.cluster.as_ref())
        .context("the context's cluster is missing")?;
    check_cluster(cluster)?;
    let server = cluster.server.as_deref().context("the cluster has no `server`")?;
    let mut config = Config::new(server.parse().context("the cluster's `server` is not a URL")?);
    config.default_namespace = kubeconfig
        .contexts
        .first()
        .and_then(|named| named.context.as_ref()?.namespace.clone())
        .unwrap_or("default".into());
    config.root_cert = authorities(cluster)?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name = cluster.tls_server_name.clone();
    let proxy = cluster.proxy_url.clone().or_else(|| proxy::from_environment(&config.cluster_url));
    // The URL is not shown, since it can hold a password.
    config.proxy_url = proxy.map(|proxy| proxy.parse()).transpose().context("the proxy's URL is malformed")?;
    config.auth_info = kubeconfig.auth_infos.first().and_then(|named| named.auth_info.clone()).unwrap_or_default();
    choose_credentials(&mut config.auth_info, server.starts_with("https://"))?;
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(cluster.try_into()?);
    }
    Ok(config)
}

/// To kubectl, an empty setting is none. kube has made an empty path into its kubeconfig's folder.
pub fn without_empty_ones(kubeconfig: &Kubeconfig) -> Result<Kubeconfig> {
    let mut content = serde_json::to_value(kubeconfig)?;
    let is_path =
        |name: &str| matches!(name, "certificate-authority" | "client-certificate" | "client-key" | "tokenFile");
    let is_empty =
        |name: &str, text: &str| text.is_empty() || (is_path(name) && text.ends_with(std::path::is_separator));
    for settings in ["/clusters/0/cluster", "/users/0/user", "/contexts/0/context"] {
        if let Some(Value::Object(settings)) = content.pointer_mut(settings) {
            settings
                .retain(|name, value| name == "cluster" || !value.as_str().is_some_and(|text| is_empty(name, text)));
        }
    }
    Ok(serde_json::from_value(content)?)
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let text = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => BASE64_STANDARD
            .decode(data.replace(['\r', '\n'], ""))
            .context("certificate-authority-data is not base64")?,
        (None, Some(path)) => {
            std::fs::read(path).with_context(|| format!("cannot read the certificate-authority {path}"))?
        }
        (None, None) => return Ok(None),
    };
    let certificates = CertificateDer::pem_slice_iter(&text).map(|certificate| certificate.map(|der| der.to_vec()));
    certificates.collect::<Result<_, _>>().map(Some).context("the cluster's certificate authority is not PEM")
}

fn check_cluster(cluster: &Cluster) -> Result<()> {
    let has_scheme = |server: &String| server.starts_with("https://") || server.starts_with("http://");
    ensure!(cluster.server.as_ref().is_none_or(has_scheme), "the cluster's `server` must start with https://");
    let trusts = [
        cluster.certificate_authority.is_some(),
        cluster.certificate_authority_data.is_some(),
        cluster.insecure_skip_tls_verify == Some(true),
    ];
    ensure!(
        trusts.into_iter().filter(|is_given| *is_given).count() < 2,
        "a cluster takes only one of certificate-authority, certificate-authority-data and insecure-skip-tls-verify"
    );
    Ok(())
}

fn choose_credentials(user: &mut AuthInfo, is_secure: bool) -> Result<()> {
    let has_password = user.username.is_some() || user.password.is_some();
    ensure!(!(has_password && user.token.is_some()), "a user takes either a token, or a username and a password");
    let is_given_twice = (user.client_certificate.is_some() && user.client_certificate_data.is_some())
        || (user.client_key.is_some() && user.client_key_data.is_some());
    ensure!(!is_given_twice, "a user's client certificate and key each come either from a file or from data");
    // kubectl sends no credentials without TLS.
    if !is_secure {
        (user.token, user.token_file, user.username, user.password) = (None, None, None, None);
        (user.exec, user.auth_provider) = (None, None);
    }
    if user.token_file.as_ref().is_some_and(|file| std::path::Path::new(file).exists()) {
        user.token = None;
    }
    if user.client_certificate.is_some() || user.client_certificate_data.is_some() {
        user.exec = None;
    }
    Ok(())
}
