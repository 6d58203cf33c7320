//! The author's own chart values. Each has a default, or is required: then only whoever installs can give it.

use serde_json::Value;

use crate::{
    object::{json::Json, schema::Schema},
    spec::schema,
};

/// The top-level values, in the author's order.
#[derive(Clone, Debug, Default)]
pub struct Values(pub Vec<Declared>);

#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// With dots, from the top.
    pub name: String,
    /// A group's lacks the properties, which are its `children`.
    pub schema: Value,
    /// Null for a required value.
    pub default: Value,
    pub required: bool,
    pub is_image: bool,
    /// Whether its children are settings of their own. Otherwise they only name parts of its default.
    pub is_group: bool,
    pub children: Vec<Declared>,
}

impl Values {
    pub fn get(&self, dotted: &str) -> Option<&Declared> {
        let mut steps = dotted.split('.');
        let top = steps.next().and_then(|step| self.0.iter().find(|value| value.name == step))?;
        steps.try_fold(top, |parent, step| parent.children.iter().find(|child| child.key() == step))
    }

    /// Each value before those within it.
    pub fn all(&self) -> Vec<&Declared> {
        self.0.iter().flat_map(Declared::with_descendants).collect()
    }

    /// Visits those that are settings of their own.
    pub(super) fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Declared)) {
        fn descend(values: &mut [Declared], visit: &mut impl FnMut(&mut Declared)) {
            for value in values {
                if value.is_group { descend(&mut value.children, visit) } else { visit(value) }
            }
        }
        descend(&mut self.0, visit);
    }
}

impl Declared {
    /// The last step of its name.
    pub fn key(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn with_descendants(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(Self::with_descendants)).collect()
    }

    /// Its JSON types but null: as declared, or else its default's. Empty if they are not known.
    pub fn types(&self) -> Vec<&str> {
        types_of(&self.schema, &self.default)
    }

    pub fn element_types(&self) -> Vec<&str> {
        types_of(Schema(&self.schema).items(), &self.default[0])
    }

    pub fn admits_null(&self) -> bool {
        admits_null(Schema(&self.schema))
    }

    /// Whether zero is a setting like any other, and only null means that there is none.
    pub fn is_numeric(&self) -> bool {
        matches!(self.types()[..], ["integer" | "number"])
    }
}

fn types_of<'a>(schema: &'a Value, example: &Value) -> Vec<&'a str> {
    let mut types = schema::types(schema::resolve(schema, &Value::Null).0, None);
    types.dedup();
    if types.is_empty() && !example.is_null() {
        types.push(schema::type_of(example));
    }
    types
}

pub(super) fn admits_null(schema: Schema) -> bool {
    let types = schema.declared_type();
    types == "null"
        || types.texts().any(|name| name == "null")
        || schema.any_of().into_iter().chain(schema.one_of()).any(admits_null)
}
