//! Tells the errors that `newerFields` would lift from the rest. An input may be newer than this build.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::problem::Problems;

pub struct Sorted {
    /// The fields to list under `newerFields`.
    pub newer_fields: Vec<String>,
    /// What is wrong even then.
    pub rest: Problems,
}

/// `check` gives the problems under some `newerFields`. A field is newer if listing it lifts its error.
pub fn sort(check: impl Fn(&[String]) -> Result<Problems>) -> Result<Sorted> {
    let mut rest = check(&[])?;
    let mut newer_fields = Vec::new();
    let candidates: Vec<_> = rest.errors.iter().filter_map(|problem| problem.place.last_step()).collect();
    if candidates.is_empty() {
        return Ok(Sorted { newer_fields, rest });
    }
    let lenient = check(&candidates)?;
    let lasting: BTreeSet<_> = lenient.errors.iter().map(|problem| (problem.place.path(), &problem.cause)).collect();
    for lifted in rest.errors.extract_if(.., |problem| !lasting.contains(&(problem.place.path(), &problem.cause))) {
        newer_fields.extend(lifted.place.last_step().filter(|field| !newer_fields.contains(field)));
    }
    Ok(Sorted { newer_fields, rest })
}
