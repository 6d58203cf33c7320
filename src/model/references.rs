//! Whether each placeholder names something that exists, and stands where it can work.

use serde_json::Value;

use super::{Resolver, placeholder, placeholder::Part};
use crate::{
    object::json::{child_pointer, visit_texts},
    problem::{Place, suggest},
};

/// A list item of these is too large a thing to vanish because one of its fields is empty.
const OWN_SWITCHES: [&str; 2] = ["containers", "initContainers"];

impl Resolver<'_> {
    pub(super) fn check_placeholders(&mut self, value: &mut Value, place: &Place) {
        if !placeholder::occurs_within(value) {
            return;
        }
        visit_texts(value, "", &mut |text, pointer| {
            for part in placeholder::parts(text) {
                self.check_reference(part, place.at(pointer));
            }
        });
        self.refuse_controls(value, place, "is in no list");
        self.check_lists(value, "", place);
    }

    fn check_reference(&mut self, part: Part, place: Place) {
        let workloads = || self.spec.workloads.iter().map(|workload| workload.name.as_str());
        let (name, remedy) = match (part, part.value_name()) {
            (Part::When(name), _) => return self.check_switch(Some(name), place),
            (_, Some(name)) if self.values.get(name).is_some() => return self.check_use(part, name, place),
            (_, Some(name)) => (name, suggest(name, self.values.all().into_iter().map(|value| value.name.as_str()))),
            (Part::ServiceAccount(name), _) if !workloads().any(|known| known == name) => {
                (name, suggest(name, workloads()))
            }
            (Part::Typed, _) => ("typed", suggest("", placeholder::KNOWN)),
            (Part::Unknown(name), _) => {
                (name, suggest(name, placeholder::KNOWN) + " Write $${dunnage. for the text itself.")
            }
            _ => return,
        };
        self.problems.error(place, format!("a placeholder names `{name}`, which is not known"), remedy);
    }

    fn check_use(&mut self, part: Part, name: &str, place: Place) {
        let Some(value) = self.values.get(name) else { return };
        let special = value.with_descendants().into_iter().skip(1).find(|inner| inner.required || inner.is_image);
        let (cause, remedy) = match (part, special) {
            (_, Some(inner)) => (
                format!("`{name}` cannot be used whole, since `{}` is required or an image", inner.name),
                "Name its parts one by one.",
            ),
            (Part::Each(_), _) if value.types() != ["array"] => {
                (format!("`{name}` is not a list"), "Declare it like {type: array, default: []}.")
            }
            (Part::Optional(_), _) if value.required => {
                (format!("`{name}` is required, so it is never left out"), "Use ${dunnage.values.NAME}.")
            }
            _ => return,
        };
        self.problems.error(place, cause, remedy);
    }

    /// Reports the placeholders that would leave `item` out, or repeat it.
    pub(super) fn refuse_controls(&mut self, item: &Value, place: &Place, because: &str) {
        for part in placeholder::controls(item) {
            let cause = format!("{} leaves out or repeats an item of a list, and this one {because}", part.source());
            let remedy = "Use ${dunnage.values.NAME}; or give the object, workload, container or rule a `when`.";
            self.problems.error(place.clone(), cause, remedy);
        }
    }

    fn check_lists(&mut self, value: &Value, key: &str, place: &Place) {
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| placeholder::occurs_within(item)) {
                    let place = place.at(index);
                    let repeats = placeholder::controls(item).into_iter().filter(|part| matches!(part, Part::Each(_)));
                    if OWN_SWITCHES.contains(&key) {
                        self.refuse_controls(item, &place, "would take the whole container");
                    } else if repeats.count() > 1 {
                        let cause = "the item would be repeated for two lists";
                        self.problems.error(place.clone(), cause, "Give each list an item of its own.");
                    }
                    self.check_lists(item, "", &place);
                }
            }
            Value::Object(entries) => {
                for (key, entry) in entries.iter().filter(|(_, entry)| entry.is_array() || entry.is_object()) {
                    self.check_lists(entry, key, &place.at(child_pointer("", key)));
                }
            }
            _ => {}
        }
    }
}
