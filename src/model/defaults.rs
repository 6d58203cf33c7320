//! The package with each value at its default. A bundle and plain manifests are no more than that, since they have no
//! templates.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};

use super::{
    Model, Object, Operand, Webhook, Workload, placeholder, placeholder::Part, resources::CONTAINER_LISTS,
    values::Declared,
};
use crate::{
    object::{json, json::Json, kinds::ObjectId, pod::Container},
    spec::{Account, Rule, Target},
};

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A value's strings are text, whatever they hold.
fn escaped(mut value: Value) -> Value {
    json::visit_texts(&mut value, "", &mut |text, _| *text = placeholder::escape(text));
    value
}

/// The model as one kind of package has it.
#[derive(Clone, Copy)]
pub struct Defaults<'a> {
    model: &'a Model,
    target: Target,
}

impl Model {
    pub fn defaults(&self, target: Target) -> Defaults<'_> {
        Defaults { model: self, target }
    }
}

impl<'a> Defaults<'a> {
    /// What the spec sets in place of some defaults, and the field in which it does.
    pub fn settings(self) -> Option<(&'a Map<String, Value>, &'static str)> {
        match self.target {
            Target::Helm => None,
            Target::Olm => Some((&self.model.spec.olm.values, "olm/values")),
            Target::Manifests => Some((&self.model.spec.manifests.values, "manifests/values")),
        }
    }

    /// The value with this dotted name.
    fn value(self, name: &str) -> Value {
        let Some(declared) = self.model.values.get(name) else { return Value::Null };
        if declared.is_group {
            let parts = declared.children.iter().map(|child| (child, self.value(&child.name)));
            let given = parts.filter(|(child, value)| !(child.required && value.is_null()));
            return json::object(given.map(|(child, value)| (child.key(), value)));
        }
        // A setting may give the whole that this is a part of.
        let given = self.settings().into_iter().flat_map(|(settings, _)| settings).find_map(|(whole, value)| {
            let path = name.strip_prefix(whole).filter(|path| path.is_empty() || path.starts_with('.'))?;
            Some(path.split('.').skip(1).fold(value, |value, step| &value[step]))
        });
        given.unwrap_or(&declared.default).clone()
    }

    /// Whether the package has what this `when` switches.
    pub fn is_on(self, when: Option<&str>) -> bool {
        when.is_none_or(|name| self.value(name) == true)
    }

    /// As a template's `if` decides, except that zero counts for a number.
    fn is_set(self, name: &str) -> bool {
        let value = self.value(name);
        let is_zero = value.as_f64() == Some(0.0) && !self.model.values.get(name).is_some_and(Declared::is_numeric);
        !(value.is_blank() || value == false || is_zero)
    }

    fn keeps(self, item: &Value) -> bool {
        placeholder::controls(item).into_iter().all(|part| match part {
            Part::When(name) => self.is_on(Some(name)),
            Part::Optional(name) => self.is_set(name),
            _ => true,
        })
    }

    /// Fills what depends on values or on the version. The release's names stay placeholders.
    pub fn fill_values(self, value: &mut Value) {
        self.fill(value, &Value::Null);
    }

    /// As [`Self::fill_values`], for what is always text.
    pub fn fill_values_in(self, text: &str) -> String {
        self.fill_text(text, &Value::Null)
    }

    /// `element` is what `each` stands for.
    fn fill(self, value: &mut Value, element: &Value) {
        match value {
            Value::String(text) if text.starts_with(placeholder::TYPED) => {
                *value = escaped(match placeholder::whole(text) {
                    Some(Part::Value(name) | Part::Optional(name)) => self.value(name),
                    _ => element.clone(),
                });
            }
            Value::String(text) if placeholder::occurs_in(text) => *text = self.fill_text(text, element),
            Value::Array(items) => {
                *items = std::mem::take(items).into_iter().flat_map(|item| self.expand(item)).collect()
            }
            Value::Object(entries) => entries.retain(|_, entry| {
                let was_there = !entry.is_blank();
                self.fill(entry, element);
                // The chart has null for both, which Kubernetes reads as absent.
                !(was_there && (entry.is_null() || *entry == json!([])))
            }),
            _ => {}
        }
    }

    /// A list item, as often as it occurs.
    fn expand(self, mut item: Value) -> Vec<Value> {
        if !self.keeps(&item) {
            return Vec::new();
        }
        let repeated = placeholder::controls(&item).into_iter().find(|part| matches!(part, Part::Each(_)));
        let Some(elements) = repeated.and_then(Part::value_name).map(|name| self.value(name)) else {
            self.fill_values(&mut item);
            return vec![item];
        };
        let copy_for = |element| {
            let mut copy = item.clone();
            self.fill(&mut copy, element);
            copy
        };
        elements.list().iter().map(copy_for).collect()
    }

