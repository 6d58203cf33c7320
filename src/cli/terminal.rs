//! Results go to stdout; progress, warnings, questions and errors go to stderr.

use std::{
    fmt::{self, Display},
    io::{IsTerminal, Write},
};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{bar, output::Format};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const FAINT: Style = Style::new().dimmed();

pub struct Terminal {
    pub format: Format,
    is_verbose: bool,
}

/// The user answered no.
#[derive(Debug)]
pub struct Declined;

impl Display for Declined {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Nothing was changed.")
    }
}

impl std::error::Error for Declined {}

pub fn print(text: &str) -> Result<()> {
    bar::clear();
    let mut stdout = anstream::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.context("the command has run, but its result cannot be written to standard output")
}

/// A full log must not stop an uninstall halfway, and there is nowhere left to say that it is full.
pub fn tell(text: &str) {
    bar::clear();
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(warning: impl Display) {
    tell(&format!("{} {}\n", paint(DOUBTFUL, "warning:"), warning.to_string().trim_end()));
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
    pub fn new(format: Format, is_verbose: bool) -> Self {
        Self { format, is_verbose }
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
        warn(warning);
    }

    pub fn error(&self, error: &anyhow::Error) {
        tell(&format!("{} {error:#}\n", paint(BAD, "error:")));
    }

    pub fn has_bar(&self) -> bool {
        // Each line of `-v` would wipe it.
        !self.is_verbose && bar::is_possible()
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
            _ => Err(Declined.into()),
        }
    }
}
