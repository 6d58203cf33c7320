//! A chart's `Chart.yaml`.

use serde_json::Value;

use super::view::view;

view! {
    /// `Chart.yaml`, or the copy of it in a repository's index.
    ChartMetadata<'a> {
        name: &'a str = "name";
        version: Option<&'a str> = "version";
        description: Option<&'a str> = "description";
        kube_version: Option<&'a str> = "kubeVersion";
        keywords: &'a Value = "keywords";
        sources: &'a Value = "sources";
        home: &'a Value = "home";
        annotations: &'a Value = "annotations";
        maintainers: Vec<Maintainer<'a>> = "maintainers";
        /// Of the archive. Only an index has it.
        digest: Option<&'a str> = "digest";
    }

    Maintainer<'a> {
        name: &'a str = "name";
        email: &'a Value = "email";
    }
}

impl ChartMetadata<'_> {
    /// As text, though YAML reads `1.2` as a number.
    pub fn app_version(self) -> Option<String> {
        match &self.0["appVersion"] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }
    }
}

/// Each value of a chart that holds no further ones, with the keys that lead to it.
pub fn leaves_of(values: &Value) -> Vec<(Vec<&str>, &Value)> {
    let mut leaves = Vec::new();
    for (key, value) in values.as_object().into_iter().flatten() {
        let inner = Some(leaves_of(value)).filter(|inner| !inner.is_empty()).unwrap_or(vec![(Vec::new(), value)]);
        leaves.extend(inner.into_iter().map(|(path, leaf)| ([vec![key.as_str()], path].concat(), leaf)));
    }
    leaves
}

/// How a template prints a number of seven digits or more that Helm read from a file, like `1.2345678e+07`.
pub fn printed_as_float(number: f64) -> String {
    let float = format!("{number:e}");
    let (mantissa, exponent) = float.split_once('e').unwrap_or_default();
    format!("{mantissa}e+{exponent:0>2}")
}
