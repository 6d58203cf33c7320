//! Charts as other people write them.

use super::{BUSYBOX, Workspace};

pub fn chart(workspace: &Workspace, folder: &str, files: &[(&str, &str)]) {
    workspace.write(
        &format!("{folder}/Chart.yaml"),
        format!("{{apiVersion: v2, name: {}, version: 1.0.0}}", folder.rsplit('/').next().unwrap()),
    );
    for (path, text) in files {
        workspace.write(&format!("{folder}/{path}"), format!("---\n{text}\n"));
    }
}

/// A CRD of the group `@.test`; `spec` is the schema of that field.
pub fn crd_with(kind: &str, spec: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let version = format!(
        "{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec} }} }} }} }}"
    );
    let body = format!(
        "{{group: @.test, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, versions: [{version}]}}"
    );
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.@.test}}, spec: {body}}}"
    )
}

pub fn crd(kind: &str) -> String {
    crd_with(kind, "{type: object, x-kubernetes-preserve-unknown-fields: true}")
}

pub fn resource(kind: &str, namespace: &str, name: &str, metadata: &str) -> String {
    format!(
        "{{apiVersion: @.test/v1, kind: {kind}, metadata: {{name: {name}, namespace: {namespace}, {metadata}}}, spec: {{}}}}"
    )
}

/// A pod template that runs a shell command, and ends at once when told.
pub fn pod(labels: &str, script: &str, more: &str) -> String {
    let container = format!("{{name: main, image: '{BUSYBOX}', command: [/bin/sh, -c, '{script}']}}");
    format!(
        "{{metadata: {{labels: {{{labels}}}}}, spec: {{terminationGracePeriodSeconds: 0, containers: [{container}], {more}}}}}"
    )
}

pub fn deployment(name: &str, replicas: u32, script: &str, more: &str) -> String {
    let spec = format!(
        "{{replicas: {replicas}, selector: {{matchLabels: {{run: {name}}}}}, template: {}}}",
        pod(&format!("run: {name}"), script, more)
    );
    format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, spec: {spec}}}")
}

pub fn hook_job(name: &str, event: &str, template: &str) -> String {
    let metadata = format!("{{name: {name}, annotations: {{helm.sh/hook: {event}}}}}");
    format!("{{apiVersion: batch/v1, kind: Job, metadata: {metadata}, spec: {{template: {template}}}}}")
}

/// The API server refuses this, and Helm creates it last.
pub const REFUSED: &str = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: refused}, spec: {}}";

/// An operator named `@-operator` that may do much and does nothing, so that a test can act in its name. Its image
/// is its own, and it has no pod.
pub fn operator(rules: &str) -> String {
    let binding = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: @-operator}, subjects: [{kind: ServiceAccount, name: operator, namespace: @}]";
    [
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, labels: {app.kubernetes.io/name: @}}}".to_owned(),
        format!("{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: @-operator}}, rules: [{rules}]}}"),
        format!("{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: @-operator}}, {binding}}}"),
        "{apiVersion: v1, kind: Service, metadata: {name: operator}, spec: {selector: {run: operator}, ports: [{port: 443}]}}".to_owned(),
        deployment("operator", 0, "sleep 9999", "serviceAccountName: operator").replace(BUSYBOX, "registry.example/@-operator:1"),
    ]
    .join("\n---\n")
}

pub const RECONCILES: &str = "{apiGroups: [@.test], resources: ['*'], verbs: ['*']}";

pub fn claim(name: &str, metadata: &str) -> String {
    let spec = "{accessModes: [ReadWriteOnce], storageClassName: '', resources: {requests: {storage: 1Mi}}}";
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}, namespace: @, {metadata}}}, spec: {spec}}}"
    )
}

/// The StatefulSet `db`, whose pod has the PersistentVolumeClaim `data-db-0`.
pub fn database(metadata: &str, retention: &str) -> String {
    let claims =
        "[{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]";
    let spec = format!(
        "selector: {{matchLabels: {{run: db}}}}, template: {}, volumeClaimTemplates: {claims}",
        pod("run: db", "true", "")
    );
    format!(
        "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db, namespace: @, {metadata}}}, spec: {{{spec}, persistentVolumeClaimRetentionPolicy: {{whenDeleted: {retention}}}}}}}"
    )
}

pub fn config_map(namespace: &str, name: &str, metadata: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: {namespace}, {metadata}}}, data: {{a: b}}}}"
    )
}

pub fn secret(name: &str, metadata: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, namespace: @, {metadata}}}, stringData: {{password: hunter2}}}}"
    )
}

/// A fail-closed webhook on the sandbox's resources, whose Service has no pod.
pub fn dead_webhook(name: &str) -> String {
    let rule = "{apiGroups: [@.test], apiVersions: ['*'], operations: [UPDATE, DELETE], resources: ['*']}";
    let webhook = format!(
        "{{name: dead.@.test, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 1, rules: [{rule}], clientConfig: {{service: {{name: operator, namespace: @}}}}}}"
    );
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: {name}}}, webhooks: [{webhook}]}}"
    )
}

pub fn owned_by(owner: &serde_json::Value) -> String {
    let metadata = &owner["metadata"];
    format!(
        "ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, uid: {}}}]",
        owner["apiVersion"], owner["kind"], metadata["name"], metadata["uid"]
    )
}
