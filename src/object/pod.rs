//! Workloads, their pods and their containers.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    common::Object,
    json::{Json, visit_texts},
    kinds,
    view::view,
};

view! {
    /// A Deployment, DaemonSet or StatefulSet.
    Workload<'a> {
        pod: Pod<'a> = "spec" / "template" / "spec";
        match_labels: &'a Value = "spec" / "selector" / "matchLabels";
        match_expressions: &'a Value = "spec" / "selector" / "matchExpressions";
        volume_claim_templates: Vec<Object<'a>> = "spec" / "volumeClaimTemplates";
        replicas: Option<u64> = "spec" / "replicas";
        /// A Deployment's.
        strategy: Option<&'a str> = "spec" / "strategy" / "type";
        is_paused: bool = "spec" / "paused";
        /// A DaemonSet's or a StatefulSet's.
        update_strategy: Option<&'a str> = "spec" / "updateStrategy" / "type";
        partition: Option<u64> = "spec" / "updateStrategy" / "rollingUpdate" / "partition";
    }

    /// A PodSpec.
    Pod<'a> {
        containers: Vec<Container<'a>> = "containers";
        init_containers: Vec<Container<'a>> = "initContainers";
        resources: Resources<'a> = "resources";
        service_account_name: Option<&'a str> = "serviceAccountName";
        deprecated_service_account: Option<&'a str> = "serviceAccount";
        priority_class: Option<&'a str> = "priorityClassName";
        runtime_class: Option<&'a str> = "runtimeClassName";
        image_pull_secrets: Vec<Reference<'a>> = "imagePullSecrets";
        volumes: Vec<Volume<'a>> = "volumes";
    }

    /// To an object in the pod's namespace.
    Reference<'a> {
        name: &'a str = "name";
    }

    Volume<'a> {
        name: &'a Value = "name";
        claim: Option<&'a str> = "persistentVolumeClaim" / "claimName";
        secret: Option<&'a str> = "secret" / "secretName";
        projections: Vec<Projection<'a>> = "projected" / "sources";
    }

    Projection<'a> {
        secret: Option<&'a str> = "secret" / "name";
    }

    Container<'a> {
        name: &'a str = "name";
        image: Option<&'a str> = "image";
        pull_policy: Option<&'a str> = "imagePullPolicy";
        command: Vec<&'a str> = "command";
        args: Vec<&'a str> = "args";
        env: Vec<Variable<'a>> = "env";
        env_from: Vec<VariableSource<'a>> = "envFrom";
        security_context: &'a Value = "securityContext";
        restart_policy: Option<&'a str> = "restartPolicy";
        ports: Vec<Port<'a>> = "ports";
        volume_mounts: Vec<Mount<'a>> = "volumeMounts";
        resources: Resources<'a> = "resources";
    }

    Resources<'a> {
        requests: &'a Value = "requests";
        limits: &'a Value = "limits";
    }

    /// An entry of a container's `env`.
    Variable<'a> {
        name: &'a str = "name";
        value: Option<&'a str> = "value";
        value_from: &'a Value = "valueFrom";
        field_path: Option<&'a str> = "valueFrom" / "fieldRef" / "fieldPath";
        secret: Option<&'a str> = "valueFrom" / "secretKeyRef" / "name";
    }

    /// An entry of a container's `envFrom`.
    VariableSource<'a> {
        secret: Option<&'a str> = "secretRef" / "name";
    }

    Port<'a> {
        name: &'a Value = "name";
        number: Option<u64> = "containerPort";
        protocol: Option<&'a str> = "protocol";
    }

    Mount<'a> {
        name: &'a Value = "name";
        path: &'a str = "mountPath";
    }
}

impl<'a> Pod<'a> {
    /// The pod of any kind that runs one.
    pub fn of(object: &'a Value) -> Option<Self> {
        kinds::pod_template(object).map(|template| Self(&template["spec"]))
    }

    /// The init containers first.
    pub fn all_containers(self) -> Vec<Container<'a>> {
        [self.init_containers(), self.containers()].concat()
    }

    /// As [`Self::all_containers`], each with its pointer within the pod.
    pub fn located_containers(self) -> Vec<(String, Container<'a>)> {
        let mut located = Vec::new();
        for (list, containers) in [("initContainers", self.init_containers()), ("containers", self.containers())] {
            located.extend(containers.into_iter().enumerate().map(|(index, one)| (format!("{list}/{index}"), one)));
        }
        located
    }

    /// Of all its containers.
    pub fn variables(self) -> impl Iterator<Item = Variable<'a>> {
        self.all_containers().into_iter().flat_map(Container::env)
    }

    /// The ServiceAccount that it runs as.
    pub fn service_account(self) -> &'a str {
        self.service_account_name().or(self.deprecated_service_account()).unwrap_or("default")
    }

    /// The PersistentVolumeClaims that it mounts by name.
    pub fn claims(self) -> impl Iterator<Item = &'a str> {
        self.volumes().into_iter().filter_map(Volume::claim)
    }

    /// The Secrets that its containers read.
    pub fn secrets(self) -> impl Iterator<Item = &'a str> {
        let sources = self.all_containers().into_iter().flat_map(Container::env_from);
        let projections = self.volumes().into_iter().flat_map(Volume::projections);
        self.variables()
            .filter_map(Variable::secret)
            .chain(sources.filter_map(VariableSource::secret))
            .chain(self.volumes().into_iter().filter_map(Volume::secret))
            .chain(projections.filter_map(Projection::secret))
    }
}

impl Container<'_> {
    pub fn mounts(self, path: &str) -> bool {
        self.volume_mounts().iter().any(|mount| mount.path() == path)
    }

    /// The number of the port with this name.
    pub fn named_port(self, name: &Value) -> Option<u64> {
        self.ports().into_iter().find(|port| port.name() == name)?.number()
    }
}

impl Resources<'_> {
    pub fn are_unset(self) -> bool {
        self.requests().is_blank() && self.limits().is_blank()
    }
}

impl Variable<'_> {
    pub fn is_empty(self) -> bool {
        self.0["value"].is_blank() && self.value_from().is_null()
    }

    pub fn reads_own_namespace(self) -> bool {
        self.field_path() == Some("metadata.namespace")
    }
}

/// What a pod may refer to: each text in it, and the end of one such as `--config=NAME`.
pub fn names_in(pod: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    visit_texts(&mut pod.clone(), "", &mut |text, _| names.extend(text.rsplit(['=', '/']).next().map(str::to_owned)));
    names
}

/// Puts a variable first, where the others can refer to it.
pub fn prepend_variable(container: &mut Value, variable: Value) {
    container["env"] = [&variable].into_iter().chain(container["env"].list()).cloned().collect();
}
