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
