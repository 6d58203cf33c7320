//! Secret data never reaches the spec: a required value takes its place, wherever the input holds it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Draft, Need, stub};
use crate::{
    check::{allowance, rules::LITERAL_SECRET, secrets::holds_private_key},
    model::{placeholder, placeholder::Part},
    object::{
        json::{Json, dotted, visit_texts},
        kinds,
    },
};

/// Text that is withheld, and the value that stands for it.
pub(super) struct Withheld {
    text: String,
    value: String,
}

/// Whether finding this text elsewhere means finding a copy, which `admin` or `5432` would not.
fn is_distinctive(text: &str) -> bool {
    let is_word = text.chars().all(|c| c.is_ascii_lowercase()) || text.chars().all(|c| c.is_ascii_digit());
    text.len() >= if is_word { 10 } else { 6 }
}

/// Whether the text at this pointer names or selects something, so that a value there would break the reference.
pub(super) fn is_reference(pointer: &str) -> bool {
    let field = pointer.rsplit('/').next().unwrap_or_default();
    ["name", "namespace", "kind", "apiVersion", "image", "mountPath"].contains(&field)
        || field.ends_with("Name")
        || ["/labels/", "/matchLabels/", "/selector/", "/rules/", "Ref/"].iter().any(|step| pointer.contains(step))
}

/// A CRD's schemas hold no placeholders.
pub(super) fn visit_settings(object: &mut Value, visit: &mut impl FnMut(&mut String, &str)) {
    let parts: &[&str] = if object.kind() == kinds::CRD { &["/spec/conversion"] } else { &[""] };
    for part in parts {
        if let Some(value) = object.pointer_mut(part) {
            visit_texts(value, part, visit);
        }
    }
}

fn is_public(object: &Value) -> bool {
    allowance(object, LITERAL_SECRET).is_some()
}

/// The API server skips line ends in base64.
pub(super) fn decode(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?).ok()
}

pub(super) fn camel_case(words: &str) -> String {
    let mut name = String::new();
    for word in words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        let word = if word == word.to_ascii_uppercase() { word.to_ascii_lowercase() } else { word.to_owned() };
        let (first, rest) = word.split_at(1);
        name += &if name.is_empty() { first.to_owned() } else { first.to_ascii_uppercase() };
        name += rest;
    }
    name
}

/// Replaces `secret` where it is not merely a part of a longer name.
fn replace_whole(text: &str, secret: &str, replacement: &str) -> String {
    let continues = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let (mut result, mut end) = (String::new(), 0);
    for (at, _) in text.match_indices(secret) {
        let is_part = text[..at].ends_with(continues) || text[at + secret.len()..].starts_with(continues);
        if !is_part || secret.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit()) {
            result += &text[end..at];
            result += replacement;
            end = at + secret.len();
        }
    }
    result + &text[end..]
}

impl Draft {
    /// Call it before anything else of the objects is copied into the spec or into a note.
    pub(super) fn withhold_secrets(&mut self, objects: &mut [Value]) {
        let mut has_key_pair = false;
        for secret in objects.iter_mut().filter(|object| kinds::is_secret(object) && !is_public(object)) {
            has_key_pair |= self.withhold_entries(secret);
        }
        for object in objects.iter_mut().filter(|object| !is_public(object)) {
            self.withhold_copies(object, has_key_pair);
        }
    }

    /// Says whether the Secret had a certificate or its key.
    fn withhold_entries(&mut self, secret: &mut Value) -> bool {
        let about = stub(secret.kind(), secret.name());
        let mut has_key_pair = false;
        for field in kinds::SECRET_FIELDS {
            for (key, entry) in secret.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten() {
                let text = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
                if entry.is_blank() || !placeholder::parts(&text).iter().any(|part| matches!(part, Part::Text(_))) {
                    continue;
                }
                has_key_pair |= key.ends_with(".key") || key.ends_with(".crt") || holds_private_key(&text);
                let purpose = format!("The key {key} of the Secret {}", self.plain_name(&about));
                let stem = self.stem(&about, key);
                *entry = json!(match (field, decode(&text)) {
                    ("stringData", _) => placeholder::value(&self.require(&stem, &text, &format!("{purpose}."))),
                    (_, Some(plain)) =>
                        placeholder::encoded_value(&self.require(&stem, &plain, &format!("{purpose}."))),
                    // Helm's values are text.
                    (_, None) => placeholder::value(&self.require(&stem, &text, &format!("{purpose}, in base64."))),
                });
                self.note_withheld(&about);
            }
        }
        has_key_pair
    }

    fn withhold_copies(&mut self, object: &mut Value, has_key_pair: bool) {
        let about = stub(object.kind(), object.name());
        self.drop_derived_annotations(object);
        let is_secret = kinds::is_secret(object);
        visit_settings(object, &mut |text, pointer| {
            if is_reference(pointer) || (is_secret && !pointer.starts_with("/metadata/")) {
                return;
            }
            let mut replaced = self.without_copies(text);
            // A new key comes with a new certificate, which the old authority did not sign.
            let authority =
                decode(&replaced).filter(|plain| pointer.ends_with("/caBundle") && !plain.trim().is_empty());
            if let Some(authority) = authority.filter(|_| has_key_pair) {
                replaced = self.require_authority(&authority);
            } else if holds_private_key(&replaced) {
                replaced = self.require_field(&about, pointer, &replaced);
            }
            if replaced != *text {
                *text = replaced;
                self.note_withheld(&about);
            }
        });
    }

