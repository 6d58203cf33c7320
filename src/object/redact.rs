//! Takes values out of the messages of other programs, and leaves the field and the cause.
//!
//! The API server, Helm and YAML parsers quote what they reject, up to a whole live Secret.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde_json::Value;

use super::json::Json;

pub const HIDDEN: &str = "(hidden)";
const INVALID_VALUE: &str = ": Invalid value: ";
/// A shorter value would match parts of ordinary words.
const SHORTEST_SECRET: usize = 4;

/// What stands between the first group and the second, if there is one, is a value.
const QUOTATIONS: &[&str] = &[
    // Server-side apply. The second form is not escaped, so it can span lines.
    r"(, got )&value\..*",
    r"(?s)(, got )&\{.*",
    // Go's JSON decoder and number parsers.
    r"(cannot unmarshal number )\S+( into )",
    r#"(strconv\.\w+: parsing )".*"(: )"#,
    // Objects as Go and JSON print them.
    r"()\bmap\[[\w./-]+:.*\]",
    r#"("(?:data|stringData)\\*": ?)\{.*\}"#,
    // YAML parsers.
    r"(unknown anchor )'.*'( referenced)",
    r"(invalid map key: |unsupported map key of type: ).*",
    r"(!!\w+ )`[^`]*`",
    r"(value )`[^`]*`( is not a finite number)",
    // Helm's templates, flags and schema.
    r"(range can't iterate over ).*",
    r#"(failed parsing --set\S* data: key (?:map )?)".*"( has no value)"#,
    r"(?s)(failed parsing --set-json data [^=]*=).*",
    r"(at '[^']*': )'.*'( does not match pattern)",
    r"(at '[^']*': )'.*'( is not valid [\w-]+).*",
];

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// The message without the values that it quotes.
pub fn message(text: &str) -> String {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| QUOTATIONS.iter().copied().map(compile).collect());
    let mut text = without_invalid_values(text);
    for pattern in PATTERNS.iter() {
        text = pattern.replace_all(&text, format!("${{1}}{HIDDEN}${{2}}")).into_owned();
    }
    // Without its value, this names nothing.
    text.replace(&format!(" \"\" is invalid: patch{INVALID_VALUE}{HIDDEN}: "), "")
}

/// Kubernetes's validation writes `FIELD: Invalid value: VALUE: CAUSE`.
fn without_invalid_values(text: &str) -> String {
    static PUBLIC_FIELD: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(\.name|\.labels|\.port|Port|\.resources\.\S+)$"));
    let (mut done, mut rest) = (String::new(), text.to_owned());
    while let Some((before, after)) = rest.split_once(INVALID_VALUE) {
        let (value, cause) = after.split_at(value_length(after));
        let is_public = PUBLIC_FIELD.is_match(before) && !value.contains(['{', '[']);
        done += &format!("{before}{INVALID_VALUE}{}", if is_public { value } else { HIDDEN });
        // The cause may repeat it.
        rest = if is_public || !value.starts_with('"') {
            cause.to_owned()
        } else {
            cause
                .replace(&format!("{INVALID_VALUE}{value}"), &format!("{INVALID_VALUE}{HIDDEN}"))
                .replace(value, HIDDEN)
        };
    }
    done + &rest
}

/// How far a value in JSON's or Go's syntax reaches. One that never closes reaches to the end.
fn value_length(text: &str) -> usize {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    for (index, character) in text.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ':' | ',' | ']' | '\n' if depth == 0 => return index,
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.len()
}

/// An admission webhook or policy words its denial freely, so the values of the Secret are looked for themselves.
pub fn denial(text: &str, secret: &Value) -> String {
    let Some((who, reason)) = text.split_once(" denied ") else { return text.to_owned() };
    let mut values = Vec::new();
    for value in secret["stringData"].entries().filter_map(|(_, value)| value.as_str()) {
        values.extend([value.to_owned(), BASE64_STANDARD.encode(value)]);
    }
    for value in secret["data"].entries().filter_map(|(_, value)| value.as_str()) {
        values.push(value.to_owned());
        values.extend(BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok()));
    }
    // One value can be a part of another.
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let mut reason = reason.to_owned();
    for value in values.iter().map(|value| value.trim()).filter(|value| value.len() >= SHORTEST_SECRET) {
        reason = reason.replace(value, HIDDEN);
    }
    format!("{who} denied {reason}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_field_and_the_cause_stay_and_the_value_goes() {
        for (given, expected) in [
            (
                r#" "" is invalid: patch: Invalid value: "{\"data\":{\"a\":\"x: \\\"y\"}}": illegal base64 data"#,
                "illegal base64 data",
            ),
            (
                r#"[a.b: Invalid value: "x": a.b must be of type date: "x", c: Invalid value: 12: too large]"#,
                "[a.b: Invalid value: (hidden): a.b must be of type date: (hidden), c: Invalid value: (hidden): too large]",
            ),
            (
                r#"spec.template: Invalid value: core.Pod{Env:[]core.Var{{Value:"}: x"}}}: field is immutable"#,
                "spec.template: Invalid value: (hidden): field is immutable",
            ),
            (r#"a: Invalid value: {"cut":"sho"#, "a: Invalid value: (hidden)"),
            (
                ".stringData.pin: expected string, got &value.valueUnstructured{Value:1234}\nnext",
                ".stringData.pin: expected string, got (hidden)\nnext",
            ),
            (".stringData: expected map, got &{two\nlines}", ".stringData: expected map, got (hidden)"),
            ("map: map[value:x] does not contain a key", "map: (hidden) does not contain a key"),
            (r#"no: {"kind":"Secret","data":{"a":"eA=="}}"#, r#"no: {"kind":"Secret","data":(hidden)"#),
            ("yaml: cannot decode !!str `x` as a !!int", "yaml: cannot decode !!str (hidden) as a !!int"),
            ("- at '/a': 'x' is not valid email: missing @", "- at '/a': (hidden) is not valid email"),
        ] {
            assert_eq!(message(given), expected);
            assert_eq!(message(expected), expected);
        }
    }

    #[test]
    fn names_ports_and_quantities_are_no_secret() {
        for text in [
            r#"metadata.name: Invalid value: "A_b": a lowercase RFC 1123 subdomain"#,
            "spec.ports[0].port: Invalid value: 70000: must be between 1 and 65535",
            r#"spec.containers[0].resources.requests: Invalid value: "200m": must be less than or equal to cpu limit"#,
            "cannot unmarshal string into Go struct field Secret.stringData of type map[string]string",
        ] {
            assert_eq!(message(text), text);
        }
    }

    #[test]
    fn a_denial_loses_the_values_in_either_encoding() {
        let secret = json!({"stringData": {"a": "first"}, "data": {"b": "c2Vjb25k"}});
        assert_eq!(
            denial("the webhook denied the request: first Zmlyc3Q= second c2Vjb25k", &secret),
            "the webhook denied the request: (hidden) (hidden) (hidden) (hidden)"
        );
    }
}
