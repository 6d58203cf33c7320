//! What a chart makes anew at each rendering is a secret, or is made from one: no rendering of it may be kept.

use serde_json::Value;

use super::{
    Draft, Need,
    secrets::{decode, is_reference, visit_settings},
    stub,
};
use crate::{
    model::placeholder,
    object::json::{Json, unescape_step},
};

pub(super) const FROZEN: &str = "These have a name, a label or a number that differs at each rendering. One \
    rendering is now fixed in the spec: replace it.";

/// The part of `text` that differs from `other`, widened to whole words.
fn differing<'a>(text: &'a str, other: &str) -> (&'a str, &'a str, &'a str) {
    // Two keys or certificates share more than their headers, and are of use only whole.
    if text.contains("-----BEGIN") {
        return ("", text, "");
    }
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(ours, theirs)| ours == theirs).map(|(ours, _)| ours.len_utf8()).sum()
    };
    let head = &text[..shared(&mut text.chars().zip(other.chars()))];
    let (before, rest) = text.split_at(head.rfind([' ', '\n', '=', ':', '"', '\'']).map_or(0, |at| at + 1));
    let tail = &rest[rest.len() - shared(&mut rest.chars().rev().zip(other.chars().rev()))..];
    let after = tail.find([' ', '\n', '@', '"', '\'']).map_or("", |at| &tail[at..]);
    (before, &rest[..rest.len() - after.len()], after)
}

impl Draft {
    /// `first` is `object` as it was before its known secrets were withheld, and `second` is another rendering of it.
    /// `random_names` are the names of objects that differ between the two.
    pub(super) fn withhold_random(
        &mut self,
        object: &mut Value,
        (first, second): (&Value, &Value),
        random_names: &[&str],
    ) {
        let about = stub(object.kind(), object.name());
        if without_texts(first) != without_texts(second) {
            self.note(Need::Decide, FROZEN, Some(&about));
        }
        let mut annotations = Vec::new();
        visit_settings(object, &mut |text, pointer| {
            let [ours, theirs] = [first, second].map(|rendering| rendering.pointer(pointer).map_or("", Json::text));
            if ours == theirs {
                return;
            }
            let (before, random, after) = differing(ours, theirs);
            if is_reference(pointer) || random_names.iter().any(|name| ours.contains(name)) {
                return self.note(Need::Decide, FROZEN, Some(&about));
            }
            if text != ours {
                // A known secret is gone from it. If more of it is random, the two can no longer be told apart.
                if !is_explained(text, theirs) {
                    *text = self.require_field(&about, pointer, ours);
                }
            } else if let Some((parent, key)) =
                pointer.rsplit_once('/').filter(|(parent, _)| parent.ends_with("/annotations"))
            {
                return annotations.push((parent.to_owned(), unescape_step(key)));
            } else if pointer.ends_with("/caBundle") {
                *text = self.require_authority(&decode(ours).unwrap_or_else(|| ours.to_owned()));
            } else {
                *text = format!("{before}{}{after}", self.require_field(&about, pointer, random));
            }
            self.note_withheld(&about);
        });
        for (parent, key) in annotations {
            object.pointer_mut(&parent).map(|entries| entries.take_key(&key));
            self.changed(format!("The annotation {key} is dropped, since it differs at each rendering."), &about);
        }
    }
}

/// What no placeholder can stand for.
fn without_texts(object: &Value) -> Value {
    let mut rest = object.clone();
    visit_settings(&mut rest, &mut |text, _| text.clear());
    rest
}

/// Whether all that is left between the placeholders of `text` is in the other rendering too.
fn is_explained(text: &str, other: &str) -> bool {
    placeholder::parts(text).into_iter().all(|part| match part {
        placeholder::Part::Text(fixed) => other.contains(fixed),
        _ => true,
    })
}
