//! Results go to stdout; progress, warnings, questions and errors go to stderr.

use std::{
    cell::RefCell,
    fmt::Display,
    io::{IsTerminal, Write},
    time::{Duration, Instant},
};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::cluster::{Listener, Progress};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const FAINT: Style = Style::new().dimmed();
const WARNING: &str = "warning:";
/// A count that falls is not news more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For `check`.
    Sarif,
    /// For `test`.
    Junit,
}

pub struct Terminal {
    pub format: Format,
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.context("the command has run, but its result cannot be written to standard output")
}

/// A full log must not stop an uninstall halfway, and there is nowhere left to say that it is full.
fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// The styles are stripped where the stream is no terminal, or `NO_COLOR` is set.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn paint_diff(diff: &str) -> String {
    let style = |line: &str| match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        Some('@') => FAINT,
        _ => Style::new(),
    };
    diff.lines().map(|line| paint(style(line), line) + "\n").collect()
}

/// Rows with their columns aligned.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |cell: &String| anstream::adapter::strip_str(cell).to_string().chars().count();
    let widest = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, widest)| format!("{cell}{}", " ".repeat(widest - width(cell) + 2)))
            .collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

/// `1 CRD`, `2 CRDs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Terminal {
    pub fn new(format: Format) -> Self {
        Self { format }
    }

    /// Prints a command's one result.
    pub fn result(&self, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        match self.format {
            Format::Text => print(&text()),
            _ => print(&(serde_json::to_string_pretty(document)? + "\n")),
        }
    }

    /// What comes before a question, and is not the result.
    pub fn show(&self, text: &str) {
        tell(text);
    }

    pub fn warn(&self, warning: impl Display) {
        tell(&format!("{} {}\n", paint(DOUBTFUL, WARNING), warning.to_string().trim_end()));
    }

    pub fn error(&self, error: &anyhow::Error) {
        tell(&format!("{} {error:#}\n", paint(BAD, "error:")));
    }

    /// Plain lines, so that a log reads like a terminal.
    pub fn progress(&self) -> Listener {
        let last = RefCell::new((Progress::Step, String::new(), Instant::now()));
        Box::new(move |progress, line| {
            let (last_progress, last_line, at) = &mut *last.borrow_mut();
            let is_still_waiting = progress == Progress::Waiting && *last_progress == progress;
            if last_line == line || (is_still_waiting && at.elapsed() < PROGRESS_INTERVAL) {
                return;
            }
            match progress {
                Progress::Warning => tell(&format!("{} {line}\n", paint(DOUBTFUL, WARNING))),
                _ => tell(&(paint(FAINT, line) + "\n")),
            }
            (*last_progress, *last_line, *at) = (progress, line.to_owned(), Instant::now());
        })
    }

    pub fn confirm(&self, question: &str, yes: bool) -> Result<()> {
        if yes {
            return Ok(());
        }
        ensure!(
            std::io::stdin().is_terminal(),
            "nothing was changed, because there is no terminal to ask on: add --yes"
        );
        tell(&format!("{question} [y/N] "));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => bail!("nothing was changed"),
        }
    }
}
