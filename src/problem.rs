//! Faults in an author's input, collected so that all are reported together.

use std::{
    fmt,
    panic::Location,
    sync::{Arc, OnceLock},
};

use crate::object::{json::dotted, yaml};

/// A file's name and text, kept so that a line is looked up only when there is something to report.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    lines: OnceLock<yaml::Lines>,
}

impl Source {
    pub fn new(name: String, text: String) -> Arc<Self> {
        Arc::new(Self { name, text, lines: OnceLock::new() })
    }
}

/// A line of Rust that set the node at `pointer`, and all under it.
#[derive(Clone, Debug)]
pub struct Call {
    pub pointer: String,
    pub location: &'static Location<'static>,
}

/// A node of the input.
#[derive(Clone, Debug, Default)]
pub struct Place {
    source: Option<Arc<Source>>,
    /// Of a spec that was built or changed in Rust.
    calls: Option<Arc<[Call]>>,
    document: usize,
    pointer: String,
}

impl Place {
    pub fn new(source: &Arc<Source>, document: usize, pointer: &str) -> Self {
        Self { source: Some(source.clone()), calls: None, document, pointer: pointer.to_owned() }
    }

    pub fn with_calls(&self, calls: Vec<Call>) -> Self {
        Self { calls: Some(calls.into()), ..self.clone() }
    }

    /// A descendant; `steps` is a relative JSON pointer such as `pod/containers/0`.
    pub fn at(&self, steps: impl fmt::Display) -> Self {
        let steps = steps.to_string();
        let slash = if steps.is_empty() || steps.starts_with('/') { "" } else { "/" };
        Self { pointer: format!("{}{slash}{steps}", self.pointer), ..self.clone() }
    }

    pub fn file_and_line(&self) -> Option<(&str, usize)> {
        // The call that is nearest to the node, and of several the last, which replaced the others.
        let calls = self.calls.iter().flat_map(|calls| calls.iter());
        let over = calls.filter(|call| is_within(&self.pointer, &call.pointer));
        if let Some(Call { location, .. }) = over.max_by_key(|call| call.pointer.len()) {
            return Some((location.file(), location.line() as usize));
        }
        let source = self.source.as_ref()?;
        let lines = source.lines.get_or_init(|| yaml::Lines::of(&source.text));
        Some((&source.name, lines.find(self.document, &self.pointer)))
    }

    /// Of the file that it is in.
    pub fn text(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.text)
    }

    pub fn path(&self) -> String {
        dotted(&self.pointer)
    }

    pub fn contains(&self, other: &Place) -> bool {
        self.source.as_ref().map(Arc::as_ptr) == other.source.as_ref().map(Arc::as_ptr)
            && self.document == other.document
            && is_within(&other.pointer, &self.pointer)
    }
}

fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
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

impl Problem {
    fn finding(&self, severity: Severity) -> Finding {
        let (file, line) = self.place.file_and_line().map(|(file, line)| (file.to_owned(), line)).unzip();
        let (cause, remedy) = (self.cause.clone(), self.remedy.clone());
        Finding { severity, rule: None, file, line, path: self.place.path(), cause, remedy }
    }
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
        if self.errors.is_empty() { Ok(self.warnings) } else { Err(InvalidSpec(self).into()) }
    }

    /// The errors, and then the warnings.
    pub fn findings(&self) -> Vec<Finding> {
        let errors = self.errors.iter().map(|problem| (Severity::Error, problem));
        let warnings = self.warnings.iter().map(|problem| (Severity::Warning, problem));
        errors.chain(warnings).map(|(severity, problem)| problem.finding(severity)).collect()
    }
}

/// The error of [`Spec::load`](crate::Spec::load) and [`Spec::render`](crate::Spec::render) for a spec with mistakes.
/// Get it with `error.downcast_ref::<InvalidSpec>()`.
#[derive(Debug)]
pub struct InvalidSpec(Problems);

impl InvalidSpec {
    /// The errors, and then the warnings.
    pub fn findings(&self) -> Vec<Finding> {
        self.0.findings()
    }
}

impl fmt::Display for InvalidSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 100;
        let errors = &self.0.errors;
        let lines = errors.iter().take(SHOWN).map(Problem::to_string).collect::<Vec<_>>().join("\n  ");
        match errors.len() {
            1 => write!(formatter, "{lines}"),
            count if count > SHOWN => write!(formatter, "{count} problems, the first {SHOWN}:\n  {lines}"),
            count => write!(formatter, "{count} problems:\n  {lines}"),
        }
    }
}

impl std::error::Error for InvalidSpec {}

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// It does not work as it is.
    Error,
    /// It works until a common situation breaks it.
    Warning,
    /// Advice.
    Note,
}

/// One thing that is wrong with a spec.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The rule of `dunnage check`, by which [`Spec::allow`](crate::Spec::allow) allows it. A mistake in the spec
    /// itself has none.
    pub rule: Option<&'static str>,
    /// The YAML file, or the Rust file that called the builder.
    pub file: Option<String>,
    /// The line in that file, counted from 1.
    pub line: Option<usize>,
    /// Where it is in the spec or in the file, such as `workloads[0].pod.containers[0].image`.
    pub path: String,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.file.as_ref().zip(self.line) {
            Some((file, line)) => write!(formatter, "{file}:{line}: ")?,
            None => write!(formatter, "spec: ")?,
        }
        if !self.path.is_empty() {
            write!(formatter, "{}: ", self.path)?;
        }
        write!(formatter, "{}. {}", self.cause.trim_end_matches('.'), self.remedy)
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
