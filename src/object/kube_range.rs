//! A chart's `kubeVersion`: the versions of Kubernetes that Helm installs it on.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use semver::{Version, VersionReq};

/// The minor version of the oldest Kubernetes that dunnage supports.
pub const OLDEST_SUPPORTED: u64 = 27;
/// The one that a chart is read for, if it can be. Helm's own default depends on its build.
const USUAL: u64 = 34;
/// No chart names a minor or a patch version above this.
const HIGHEST: u64 = 60;

static SPAN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\S+)\s+-\s+(\S+)").expect("the pattern is valid"));
static BOUND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([<>=!~^]*)\s*v?(\d+(?:\.\d+){0,2})[.xX*]*(-[\w.-]+)?(?:\+[\w.-]+)?").expect("the pattern is valid")
});

/// The versions that it admits, ascending.
pub struct KubeRange(Vec<Version>);

/// A requirement, and whether a version must meet it or miss it.
fn bound(found: Captures) -> Option<(VersionReq, bool)> {
    let is_prerelease = found.get(3).is_some();
    let operator = match &found[1] {
        "" | "!=" => "=",
        "~>" => "~",
        // A release is above its pre-releases.
        ">" if is_prerelease => ">=",
        "<=" | "=<" if is_prerelease && found[2].matches('.').count() == 2 => "<",
        "=>" => ">=",
        "=<" => "<=",
        other => other,
    };
    Some((format!("{operator}{}", &found[2]).parse().ok()?, &found[1] != "!="))
}

impl KubeRange {
    /// What cannot be read limits nothing, and is left to Helm to refuse.
    pub fn parse(text: Option<&str>) -> Self {
        let text = SPAN.replace_all(text.unwrap_or_default(), ">=$1 <=$2");
        let alternatives: Vec<Vec<_>> =
            text.split("||").map(|part| BOUND.captures_iter(part).filter_map(bound).collect()).collect();
        let admits = |version: &Version| {
            alternatives.iter().any(|all| all.iter().all(|(bound, must_meet)| bound.matches(version) == *must_meet))
        };
        let every = (0..=HIGHEST).flat_map(|minor| (0..=HIGHEST).map(move |patch| Version::new(1, minor, patch)));
        Self(every.filter(admits).collect())
    }

    /// The usual version, or else the nearest, and a supported one before any other.
    pub fn preferred(&self) -> Version {
        let rank = |version: &&Version| {
            (version.minor < OLDEST_SUPPORTED, version.minor > USUAL, version.minor.abs_diff(USUAL))
        };
        self.0.iter().min_by_key(rank).cloned().unwrap_or(Version::new(1, USUAL, 0))
    }

    /// The oldest that dunnage supports, and the newest.
    pub fn ends(&self) -> Vec<Version> {
        let mut supported = self.0.iter().filter(|version| version.minor >= OLDEST_SUPPORTED);
        let oldest = supported.next();
        let newest = supported.min_by_key(|version| std::cmp::Reverse(version.minor));
        oldest.into_iter().chain(newest).cloned().collect()
    }

    /// The lowest version, unless it has no lower bound.
    pub fn floor(&self) -> Option<&Version> {
        self.0.first().filter(|lowest| lowest.minor > 0)
    }

    /// Whether it refuses any version above the lowest.
    pub fn has_more_than_floor(&self) -> bool {
        let above = |lowest: &Version| (HIGHEST - lowest.minor) * (HIGHEST + 1) + HIGHEST - lowest.patch;
        self.0.first().is_none_or(|lowest| self.0.len() as u64 <= above(lowest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helms_spellings_give_a_version_within_the_range() {
        for (range, preferred, is_only_floor) in [
            (">=1.28.0-0", "1.34.0", true),
            (">= v1.19.x-0", "1.34.0", true),
            (">=1.28.0-0 <1.33.0-0", "1.32.0", false),
            (">=1.28, <=1.30", "1.30.0", false),
            ("1.27 - 1.29", "1.29.0", false),
            ("~1.30.5", "1.30.5", false),
            ("1.31.x || 1.20.x", "1.31.0", false),
            (">1.35.0-0", "1.35.0", true),
            (">=1.30 !=1.34", "1.33.0", false),
            ("<1.25.0-0", "1.24.0", false),
            ("*", "1.34.0", true),
        ] {
            let parsed = KubeRange::parse(Some(range));
            assert_eq!(parsed.preferred().to_string(), preferred, "{range}");
            assert_eq!(parsed.has_more_than_floor(), !is_only_floor, "{range}");
        }
    }
}
