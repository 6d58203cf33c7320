//! Ports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ValueName, value_ref::placeholder};

/// A port's number, or the placeholder of a value that holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Port {
    Number(u16),
    Value(String),
}

impl Port {
    pub(super) fn of_value(value: impl ValueName<u16>) -> Self {
        Self::Value(placeholder("values", &value.into_name()))
    }
}

impl From<u16> for Port {
    fn from(number: u16) -> Self {
        Self::Number(number)
    }
}

impl JsonSchema for Port {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Port".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["integer", "string"], "format": "uint16", "minimum": 1, "maximum": 65535})
    }
}

/// How a port is spoken to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scheme {
    #[default]
    Http,
    Https,
}
