//! From a kubeconfig to an HTTP client.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, bail};
use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::{
        legacy::{
            Client,
            connect::{
                Connection, HttpConnector,
                proxy::{SocksV5, Tunnel},
            },
        },
        proxy::matcher::{Intercept, Matcher},
    },
    rt::TokioExecutor,
};
use kube::{
    Config,
    client::{AuthError, Body, ConfigExt},
};
use tower::{BoxError, Service};

use super::{CONNECT_TIMEOUT, traced::Traced};

/// What kubectl takes and rustls does not. rustls passes these on as opaque errors, so only their words tell them apart.
const BEYOND_RUSTLS: [(&str, &str); 3] = [
    (
        "UnsupportedCertVersion",
        "a certificate is X.509 version 1, which kubectl takes and dunnage cannot: sign it again with an extension, as `openssl x509 -req -extfile` does",
    ),
    (
        "CaUsedAsEndEntity",
        "the server shows a certificate authority's own certificate, which kubectl takes and dunnage cannot: give the server one that this authority has signed",
    ),
    (
        "failed to parse private key",
        "the client's key is of a kind that dunnage cannot use: take RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519",
    ),
];

/// On a request: the number of the HTTP/2 connection that it takes. All others go by HTTP/1.1.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lane(pub usize);

/// How many bytes a server may send on a lane before any is read.
pub const LANE_WINDOW: u32 = 4 << 20;

/// kube's own client leaves Nagle's algorithm on, which holds each connection's first request for 40 ms.
pub fn new(config: &Config) -> Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let Some(url) = &config.proxy_url else { return over(tcp, config) };
    let proxy = Matcher::builder().all(url.to_string()).build().intercept(&config.cluster_url);
    // The URL is not shown, since it can hold a password.
    let unusable = "the proxy's URL must start with http://, https:// or socks5://";
    let proxy = proxy.context(unusable)?;
    match proxy.uri().scheme_str() {
        Some("http") => over(tunnel(&proxy, tcp), config),
        Some("https") => over(tunnel(&proxy, config.rustls_https_connector_with_connector(tcp)?), config),
        Some("socks5" | "socks5h") => over(socks(&proxy, tcp), config),
        _ => bail!(unusable),
    }
}

fn tunnel<C>(proxy: &Intercept, connector: C) -> Tunnel<C> {
    let tunnel = Tunnel::new(proxy.uri().clone(), connector);
    match proxy.basic_auth() {
        Some(header) => tunnel.with_auth(header.clone()),
        None => tunnel,
    }
}

fn socks<C>(proxy: &Intercept, connector: C) -> SocksV5<C> {
    let socks = SocksV5::new(proxy.uri().clone(), connector);
    match proxy.raw_auth() {
        Some((user, password)) => socks.with_auth(user.into(), password.into()),
        None => socks,
    }
}

fn over<C>(connector: C, config: &Config) -> Result<kube::Client>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let (authentication, mut for_tls) = (config.auth_layer()?, config.clone());
    // kube would run the plugin again to see whether it gives a certificate, and a person would log in twice.
    if authentication.is_some() {
        for_tls.auth_info.exec = None;
    }
    let tls = for_tls.rustls_client_config()?;
    let server_name = config.tls_server_name.clone().map(TryInto::try_into).transpose();
    let server_name = server_name.context("tls-server-name is no host name")?;
    let https = || {
        let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
        match server_name.clone() {
            Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name)),
            None => builder,
        }
    };
    let plain = Client::builder(TokioExecutor::new()).build(https().enable_http1().wrap_connector(connector.clone()));
    let (http2, lanes) = (https().enable_http2().wrap_connector(connector), Arc::new(Mutex::new(HashMap::new())));
    let route = move |request: http::Request<Body>| {
        let Some(lane) = request.extensions().get::<Lane>() else { return plain.request(request) };
        let open = || {
            let mut builder = Client::builder(TokioExecutor::new());
            builder.http2_initial_connection_window_size(LANE_WINDOW).http2_initial_stream_window_size(LANE_WINDOW);
            builder.http2_only(true).pool_idle_timeout(None).build(http2.clone())
        };
        lanes.lock().unwrap_or_else(PoisonError::into_inner).entry(*lane).or_insert_with(open).request(request)
    };
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(authentication)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service_fn(route);
    Ok(kube::Client::new(Traced(service), &config.default_namespace))
}

/// Why the client failed. kube's words for a credential plugin hold its environment and its output.
pub fn cause(error: &anyhow::Error) -> String {
    match error.chain().find_map(|cause| cause.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            format!("the credential plugin failed ({}): {}", out.status, String::from_utf8_lossy(&out.stderr).trim())
        }
        Some(AuthError::AuthExecParse(_)) => "the credential plugin printed no valid ExecCredential".into(),
        Some(other) => other.to_string(),
        None => {
            let cause = error.root_cause().to_string();
            BEYOND_RUSTLS.iter().find(|(words, _)| cause.contains(words)).map_or(cause, |(_, advice)| {
                format!("{advice}, or run `kubectl proxy` and give dunnage a kubeconfig with that as its server")
            })
        }
    }
}
