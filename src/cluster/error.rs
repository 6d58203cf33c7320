//! Why a request failed. Callers tell failures apart by status and [`Refusal`], never by their text.

use std::{fmt, time::Duration};

use serde_json::Value;

use crate::object::view::view;

/// The code of an error without an answer.
pub(super) const NO_ANSWER: u16 = 0;

#[derive(Clone, Debug)]
pub struct ApiError {
    pub code: u16,
    pub refusal: Refusal,
    /// Safe to print: the values that the server quoted are hidden.
    pub message: String,
    pub(super) retry_after: Option<Duration>,
}

pub type Reply<T> = Result<T, ApiError>;

view! {
    /// The body of a refusal.
    Failure<'a> {
        message: Option<&'a str> = "message";
        causes: Vec<FailureCause<'a>> = "details" / "causes";
    }

    FailureCause<'a> {
        reason: &'a str = "reason";
        message: &'a str = "message";
        field: &'a str = "field";
    }
}

/// The causes that dunnage acts on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    UnknownKind,
    NamespaceTerminating,
    /// With the field.
    Immutable(String),
    /// The caller's own roles do not allow it.
    Rbac,
    /// With the name of the admission webhook that could not be reached.
    DeadWebhook(String),
    DeadConversion,
    OverQuota,
    PodSecurity,
    /// The namespace is so new that it has no ServiceAccount or quota status yet.
    NamespaceNotReady,
    Other,
}

impl Refusal {
    /// From a `Status`. Admission plugins all answer `Forbidden` with no cause, so only their words tell them apart.
    pub(super) fn of(status: &Value) -> Self {
        let (causes, message) = (Failure(status).causes(), Failure(status).message().unwrap_or_default());
        if causes.iter().any(|cause| cause.reason() == "NamespaceTerminating") {
            return Self::NamespaceTerminating;
        }
        let is_fixed = |cause: &&FailureCause| {
            ["field is immutable", "updates to statefulset spec"].iter().any(|words| cause.message().contains(words))
        };
        if let Some(cause) = causes.iter().find(is_fixed) {
            return Self::Immutable(cause.field().into());
        }
        if let Some((name, _)) =
            message.split_once("failed calling webhook \"").and_then(|(_, rest)| rest.split_once('"'))
        {
            return Self::DeadWebhook(name.into());
        }
        let by_words = [
            ("conversion webhook", Self::DeadConversion),
            ("cannot create resource", Self::Rbac),
            ("exceeded quota", Self::OverQuota),
            ("violates PodSecurity", Self::PodSecurity),
            ("serviceaccount \"default\" not found", Self::NamespaceNotReady),
            ("status unknown for quota", Self::NamespaceNotReady),
        ];
        by_words.into_iter().find(|(words, _)| message.contains(words)).map_or(Self::Other, |(_, refusal)| refusal)
    }
}

impl ApiError {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, refusal: Refusal::Other, message: message.into(), retry_after: None }
    }

    pub fn because(self, refusal: Refusal) -> Self {
        Self { refusal, ..self }
    }

    pub(super) fn unknown_kind(kind: &str) -> Self {
        Self::new(404, format!("the cluster has no kind {kind}")).because(Refusal::UnknownKind)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == 403
    }

    pub fn dead_webhook(&self) -> Option<&str> {
        match &self.refusal {
            Refusal::DeadWebhook(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

pub fn absent_as_none<T>(reply: Reply<T>) -> Reply<Option<T>> {
    match reply {
        Err(error) if error.code == 404 => Ok(None),
        other => other.map(Some),
    }
}
