//! Values that a chart does not take, in words that say what was probably meant. Helm tells of them only as text.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::values::name_of;
use crate::{
    check::upgrade::ChartInterface,
    files::Files,
    object::json::{Json, child_pointer, unescape_step},
    problem::nearest,
};

const OPENING: &str = "values don't meet the specifications of the schema(s) in the following chart(s):";
/// More names than this are no help in a message.
const LISTED: usize = 12;

#[derive(Debug, PartialEq)]
pub struct Fault {
    /// Into the values of the whole release.
    pub pointer: String,
    /// `None` if the chart has no value of that name.
    cause: Option<String>,
}

/// What the chart's schema refused, if that is why Helm failed. `chart` is the name of the chart at the top.
pub fn refused(error: &str, chart: &str) -> Vec<Fault> {
    // The second of each pair is from the schema library of older Helms.
    static FAULT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*- (?:at '([^']*)'|(\S+)): (.*)$").expect("the pattern is a constant"));
    static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:additional properties '(.*)' not allowed|Additional property (.*) is not allowed)$")
            .expect("the pattern is a constant")
    });
    let (mut faults, mut subchart) = (Vec::new(), String::new());
    for line in error.split_once(OPENING).map_or("", |(_, list)| list).lines() {
        let Some(parts) = FAULT.captures(line) else {
            if let Some(name) = line.strip_suffix(':') {
                subchart = if name == chart { String::new() } else { child_pointer("", name) };
            }
            continue;
        };
        let place = match (parts.get(1), parts.get(2).map(|path| path.as_str())) {
            (Some(pointer), _) => format!("{subchart}{}", pointer.as_str()),
            (None, Some("(root)") | None) => subchart.clone(),
            (None, Some(path)) => path.split('.').fold(subchart.clone(), |parent, step| child_pointer(&parent, step)),
        };
        match UNKNOWN.captures(&parts[3]).and_then(|names| names.get(1).or(names.get(2))) {
            Some(names) => faults.extend(
                names.as_str().split("', '").map(|name| Fault { pointer: child_pointer(&place, name), cause: None }),
            ),
            None => faults.push(Fault { pointer: place, cause: Some(parts[3].to_owned()) }),
        }
    }
    faults
}

/// Without the files, there are no names to offer, and the fault itself is still told.
fn interface(folder: &Path) -> Option<ChartInterface> {
    ChartInterface::of(&Files::read_top(folder, |top| top.starts_with("values.")).ok()?).ok()
}

/// The names of the values that the chart, or the subchart that it leads into, has under `pointer`.
fn names_under(folder: &Path, pointer: &str) -> Vec<String> {
    let steps: Vec<_> = pointer.split('/').skip(1).map(unescape_step).collect();
    let mut names = interface(folder).map(|chart| chart.names_under(&steps)).unwrap_or_default();
    let subcharts = std::fs::read_dir(folder.join("charts")).into_iter().flatten().flatten();
    if let Some(subchart) =
        subcharts.into_iter().find(|entry| steps.first().is_some_and(|it| entry.file_name() == **it))
    {
        names.extend(interface(&subchart.path()).map(|chart| chart.names_under(&steps[1..])).unwrap_or_default());
    }
    names.sort();
    names.dedup();
    names
}

impl Fault {
    /// `is_carried` if the installed release has this value, and nothing given now replaces it.
    pub fn explain(&self, folder: &Path, is_carried: bool) -> String {
        let (name, (parent, step)) = (name_of(&self.pointer), self.pointer.rsplit_once('/').unwrap_or_default());
        let drop_it = format!("It is carried over from the installed release: drop it with --set {name}=null");
        match (&self.cause, is_carried) {
            (Some(cause), _) if name.is_empty() => format!("the values: {cause}"),
            (Some(cause), true) => {
                format!("{name}: {cause}. It is carried over from the installed release: set it anew")
            }
            (Some(cause), false) => format!("{name}: {cause}"),
            (None, _) => {
                let known = names_under(folder, parent);
                let remedy = match nearest(&unescape_step(step), known.iter().map(String::as_str)) {
                    Some(meant) if is_carried => {
                        format!("{drop_it}, and see `{}`", name_of(&child_pointer(parent, meant)))
                    }
                    None if is_carried => drop_it,
                    Some(meant) => format!("Did you mean `{}`?", name_of(&child_pointer(parent, meant))),
                    None if (1..=LISTED).contains(&known.len()) => format!("Use one of: {}", known.join(", ")),
                    None => "`helm show values` lists those that it has".into(),
                };
                format!("{name}: the chart has no such value. {remedy}")
            }
        }
    }
}

/// A chart without a schema takes any name, and ignores it. Gives a warning for each name in `given` that the chart
/// nowhere mentions, and that is near one of its own.
pub fn likely_slips(folder: &Path, given: &Value) -> Vec<String> {
    let Ok(files) = Files::read_top(folder, |top| ["values.yaml", "templates", "charts"].contains(&top)) else {
        return Vec::new();
    };
    let Ok(chart) = ChartInterface::of(&files) else { return Vec::new() };
    let is_mentioned = |name: &str| {
        let word = Regex::new(&format!(r"\b{}\b", regex::escape(name)));
        word.is_ok_and(|word| files.iter().any(|(_, content)| word.is_match(&String::from_utf8_lossy(content))))
    };
    let (mut slips, mut groups) = (Vec::new(), vec![(Vec::new(), String::new(), given)]);
    while let Some((steps, pointer, group)) = groups.pop() {
        let known = chart.names_under(&steps);
        for (name, value) in group.entries() {
            if known.contains(name) {
                groups.push(([steps.clone(), vec![name.clone()]].concat(), child_pointer(&pointer, name), value));
            } else if let Some(meant) = nearest(name, known.iter().map(String::as_str))
                && !is_mentioned(name)
                && !chart.takes_any_name_under(&steps)
            {
                let [name, meant] = [name, meant].map(|step| name_of(&child_pointer(&pointer, step)));
                slips.push(format!("the chart does not seem to use the value `{name}`. Did you mean `{meant}`?"));
            }
        }
    }
    slips
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_either_schema_library_give_the_same_faults() {
        let newer = "top:\n- at '/image': additional properties 'a', 'b' not allowed\nsub:\n- at '/c': wrong type";
        let older = "top:\n- image: Additional property a is not allowed\n- image: Additional property b is not \
                     allowed\nsub:\n- c: wrong type";
        for list in [newer, older] {
            let expected = [("/image/a", None), ("/image/b", None), ("/sub/c", Some("wrong type".to_owned()))];
            let expected = expected.map(|(pointer, cause)| Fault { pointer: pointer.into(), cause });
            assert_eq!(refused(&format!("helm template failed: {OPENING}\n{list}"), "top"), expected);
        }
    }
}
