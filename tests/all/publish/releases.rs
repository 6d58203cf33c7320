//! A maintainer's first three releases, in which only the version and the CRD change.

use serde_json::{Value, json};

use crate::support::{Server, Workspace, charts, documents, find, items, yaml};

const SPEC: &str = r#"
apiVersion: dunnage/v1
name: kiln
version: VERSION
crds: [{file: crd.yaml}]
values:
  glazeImage: {type: string, format: image, default: "REGISTRY/glaze:${dunnage.version}"}
workloads:
  - name: manager
    pod:
      containers:
        - name: manager
          image: REGISTRY/kiln:v${dunnage.version}
          env:
            - {name: SELF, value: "${dunnage.image}"}
            - {name: GLAZE, value: "${dunnage.values.glazeImage}"}
"#;

/// Each version, and the fields of its CRD.
const RELEASES: [(&str, &str); 3] = [
    ("0.1.0", "heat: {type: integer, maximum: 900}"),
    ("0.2.0", "heat: {type: integer}, hours: {type: integer}"),
    ("0.1.1", "heat: {type: integer, maximum: 1200}"),
];

fn write(workspace: &Workspace, registry: &str, (version, fields): (&str, &str)) {
    workspace.write_exactly("dunnage.yaml", SPEC.replace("VERSION", version).replace("REGISTRY", registry));
    let crd = charts::crd_with("Kiln", &format!("{{type: object, properties: {{{fields}}}}}"));
    workspace.write_exactly("crd.yaml", crd.replace('@', "a"));
}

/// The container's image, and those in its variables.
fn images_of(deployment: &Value) -> Value {
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    json!([container["image"], container["env"][0]["value"], container["env"][1]["value"]])
}

/// Also checks that the CSV lists both, and names no other.
fn images_of_csv(text: &str) -> Value {
    let csv = yaml(text);
    let images = images_of(&csv["spec"]["install"]["spec"]["deployments"][0]);
    let related: Vec<_> = items(&csv["spec"]["relatedImages"]).iter().map(|entry| &entry["image"]).collect();
    assert!(related.len() == 2 && items(&images).iter().all(|image| related.contains(&image)), "{related:?}");
    assert_eq!(csv["metadata"]["annotations"]["containerImage"], images[0]);
    images
}

#[track_caller]
fn assert_history(catalog: &str) {
    let entries = documents(catalog);
    let edges = json!([
        {"name": "kiln.v0.1.0"},
        {"name": "kiln.v0.2.0", "replaces": "kiln.v0.1.0", "skips": ["kiln.v0.1.1"]},
        {"name": "kiln.v0.1.1", "replaces": "kiln.v0.1.0"},
    ]);
    assert_eq!(entries[1]["entries"], edges);
    for (bundle, version) in entries[2..].iter().zip(["0.1.0", "0.1.1", "0.2.0"]) {
        assert!(bundle["relatedImages"].to_string().contains(&format!("/kiln:v{version}")), "{bundle}");
    }
    assert_eq!(entries.len(), 5);
}

#[test]
fn three_releases_to_a_folder_keep_the_history_and_each_its_own_images() {
    let Some(workspace) = Workspace::with_helm() else { return };
    for release in RELEASES {
        write(&workspace, "registry.example", release);
        workspace.ok("dunnage publish --to pages").never_says("warning").never_says("breaks");
    }
    assert_history(&workspace.read("pages/catalog/kiln/catalog.yaml"));
    assert_eq!(items(&yaml(&workspace.read("pages/index.yaml"))["entries"]["kiln"]).len(), 3);
    for release @ (version, _) in RELEASES {
        let [own, glaze] = ["kiln:v", "glaze:"].map(|name| format!("registry.example/{name}{version}"));
        let rendered = workspace.template(&format!("a pages/kiln-{version}.tgz"));
        assert_eq!(images_of(find(&rendered, "Deployment", "manager")), json!([own, own, glaze]));
        let csv = workspace.read(&format!("pages/operators/kiln/{version}/manifests/kiln.clusterserviceversion.yaml"));
        assert_eq!(images_of_csv(&csv), json!([own, own, glaze]));
        write(&workspace, "registry.example", release);
        workspace.ok("dunnage publish --to pages").never_says("published  ");
    }

    write(&workspace, "registry.example", ("0.1.2", "heat: {type: integer}, color: {type: string}"));
    workspace.ok("dunnage publish --to pages").says("from 0.1.2 to the chart kiln 0.2.0").says("spec.color");
    std::fs::remove_dir_all(workspace.path("pages/catalog")).unwrap();
    workspace.ok("dunnage publish --to pages").says("would lack the folder's other versions");
    assert!(!workspace.path("pages/catalog").exists());
}

#[test]
fn three_releases_to_a_registry_keep_the_history_and_each_its_own_pinned_images() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    let host = &registry.host;
    let file_of = |image: &str, path: &str| {
        workspace.ok(&format!("crane export {host}/team/{image} image.tar"));
        workspace.ok(&format!("tar -xOf image.tar {path}")).stdout
    };
    let push = |image: String| {
        workspace.write("content", &image);
        workspace.ok("tar -cf layer.tar content");
        workspace.ok(&format!("crane append -f layer.tar -t {image}"));
        format!("{image}@{}", workspace.ok(&format!("crane digest {image}")).stdout.trim())
    };
    let pushed = RELEASES.map(|release @ (version, _)| {
        let images = ["kiln:v", "glaze:"].map(|name| push(format!("{host}/{name}{version}")));
        write(&workspace, host, release);
        workspace.ok(&format!("dunnage publish --to oci://{host}/team --plain-http --pin-images"));
        (version, images)
    });
    assert_history(&file_of("kiln-catalog:latest", "configs/kiln/catalog.yaml"));
    for (version, [own, glaze]) in pushed {
        workspace.ok(&format!("helm pull oci://{host}/team/kiln --version {version} --plain-http"));
        let rendered = workspace.template(&format!("a kiln-{version}.tgz"));
        assert_eq!(images_of(find(&rendered, "Deployment", "manager")), json!([own, own, glaze]));
        let csv = file_of(&format!("kiln-bundle:v{version}"), "manifests/kiln.clusterserviceversion.yaml");
        assert_eq!(images_of_csv(&csv), json!([own, own, glaze]));
    }
}
