//! Prometheus metrics, over HTTPS with a certificate that the pod makes for itself.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use hyper::{Request, Response, StatusCode, body::Incoming};
use rustls::pki_types::PrivateKeyDer;

use crate::https::{self, Answer};

static RECONCILES: AtomicU64 = AtomicU64::new(0);

pub fn count_reconcile() {
    RECONCILES.fetch_add(1, Ordering::Relaxed);
}

/// They are served only if there is a port.
pub async fn serve() -> Result<()> {
    let Ok(port) = std::env::var("METRICS_PORT") else { return std::future::pending().await };
    let port = port.parse().context("METRICS_PORT is not a port")?;
    let made = rcgen::generate_simple_self_signed(["widget-operator".to_owned()])?;
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    https::serve(port, vec![made.cert.der().clone()], key, answer).await
}

async fn answer(request: Request<Incoming>) -> Answer {
    if request.uri().path() != "/metrics" {
        return Ok(Response::builder().status(StatusCode::NOT_FOUND).body("".into())?);
    }
    let count = RECONCILES.load(Ordering::Relaxed);
    let text = format!("# TYPE widget_reconciles_total counter\nwidget_reconciles_total {count}\n");
    Ok(Response::builder().header("Content-Type", "text/plain; version=0.0.4").body(text.into())?)
}
