use std::process::Command;

use serde_json::Value;

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let words = format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            command: words,
        }
    }

    fn shown(&self) -> String {
        format!(
            "{} gave {}\n{}\n{}",
            self.command,
            self.code,
            self.stdout.chars().take(3000).collect::<String>(),
            self.stderr
        )
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.shown());
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stdout.contains(words) || self.stderr.contains(words), "`{words}` is missing: {}", self.shown());
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.stdout.contains(words) && !self.stderr.contains(words), "`{words}` is there: {}", self.shown());
        self
    }

    #[track_caller]
    pub fn refuses(self, words: &str) -> Self {
        self.exits(1).says(words)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.shown()))
    }

    /// Checks one object of a removal report: its outcome, and words of its reason.
    #[track_caller]
    pub fn reports(self, kind: &str, name: &str, outcome: &str, reason: &str) -> Self {
        let report = self.json();
        let lines: Vec<_> = super::items(&report["objects"])
            .iter()
            .filter(|line| line["kind"] == kind && line["name"].as_str().unwrap().starts_with(name))
            .collect();
        let fits = |line: &&Value| line["outcome"] == outcome && line["reason"].as_str().unwrap().contains(reason);
        assert!(lines.iter().any(fits), "{kind} {name} is not {outcome} for `{reason}`: {lines:#?}\n{}", self.stderr);
        self
    }
}
