//! What a chart is beside its objects, and what of that the spec does not have.

use std::collections::BTreeSet;

use semver::Version;
use serde_json::{Value, json};

use super::{Draft, Need, stub};
use crate::object::{
    chart::ChartMetadata,
    json::{Json, merge},
    kinds,
    kube_range::KubeRange,
};

pub struct Source<'a> {
    pub metadata: ChartMetadata<'a>,
    /// The version that it was rendered for.
    pub kubernetes: Version,
    /// Those without which it refuses to render.
    pub needed_apis: BTreeSet<String>,
    /// The names of those in its `crds/`, and in its subcharts'.
    pub folder_crds: BTreeSet<String>,
    /// How many its `values.yaml` has.
    pub values: usize,
    /// Whether it has a `NOTES.txt`.
    pub has_notes: bool,
    /// The name of each, and whether it is on.
    pub subcharts: Vec<(String, bool)>,
    /// The templates that read objects of the cluster.
    pub with_lookup: BTreeSet<String>,
    /// The templates that read the release's revision.
    pub with_revision: BTreeSet<String>,
}

impl Draft {
    pub(super) fn say_what_is_lost(&mut self, chart: &Source, objects: &[Value]) {
        let Version { major, minor, .. } = chart.kubernetes;
        let (count, read) = (chart.values, format!("The chart was read for Kubernetes {major}.{minor}"));
        if count == 0 {
            self.note(Need::Changed, format!("{read}, with the values given."), None);
        } else {
            self.decide(format!(
                "{read}, with the values given. Its {count} values and its conditions are not carried over, so its \
                 users' values files stop working. To keep them all, import with --keep-chart. Or bring back those \
                 that users need under `values`."
            ));
        }
        if !chart.needed_apis.is_empty() {
            let apis = Vec::from_iter(chart.needed_apis.iter().map(String::as_str)).join(", ");
            self.decide(format!("The chart refuses a plain cluster, so it was read for one that serves {apis}."));
        }
        let is_unowned = |crd: &&Value| chart.folder_crds.contains(crd.name()) || kinds::is_hook(crd);
        for crd in objects.iter().filter(|object| object.kind() == kinds::CRD).filter(is_unowned) {
            let what = "Releases of the old chart do not own these CRDs, which were under a crds/ or were hooks. They \
                        upgrade once with --set crds.policy=adopt.";
            self.note(Need::Decide, what, Some(crd));
        }
        self.keep_kubernetes_range(chart.metadata);
        self.name_subcharts_and_templates(chart);
        self.name_dropped_metadata(chart);
    }

    fn keep_kubernetes_range(&mut self, metadata: ChartMetadata) {
        let Some(text) = metadata.kube_version() else { return };
        let range = KubeRange::parse(Some(text));
        if let Some(floor) = range.floor() {
            merge(&mut self.spec, &json!({"listing": {"minKubeVersion": floor.to_string()}}));
            self.note(Need::Changed, format!("The chart's kubeVersion gives listing.minKubeVersion {floor}."), None);
        }
        if range.has_more_than_floor() {
            self.decide(format!(
                "The chart needed Kubernetes {text}. A spec has only a lowest version, so the package installs on \
                 every later one."
            ));
        }
    }

    fn name_subcharts_and_templates(&mut self, chart: &Source) {
        for (name, is_on) in &chart.subcharts {
            let (need, what) = if *is_on {
                (Need::Changed, "The objects of these subcharts are now the package's own, and follow no new version.")
            } else {
                (Need::Decide, "These subcharts give nothing with these values, so the spec has nothing of them.")
            };
            self.note(need, what, Some(&stub("subchart", name)));
        }
        for path in &chart.with_lookup {
            let what =
                "These use `lookup`. The spec has what they give where it finds nothing, whatever a cluster holds.";
            self.note(Need::Decide, what, Some(&stub("template", path)));
        }
        for path in &chart.with_revision {
            let what = "These use the release's revision. The spec has what they give for the first, at each upgrade.";
            self.note(Need::Decide, what, Some(&stub("template", path)));
        }
    }

    fn name_dropped_metadata(&mut self, chart: &Source) {
        let metadata = chart.metadata;
        let parts = [
            ("its NOTES.txt", chart.has_notes),
            ("its icon (`listing.icon` takes a file)", !metadata.0["icon"].is_blank()),
            ("its annotations (`chart.annotations` takes them)", !metadata.annotations().is_blank()),
            ("its sources after the first", metadata.sources().list().len() > 1),
            (
                "its maintainers without an email address",
                metadata.maintainers().iter().any(|one| one.email().is_blank()),
            ),
            ("its mark as deprecated", metadata.0["deprecated"] == true),
        ];
        for (part, _) in parts.into_iter().filter(|(_, is_there)| *is_there) {
            self.note(Need::Changed, format!("The chart loses {part}."), None);
        }
    }
}
