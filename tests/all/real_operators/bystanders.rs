//! Objects that are not the operator's: those of a busy cluster, and look-alikes.

use serde_json::{Value, json};

use super::operators::{Operator, apply};
use crate::support::{BUSYBOX, Sandbox, charts, documents, stream};

/// Whether they come before the release, or while it runs.
#[derive(Clone, Copy)]
pub enum Wave {
    Old,
    Young,
}

#[derive(Clone, Copy)]
enum Writer {
    /// The words after `kubectl`.
    Kubectl(&'static str),
    /// A client that creates objects under this field manager.
    Program(&'static str),
    Helm,
}

const WRITERS: [Writer; 9] = [
    Writer::Kubectl("create"),
    Writer::Kubectl("apply"),
    Writer::Kubectl("apply --server-side"),
    Writer::Helm,
    Writer::Program("OpenAPI-Generator"),
    Writer::Kubectl("apply --server-side --field-manager=Terraform"),
    Writer::Program("manager"),
    Writer::Program("unknown"),
    Writer::Program("kopf"),
];

impl Writer {
    fn write(self, sandbox: &Sandbox, name: &str, objects: &[Value]) {
        let file = format!("{name}/templates/objects.yaml");
        sandbox.write_exactly(&file, stream(objects));
        sandbox.ok(&match self {
            Self::Kubectl(verb) => format!("kubectl {verb} --validate=false -f {file}"),
            Self::Program(manager) => format!("kubectl create --field-manager={manager} --validate=false -f {file}"),
            Self::Helm => {
                charts::chart(sandbox, name, &[]);
                format!("helm install {name} ./{name} -n team-a")
            }
        });
    }
}

/// One object of each kind that operators and applications commonly have. None makes a pod.
fn application(name: &str, namespace: &str, labels: &Value) -> Vec<Value> {
    let pods = format!(
        "replicas: 0, selector: {{matchLabels: {{run: {name}}}}}, template: {}",
        charts::pod(&format!("run: {name}"), "sleep 9999", "")
    );
    let rules = "rules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]";
    let binding = |kind: &str| {
        format!(
            "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {kind}, name: {name}}}, \
             subjects: [{{kind: ServiceAccount, name: {name}, namespace: {namespace}}}]"
        )
    };
    let job =
        format!("{{template: {{spec: {{restartPolicy: Never, containers: [{{name: main, image: '{BUSYBOX}'}}]}}}}}}");
    let target = format!("{{apiVersion: apps/v1, kind: Deployment, name: {name}}}");
    let claim = "accessModes: [ReadWriteOnce], storageClassName: '', resources: {requests: {storage: 1Mi}}";
    let rbac = "rbac.authorization.k8s.io/v1";
    let bodies = [
        ("v1", "ConfigMap", "data: {a: b}".into()),
        ("v1", "Secret", "data: {password: aHVudGVyMg==}".into()),
        ("v1", "ServiceAccount", String::new()),
        ("v1", "Service", format!("spec: {{clusterIP: None, selector: {{run: {name}}}, ports: [{{port: 443}}]}}")),
        ("v1", "PersistentVolumeClaim", format!("spec: {{{claim}}}")),
        ("apps/v1", "Deployment", format!("spec: {{{pods}}}")),
        ("apps/v1", "StatefulSet", format!("spec: {{{pods}}}")),
        ("batch/v1", "CronJob", format!("spec: {{schedule: 0 0 * * *, suspend: true, jobTemplate: {{spec: {job}}}}}")),
        ("autoscaling/v2", "HorizontalPodAutoscaler", format!("spec: {{maxReplicas: 2, scaleTargetRef: {target}}}")),
        ("coordination.k8s.io/v1", "Lease", format!("spec: {{holderIdentity: {name}-0}}")),
        (rbac, "Role", rules.into()),
        (rbac, "RoleBinding", binding("Role")),
        (rbac, "ClusterRole", rules.into()),
        (rbac, "ClusterRoleBinding", binding("ClusterRole")),
    ];
    let object = |(api_version, kind, body): (&str, &str, String)| {
        let place = if kind.starts_with("Cluster") { String::new() } else { format!("namespace: {namespace}") };
        let metadata = format!("{{name: {name}, labels: {labels}, {place}}}");
        format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {metadata}, {body}}}\n")
    };
    documents(&bodies.map(object).concat())
}

