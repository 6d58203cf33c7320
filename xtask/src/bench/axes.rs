//! Inputs that grow along one axis each. The benchmark and `tests/all/growth.rs` share this file.

/// By path.
type Files = Vec<(String, String)>;

pub struct Axis {
    /// What is counted.
    pub name: &'static str,
    /// The smaller of the two sizes that the benchmark compares.
    pub count: usize,
    pub files: fn(usize) -> Files,
    /// Each may write to `out`, and succeeds.
    pub commands: &'static [&'static str],
}

const OF_A_SPEC: &[&str] = &["generate --out out", "check"];
const OF_MANIFESTS: &[&str] = &["check all.yaml", "import all.yaml --out out"];

pub const AXES: [Axis; 13] = [
    Axis { name: "objects in a spec", count: 800, files: objects_in_spec, commands: OF_A_SPEC },
    Axis { name: "objects in manifests", count: 1500, files: objects_in_manifests, commands: OF_MANIFESTS },
    Axis { name: "findings", count: 300, files: findings, commands: &["check all.yaml"] },
    Axis { name: "workloads in manifests", count: 30, files: findings, commands: &["import all.yaml --out out"] },
    Axis { name: "roles with bindings", count: 500, files: roles, commands: OF_MANIFESTS },
    Axis { name: "workloads, each with six objects", count: 30, files: applications, commands: OF_MANIFESTS },
    Axis { name: "CRDs, each with five resources", count: 60, files: crds_with_resources, commands: OF_MANIFESTS },
    Axis { name: "rules of a workload", count: 300, files: rules, commands: OF_A_SPEC },
    Axis { name: "fields of a CRD", count: 2000, files: fields, commands: OF_A_SPEC },
    Axis { name: "CRDs", count: 100, files: crds, commands: OF_A_SPEC },
    Axis { name: "catalog versions", count: 300, files: versions, commands: &["generate --out out"] },
    Axis { name: "files in a folder", count: 1000, files: folder, commands: &["check all", "import all --out out"] },
    Axis { name: "chart files", count: 300, files: chart_files, commands: &["generate --out out"] },
];

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn pod(resources: &str) -> String {
    format!(
        "{{serviceAccountName: manager, containers: [{{name: a, image: example.com/a:1, resources: {resources}}}]}}"
    )
}

/// `more` follows the one workload, and may add to it.
fn spec(more: &str) -> (String, String) {
    let pod = "{containers: [{name: a, image: example.com/a:1, resources: {requests: {cpu: 10m}}}]}";
    let head = "apiVersion: dunnage/v1\nname: large\nversion: 9.0.0\ndescription: Large.\nwatch: {namespaces: list}";
    ("dunnage.yaml".into(), format!("{head}\nworkloads:\n  - name: manager\n    pod: {pod}\n{more}"))
}

fn object(api: &str, kind: &str, name: &str, body: &str) -> String {
    format!("---\napiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}, namespace: ops}}\n{body}\n")
}

fn deployment(name: &str, resources: &str) -> String {
    let (labels, pod) = (format!("{{app: {name}}}"), pod(resources));
    let template = format!("{{metadata: {{labels: {labels}}}, spec: {pod}}}");
    object(
        "apps/v1",
        "Deployment",
        name,
        &format!("spec: {{selector: {{matchLabels: {labels}}}, template: {template}}}"),
    )
}

fn operator() -> String {
    deployment("manager", "{limits: {cpu: 1, memory: 1Gi}}") + &object("v1", "ServiceAccount", "manager", "")
}

/// Mostly ConfigMaps, and the kinds that rules relate to each other.
fn mixed(number: usize) -> String {
    let name = format!("o{number}");
    match number % 10 {
        0 => object("v1", "Service", &name, "spec: {selector: {app: manager}, ports: [{port: 80}]}"),
        1 => object("v1", "ServiceAccount", &name, ""),
        2 => object("v1", "Secret", &name, "type: Opaque"),
        _ => object("v1", "ConfigMap", &name, "data: {key: value}"),
    }
}

fn objects_in_spec(count: usize) -> Files {
    let objects = each(count, mixed).replace(", namespace: ops", "");
    vec![spec("objects: [{file: all.yaml}]"), ("all.yaml".into(), objects)]
}

fn objects_in_manifests(count: usize) -> Files {
    vec![("all.yaml".into(), operator() + &each(count, mixed))]
}

fn findings(count: usize) -> Files {
    vec![("all.yaml".into(), each(count, |number| deployment(&format!("d{number}"), "{requests: {cpu: 1}}")))]
}