    /// Tools keep a whole copy of a Secret in its annotations, and charts keep its hash in a pod's.
    fn drop_derived_annotations(&mut self, object: &mut Value) {
        let (about, is_secret) = (stub(object.kind(), object.name()), kinds::is_secret(object));
        for pointer in ["/metadata/annotations", "/spec/template/metadata/annotations"] {
            let Some(annotations) = object.pointer_mut(pointer).and_then(Value::as_object_mut) else { continue };
            annotations.retain(|key, text| {
                let is_copy =
                    is_secret && kinds::SECRET_FIELDS.iter().any(|field| text.text().contains(&format!("\"{field}\"")));
                let is_hash = !self.withheld.is_empty() && key.contains("checksum") && key.contains("secret");
                if is_copy || is_hash {
                    self.changed(
                        format!("The annotation {key} is dropped, since it was made from secret data."),
                        &about,
                    );
                }
                !is_copy && !is_hash
            });
        }
    }

    fn without_copies(&self, text: &str) -> String {
        let mut replaced = text.to_owned();
        for Withheld { text: secret, value } in &self.withheld {
            let encoded = BASE64_STANDARD.encode(secret);
            if replaced == *secret {
                return placeholder::value(value);
            }
            if replaced.contains(&encoded) || replaced.contains(secret.trim()) {
                replaced = replaced.replace(&encoded, &placeholder::encoded_value(value));
                replaced = outside_placeholders(&replaced, |text| {
                    replace_whole(text, secret.trim(), &placeholder::value(value))
                });
            }
        }
        replaced
    }

    /// The placeholder for a `caBundle`.
    pub(super) fn require_authority(&mut self, certificate: &str) -> String {
        let purpose = "The PEM certificate of the authority that signed the serving certificate.";
        placeholder::encoded_value(&self.require("caBundle", certificate, purpose))
    }

    /// The placeholder for secret text outside a Secret.
    pub(super) fn require_field(&mut self, about: &Value, pointer: &str, text: &str) -> String {
        let field = pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
        let purpose = format!("The secret in {} of the {} {}.", dotted(pointer), about.kind(), self.plain_name(about));
        placeholder::value(&self.require(&self.stem(about, &field.replace("~1", "-")), text, &purpose))
    }

    /// Declares a required value, unless one stands for this text already. Gives its name.
    fn require(&mut self, stem: &str, text: &str, purpose: &str) -> String {
        if let Some(known) = self.withheld.iter().find(|known| known.text == text) {
            return known.value.clone();
        }
        let mut name = stem.to_owned();
        for number in 2.. {
            if self.spec["values"].get(&name).is_none() {
                break;
            }
            name = format!("{stem}{number}");
        }
        self.spec["values"][&name] = json!({"type": "string", "required": true, "description": purpose});
        if is_distinctive(text.trim()) && self.view().name() != text {
            self.withheld.push(Withheld { text: text.to_owned(), value: name.clone() });
            // One secret may hold another, as a URL holds its password.
            self.withheld.sort_by_key(|known| std::cmp::Reverse(known.text.len()));
        }
        name
    }

    /// No standard value of a chart starts with `secret`.
    fn stem(&self, about: &Value, key: &str) -> String {
        let name = self.plain_name(about);
        let short = name.strip_prefix(self.view().name()).filter(|rest| rest.is_empty() || rest.starts_with('-'));
        camel_case(&format!("secret {} {key}", short.unwrap_or(&name)))
    }

    fn plain_name(&self, about: &Value) -> String {
        let text = |part| match part {
            Part::Text(text) => text.to_owned(),
            Part::Fullname => self.view().name().to_owned(),
            Part::Cut(cut) => format!("{}{}", if cut.is_of_fullname { self.view().name() } else { "" }, cut.suffix),
            _ => String::new(),
        };
        placeholder::parts(about.name()).into_iter().map(text).collect::<String>().trim_matches('-').to_owned()
    }

    pub(super) fn note_withheld(&mut self, about: &Value) {
        let what = "These held secret data, or a certificate that goes with it. It is left out, and required `values` \
                    take its place: the chart does not render without them. To upgrade a release, give what it has \
                    today.";
        self.note(Need::Decide, what, Some(about));
    }
}

/// Changes only the text between placeholders.
fn outside_placeholders(text: &str, change: impl Fn(&str) -> String) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((start, length)) =
        rest.find("${dunnage.").and_then(|start| Some((start, rest[start..].find('}')? + 1)))
    {
        result += &change(&rest[..start]);
        result += &rest[start..start + length];
        rest = &rest[start + length..];
    }
    result + &change(rest)
}
