//! Version ranges as OLM writes them: `>=0.1.0 <0.3.0 || 1.x`. Cargo's differ in separators and pre-releases.

/// Whether OLM can read the range.
pub fn is_valid(range: &str) -> bool {
    let is_bound = |bound: &str| {
        let version = ["<=", ">=", "!=", "==", "<", ">", "=", "!"]
            .iter()
            .find_map(|sign| bound.strip_prefix(sign))
            .unwrap_or(bound);
        let wild = version
            .strip_suffix(".x")
            .map(|stem| stem.replace(".x", ".0") + if stem.contains('.') { ".0" } else { ".0.0" });
        semver::Version::parse(wild.as_deref().unwrap_or(version)).is_ok()
    };
    let joined = range.replace("> ", ">").replace("< ", "<").replace("= ", "=");
    joined.split("||").all(|alternative| !alternative.trim().is_empty() && alternative.split_whitespace().all(is_bound))
}

#[cfg(test)]
mod tests {
    #[test]
    fn cargo_and_partial_ranges_are_refused() {
        for range in [">=0.1.0 <0.3.0", ">= 1.0.0-0 < 2.0.0 || 3.x", "1.2.x", "1.0.0"] {
            assert!(super::is_valid(range), "{range}");
        }
        for range in ["", ">=0.1", "^1.0.0", ">=0.1.0, <0.3.0", "v1.0.0", "1.0.0 ||"] {
            assert!(!super::is_valid(range), "{range}");
        }
    }
}
