//! What a chart's templates ask of the cluster and of the moment, and the edits that get them a cluster's answers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::{Captures, Regex};

use crate::{
    files::Files,
    object::{apis, kinds},
};

/// Two renderings within a second would share the time, and it would pass for a constant.
const ANY_TIME: &str = r#"(now | dateModify (printf "-%ds" (randInt 1 2000000000)))"#;
/// Without a cluster, Helm claims every alpha and beta API that it was built with, and no flag takes one away. So
/// the templates are made to ask for those under another name.
const ALIAS: &str = "served/";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\{\{.*?\}\}"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?s)"(?:[^"\\]|\\.)*"|`[^`]*`|/\*.*?\*/|[.$\w]+"#));
static API: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z][a-z0-9.-]*/v\d+((alpha|beta)\d+)?(/[A-Z]\w*)?$"));
/// `APIVersions.Has "API"`, and `has "API" .Capabilities.APIVersions` or its like with a pipe.
static API_QUESTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"APIVersions\.Has\s+"([^"]+)"|"([^"]+)"\s*\|?\s*[.$\w]*\.APIVersions"#));

#[derive(Default)]
pub struct Questions {
    pub asks_for_apis: bool,
    /// By group, the APIs that it names and that a cluster has only if someone adds them.
    pub optional_apis: BTreeMap<String, BTreeSet<String>>,
    pub asks_for_version: bool,
    pub asks_if_upgrade: bool,
    /// The templates that read objects of the cluster.
    pub with_lookup: BTreeSet<String>,
    /// The templates that read the release's revision.
    pub with_revision: BTreeSet<String>,
}

/// With their paths. A subchart's are among them.
fn templates(files: &Files) -> impl Iterator<Item = (&str, &str)> {
    let is_template = |path: &str| path.split('/').any(|step| step == "templates") && !path.ends_with("NOTES.txt");
    let texts = files.iter().filter_map(|(path, content)| Some((path, str::from_utf8(content).ok()?)));
    texts.filter(move |(path, _)| is_template(path))
}

impl Questions {
    pub fn of(files: &Files) -> Self {
        let mut questions = Self::default();
        for (path, text) in templates(files) {
            for token in ACTION.find_iter(text).flat_map(|action| TOKEN.find_iter(action.as_str())) {
                questions.add(token.as_str(), path);
            }
        }
        if !questions.asks_for_apis {
            questions.optional_apis.clear();
        }
        questions
    }

    fn add(&mut self, token: &str, path: &str) {
        if token.starts_with(['"', '`', '/']) {
            let api = token.trim_matches(['"', '`']);
            if API.is_match(api) && !apis::was_ever_served(api) {
                self.optional_apis.entry(kinds::group_of(api).to_owned()).or_default().insert(api.to_owned());
            }
            return;
        }
        self.asks_for_apis |= token.contains(".APIVersions");
        self.asks_for_version |= token.contains(".KubeVersion");
        self.asks_if_upgrade |= token.ends_with(".IsUpgrade") || token.ends_with(".IsInstall");
        if token == "lookup" {
            self.with_lookup.insert(path.to_owned());
        } else if token.ends_with(".Release.Revision") {
            self.with_revision.insert(path.to_owned());
        }
    }
}

/// The other name under which edited templates ask for this API, if they do.
pub fn alias_of(api: &str) -> Option<String> {
    apis::is_prerelease(api).then(|| format!("{ALIAS}{api}"))
}

fn edited(template: &str) -> String {
    let with_alias = |question: &Captures| {
        let api = question.get(1).or(question.get(2)).map_or("", |api| api.as_str());
        alias_of(api).map_or(question[0].to_owned(), |alias| question[0].replace(api, &alias))
    };
    let with_any_time = |token: &Captures| if &token[0] == "now" { ANY_TIME.to_owned() } else { token[0].to_owned() };
    let edit = |action: &Captures| {
        TOKEN.replace_all(&API_QUESTION.replace_all(&action[0], with_alias), with_any_time).into_owned()
    };
    ACTION.replace_all(template, edit).into_owned()
}

/// The path and the new text of each template that must change.
pub fn edits(files: &Files) -> Vec<(&str, String)> {
    let edit = |(path, text)| Some((path, edited(text))).filter(|(_, new)| new != text);
    templates(files).filter_map(edit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_function_now_is_replaced() {
        let untouched = r#"now (now) {{ .Values.now }} {{ $now }} {{ "now" }} {{/* now */}} {{ nowhere }}"#;
        assert_eq!(edited(untouched), untouched);
        assert_eq!(edited(r#"{{- date "2006" now }}"#), format!(r#"{{{{- date "2006" {ANY_TIME} }}}}"#));
    }
}
