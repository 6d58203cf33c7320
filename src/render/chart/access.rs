//! How a template reads an author's values, and the conditions that are made of them.

use super::{
    condition::Condition,
    literal::{Writer, quoted},
};
use crate::{
    model::{Workload, placeholder, placeholder::Part, values::Declared},
    object::{image::Image, json::Json},
    spec::Port,
};

/// `($.Values.a).b`, which is nil and no error where `a` is absent.
pub fn path(name: &str) -> String {
    let (top, rest) = name.split_once('.').unwrap_or((name, ""));
    let steps = rest.split('.').filter(|step| !step.is_empty());
    steps.fold(format!("$.Values.{top}"), |parent, step| format!("({parent}).{step}"))
}

impl Writer<'_> {
    /// An author's value. `helm upgrade --reuse-values` leaves out those that are new in this chart, and for a number or
    /// a switch, nothing is never what is meant: they then have their defaults.
    pub fn value(self, name: &str) -> String {
        let falls_back = |value: &&Declared| (value.default == true || value.default.is_i64()) && !value.admits_null();
        let Some(value) = self.model.values.get(name).filter(falls_back) else { return path(name) };
        let steps: Vec<_> = name.split('.').map(quoted).collect();
        format!("(dig {} {} $.Values.AsMap)", steps.join(" "), value.default)
    }

    /// A required value is demanded where it is used, so not by what is switched off.
    pub fn demanded(self, name: &str, operand: String) -> String {
        let Some(value) = self.model.values.get(name).filter(|value| value.required) else { return operand };
        let flag = if value.types() == ["string"] { "--set-string" } else { "--set" };
        let about = value.schema["description"].text();
        let message = format!("The value {name} is required: give it with {flag} or --values. {about}");
        format!("(required {} {operand})", quoted(message.trim_end()))
    }

    pub fn value_as_text(self, name: &str) -> String {
        match self.model.values.get(name).filter(|value| value.is_image) {
            Some(image) => self.image(&path(name), image.default.text()),
            None => self.demanded(name, format!(r#"(include "{}.plain" {})"#, self.chart, self.value(name))),
        }
    }

    /// The reference that the image values at `settings` give, whose default is `shipped`. An empty tag means that
    /// one's, as it means the appVersion in other charts, and never `latest`.
    pub fn image(self, settings: &str, shipped: &str) -> String {
        let tag = Image::parse(shipped).tag.map(|tag| format!(" {}", quoted(tag))).unwrap_or_default();
        format!(r#"(include "{}.image" (list $ {settings}{tag}))"#, self.chart)
    }

    pub fn port(self, port: &Port) -> String {
        match port {
            Port::Number(number) => number.to_string(),
            Port::Value(text) => self.number(text),
        }
    }

    /// For a placeholder that gives a whole number.
    pub fn number(self, text: &str) -> String {
        match placeholder::whole(text) {
            Some(Part::Value(name)) => format!("(int {})", self.demanded(name, self.value(name))),
            _ => format!("(int {})", self.expression(text)),
        }
    }

    /// What a `when` asks for.
    pub fn switch(self, when: Option<&str>) -> Condition {
        Condition(when.map(|name| self.value(name)))
    }

    /// Where a workload's values are.
    pub fn values_of(self, workload: &Workload) -> String {
        let name = &workload.spec.name;
        let is_first = self.model.workloads.first().is_some_and(|first| first.spec.name == *name);
        if is_first { ".Values".to_owned() } else { format!("(index .Values.workloads {})", quoted(name)) }
    }

    pub fn runs(self, workload: &Workload) -> Condition {
        self.switch(workload.spec.when.as_deref())
    }

    /// What a placeholder asks for, if it can leave its list item out.
    pub fn presence(self, part: Part) -> Option<Condition> {
        match part {
            Part::When(name) => Some(self.switch(Some(name))),
            Part::Optional(name) if self.model.values.get(name).is_some_and(Declared::is_numeric) => {
                Some(Condition::of(format!(r#"(not (kindIs "invalid" {}))"#, path(name))))
            }
            Part::Optional(name) => Some(Condition::of(path(name))),
            _ => None,
        }
    }
}
