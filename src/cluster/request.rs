//! One request, with retries that end.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    CONNECT_TIMEOUT, Cluster, client,
    error::{ApiError, Failure, NO_ANSWER, Refusal, Reply},
};
use crate::object::{json::Json, redact};

/// A query string of the pairs that have a value.
pub fn query(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()))
        .finish()
}

/// One step of a path.
pub fn escape(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

pub(super) fn head(method: &Method, path: &str, accept: &str) -> http::request::Builder {
    let request = http::Request::builder().method(method).uri(path).header("Accept", accept);
    request.header("User-Agent", concat!("dunnage/", env!("CARGO_PKG_VERSION")))
}

fn unanswered(error: impl Into<anyhow::Error>) -> ApiError {
    ApiError::new(NO_ANSWER, client::cause(&error.into()))
}

type Content<'a> = Option<(&'a str, &'a Value)>;

/// The server's reason for a refusal, without values.
fn refusal(code: http::StatusCode, status: &Value, sent: Option<&Value>) -> String {
    let mut message = Failure(status).message().map_or_else(|| code.to_string(), str::to_owned);
    if let Some(cause) = Failure(status).causes().first().filter(|cause| !message.contains(cause.message())) {
        message = format!("{message}: {}", cause.message());
    }
    // Most runs meet no other refusal. This one quotes no value, and the patterns are slow to compile.
    if code == http::StatusCode::NOT_FOUND && sent.is_none() {
        return message;
    }
    let message = redact::message(&message);
    let Some(secret) = sent.filter(|object| object.kind() == "Secret") else { return message };
    let message = redact::denial(&message, secret);
    match undecodable_key(secret) {
        Some(fault) if matches!(code.as_u16(), 400 | 422) => format!("{message}. {fault}"),
        _ => message,
    }
}

/// The server says what it could not decode in a Secret, and not under which key.
fn undecodable_key(secret: &Value) -> Option<String> {
    for field in ["data", "stringData"] {
        for (key, value) in secret[field].entries().filter(|(_, value)| !value.is_null()) {
            let Some(text) = value.as_str() else {
                return Some(format!("The value of {field}.{key} is not text: put it in quotes"));
            };
            if field == "data" && BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).is_err() {
                return Some(format!("The value of data.{key} is not base64: encode it, or move it to stringData"));
            }
        }
    }
    None
}

impl Cluster {
    /// The first request. It is not tried again, so that a wrong address is reported at once.
    pub(super) async fn greet(&self) -> Result<Value> {
        let reply = match self.once(&Method::GET, "/version", "application/json", None, CONNECT_TIMEOUT * 2).await {
            Err(error) if error.code == 429 => self.bytes(Method::GET, "/version", "application/json", None).await,
            reply => reply,
        };
        let body = reply.map_err(|error| self.explain(&error))?;
        serde_json::from_slice(&body)
            .map_err(|_| anyhow!("{} is not a Kubernetes API server: check the kubeconfig", self.server))
    }

    pub(super) fn explain(&self, error: &ApiError) -> anyhow::Error {
        match error.code {
            401 => anyhow!("{} rejects the credentials; they may have expired. Log in again", self.server),
            NO_ANSWER => {
                anyhow!("cannot reach {}: {error}. Check the network, --kubeconfig and --context", self.server)
            }
            _ => anyhow!("{} answers: {error}", self.server),
        }
    }

    pub(super) async fn json(&self, method: Method, path: &str, content: Content<'_>) -> Reply<Value> {
        self.typed(method, path, "application/json", content).await
    }

    pub(super) async fn typed<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        content: Content<'_>,
    ) -> Reply<T> {
        let body = self.bytes(method, path, accept, content).await?;
        // The position only: the text could be a Secret's.
        serde_json::from_slice(&body).map_err(|error| {
            ApiError::new(502, format!("the answer to {path} is malformed at byte {}", error.column()))
        })
    }

    /// Outlasts a busy or restarting server for the timeout. Other server errors get two more tries: a dead
    /// webhook or aggregated API gives them for ever.
    pub(super) async fn bytes(&self, method: Method, path: &str, accept: &str, content: Content<'_>) -> Reply<Vec<u8>> {
        let started = Instant::now();
        let mut pause = Duration::from_millis(50);
        let mut interrupted = false;
        loop {
            let error = match self.once(&method, path, accept, content, self.access.timeout).await {
                Ok(body) => return Ok(body),
                Err(error) => error,
            };
            interrupted |= error.code == NO_ANSWER;
            let worth_retrying = match error.code {
                // A CRD whose conversion webhook is dead answers like this for ever.
                429 if error.refusal == Refusal::DeadConversion => false,
                NO_ANSWER | 429 => true,
                // A server that has just restarted refuses until it has read its roles.
                403 | 503 if interrupted => pause < Duration::from_secs(2),
                500.. => error.dead_webhook().is_none() && pause <= Duration::from_millis(100),
                _ => false,
            };
            let wait = error.retry_after.unwrap_or(pause);
            if !worth_retrying || started.elapsed() + wait >= self.access.timeout {
                return Err(error);
            }
            tokio::time::sleep(wait).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    async fn once(
        &self,
        method: &Method,
        path: &str,
        accept: &str,
        content: Content<'_>,
        limit: Duration,
    ) -> Reply<Vec<u8>> {
        let mut request = head(method, path, accept);
        if let Some((media_type, _)) = content {
            request = request.header("Content-Type", media_type);
        }
        let body = content.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default();
        let request = request.body(body.into()).map_err(|error| ApiError::new(400, format!("{path}: {error}")))?;
        let slot = self.throttle.slot(path).await;
        let exchange = async {
            let (head, body) = self.client.send(request).await.map_err(unanswered)?.into_parts();
            self.clock.set_from(&head.headers);
            let body = Vec::from(body.collect_bytes().await.map_err(unanswered)?);
            if head.status.is_success() {
                return Ok(body);
            }
            let status: Value = serde_json::from_slice(&body).unwrap_or_default();
            // A 429 with a Status is about one kind, whose cache is not ready.
            if head.status == http::StatusCode::TOO_MANY_REQUESTS && status.is_null() {
                slot.was_rejected();
            }
            let message = refusal(head.status, &status, content.map(|(_, sent)| sent));
            let retry_after = head.headers.get("Retry-After").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            Err(ApiError {
                code: head.status.as_u16(),
                refusal: Refusal::of(&status),
                message,
                retry_after: retry_after.map(Duration::from_secs),
            })
        };
        let late = || ApiError::new(NO_ANSWER, format!("no answer within {} s", limit.as_secs()));
        tokio::time::timeout(limit, exchange).await.unwrap_or_else(|_| Err(late()))
    }
}
