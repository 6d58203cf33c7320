//! Edits to a record that keep Helm's uninstall from what the plan keeps, and that can be taken back.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Record, objects_of};
use crate::{
    cluster::Cluster,
    object::{
        json::{Json, merge},
        kinds::key,
    },
};

/// On an object in a manifest whose keep policy is only there to hold Helm back: the policy that it had.
const HELD: &str = "dunnage.dev/held";
/// Before the event of a hook that Helm is not to run.
const SKIPPED: &str = "skipped-";
/// On a record whose upgrade had failed: the revision that was deployed then, a dot, and its own.
const DEPLOYED: &str = "dunnage.dev/deployed";

impl Record {
    /// As the chart rendered it, whatever [`hold_back`](Self::hold_back) has done.
    pub fn manifest(&self, cluster: &Cluster) -> Result<Vec<Value>> {
        let mut objects = objects_of(cluster, self.body["manifest"].text(), self.body["namespace"].text())?;
        for annotations in objects.iter_mut().filter_map(|object| object.pointer_mut("/metadata/annotations")) {
            match annotations.take_key(HELD) {
                Value::Null => {}
                policy if policy == "" => drop(annotations.take_key(key::RESOURCE_POLICY)),
                policy => annotations[key::RESOURCE_POLICY] = policy,
            }
        }
        Ok(objects)
    }

    /// Has an uninstall by Helm keep what `stays` picks. Nothing is cut from the record, so that the uninstall can
    /// be given up.
    pub fn hold_back(&mut self, mut manifest: Vec<Value>, stays: impl Fn(&Value) -> bool) -> Result<()> {
        for object in manifest.iter_mut().filter(|object| object["metadata"].is_object() && stays(object)) {
            let annotations = json!({HELD: object.annotation(key::RESOURCE_POLICY), key::RESOURCE_POLICY: "keep"});
            merge(object, &json!({"metadata": {"annotations": annotations}}));
        }
        self.set_manifest(&manifest)
    }

    /// Has Helm run no hook for which `is_skipped` picks an object and the event, and all the others.
    pub fn skip_hooks(&mut self, cluster: &Cluster, is_skipped: impl Fn(&Value, &str) -> bool) -> Result<()> {
        let namespace = self.body["namespace"].text().to_owned();
        for hook in self.body.list_mut("hooks") {
            let objects = objects_of(cluster, hook["manifest"].text(), &namespace)?;
            for event in hook.list_mut("events") {
                let name = event.text().trim_start_matches(SKIPPED);
                let prefix = if objects.iter().any(|object| is_skipped(object, name)) { SKIPPED } else { "" };
                *event = format!("{prefix}{name}").into();
            }
        }
        Ok(())
    }

    /// Helm 4 supersedes the deployed one among `earlier` in an uninstall that keeps the history.
    pub fn note_deployed(&mut self, earlier: &[Self]) {
        if let Some(deployed) = earlier.iter().rfind(|record| record.is_deployed()) {
            self.secret["metadata"]["labels"][DEPLOYED] = self.note_on(deployed).into();
        }
    }

    pub fn noted_as_deployed(&self, earlier: &Self) -> bool {
        self.meta().label(DEPLOYED) == Some(&self.note_on(earlier))
    }

    /// It has this revision too, since Helm passes labels on.
    fn note_on(&self, earlier: &Self) -> String {
        format!("{}.{}", earlier.revision(), self.revision())
    }

    /// Undoes [`hold_back`](Self::hold_back) and [`skip_hooks`](Self::skip_hooks).
    pub fn let_go(&mut self, cluster: &Cluster) -> Result<()> {
        if self.body["manifest"].text().contains(HELD) {
            self.set_manifest(&self.manifest(cluster)?)?;
        }
        self.skip_hooks(cluster, |_, _| false)
    }
}