fn roles(count: usize) -> Files {
    let bound_role = |number: usize| {
        let kind = ["Role", "ClusterRole"][number % 2];
        let (api, name) = ("rbac.authorization.k8s.io/v1", format!("r{number}"));
        let rules = format!("rules: [{{apiGroups: [g{number}.example.com], resources: [things], verbs: [get]}}]");
        let role = format!("roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {kind}, name: {name}}}");
        let subjects = "subjects: [{kind: ServiceAccount, name: manager, namespace: ops}]";
        let both = object(api, kind, &name, &rules)
            + &object(api, &format!("{kind}Binding"), &name, &format!("{role}\n{subjects}"));
        if kind == "Role" { both } else { both.replace(", namespace: ops}\nr", "}\nr") }
    };
    vec![("all.yaml".into(), operator() + &each(count, bound_role))]
}

/// Each has a ConfigMap, a Secret, a Service, and a ServiceAccount with a role.
fn applications(count: usize) -> Files {
    let application = |number| {
        let (api, name) = ("rbac.authorization.k8s.io/v1", format!("a{number}"));
        let reads = format!("envFrom: [{{configMapRef: {{name: {name}}}}}, {{secretRef: {{name: {name}}}}}]");
        let role = format!("roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {name}}}");
        let subjects = format!("subjects: [{{kind: ServiceAccount, name: {name}, namespace: ops}}]");
        [
            deployment(&name, &format!("{{limits: {{cpu: 1, memory: 1Gi}}}}, {reads}")).replace("manager", &name),
            object("v1", "ConfigMap", &name, "data: {key: value}"),
            object("v1", "Secret", &name, "type: Opaque"),
            object("v1", "Service", &name, &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}")),
            object("v1", "ServiceAccount", &name, ""),
            object(api, "Role", &name, "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"),
            object(api, "RoleBinding", &name, &format!("{role}\n{subjects}")),
        ]
        .concat()
    };
    vec![("all.yaml".into(), each(count, application))]
}

fn crds_with_resources(count: usize) -> Files {
    let with_resources = |number| {
        let api = format!("g{number}.example.com/v1");
        let resource = |copy| object(&api, "Thing", &format!("t{number}-{copy}"), "spec: {f0: text}");
        format!("---\n{}{}", crd(number, 1).1, each(5, resource))
    };
    vec![("all.yaml".into(), operator() + &each(count, with_resources))]
}

fn rules(count: usize) -> Files {
    let rule = |number| format!("      - {{apiGroups: [g{number}.example.com], resources: [things], verbs: [get]}}\n");
    vec![spec(&format!("    rules:\n{}", each(count, rule)))]
}

fn crd(number: usize, fields: usize) -> (String, String) {
    let field = |number| format!("                f{number}: {{type: string, description: Field {number}.}}\n");
    let text = format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: things.g{number}.example.com}}
spec:
  group: g{number}.example.com
  names: {{kind: Thing, plural: things}}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
{}",
        each(fields, field)
    );
    (format!("crd{number}.yaml"), text)
}

fn fields(count: usize) -> Files {
    vec![spec("crds: [{file: crd0.yaml}]"), crd(0, count)]
}

fn crds(count: usize) -> Files {
    let spec = spec(&format!("crds:\n{}", each(count, |number| format!("  - file: crd{number}.yaml\n"))));
    (0..count).map(|number| crd(number, 3)).chain([spec]).collect()
}

fn versions(count: usize) -> Files {
    let entry = |number: usize| {
        let replaces = number.checked_sub(1).map(|last| format!(", replaces: large.v1.0.{last}"));
        format!("  - {{name: large.v1.0.{number}{}}}\n", replaces.unwrap_or_default())
    };
    let bundle = |number| {
        let property = format!("{{type: olm.package, value: {{packageName: large, version: 1.0.{number}}}}}");
        let image = format!("image: example.com/bundle:v1.0.{number}");
        format!(
            "---\nschema: olm.bundle\npackage: large\nname: large.v1.0.{number}\n{image}\nproperties: [{property}]\n"
        )
    };
    let package = "schema: olm.package\nname: large\ndefaultChannel: stable\n";
    let channel = format!("---\nschema: olm.channel\npackage: large\nname: stable\nentries:\n{}", each(count, entry));
    let catalog = format!("{package}{channel}{}", each(count, bundle));
    vec![spec("olm: {previousCatalog: catalog.yaml}"), ("catalog.yaml".into(), catalog)]
}

fn folder(count: usize) -> Files {
    let file = |number| (format!("all/{number}.yaml"), mixed(number));
    (0..count).map(file).chain([("all/operator.yaml".into(), operator())]).collect()
}

fn chart_files(count: usize) -> Files {
    let listed = each(count, |number| format!("    files/{number}.txt: one.txt\n"));
    vec![spec(&format!("chart:\n  files:\n{listed}")), ("one.txt".into(), "text\n".into())]
}
