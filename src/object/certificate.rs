//! cert-manager's objects, as far as they concern a webhook.

use serde_json::Value;

use super::{common::Object, json::Json, view::view};

/// On a webhook configuration or a CRD: the Certificate whose authority it gets, as `NAMESPACE/NAME`.
pub const INJECT_CA: &str = "cert-manager.io/inject-ca-from";

view! {
    Certificate<'a> {
        secret: &'a str = "spec" / "secretName";
    }
}

pub fn is_of_cert_manager(object: &Value) -> bool {
    Object(object).api_version() == "cert-manager.io/v1"
}

pub fn is_certificate(object: &Value) -> bool {
    is_of_cert_manager(object) && object.kind() == "Certificate"
}

/// Whether `object` is a Certificate whose authority one of `clients` trusts.
pub fn serves_any<'a>(object: &Value, clients: impl IntoIterator<Item = &'a Value>) -> bool {
    let trusts = |client: &Value| client.annotation(INJECT_CA).rsplit('/').next() == Some(object.name());
    is_certificate(object) && clients.into_iter().any(trusts)
}
