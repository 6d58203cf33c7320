//! Rules over objects and over changes to CRDs. Findings are data: nothing here prints or asks a cluster.

mod bundle;
pub mod change;
mod chart;
mod choices;
mod earlier_crds;
pub mod names;
mod objects;
mod olm_install;
mod operatorhub;
pub mod package;
mod permissions;
pub mod rules;
pub mod secrets;
mod spec;
pub mod upgrade;
mod words;

use serde::Serialize;
use serde_json::Value;

use self::rules::{Rule, Severity};
pub use crate::model::validation::{definition, resource};
use crate::{
    object::json::{Json, Labels},
    problem::Place,
};

/// The reason for which an annotation of the object allows the rule.
pub fn allowance<'a>(object: &'a Value, rule: &Rule) -> Option<&'a str> {
    Some(object.annotation(&format!("dunnage.dev/allow-{}", rule.name))).filter(|reason| !reason.trim().is_empty())
}

#[derive(Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub path: String,
    pub object: String,
    pub message: String,
    pub remedy: &'static str,
    /// The reason for which it is allowed.
    pub allowed: Option<String>,
}

#[derive(Default)]
pub struct Findings {
    /// Reasons, by rule.
    pub allow: Labels,
    /// Most bundles are never submitted there, so its rules run only on request.
    pub is_for_operatorhub: bool,
    pub list: Vec<Finding>,
}

impl Findings {
    fn add(&mut self, rule: &Rule, object: &Value, place: Place, message: impl Into<String>) {
        let allowed = allowance(object, rule).or(self.allow.get(rule.name).map(String::as_str));
        let (file, line) = place.file_and_line().map(|(file, line)| (file.to_owned(), line)).unzip();
        self.list.push(Finding {
            rule: rule.name,
            severity: rule.severity,
            file,
            line,
            path: place.path(),
            object: format!("{} {}", object.kind(), object.name()).trim().into(),
            message: message.into(),
            remedy: rule.remedy,
            allowed: allowed.map(str::to_owned),
        });
    }
}
