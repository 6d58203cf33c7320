//! A chart is rendered under marked names, so that each use of them can become a placeholder.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::escape_placeholders;
use crate::{
    model::placeholder::{Cut, NAMESPACE, Part},
    object::{
        common::{Object, take_namespace},
        json::{Json, visit_texts},
        names::LONGEST_RELEASE,
    },
};

/// The names of a release and its namespace.
pub type Marks = (&'static str, &'static str);

/// No chart holds these. They are short, so that no name is cut for their length.
pub const MARKS: Marks = ("zqrl", "zqns");
pub const OTHER_MARKS: Marks = ("zxre", "zxna");
const RELEASE: &str = MARKS.0;

/// A name that holds the release's.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("[A-Za-z0-9-]*{RELEASE}[A-Za-z0-9-]*")).expect("the pattern is valid"));

pub fn longest_release() -> String {
    format!("{RELEASE:q<LONGEST_RELEASE$}")
}

/// The same object in other releases, or null.
pub struct Counterparts<'a> {
    /// In one that has the chart's name.
    pub as_itself: &'a Value,
    /// In [`longest_release`].
    pub longest: &'a Value,
}

impl Counterparts<'_> {
    pub const NONE: Self = Self { as_itself: &Value::Null, longest: &Value::Null };
}

/// For a name in a note.
pub fn shown(name: &str) -> String {
    name.replace(RELEASE, &Part::Release.source()).replace(MARKS.1, NAMESPACE)
}

/// Turns the marks into placeholders. `chart` is its name, if our fullname is made from that too. Says whether the
/// chart shortens a name in a way that no placeholder does.
pub fn unmark(object: &mut Value, (release, namespace): Marks, chart: Option<&str>, others: Counterparts) -> bool {
    escape_placeholders(object);
    if Object(object).namespace() == Some(namespace) {
        take_namespace(object);
    }
    let mut is_shortened_otherwise = false;
    visit_texts(object, "", &mut |text, pointer| {
        if !text.contains(release) && !text.contains(namespace) {
            return;
        }
        let marked = text.replace(release, RELEASE).replace(namespace, MARKS.1);
        // The usual helper does not repeat the chart's name, and ours does not either.
        let own = others.as_itself.pointer(pointer);
        let chart = chart.filter(|chart| own.is_none_or(|own| *own != marked.replace(RELEASE, chart)));
        let mut long_names = NAME.find_iter(others.longest.pointer(pointer).map_or("", Json::text));
        let replace = |name: &Captures| {
            let (name, long) = (&name[0], long_names.next().map(|long| long.as_str()));
            let Some(long) = long.filter(|long| long.len() < name.replace(RELEASE, &longest_release()).len()) else {
                return whole(name, chart);
            };
            as_cut(name, long, chart).unwrap_or_else(|| {
                is_shortened_otherwise = true;
                whole(name, chart)
            })
        };
        *text = NAME.replace_all(&marked, replace).replace(MARKS.1, NAMESPACE);
    });
    is_shortened_otherwise
}

fn whole(name: &str, chart: Option<&str>) -> String {
    let name =
        chart.map_or(name.to_owned(), |chart| name.replace(&format!("{RELEASE}-{chart}"), &Part::Fullname.source()));
    name.replace(RELEASE, &Part::Release.source())
}

/// `long` is what the chart makes of `name` in the longest release. `None` unless it cuts the name, or its start.
fn as_cut(name: &str, long: &str, chart: Option<&str>) -> Option<String> {
    let (prefix, rest) = name.split_once(RELEASE)?;
    let long = long.strip_prefix(prefix)?;
    // Where the part that is cut may end, the latest first.
    let ends = [rest.len()].into_iter().chain(rest.rmatch_indices('-').map(|(at, _)| at));
    let (suffix, after, kept) = ends.map(|end| rest.split_at(end)).find_map(|(suffix, after)| {
        let kept = long.strip_suffix(after)?;
        format!("{}{suffix}", longest_release()).starts_with(kept).then_some((suffix, after, kept))
    })?;
    if suffix.contains(RELEASE) || suffix.contains(MARKS.1) {
        return None;
    }
    // Charts trim a dash from the end, so the limit may be one more, and is if that gives one of Kubernetes's.
    let was_trimmed = format!("{}{suffix}", longest_release())[kept.len()..].starts_with('-')
        && [52, 63].contains(&(prefix.len() + kept.len() + after.len() + 1));
    let limit = kept.len() + usize::from(was_trimmed);
    let of_fullname = chart.and_then(|chart| suffix.strip_prefix('-')?.strip_prefix(chart));
    let cut = Cut { is_of_fullname: of_fullname.is_some(), suffix: of_fullname.unwrap_or(suffix), limit };
    if cut.stem().longest() + cut.suffix.len() <= limit {
        return Some(whole(name, chart));
    }
    Some(format!("{prefix}{}{}", Part::Cut(cut).source(), whole(after, chart)))
}
