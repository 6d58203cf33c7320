//! Admission and conversion webhooks. They are served only if there is a certificate.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
};
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

const FOLDER: &str = "/tmp/k8s-webhook-server/serving-certs";

#[expect(deprecated, reason = "ring is the provider that kube brings")]
pub async fn serve() -> Result<()> {
    let folder = Path::new(FOLDER);
    if !folder.exists() {
        return std::future::pending().await;
    }
    let chain = CertificateDer::pem_file_iter(folder.join("tls.crt"))?.collect::<Result<_, _>>()?;
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(folder.join("tls.key"))?)?;
    let (acceptor, listener) =
        (tokio_rustls::TlsAcceptor::from(Arc::new(config)), tokio::net::TcpListener::bind("0.0.0.0:9443").await?);
    loop {
        let handshake = acceptor.accept(listener.accept().await?.0);
        tokio::spawn(async move {
            let connection = TokioIo::new(handshake.await?);
            anyhow::Ok(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(connection, hyper::service::service_fn(review))
                    .await?,
            )
        });
    }
}

async fn review(request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    let review: Value = serde_json::from_slice(&request.into_body().collect().await?.to_bytes())?;
    let request = &review["request"];
    let mut response = if review["kind"] == "ConversionReview" { convert(request) } else { admit(request) };
    response["uid"] = request["uid"].clone();
    let answer = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
    Ok(Response::builder().header("Content-Type", "application/json").body(answer.to_string().into())?)
}

/// A Widget may not say "forbidden".
fn admit(request: &Value) -> Value {
    let allowed = request["object"]["spec"]["message"] != "forbidden";
    json!({"allowed": allowed, "status": {"message": "a Widget may not say that"}})
}

/// Every version has the same fields.
fn convert(request: &Value) -> Value {
    let mut objects = request["objects"].clone();
    for object in objects.as_array_mut().into_iter().flatten() {
        object["apiVersion"] = request["desiredAPIVersion"].clone();
    }
    json!({"convertedObjects": objects, "result": {"status": "Success"}})
}
