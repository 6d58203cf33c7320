//! A stage's namespaces and objects: set up, and cleared away.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::stage::Stage;
use crate::{
    cluster::{ProgressDeadline, Refusal},
    object::{json::Json, kinds, kinds::ObjectId, meta::Meta},
};

impl Stage<'_> {
    pub async fn create(&mut self, object: &Value) -> Result<Meta> {
        let created = Meta::of(
            &self
                .cluster()
                .create(object, false)
                .await
                .with_context(|| format!("cannot create the {}", ObjectId::of(object)))?,
        );
        self.made.push(created.clone());
        Ok(created)
    }

    /// Low default limits, a quota that demands limits, and Pod Security. Gives its level.
    pub async fn set_up_namespaces(&mut self) -> Result<String> {
        for name in self.namespaces() {
            self.create_namespace(&name).await?;
        }
        for name in self.namespaces() {
            self.await_namespace(&name).await?;
        }
        let given = self.suite.options.pod_security.as_deref();
        for level in given.map_or(vec!["restricted", "baseline", "privileged"], |level| vec![level]) {
            let label = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
            for name in self.namespaces() {
                self.cluster().patch(&ObjectId::of_namespace(&name), &label).await?;
            }
            if given.is_some() || self.admits_the_specs_pods().await {
                return Ok(level.into());
            }
        }
        Ok("privileged".into())
    }

    async fn create_namespace(&mut self, name: &str) -> Result<()> {
        self.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await?;
        let limits = json!({"limits": [{"type": "Container", "default": {"cpu": "50m", "memory": "64Mi"}}]});
        let quota = json!({"hard": {"limits.cpu": "256", "limits.memory": "512Gi", "pods": "500"}});
        for (kind, spec) in [("LimitRange", limits), ("ResourceQuota", quota)] {
            let metadata = json!({"name": "dunnage-test", "namespace": name});
            let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec});
            self.cluster().create(&object, false).await?;
        }
        Ok(())
    }

    /// Until Kubernetes has added what a pod needs, and has counted the quota.
    async fn await_namespace(&self, name: &str) -> Result<()> {
        let mut deadline = ProgressDeadline::new(self.cluster().access.timeout);
        let needed =
            [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"), ("ResourceQuota", "dunnage-test")];
        for (kind, object) in needed {
            let id = ObjectId::core(kind, name, object);
            let is_there = |found: Value| kind != "ResourceQuota" || !found["status"]["used"].is_null();
            while !self.cluster().get(&id).await?.is_some_and(is_there) && deadline.wait(1).await {}
        }
        Ok(())
    }

    async fn admits_the_specs_pods(&self) -> bool {
        let model = self.suite.model;
        let extras = model
            .objects
            .iter()
            .filter_map(|extra| kinds::pod_template(&extra.object))
            .map(|template| &template["spec"]);
        // Admission reads the namespace from a cache.
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        for pod in model
            .workloads
            .iter()
            .map(|workload| &workload.spec.pod)
            .chain(model.hooks.iter().map(|hook| &hook.pod))
            .chain(extras)
        {
            let mut spec = pod.clone();
            model.fill_values(&mut spec);
            crate::model::resources::fill_limits(&mut spec);
            ["serviceAccountName", "serviceAccount", "priorityClassName", "runtimeClassName"]
                .iter()
                .for_each(|field| drop(spec.take_key(field)));
            let pod = json!({
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": "probe", "namespace": self.release.namespace},
                "spec": spec,
            });
            if self.cluster().create(&pod, true).await.is_err_and(|error| error.refusal == Refusal::PodSecurity) {
                return false;
            }
        }
        true
    }

    /// Leaves the cluster as it was found.
    pub async fn clear(&mut self) -> Result<()> {
        let (namespaces, others): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.made).into_iter().partition(|object| object.id.kind == "Namespace");
        // Someone else has taken its name meanwhile, and a release in there would be theirs.
        if !namespaces.iter().any(|namespace| namespace.id.name == self.release.namespace) {
            return self.discard(&namespaces, self.cluster().access.timeout).await;
        }
        self.discard(&others, std::time::Duration::from_secs(10)).await?;
        let removed = self.remove_releases().await;
        for namespace in &namespaces {
            self.cluster().delete(&namespace.id, &namespace.uid, false).await?;
        }
        ensure!(
            self.await_gone(&namespaces, self.cluster().access.timeout).await?.is_empty(),
            "the namespace {} does not go",
            self.release.namespace
        );
        removed
    }

    /// Gives what is still there when the deadline has run out.
    pub async fn await_gone(&self, objects: &[Meta], deadline: std::time::Duration) -> Result<Vec<Meta>> {
        let (mut left, mut deadline) = (objects.to_vec(), ProgressDeadline::new(deadline));
        loop {
            let found = crate::cluster::concurrently(left.iter().map(|object| self.cluster().get(&object.id))).await;
            let found = found.into_iter().collect::<Result<Vec<_>, _>>()?;
            left = found
                .iter()
                .flatten()
                .map(Meta::of)
                .filter(|live| objects.iter().any(|object| object.uid == live.uid))
                .collect();
            if left.is_empty() || !deadline.wait(left.len()).await {
                return Ok(left);
            }
        }
    }

    /// Deletes objects of the test's own, if need be without their finalizers.
    pub async fn discard(&self, objects: &[Meta], deadline: std::time::Duration) -> Result<()> {
        for object in objects.iter().rev() {
            self.cluster().delete(&object.id, &object.uid, false).await?;
        }
        for stuck in self.await_gone(objects, deadline).await?.iter().filter(|stuck| stuck.id.kind != kinds::CRD) {
            crate::cluster::absent_as_none(
                self.cluster().patch(&stuck.id, &json!({"metadata": {"uid": stuck.uid, "finalizers": null}})).await,
            )?;
        }
        Ok(())
    }
}
