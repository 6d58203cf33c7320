//! A registry's answer, and how a refusal may be printed. A gateway's page can repeat the request, with its credentials.

use http::{HeaderMap, StatusCode, header::AsHeaderName};
use reqwest::Url;
use serde_json::Value;

use crate::object::view::view;

const LONGEST: usize = 300;
const HIDDEN: &str = "(hidden)";

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Of the request that this answers, after redirects. It may be signed, so it is never printed.
    pub url: Url,
}

view! {
    Envelope<'a> {
        errors: Vec<Reason<'a>> = "errors";
    }

    Reason<'a> {
        code: &'a str = "code";
        message: &'a str = "message";
    }
}

impl Reply {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }

    pub fn is_busy(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS || self.status.is_server_error()
    }

    pub fn has_code(&self, code: &str) -> bool {
        Envelope(&self.json()).errors().iter().any(|reason| reason.code() == code)
    }

    /// A 404 with another reason, or with an empty list of them, says nothing of what is there.
    pub fn is_absent(&self) -> bool {
        let is_unknown = |reason: &Reason| {
            matches!(reason.code(), "MANIFEST_UNKNOWN" | "NAME_UNKNOWN" | "BLOB_UNKNOWN" | "NOT_FOUND")
        };
        let content = self.json();
        let reasons = Envelope(&content).errors();
        self.status == StatusCode::NOT_FOUND
            && (content.get("errors").is_none() || (!reasons.is_empty() && reasons.iter().all(is_unknown)))
    }

    /// Never a body, but for a registry's own messages.
    pub fn describe(&self, secrets: &[String]) -> String {
        let content = self.json();
        let reasons: Vec<_> = Envelope(&content)
            .errors()
            .iter()
            .map(|reason| format!("{}: {}", reason.code(), reason.message()))
            .collect();
        if reasons.is_empty() {
            return format!("it gives no reason, only the status {}", self.status.as_u16());
        }
        let text = secrets
            .iter()
            .filter(|secret| !secret.is_empty())
            .fold(reasons.join("; "), |text, secret| text.replace(secret, HIDDEN));
        without_tokens(&text).chars().filter(|letter| !letter.is_control()).take(LONGEST).collect()
    }
}

/// A gateway's own tokens are known only by their place or their look.
fn without_tokens(text: &str) -> String {
    let (mut words, mut follows_scheme) = (Vec::new(), false);
    for word in text.split_whitespace() {
        words.push(if follows_scheme || word.contains("eyJ") { HIDDEN } else { word });
        follows_scheme = word.to_lowercase().ends_with("bearer");
    }
    words.join(" ")
}
