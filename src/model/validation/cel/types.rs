//! The type that CEL gives to a field of a schema.

use std::fmt;

use crate::{
    object::{json::Json, schema::Schema},
    problem::nearest,
};

const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

#[derive(Clone)]
pub enum Type<'a> {
    /// We cannot tell, so nothing is held against it.
    Unknown,
    /// The server cannot tell either: an int-or-string.
    Dynamic,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Timestamp,
    Duration,
    Optional(Box<Type<'a>>),
    List(Box<Type<'a>>),
    Map(Box<Type<'a>>),
    Object {
        schema: Schema<'a>,
        is_resource: bool,
    },
    Metadata,
}

/// How a rule spells a field's name.
fn escape(name: &str) -> String {
    if RESERVED.contains(&name) {
        return format!("__{name}__");
    }
    name.replace("__", "__underscores__").replace('.', "__dot__").replace('-', "__dash__").replace('/', "__slash__")
}

impl<'a> Type<'a> {
    /// `None` for what a rule cannot see.
    pub fn of(schema: Schema<'a>, is_root: bool) -> Option<Self> {
        let inner = |schema| Self::of(Schema(schema), false).map(Box::new);
        Some(match (schema.declared_type().text(), schema.format()) {
            _ if schema.is_int_or_string() => Self::Dynamic,
            ("array", _) => Self::List(inner(schema.items())?),
            ("object", _) if schema.additional_properties().is_object() => {
                Self::Map(inner(schema.additional_properties())?)
            }
            ("object", _) => Self::Object { schema, is_resource: is_root || schema.is_embedded_resource() },
            ("string", Some("byte")) => Self::Bytes,
            ("string", Some("duration")) => Self::Duration,
            ("string", Some("date" | "date-time")) => Self::Timestamp,
            ("string", _) => Self::String,
            ("boolean", _) => Self::Bool,
            ("number", _) => Self::Double,
            ("integer", _) => Self::Int,
            _ => return None,
        })
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Unknown | Self::Dynamic)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Uint | Self::Double)
    }

    /// Whether the two can be compared for equality.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let takes_null = |one: &Self| {
            matches!(one, Self::Object { .. } | Self::Metadata | Self::Timestamp | Self::Duration | Self::Optional(_))
        };
        match (self, other) {
            _ if self.is_open() || other.is_open() => true,
            (Self::Null, one) | (one, Self::Null) if takes_null(one) => true,
            (Self::List(one), Self::List(other)) | (Self::Map(one), Self::Map(other)) => one.agrees_with(other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn field(&self, name: &str) -> Result<Self, String> {
        match (self, name) {
            (Self::Unknown | Self::Dynamic, _) => Ok(self.clone()),
            (Self::Optional(value), _) => Ok(Self::Optional(Box::new(value.field(name)?))),
            (Self::Map(values), _) => Ok(*values.clone()),
            (Self::Object { is_resource: true, .. }, "apiVersion" | "kind")
            | (Self::Metadata, "name" | "generateName") => Ok(Self::String),
            (Self::Object { schema, is_resource: true }, "metadata") => {
                // Where a schema declares all that every resource has, the server takes its word for the rest.
                let declares_name =
                    schema.property("metadata").is_some_and(|metadata| metadata.property("generateName").is_some());
                Ok(if declares_name { Self::Unknown } else { Self::Metadata })
            }
            (Self::Metadata, _) => {
                Err(format!("a rule sees only `name` and `generateName` of metadata, and not `{name}`"))
            }
            (Self::Object { schema, .. }, _) => {
                let is_meant = |field: &&str| escape(field) == name || (*field == name && RESERVED.contains(field));
                match schema.property_names().find(is_meant).and_then(|field| schema.property(field)) {
                    Some(field) => {
                        Self::of(field, false).ok_or_else(|| format!("a rule cannot see `{name}`, which has no type"))
                    }
                    None => {
                        let hint = nearest(name, schema.property_names())
                            .map(|near| format!(" (did you mean `{}`?)", escape(near)));
                        Err(format!("the schema has no field `{name}` there{}", hint.unwrap_or_default()))
                    }
                }
            }
            _ => Err(format!("{self} has no field `{name}`")),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unknown => "a value",
            Self::Dynamic => "an int-or-string",
            Self::Null => "null",
            Self::Bool => "a bool",
            Self::Int => "an int",
            Self::Uint => "a uint",
            Self::Double => "a double",
            Self::String => "a string",
            Self::Bytes => "bytes",
            Self::Timestamp => "a timestamp",
            Self::Duration => "a duration",
            Self::Optional(_) => "an optional",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Object { .. } | Self::Metadata => "an object",
        })
    }
}
