//! Helm limits what an archive expands to, and reads a chart's folder whatever its size.

use std::path::Path;

use anyhow::{Context, Result};
use glob::Pattern;
use walkdir::{DirEntry, WalkDir};

use crate::object::limits::Allowance;

/// Fails if the files that `.helmignore` leaves are past the limit on input. What cannot be read is for Helm to report.
pub fn check(folder: &Path) -> Result<()> {
    let rules = std::fs::read_to_string(folder.join(".helmignore")).unwrap_or_default();
    let rules = rules.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|rule| !rule.starts_with('#'));
    let pattern =
        |rule: &str| Some((Pattern::new(rule.trim_start_matches('!').trim_matches('/')).ok()?, rule.starts_with('!')));
    let patterns: Vec<_> = rules.filter_map(pattern).collect();
    // To Helm, `!PATTERN` ignores all that does not match.
    let is_ignored = |entry: &DirEntry| {
        let paths = [entry.path().strip_prefix(folder).unwrap_or(entry.path()), entry.file_name().as_ref()];
        patterns.iter().any(|(pattern, is_negated)| paths.iter().any(|path| pattern.matches_path(path)) != *is_negated)
    };
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter().filter_entry(|it| !is_ignored(it));
    let allowance = Allowance::default();
    for file in entries.flatten().filter_map(|entry| entry.metadata().ok()).filter(|file| file.is_file()) {
        allowance.take_bytes(file.len()).with_context(|| format!("the chart in {}", folder.display()))?;
    }
    Ok(())
}