pub fn create_namespace(sandbox: &Sandbox, name: &str) {
    apply(sandbox, &format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}"));
}

pub fn create_namespaces(sandbox: &Sandbox) {
    ["team-a", "team-b"].iter().for_each(|name| create_namespace(sandbox, name));
}

pub fn plant(sandbox: &Sandbox, operator: &Operator, wave: Wave) {
    // The second word ends the names of look-alikes.
    let (age, suffix) = match wave {
        Wave::Old => ("old", "backup"),
        Wave::Young => ("young", "staging"),
    };
    let own_namespace = format!("{}-{suffix}", operator.release);
    create_namespace(sandbox, &own_namespace);
    let namespaces = ["team-a", operator.namespace, "kube-system", "team-b", "default"];
    let mut batches = Vec::new();
    for (index, writer) in WRITERS.into_iter().enumerate() {
        let name = format!("{age}-shop-{index}");
        let labels = if index % 2 == 0 { json!({"app.kubernetes.io/name": name}) } else { json!({}) };
        batches.push((writer, application(&name, namespaces[index % namespaces.len()], &labels)));
    }
    let labels = crate::support::yaml(operator.labels);
    let name = |ending: &str| format!("{}-{suffix}{ending}", operator.workload);
    batches.extend([
        (Writer::Kubectl("apply"), application(&name(""), operator.namespace, &labels)),
        (Writer::Kubectl("create"), application(&name("-system"), "kube-system", &labels)),
        (Writer::Helm, application(&name("-chart"), operator.namespace, &labels)),
        (Writer::Program("OpenAPI-Generator"), namesakes(operator, &own_namespace, &labels)),
    ]);
    std::thread::scope(|scope| {
        for (index, (writer, objects)) in batches.iter().enumerate() {
            scope.spawn(move || writer.write(sandbox, &format!("{age}-{index}"), objects));
        }
    });
    plant_same_kind(sandbox, operator, suffix);
}

/// These have the very name of the operator's workload, in another namespace.
fn namesakes(operator: &Operator, namespace: &str, labels: &Value) -> Vec<Value> {
    let mut objects = application(operator.workload, namespace, labels);
    objects.retain(|object| object["metadata"]["namespace"].is_string());
    objects.push(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": namespace, "labels": labels},
        "webhooks": [{
            "name": "validate.example.org",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": {"name": operator.workload, "namespace": namespace}},
        }],
    }));
    objects
}

/// The operator's main kind in another API group, with a resource in the operator's namespace.
fn plant_same_kind(sandbox: &Sandbox, operator: &Operator, suffix: &str) {
    let resource = charts::resource(operator.kind, operator.namespace, "main", &format!("labels: {}", operator.labels));
    let objects = format!("{}\n---\n{resource}", charts::crd(operator.kind));
    apply(sandbox, &objects.replace("@.test", &format!("{suffix}.example.org")));
}

/// As a person copies an object: with its labels and annotations.
pub fn copy(sandbox: &Sandbox, original: &str) {
    let mut object = sandbox.get(original);
    let metadata = object["metadata"].take();
    object["metadata"] = json!({
        "name": format!("{}-copy", metadata["name"].as_str().unwrap()),
        "namespace": metadata["namespace"],
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
    });
    if let Some(spec) = object.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|field, _| !field.starts_with("clusterIP") && !field.starts_with("ipFamil"));
    }
    Writer::Kubectl("create").write(sandbox, "copy", &[object]);
}
