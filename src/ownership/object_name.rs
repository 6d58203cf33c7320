//! An object as a user names it to `--include` and `--exclude`.

use std::{fmt, str::FromStr};

use crate::object::{kinds, kinds::ObjectId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    /// In any case, singular or plural, and perhaps with `.GROUP`.
    kind: String,
    /// `None` for a cluster-scoped object, or one in the release's namespace.
    namespace: Option<String>,
    name: String,
}

impl ObjectName {
    pub fn of(id: &ObjectId) -> Self {
        let kind = match id.group() {
            "" => id.kind.to_string(),
            group => format!("{}.{group}", id.kind),
        };
        Self { kind, namespace: id.namespace().map(str::to_owned), name: id.name.to_string() }
    }

    pub fn matches(&self, id: &ObjectId, home: &str) -> bool {
        let is_in_place = || match &self.namespace {
            Some(namespace) => id.is_in(namespace),
            None => id.namespace().is_none_or(|namespace| namespace == home),
        };
        self.name == id.name && is_in_place() && self.is_kind_of(id)
    }

    fn is_kind_of(&self, id: &ObjectId) -> bool {
        let (kind, group) = self.kind.split_once('.').unwrap_or((&self.kind, id.group()));
        group == id.group()
            && [id.kind.to_string(), kinds::guess_plural(&id.kind)].iter().any(|name| name.eq_ignore_ascii_case(kind))
    }

    /// As one word of a shell's command line.
    pub fn quoted(&self) -> String {
        let text = self.to_string();
        shlex::try_quote(&text).map(String::from).unwrap_or_else(|_| text.escape_default().to_string())
    }
}

impl FromStr for ObjectName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write KIND/NAMESPACE/NAME, or KIND/NAME";
        let steps: Vec<_> = text.split('/').collect();
        match steps[..] {
            _ if steps.contains(&"") => Err(FORM),
            [kind, name] => Ok(Self { kind: kind.into(), namespace: None, name: name.into() }),
            [kind, namespace, name] => {
                Ok(Self { kind: kind.into(), namespace: Some(namespace.into()), name: name.into() })
            }
            _ => Err(FORM),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(formatter, "{}/{}", self.kind, self.name),
        }
    }
}
