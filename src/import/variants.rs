//! What a chart gives only at an upgrade, or only on another kind of cluster.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Draft, Need, marks, stub};
use crate::object::{common::Object, json::Json, kinds, kinds::key};

/// The objects of one release.
pub struct Release {
    pub install: Vec<Value>,
    /// `None` if the chart cannot tell an upgrade from an install, and `Some(None)` if it refuses one.
    pub upgrade: Option<Option<Vec<Value>>>,
}

/// The first release on another kind of cluster.
pub struct Variant {
    /// Such as `on Kubernetes 1.27`.
    pub place: String,
    /// What has `import` read the chart for that cluster.
    pub flag: String,
    /// `None` if the chart refuses it.
    pub objects: Option<Vec<Value>>,
}

/// Two renderings of the same release, which show what is random in it.
#[derive(Clone, Copy)]
pub struct Usual<'a> {
    pub first: &'a [Value],
    pub again: &'a [Value],
}

#[derive(Default)]
struct Difference {
    /// Indexes in the variant.
    added: Vec<usize>,
    /// Indexes in the usual rendering.
    absent: Vec<usize>,
    changed: Vec<usize>,
}

fn key_of(object: &Value) -> (&str, Option<&str>, &str, bool) {
    (object.kind(), Object(object).namespace(), object.name(), kinds::is_hook(object))
}

/// Whether `variant` differs in a part that is not random.
fn differs(first: &Value, again: &Value, variant: &Value) -> bool {
    match first {
        _ if first == again => first != variant,
        Value::Object(entries) => {
            let mut keys = entries.keys().chain(variant.entries().map(|(key, _)| key));
            keys.any(|key| differs(&first[key], &again[key], &variant[key]))
        }
        Value::Array(items) => {
            items.len() != variant.list().len()
                || (0..items.len()).any(|at| differs(&first[at], &again[at], &variant[at]))
        }
        _ => false,
    }
}

/// The position of the counterpart of an object with a random name: of its kind and events, with the most of its name.
fn most_alike<'a>(object: &Value, candidates: impl Iterator<Item = &'a Value>) -> Option<usize> {
    let is_alike =
        |other: &Value| other.kind() == object.kind() && other.annotation(key::HOOK) == object.annotation(key::HOOK);
    let shared = |other: &Value| object.name().chars().zip(other.name().chars()).take_while(|(a, b)| a == b).count();
    candidates.enumerate().filter(|(_, other)| is_alike(other)).max_by_key(|(_, other)| shared(other)).map(|(at, _)| at)
}

impl Usual<'_> {
    fn compare(self, variant: &[Value]) -> Difference {
        let mut unmatched: HashMap<_, _> = variant.iter().enumerate().map(|(at, it)| (key_of(it), at)).collect();
        let mut matches: Vec<_> = self.first.iter().map(|object| unmatched.get(&key_of(object)).copied()).collect();
        for object in self.first {
            unmatched.remove(&key_of(object));
        }
        let mut difference = Difference { added: unmatched.into_values().collect(), ..Difference::default() };
        difference.added.sort_unstable();
        for (index, (first, again)) in self.first.iter().zip(self.again).enumerate() {
            if matches[index].is_none() && first.name() != again.name() {
                let like = most_alike(first, difference.added.iter().map(|at| &variant[*at]));
                matches[index] = like.map(|position| difference.added.remove(position));
            }
            match matches[index] {
                None => difference.absent.push(index),
                Some(at) if differs(first, again, &variant[at]) => difference.changed.push(index),
                Some(_) => {}
            }
        }
        difference
    }
}

/// The events of a hook, but for an install's.
fn later_events(object: &Value) -> Vec<&str> {
    let events = object.annotation(key::HOOK).split(',').map(str::trim);
    events.filter(|event| !event.is_empty() && !event.ends_with("-install")).collect()
}

impl Release {
    /// The install's objects, and then those of the upgrade at these indexes, as hooks that no install runs.
    pub(super) fn with_upgrade_hooks(self, indexes: &[usize]) -> Vec<Value> {
        let (mut objects, upgrade) = (self.install, self.upgrade.flatten().unwrap_or_default());
        for hook in indexes.iter().filter_map(|index| upgrade.get(*index)).filter(|hook| kinds::is_hook(hook)) {
            let mut copy = hook.clone();
            copy["metadata"]["annotations"][key::HOOK] = json!(later_events(hook).join(","));
            objects.push(copy);
        }
        objects
    }
}

impl Draft {
    fn note_marked<'a>(&mut self, need: Need, what: &str, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            self.note(need, what, Some(&stub(object.kind(), &marks::shown(object.name()))));
        }
    }

    /// `outcome` ends each note.
    fn note_difference(&mut self, usual: Usual, variant: &[Value], found: Difference, place: &str, outcome: &str) {
        let lists = [
            (format!("The chart gives these only {place}, and the spec lacks them."), found.added, variant),
            (format!("The chart leaves these out {place}, and the spec always has them."), found.absent, usual.first),
            (format!("The chart gives these differently {place}, and the spec does not."), found.changed, usual.first),
        ];
        for (what, indexes, objects) in lists {
            self.note_marked(Need::Decide, &format!("{what} {outcome}"), indexes.into_iter().map(|at| &objects[at]));
        }
    }

    pub(super) fn compare_variant(&mut self, usual: Usual, Variant { place, flag, objects }: &Variant) {
        let Some(objects) = objects else {
            return self.decide(format!("The chart refuses to render {place}, and the new one does not."));
        };
        let outcome = format!("To read the chart for such a cluster, import with {flag}.");
        self.note_difference(usual, objects, usual.compare(objects), place, &outcome);
    }

    /// Gives the indexes of the upgrade's hooks that the spec can have as they are.
    pub(super) fn compare_upgrade(&mut self, usual: Usual, upgrade: Option<&[Value]>) -> Vec<usize> {
        let Some(upgrade) = upgrade else {
            self.decide(
                "The chart does not render as an upgrade with these values and no cluster, so what it gives only then \
                 is not in the spec. Give the values that `helm template --is-upgrade` asks for, and import again.",
            );
            return Vec::new();
        };
        let mut found = usual.compare(upgrade);
        let hooks: Vec<_> = found.added.extract_if(.., |at| !later_events(&upgrade[*at]).is_empty()).collect();
        let what = "The chart gives these hooks only at an upgrade. They are in the spec, and no install runs them.";
        self.note_marked(Need::Changed, what, hooks.iter().map(|at| &upgrade[*at]));
        // It makes no difference whether an upgrade renders a hook that only an install runs.
        let matters = |object: &Value| !kinds::is_hook(object) || !later_events(object).is_empty();
        found.added.retain(|at| matters(&upgrade[*at]));
        found.absent.retain(|at| matters(&usual.first[*at]));
        found.changed.retain(|at| matters(&usual.first[*at]));
        let outcome = "It has what an install gives: make sure that this suits an upgrade.";
        self.note_difference(usual, upgrade, found, "at an upgrade", outcome);
        hooks
    }
}
