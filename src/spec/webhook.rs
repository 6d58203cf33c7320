//! Admission and conversion webhooks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Kind, Operation, Port, Target, Trace, ValueName, builder, builder::without_unset};

/// A webhook that a workload serves. Its certificate is at `/tmp/k8s-webhook-server/serving-certs/tls.{crt,key}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name", "type", "path"]))]
pub struct Webhook {
    /// A name of at least three parts, such as `validate.widgets.example.com`.
    pub(crate) name: String,
    /// What it does.
    pub(crate) r#type: WebhookType,
    /// The workload that serves it. The first, unless given.
    pub(crate) workload: Option<String>,
    /// The container's port: a number, or `${dunnage.values.NAME}`. 9443, unless given.
    pub(crate) port: Option<Port>,
    /// The URL path.
    pub(crate) path: String,
    /// The requests that an admission webhook sees.
    #[schemars(with = "Vec<super::schema::RuleWithOperations>")]
    pub(crate) rules: Vec<Value>,
    /// The names of the CRDs that a conversion webhook converts.
    pub(crate) crds: Vec<String>,
    /// Further fields of the Kubernetes webhook, such as `failurePolicy`, `timeoutSeconds` or `objectSelector`.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub(crate) options: Value,
    /// Puts it in one kind of package only.
    pub(crate) target: Option<Target>,
    /// The name of a boolean among `values` that switches an admission webhook on.
    pub(crate) when: Option<String>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// What a webhook does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum WebhookType {
    #[default]
    Validating,
    Mutating,
    Conversion,
}

impl Webhook {
    /// A validating admission webhook.
    #[track_caller]
    pub fn validating(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { name: name.into(), path: path.into(), trace: Trace::here(), ..Self::default() }
    }

    /// A mutating admission webhook.
    #[track_caller]
    pub fn mutating(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { r#type: WebhookType::Mutating, ..Self::validating(name, path) }
    }

    /// A conversion webhook.
    #[track_caller]
    pub fn conversion(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { r#type: WebhookType::Conversion, ..Self::validating(name, path) }
    }

    /// Sends it these operations on a kind. The API server converts each object to the kind's version first, so the
    /// handler can read it as that type.
    #[must_use]
    #[track_caller]
    pub fn sees(mut self, kind: Kind, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.trace.mark(format!("/rules/{}", self.rules.len()));
        self.rules.push(json!({
            "apiGroups": [kind.group()],
            "apiVersions": [kind.version()],
            "operations": Operation::words(operations),
            "resources": [kind.plural],
        }));
        self
    }

    /// Converts between the versions of one of the package's kinds.
    #[must_use]
    #[track_caller]
    pub fn converts(self, kind: Kind) -> Self {
        self.crd(kind.crd_name())
    }

    /// The chart value that holds the container's port.
    #[must_use]
    #[track_caller]
    pub fn port_from(mut self, value: impl ValueName<u16>) -> Self {
        self.trace.mark("/port");
        self.port = Some(Port::of_value(value));
        self
    }

    /// Further fields of the Kubernetes webhook, such as `failurePolicy`: JSON, or a `ValidatingWebhook` or
    /// `MutatingWebhook` of any k8s-openapi version with the rest at its default.
    #[must_use]
    #[track_caller]
    pub fn options(mut self, options: impl Serialize) -> Self {
        let unset = ["name", "clientConfig", "admissionReviewVersions", "sideEffects"];
        self.options = without_unset(self.trace.json("/options", options), &unset);
        self
    }

    /// Sends it `operations`, such as `CREATE`, on a resource in any version.
    #[must_use]
    #[track_caller]
    pub fn on(mut self, operations: &[&str], group: &str, resource: &str) -> Self {
        self.trace.mark(format!("/rules/{}", self.rules.len()));
        self.rules.push(
            json!({"apiGroups": [group], "apiVersions": ["*"], "operations": operations, "resources": [resource]}),
        );
        self
    }

    builder! {
        /// The workload that serves it, if not the first.
        some workload(workload: impl Into<String>);
        /// The container's port, if not 9443.
        some port(port: u16);
        /// The name of a CRD that it converts.
        add crd(crds: impl Into<String>);
        /// Puts it in one kind of package only.
        some only(target: Target);
        /// The boolean value that switches it on.
        switch when(when);
    }
}
