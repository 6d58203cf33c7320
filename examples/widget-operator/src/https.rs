//! A small HTTPS server, for the webhooks and the metrics.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::Result;
use http_body_util::Full;
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
};
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub type Answer = Result<Response<Full<Bytes>>>;

#[expect(deprecated, reason = "ring is the provider that kube brings")]
pub async fn serve<F: Future<Output = Answer> + Send + 'static>(
    port: u16,
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    answer: fn(Request<Incoming>) -> F,
) -> Result<()> {
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await?;
    loop {
        let handshake = acceptor.accept(listener.accept().await?.0);
        tokio::spawn(async move {
            let (connection, service) = (TokioIo::new(handshake.await?), hyper::service::service_fn(answer));
            anyhow::Ok(hyper::server::conn::http1::Builder::new().serve_connection(connection, service).await?)
        });
    }
}
