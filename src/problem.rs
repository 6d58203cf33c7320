//! Faults in an author's input, collected so that all are reported together.

use std::{fmt, sync::Arc};

use crate::object::{json::dotted, yaml};

/// A file's name and text, kept so that a line is looked up only when there is something to report.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A node of the input. A spec built in Rust has a path but no file.
#[derive(Clone, Debug, Default)]
pub struct Place {
    source: Option<Arc<Source>>,
    document: usize,
    pointer: String,
}

impl Place {
    pub fn new(source: &Arc<Source>, document: usize, pointer: &str) -> Self {
        Self { source: Some(source.clone()), document, pointer: pointer.to_owned() }
    }

    /// A descendant; `steps` is a relative JSON pointer such as `pod/containers/0`.
    pub fn at(&self, steps: impl fmt::Display) -> Self {
        let steps = steps.to_string();
        let slash = if steps.is_empty() || steps.starts_with('/') { "" } else { "/" };
        Self { pointer: format!("{}{slash}{steps}", self.pointer), ..self.clone() }
    }

    pub fn file_and_line(&self) -> Option<(&str, usize)> {
        let source = self.source.as_ref()?;
        Some((&source.name, yaml::line_of(&source.text, self.document, &self.pointer)))
    }

    pub fn path(&self) -> String {
        dotted(&self.pointer)
    }

    fn contains(&self, other: &Place) -> bool {
        self.source.as_ref().map(Arc::as_ptr) == other.source.as_ref().map(Arc::as_ptr)
            && self.document == other.document
            && other.pointer.strip_prefix(&self.pointer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.file_and_line() {
            Some((file, line)) if self.pointer.is_empty() => write!(formatter, "{file}:{line}"),
            Some((file, line)) => write!(formatter, "{file}:{line}: {}", self.path()),
            None if self.pointer.is_empty() => write!(formatter, "spec"),
            None => write!(formatter, "spec: {}", self.path()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub place: Place,
    pub cause: String,
    /// Every problem has one.
    pub remedy: String,
    /// The field that lifts this error once it is listed under `newerFields`.
    newer_field: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}. {}", self.place, self.cause.trim_end_matches('.'), self.remedy)
    }
}

/// An error that has no place in the input. Its cause stays apart, for a caller that has another remedy.
#[derive(Debug)]
pub struct Refusal {
    pub cause: String,
    pub remedy: &'static str,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.cause, self.remedy)
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone, Debug, Default)]
pub struct Problems {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// Nodes that were dropped as malformed: what follows from their absence is not news.
    dropped: Vec<Place>,
}

impl Problems {
    pub fn error(&mut self, place: Place, cause: impl Into<String>, remedy: impl Into<String>) {
        self.add_error(Problem { place, cause: cause.into(), remedy: remedy.into(), newer_field: None });
    }

    /// An error about a field that may be a slip, or else newer than this build.
    pub fn error_unless_newer(&mut self, field: &str, place: Place, cause: String, remedy: String) {
        self.add_error(Problem { place, cause, remedy, newer_field: Some(field.to_owned()) });
    }

    fn add_error(&mut self, problem: Problem) {
        if !self.dropped.iter().any(|dropped| dropped.contains(&problem.place)) {
            self.errors.push(problem);
        }
    }

    pub fn warn(&mut self, place: Place, cause: impl Into<String>, remedy: impl Into<String>) {
        self.warnings.push(Problem { place, cause: cause.into(), remedy: remedy.into(), newer_field: None });
    }

    /// Removes the errors that `newerFields` would lift, and gives the fields to list there.
    pub fn take_newer_fields(&mut self) -> Vec<String> {
        let mut fields = Vec::new();
        for lifted in self.errors.extract_if(.., |problem| problem.newer_field.is_some()) {
            fields.extend(lifted.newer_field.filter(|field| !fields.contains(field)));
        }
        fields
    }

    pub fn silence(&mut self, place: Place) {
        self.dropped.push(place);
    }

    /// The warnings, or all the errors as one.
    pub fn finish(self) -> anyhow::Result<Vec<Problem>> {
        const SHOWN: usize = 100;
        let lines: Vec<_> = self.errors.iter().take(SHOWN).map(Problem::to_string).collect();
        match self.errors.len() {
            0 => Ok(self.warnings),
            1 => anyhow::bail!("{}", lines[0]),
            count if count > SHOWN => anyhow::bail!("{count} problems, the first {SHOWN}:\n  {}", lines.join("\n  ")),
            count => anyhow::bail!("{count} problems:\n  {}", lines.join("\n  ")),
        }
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let word = plain(word);
    let scored = candidates.into_iter().map(|known| (strsim::osa_distance(&word, &plain(known)), known));
    scored.filter(|(distance, _)| *distance <= (word.len() / 3).clamp(1, 3)).min().map(|(_, known)| known)
}

/// A remedy for a word that is not among `candidates`.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<_> = candidates.into_iter().collect();
    match nearest(word, candidates.iter().copied()) {
        Some(known) => format!("Did you mean `{known}`?"),
        None if candidates.is_empty() => "Declare it first.".to_owned(),
        None => format!("Use one of: {}.", candidates.join(", ")),
    }
}
