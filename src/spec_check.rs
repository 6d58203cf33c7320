//! `check` as a method of [`Spec`], which cannot import the rules.

use anyhow::Result;

use crate::{
    base,
    check::{self, Findings, package::Package, rules},
    object::json::child_pointer,
    problem::{Finding, InvalidSpec, Severity, suggest},
    render,
    spec::Spec,
};

impl Spec {
    /// The spec's own errors and warnings, and then what `dunnage check` finds and the spec does not
    /// [`allow`](Self::allow). A spec with mistakes gives findings, not an error.
    pub fn check(&self) -> Result<Vec<Finding>> {
        let whole = match base::read(self.clone()) {
            Ok(whole) => whole,
            Err(error) => return Ok(error.downcast::<InvalidSpec>()?.findings()),
        };
        let (model, mut problems) = render::resolve_leniently(&whole)?;
        let is_reported = !problems.errors.is_empty();
        let names = || rules::ALL.iter().map(|rule| rule.name);
        for (rule, reason) in &self.allow {
            let place = model.place(child_pointer("allow", rule));
            if !names().any(|name| name == rule) {
                problems.error(place, format!("there is no rule `{rule}`"), suggest(rule, names()));
            } else if reason.trim().is_empty() {
                problems.error(place, format!("`{rule}` is allowed without a reason"), "Give one.");
            }
        }
        let mut found = Findings { allow: self.allow.clone(), ..Findings::default() };
        Package::Spec(whole.into()).check(&mut found)?;
        // The rules repeat the spec's errors, with cause and remedy in one text.
        let is_new = |finding: &check::Finding| !(is_reported && finding.rule == rules::INVALID_SPEC.name);
        let open = found.list.into_iter().filter(is_new).filter(|finding| finding.allowed.is_none());
        Ok(problems.findings().into_iter().chain(open.map(public)).collect())
    }
}

fn public(finding: check::Finding) -> Finding {
    let check::Finding { rule, severity, file, line, path, object, message, remedy, .. } = finding;
    let severity = match severity {
        rules::Severity::Error => Severity::Error,
        rules::Severity::Warning => Severity::Warning,
        rules::Severity::Note => Severity::Note,
    };
    let cause = if object.is_empty() { message } else { format!("{object}: {message}") };
    Finding { severity, rule: Some(rule), file, line, path, cause, remedy: remedy.to_string() }
}
