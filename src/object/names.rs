//! The forms of names, labels and addresses.

/// Helm refuses a longer name for a release.
pub const LONGEST_RELEASE: usize = 53;

/// Lower-case letters and digits with dashes between, at any length.
pub fn has_label_form(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !name.is_empty() && name.chars().all(allowed) && !name.starts_with('-') && !name.ends_with('-')
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && has_label_form(name)
}

/// The form of a package's name, and of a Service's.
pub fn is_label_from_letter(name: &str) -> bool {
    is_dns_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase())
}

/// Unlike DNS, Kubernetes limits only the whole, and not each label.
pub fn is_dns_name(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(has_label_form)
}

pub fn is_label_value(value: &str) -> bool {
    let edges = ['-', '_', '.'];
    value.len() <= 63
        && value.chars().all(|c| c.is_ascii_alphanumeric() || edges.contains(&c))
        && !value.starts_with(edges)
        && !value.ends_with(edges)
}

/// The form of label keys and finalizers.
pub fn is_qualified_name(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
    is_dns_name(prefix) && !name.is_empty() && is_label_value(name)
}

pub fn is_url(text: &str) -> bool {
    text.parse::<http::Uri>().is_ok_and(|url| url.scheme().is_some())
}

pub fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()) && !text.contains(' ')
}

/// A name from the input, made safe as one component of a path.
pub fn file_stem(name: &str) -> String {
    let safe = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    safe.trim_matches(['-', '.']).chars().take(120).collect()
}
