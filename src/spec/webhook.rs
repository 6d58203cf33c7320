//! Admission and conversion webhooks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Port, Target, builder};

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
    pub fn validating(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { name: name.into(), path: path.into(), ..Self::default() }
    }

    /// A mutating admission webhook.
    pub fn mutating(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { r#type: WebhookType::Mutating, ..Self::validating(name, path) }
    }

    /// A conversion webhook.
    pub fn conversion(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { r#type: WebhookType::Conversion, ..Self::validating(name, path) }
    }

    /// Sends it `operations`, such as `CREATE`, on a resource in any version.
    #[must_use]
    pub fn on(mut self, operations: &[&str], group: &str, resource: &str) -> Self {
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
        /// Further fields of the Kubernetes webhook, such as `failurePolicy`.
        json options(options);
        /// Puts it in one kind of package only.
        some only(target: Target);
    }
}
