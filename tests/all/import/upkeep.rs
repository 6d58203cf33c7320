//! An imported operator is released and configured as a written one is.

use serde_json::{Value, json};

use super::import;
use crate::support::{Workspace, charts, corpus, documents, find, items, yaml};

fn set_version(workspace: &Workspace, name: &str, version: &str) {
    let mut spec = yaml(&workspace.read(&format!("{name}/dunnage.yaml")));
    spec["version"] = json!(version);
    workspace.write_exactly(&format!("{name}/dunnage.yaml"), spec.to_string());
    workspace.ok(&format!("dunnage generate -f {name} --out {name}/dist"));
}

fn pod<'a>(objects: &'a [Value], name: &str) -> &'a Value {
    &find(objects, "Deployment", name)["spec"]["template"]
}

fn operator(image: &str) -> String {
    let container = format!(
        "{{name: main, image: '{image}', args: ['--reloader=acme.test/op/reloader:v1.2.3', --floor=11.2.3, '--db=db/a:5432'], \
         env: [{{name: SELF, value: '{image}'}}, {{name: OP_VERSION, value: 1.2.3}}, \
         {{name: RELATED_IMAGE_DB, value: 'other.test/x/db:1.2.3'}}, {{name: PEER, value: 1.2.3}}]}}"
    );
    let pod = format!(
        "{{initContainers: [{{name: first, image: '{image}'}}], containers: [{container}, {{name: side, image: 'acme.test/op/side:v1.2.3'}}]}}"
    );
    let labels = "{app: op, app.kubernetes.io/version: v1.2.3}";
    let spec = format!(
        "{{selector: {{matchLabels: {{app: op}}}}, template: {{metadata: {{labels: {labels}}}, spec: {pod} }} }}"
    );
    let settings = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: op}}, data: {{a: 'run: {image}, and {image}0'}} }}"
    );
    format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: op}}, spec: {spec} }}\n---\n{settings}")
}

#[test]
fn every_copy_of_the_image_and_the_version_follows_a_release_and_a_users_override() {
    let Some(workspace) = Workspace::with_helm() else { return };
    charts::chart(&workspace, "op", &[("templates/a.yaml", &operator("acme.test/op/op:v1.2.3"))]);
    workspace.write("op/Chart.yaml", "{apiVersion: v2, name: op, version: 1.2.3, appVersion: v1.2.3}");
    let notes = import(&workspace, &workspace.path("op"), "new").to_string();
    assert!(notes.contains("These still say 1.2.3"), "{notes}");
    assert_eq!(pod(&workspace.template("a new/dist/chart"), "op")["spec"]["containers"], {
        pod(&workspace.template("a op"), "op")["spec"]["containers"].clone()
    });

    set_version(&workspace, "new", "2.0.0");
    let rendered = workspace.template("a new/dist/chart --set image.tag=mine --set global.imageRegistry=mirror.test");
    let (template, own) = (pod(&rendered, "op"), "mirror.test/op/op:mine");
    let containers = &template["spec"]["containers"];
    let variables: Vec<_> = items(&containers[0]["env"]).iter().map(|entry| &entry["value"]).collect();
    assert_eq!(variables, [own, "2.0.0", "mirror.test/x/db:1.2.3", "1.2.3"]);
    assert_eq!(
        containers[0]["args"],
        json!(["--reloader=mirror.test/op/reloader:v2.0.0", "--floor=11.2.3", "--db=db/a:5432"])
    );
    assert_eq!(containers[1]["image"], "mirror.test/op/side:v2.0.0");
    assert_eq!(template["spec"]["initContainers"][0]["image"], own);
    assert_eq!(template["metadata"]["labels"]["app.kubernetes.io/version"], "v2.0.0");
    assert_eq!(find(&rendered, "ConfigMap", "op")["data"]["a"], format!("run: {own}, and acme.test/op/op:v1.2.30"));
    assert_eq!(yaml(&workspace.read("new/dist/chart/Chart.yaml"))["appVersion"], "2.0.0");
    let csv = yaml(&workspace.read("new/dist/bundle/manifests/op.clusterserviceversion.yaml"));
    let mut related: Vec<_> =
        items(&csv["spec"]["relatedImages"]).iter().map(|one| one["image"].as_str().unwrap()).collect();
    related.sort_unstable();
    let ours = ["op", "reloader", "side"].map(|name| format!("acme.test/op/{name}:v2.0.0"));
    assert_eq!(related, [&ours[0], &ours[1], &ours[2], "other.test/x/db:1.2.3"]);
}

#[test]
fn a_tag_that_cannot_follow_the_version_is_named() {
    let workspace = Workspace::new();
    let pinned = format!("acme.test/op/op:v1.2.3@sha256:{}", "a".repeat(64));
    for (name, image, flags) in [
        ("moving", "acme.test/op/op:main", ""),
        ("pinned", &pinned, ""),
        ("apart", "acme.test/op/op:v1.2.3", "--package-version 0.4.0"),
    ] {
        workspace.write_exactly("all.yaml", operator(image));
        workspace.ok(&format!("dunnage import all.yaml --out {name} {flags}")).says("does not follow `version`");
        let spec = workspace.read(&format!("{name}/dunnage.yaml"));
        assert!(spec.matches(image).count() == 1 && !spec.contains("${dunnage.version}"), "{spec}");
        workspace.ok(&format!("dunnage generate -f {name} --out {name}/dist")).never_says("has the tag");
    }
}

#[test]
fn cloudnative_pg_gets_the_values_of_a_written_operator_and_a_bundle() {
    let (Some(corpus), Some(workspace)) = (corpus(), Workspace::with_helm()) else { return };
    // Its CRDs take most of the time, and another test has them.
    let text = std::fs::read_to_string(corpus.join("manifests/cloudnative-pg/install.yaml")).unwrap();
    let is_kept =
        |document: &&str| !document.contains("\nkind: CustomResourceDefinition") || document.contains("name: backups.");
    workspace.write_exactly("all.yaml", text.split("\n---\n").filter(is_kept).collect::<Vec<_>>().join("\n---\n"));
    import(&workspace, &workspace.path("all.yaml"), "new");
    let flags = "--set image.tag=mine --set serviceAccount.annotations.role=cloud --set rbac.create=false";
    let rendered = workspace.template(&format!("a new/dist/chart --set hooks.enabled=false {flags}"));
    assert_eq!(pod(&rendered, "cnpg").to_string().matches("cloudnative-pg/cloudnative-pg:mine").count(), 2);
    assert_eq!(find(&rendered, "ServiceAccount", "cnpg-manager")["metadata"]["annotations"]["role"], "cloud");
    assert!(rendered.iter().all(|object| !object["kind"].as_str().unwrap().contains("Role")));

    set_version(&workspace, "new", "1.31.0");
    let csv = workspace.read("new/dist/bundle/manifests/cloudnative-pg.clusterserviceversion.yaml");
    assert!(!csv.contains("1.30.0"), "{csv}");
    assert_eq!(items(&documents(&csv)[0]["spec"]["webhookdefinitions"]).len(), 9);
    workspace.ok("dunnage check new/dist/bundle");
}