    fn fill_text(self, text: &str, element: &Value) -> String {
        placeholder::replace(text, |part| match part {
            Part::Version => Some(self.model.spec.version.clone()),
            Part::Image => Some(self.model.operator_image().to_owned()),
            Part::When(_) | Part::Typed => Some(String::new()),
            Part::Each(_) => Some(as_text(element)),
            Part::EncodedValue(name) => Some(BASE64_STANDARD.encode(as_text(&self.value(name)))),
            other => other.value_name().map(|name| as_text(&self.value(name))),
        })
    }

    fn rules_that_are_on(self, rules: &[Rule]) -> Vec<Rule> {
        let on = rules.iter().filter(|rule| self.is_on(rule.when.as_deref()));
        on.map(|rule| Rule { when: None, ..rule.clone() }).collect()
    }

    pub fn runs(self, workload: &Workload) -> bool {
        workload.is_for(self.target) && self.is_on(workload.spec.when.as_deref())
    }

    /// Without the containers, volumes and rules that are off.
    pub fn switched(self, workload: &Workload) -> Workload {
        let mut switched = workload.clone();
        let spec = &mut switched.spec;
        let mut retain = |list: &str, keeps: &dyn Fn(&str) -> bool| {
            let Some(Value::Array(items)) = spec.pod.get_mut(list).filter(|items| !items.is_blank()) else { return };
            items.retain(|item| keeps(item["name"].text()));
            if items.is_empty() {
                spec.pod.take_key(list);
            }
        };
        for list in CONTAINER_LISTS {
            retain(list, &|name| self.is_on(workload.container_switch(name)));
        }
        retain("volumes", &|name| workload.volume_switches(name).into_iter().any(|when| self.is_on(when)));
        for rules in [&mut spec.rules, &mut spec.own_rules, &mut spec.cluster_rules] {
            *rules = self.rules_that_are_on(rules);
        }
        let main = workload.main_container().map(Container::name);
        switched.main = spec.pod["containers"].list().iter().position(|one| one["name"].as_str() == main).unwrap_or(0);
        switched
    }

    /// With the switches applied, and the values in each pod and `spec` filled.
    pub fn workloads(self) -> Vec<Workload> {
        let filled = |workload| {
            let mut workload = self.switched(workload);
            self.fill_values(&mut workload.spec.pod);
            self.fill_values(&mut workload.spec.spec);
            workload
        };
        self.model.workloads.iter().filter(|workload| self.runs(workload)).map(filled).collect()
    }

    pub fn accounts(self) -> Vec<Account> {
        let switched = |account: &Account| {
            let mut account = account.clone();
            account.rules = self.rules_that_are_on(&account.rules);
            account.cluster_rules = self.rules_that_are_on(&account.cluster_rules);
            account
        };
        self.model.spec.accounts.iter().map(switched).collect()
    }

    pub fn operands(self) -> Vec<&'a Operand> {
        let is_made = |operand: &&Operand| {
            let makers = self.model.makers_of(operand);
            makers.is_empty() || makers.into_iter().any(|workload| self.runs(workload))
        };
        self.model.operands.iter().filter(is_made).collect()
    }

    pub fn objects(self) -> impl Iterator<Item = &'a Object> {
        let on = move || self.model.objects_for(self.target).filter(move |extra| self.is_on(extra.when.as_deref()));
        let own: Vec<_> =
            on().filter(|extra| extra.target == Some(self.target)).map(|it| ObjectId::of(&it.object)).collect();
        // The manifests have the chart's objects, but for those of which they have one of their own.
        on().filter(move |extra| {
            let id = ObjectId::of(&extra.object);
            extra.target.is_none_or(|only| only == self.target) || !own.iter().any(|own| own.key() == id.key())
        })
    }

    pub(super) fn webhooks_among(self, all: &[Webhook]) -> Vec<Webhook> {
        let is_on = |webhook: &&Webhook| webhook.when.iter().all(|when| self.is_on(Some(when)));
        all.iter().filter(|webhook| self.target.holds(webhook.target)).filter(is_on).cloned().collect()
    }

    /// The required values in `part`, but for those in list items that are left out.
    fn required_in(self, part: &Value) -> Vec<&str> {
        let is_required = |name: &&str| self.model.values.get(name).is_some_and(|value| value.required);
        let mut names: Vec<_> = match part {
            Value::Array(items) => {
                items.iter().filter(|item| self.keeps(item)).flat_map(|item| self.required_in(item)).collect()
            }
            Value::Object(entries) => entries.values().flat_map(|entry| self.required_in(entry)).collect(),
            text => {
                placeholder::parts(text.text()).into_iter().filter_map(Part::value_name).filter(is_required).collect()
            }
        };
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The required values that `part` needs, and that have no setting.
    pub fn missing_in(self, part: &Value) -> Vec<&str> {
        if !self.model.values.all().iter().any(|value| value.required) {
            return Vec::new();
        }
        self.required_in(part).into_iter().filter(|name| self.value(name).is_null()).collect()
    }
}
