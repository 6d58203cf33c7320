//! Views of the entries that an import has put into its spec so far.

use serde_json::Value;

use super::Draft;
use crate::object::{pod::Pod, view::view};

view! {
    DraftSpec<'a> {
        name: &'a str = "name";
        version: &'a str = "version";
        related_images: &'a Value = "olm" / "relatedImages";
        workloads: Vec<WorkloadEntry<'a>> = "workloads";
        accounts: Vec<NamedEntry<'a>> = "accounts";
        webhooks: Vec<NamedEntry<'a>> = "webhooks";
    }

    WorkloadEntry<'a> {
        name: &'a str = "name";
        kind: &'a str = "kind";
        container: Option<&'a str> = "container";
        object_name: &'a Value = "objectName";
        pod: Pod<'a> = "pod";
        selector: &'a Value = "selector";
        pod_labels: &'a Value = "podLabels";
    }

    NamedEntry<'a> {
        name: &'a str = "name";
        /// Of a webhook.
        kind: &'a str = "type";
    }
}

impl Draft {
    pub(super) fn view(&self) -> DraftSpec<'_> {
        DraftSpec(&self.spec)
    }
}
