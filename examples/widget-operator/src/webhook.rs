//! Admission and conversion webhooks. They are served only if there is a certificate.

use std::path::Path;

use anyhow::Result;
use http_body_util::BodyExt;
use hyper::{Request, Response, body::Incoming};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use crate::https::{self, Answer};

const FOLDER: &str = "/tmp/k8s-webhook-server/serving-certs";

pub async fn serve() -> Result<()> {
    let folder = Path::new(FOLDER);
    if !folder.exists() {
        return std::future::pending().await;
    }
    let chain = CertificateDer::pem_file_iter(folder.join("tls.crt"))?.collect::<Result<_, _>>()?;
    https::serve(9443, chain, PrivateKeyDer::from_pem_file(folder.join("tls.key"))?, review).await
}

async fn review(request: Request<Incoming>) -> Answer {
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
