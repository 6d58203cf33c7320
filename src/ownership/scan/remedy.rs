//! Commands to paste. Every word from the cluster is quoted, since RBAC names and finalizers can hold anything.

use serde_json::Value;

use crate::object::{kinds::ObjectId, release::ReleaseId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    /// It has no comment, whose words an interactive zsh would pass on as further names to delete.
    pub command: String,
    /// `None` if it only looks, or loses nothing.
    pub destroys: Option<String>,
}

/// Writes commands for one cluster.
pub struct Commands<'a> {
    pub cluster_flags: &'a [String],
}

fn quote(word: &str) -> String {
    // shlex would put JSON in double quotes, with a backslash before each of its own.
    if word.starts_with(['{', '[']) && !word.contains(|c: char| c.is_control() || ['\'', '\\'].contains(&c)) {
        return format!("'{word}'");
    }
    if let Some(quoted) = shlex::try_quote(word).ok().filter(|_| !word.contains(char::is_control)) {
        return quoted.into();
    }
    // A terminal acts on a pasted control character, whatever quotes are around it.
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("$'{}'", word.bytes().map(escape).collect::<String>())
}

impl Commands<'_> {
    fn line(&self, program: &str, words: &[&str]) -> String {
        let words = words.iter().copied().chain(self.cluster_flags.iter().map(String::as_str));
        format!("{program} {}", words.map(quote).collect::<Vec<_>>().join(" "))
    }

    /// As `KIND.GROUP/NAME`, so that no name is read as a flag, and no kind as another group's.
    fn kubectl(&self, verb: &str, id: &ObjectId, more: &[&str]) -> String {
        let kind = id.kind.to_lowercase();
        let object = match id.group() {
            "" => format!("{kind}/{}", id.name),
            group => format!("{kind}.{group}/{}", id.name),
        };
        let mut words = vec![object.as_str()];
        words.extend(id.namespace().into_iter().flat_map(|namespace| ["-n", namespace]));
        words.extend(more);
        self.line(&format!("kubectl {verb}"), &words)
    }

    pub fn describe(&self, id: &ObjectId) -> Remedy {
        Remedy { command: self.kubectl("describe", id, &[]), destroys: None }
    }

    pub fn list(&self, resource: &str) -> Remedy {
        Remedy { command: self.line("kubectl", &["get", resource, "--all-namespaces"]), destroys: None }
    }

    /// It does not wait, since a finalizer may hold the object for ever.
    pub fn delete(&self, id: &ObjectId, destroys: impl Into<String>) -> Remedy {
        Remedy { command: self.kubectl("delete --wait=false", id, &[]), destroys: Some(destroys.into()) }
    }

    pub fn patch(&self, id: &ObjectId, style: &str, patch: &Value, destroys: impl Into<String>) -> Remedy {
        let command = self.kubectl("patch", id, &["--type", style, "-p", &patch.to_string()]);
        Remedy { command, destroys: Some(destroys.into()) }
    }

    pub fn dunnage(&self, verb: &[&str], release: &ReleaseId, destroys: Option<String>) -> Remedy {
        let words = [verb, &[&release.name, "-n", &release.namespace]].concat();
        Remedy { command: self.line("dunnage", &words), destroys }
    }
}
