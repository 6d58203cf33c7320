//! The package with each value at its default. A bundle is no more than that, since OLM has no templates.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    Model, Object, Operand, Workload, placeholder, placeholder::Part, resources::CONTAINER_LISTS, values::Declared,
};
use crate::{
    object::{common, json, json::Json, pod::Container},
    problem::{Place, Problems},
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

impl Model {
    /// The value with this dotted name, as the bundle has it.
    fn bundle_value(&self, name: &str) -> Value {
        let Some(declared) = self.values.get(name) else { return Value::Null };
        if declared.is_group {
            let parts = declared.children.iter().map(|child| (child, self.bundle_value(&child.name)));
            let given = parts.filter(|(child, value)| !(child.required && value.is_null()));
            return json::object(given.map(|(child, value)| (child.key(), value)));
        }
        // `olm.values` may give the whole that this is a part of.
        let given = self.spec.olm.values.iter().find_map(|(whole, value)| {
            let path = name.strip_prefix(whole).filter(|path| path.is_empty() || path.starts_with('.'))?;
            Some(path.split('.').skip(1).fold(value, |value, step| &value[step]))
        });
        given.unwrap_or(&declared.default).clone()
    }

    /// Whether the bundle has what this `when` switches.
    pub fn is_on(&self, when: Option<&str>) -> bool {
        when.is_none_or(|name| self.bundle_value(name) == true)
    }

    /// As a template's `if` decides, except that zero counts for a number.
    fn is_set(&self, name: &str) -> bool {
        let value = self.bundle_value(name);
        let is_zero = value.as_f64() == Some(0.0) && !self.values.get(name).is_some_and(Declared::is_numeric);
        !(value.is_blank() || value == false || is_zero)
    }

    fn keeps(&self, item: &Value) -> bool {
        placeholder::controls(item).into_iter().all(|part| match part {
            Part::When(name) => self.is_on(Some(name)),
            Part::Optional(name) => self.is_set(name),
            _ => true,
        })
    }

    /// Fills what depends on values or on the version. The release's names stay placemakers.
    pub fn fill_values(&self, value: &mut Value) {
        self.fill(value, &Value::Null);
    }

    /// As [`Self::fill_values`], for what is always text.
    pub fn fill_values_in(&self, text: &str) -> String {
        self.fill_text(text, &Value::Null)
    }

    /// `element` is what `each` stands for.
    fn fill(&self, value: &mut Value, element: &Value) {
        match value {
            Value::String(text) if text.starts_with(placeholder::TYPED) => {
                *value = escaped(match placeholder::whole(text) {
                    Some(Part::Value(name) | Part::Optional(name)) => self.bundle_value(name),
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
    fn expand(&self, mut item: Value) -> Vec<Value> {
        if !self.keeps(&item) {
            return Vec::new();
        }
        let repeated = placeholder::controls(&item).into_iter().find(|part| matches!(part, Part::Each(_)));
        let Some(elements) = repeated.and_then(Part::value_name).map(|name| self.bundle_value(name)) else {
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

    fn fill_text(&self, text: &str, element: &Value) -> String {
        placeholder::replace(text, |part| match part {
            Part::Version => Some(self.spec.version.clone()),
            Part::Image => Some(self.operator_image().to_owned()),
            Part::When(_) | Part::Typed => Some(String::new()),
            Part::Each(_) => Some(as_text(element)),
            Part::EncodedValue(name) => Some(BASE64_STANDARD.encode(as_text(&self.bundle_value(name)))),
            other => other.value_name().map(|name| as_text(&self.bundle_value(name))),
        })
    }

    fn rules_that_are_on(&self, rules: &[Rule]) -> Vec<Rule> {
        let on = rules.iter().filter(|rule| self.is_on(rule.when.as_deref()));
        on.map(|rule| Rule { when: None, ..rule.clone() }).collect()
    }

    fn is_in_bundle(&self, workload: &Workload) -> bool {
        workload.is_for(Target::Olm) && self.is_on(workload.spec.when.as_deref())
    }

    /// Without the containers, volumes and rules that are off.
    fn switched(&self, workload: &Workload) -> Workload {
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
    pub fn bundle_workloads(&self) -> Vec<Workload> {
        let filled = |workload| {
            let mut workload = self.switched(workload);
            self.fill_values(&mut workload.spec.pod);
            self.fill_values(&mut workload.spec.spec);
            workload
        };
        self.workloads.iter().filter(|workload| self.is_in_bundle(workload)).map(filled).collect()
    }

    pub fn bundle_accounts(&self) -> Vec<Account> {
        let switched = |account: &Account| {
            let mut account = account.clone();
            account.rules = self.rules_that_are_on(&account.rules);
            account.cluster_rules = self.rules_that_are_on(&account.cluster_rules);
            account
        };
        self.spec.accounts.iter().map(switched).collect()
    }

    pub fn bundle_operands(&self) -> Vec<&Operand> {
        let is_made = |operand: &&Operand| {
            let makers = self.makers_of(operand);
            makers.is_empty() || makers.into_iter().any(|workload| self.is_in_bundle(workload))
        };
        self.operands.iter().filter(is_made).collect()
    }

    pub fn bundle_objects(&self) -> impl Iterator<Item = &Object> {
        self.objects_for(Target::Olm).filter(|extra| self.is_on(extra.when.as_deref()))
    }

    /// The required values in `part`, but for those in list items that are left out.
    fn required_in<'a>(&self, part: &'a Value) -> Vec<&'a str> {
        let is_required = |name: &&str| self.values.get(name).is_some_and(|value| value.required);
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

    /// A bundle holds each value's default, so a required one would ship as an empty password.
    pub fn check_bundle_needs_no_value(&self, problems: &mut Problems) {
        if !self.values.all().iter().any(|value| value.required) {
            return;
        }
        let mut check = |part: &Value, place: Place| {
            for name in self.required_in(part).into_iter().filter(|name| self.bundle_value(name).is_null()) {
                let remedy = "Put it in an object with `target: helm`, which OLM's users then create themselves; or \
                              set `targets: [helm]`.";
                problems.error(place.clone(), format!("a bundle cannot ask for the required value `{name}`"), remedy);
            }
        };
        for extra in self.bundle_objects() {
            check(&extra.object, extra.place.clone());
        }
        for workload in self.workloads.iter().filter(|workload| self.is_in_bundle(workload)) {
            check(&json!(self.switched(workload).spec), workload.place.clone());
        }
        for crd in &self.crds {
            check(common::Object(&crd.definition).metadata(), crd.place.at("metadata"));
            if !self.bundle_converts(crd) {
                check(crd.view().conversion().0, crd.place.at("spec/conversion"));
            }
        }
        check(&json!(self.bundle_accounts()), self.place("accounts"));
        check(&self.bundle_webhooks.iter().map(|webhook| webhook.fields.clone()).collect(), self.place("webhooks"));
    }
}
