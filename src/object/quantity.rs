//! Resource quantities, compared exactly.

use serde_json::Value;

const NANO: i32 = 9;

/// The amount in billionths, rounded up as Kubernetes does. `None` if it is not a non-negative quantity.
pub fn parse(value: &Value) -> Option<i128> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return None,
    };
    let text = text.strip_prefix('+').unwrap_or(&text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|index| index as i32);
    let (shift, exponent) = if let Some(index) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (10 * (index + 1), 0)
    } else if let Some(index) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, 3 * index - NANO)
    } else {
        (0, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?))
    };
    let scaled = digits.checked_mul(1 << shift)?;
    let exponent = exponent + NANO - i32::try_from(fraction.len()).ok()?;
    let power = 10_i128.checked_pow(exponent.unsigned_abs())?;
    if exponent >= 0 { scaled.checked_mul(power) } else { Some(scaled.checked_add(power - 1)? / power) }
}

/// The inverse of [`parse`], for messages.
pub fn show(nanos: i128) -> String {
    let unit = 10_i128.pow(NANO as u32);
    match nanos {
        _ if nanos != 0 && nanos % (unit << 20) == 0 => format!("{}Mi", nanos / (unit << 20)),
        _ if nanos % unit == 0 => (nanos / unit).to_string(),
        _ => format!("{}m", nanos / (unit / 1000)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (left, right) in [("1Gi", "1024Mi"), ("0.1", "100m"), ("1e3", "1k"), ("1.5Ki", "1536"), (".5", "500m")] {
            assert_eq!(parse(&json!(left)).unwrap(), parse(&json!(right)).unwrap(), "{left}");
        }
        assert!(parse(&json!("9007199254740993")) > parse(&json!("9007199254740992")));
    }

    #[test]
    fn nonsense_is_not_a_quantity() {
        for text in ["", "Mi", "1MB", "1 Gi", "-1", "1.2.3", "1e999", "1K"] {
            assert_eq!(parse(&json!(text)), None, "{text}");
        }
    }
}
