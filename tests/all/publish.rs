//! `publish`, judged by Helm, crane and cosign, against a real registry on loopback.

mod releases;

use crate::support::{Helm, Output, Sandbox, Server, Workspace, documents, given, items, yaml};

fn news(output: &Output) -> usize {
    items(&output.json()["artifacts"]).iter().filter(|artifact| artifact["new"] == true).count()
}

#[test]
fn a_folder_is_a_chart_repository_whose_versions_never_change() {
    let (Some(workspace), Some(_)) = (Workspace::with_helm(), given("DUNNAGE_TEST_REGISTRY")) else { return };
    workspace.spec("dunnage", "");
    workspace.spec("next", "version: 0.2.0");
    workspace.spec("changed", "description: Something else.");
    assert_eq!(news(&workspace.ok("dunnage publish --to pages -o json")), 2);
    let (archive, index) = (
        |folder: &str| std::fs::read(workspace.path(&format!("{folder}/widget-operator-0.1.0.tgz"))).unwrap(),
        workspace.read("pages/index.yaml"),
    );
    assert_eq!(news(&workspace.ok("dunnage publish --to pages -o json")), 0);
    workspace.run("dunnage publish -f changed.yaml --to pages").refuses("raise `version`");
    assert_eq!(workspace.read("pages/index.yaml"), index);
    workspace.ok("dunnage publish --to again");
    workspace.ok("dunnage publish -f next.yaml --to pages");
    assert_eq!(archive("pages"), archive("again"));
    assert_eq!(
        yaml(&workspace.read("pages/index.yaml"))["entries"]["widget-operator"][1],
        yaml(&index)["entries"]["widget-operator"][0]
    );
    workspace.ok("dunnage check pages/operators/widget-operator/0.2.0");

    let server = Server::start(&workspace, |host| format!("busybox httpd -f -p {host} -h pages"));
    workspace.ok(&format!("helm repo add pages http://{}", server.host));
    workspace.ok("helm pull pages/widget-operator --version 0.1.0");
    assert_eq!(archive("."), archive("pages"));
}

#[test]
fn a_registry_gets_a_chart_that_runs_and_images_that_validate() {
    let Some(mut sandbox) = Sandbox::new(Helm::Four) else { return };
    let Some(registry) = Server::registry(&sandbox, "{}") else { return };
    let path = format!("{}/team", registry.host);
    let publish = |sandbox: &Sandbox, name: &str, changes: &str| {
        sandbox.spec(name, changes);
        sandbox.run(&format!("dunnage publish -f {name}.yaml --to oci://{path} --plain-http -o json"))
    };
    let first = publish(&sandbox, "first", "").ok();
    assert_eq!((news(&first), news(&publish(&sandbox, "first", "").ok())), (3, 0));
    for artifact in items(&first.json()["artifacts"]) {
        assert_eq!(
            sandbox.ok(&format!("crane digest {}", artifact["reference"].as_str().unwrap())).stdout.trim(),
            artifact["digest"]
        );
    }
    publish(&sandbox, "changed", "description: Something else.").refuses("raise `version`");
    assert_eq!(news(&publish(&sandbox, "second", "version: 0.2.0+build.1").ok()), 3);
    assert_eq!(news(&publish(&sandbox, "first", "").ok()), 0);
    let alias = path.replace("127.0.0.1", "localhost");
    assert_eq!(news(&sandbox.ok(&format!("dunnage publish -f first.yaml --to oci://{alias} --plain-http -o json"))), 0);
    publish(&sandbox, "deprecated", "olm: {deprecations: {0.1.0: Unsafe.}}").refuses("must wait for the next");
    sandbox.package("unpublished", "version: 0.2.1");
    publish(&sandbox, "third", "{version: 0.3.0, olm: {previousCatalog: unpublished/catalog/catalog.yaml}}")
        .refuses("publish that version first");
    for image in ["@-bundle:v0.1.0", "@-catalog:latest"] {
        sandbox.ok(&format!("crane validate --remote {path}/{image}"));
    }
    assert_eq!(
        sandbox.ok(&format!("crane config {path}/@-bundle:v0.1.0")).json()["config"]["Labels"]["operators.operatorframework.io.bundle.package.v1"],
        sandbox.tag
    );
    sandbox.ok(&format!("crane export {path}/@-catalog:latest catalog.tar"));
    let entries = documents(&sandbox.ok("tar -xOf catalog.tar configs/@/catalog.yaml").stdout);
    assert_eq!(entries[1]["entries"][1]["replaces"], sandbox.fill("@.v0.1.0"));
    for bundle in entries.iter().filter(|entry| entry["schema"] == "olm.bundle") {
        Output::of(sandbox.command("crane manifest").arg(bundle["image"].as_str().unwrap())).ok();
    }
    for helm in Helm::BOTH {
        sandbox.helm = helm;
        sandbox.ok(&format!("helm pull oci://{path}/@ --version 0.2.0+build.1 --plain-http"));
    }
    sandbox.ok(&format!("dunnage install a -n @ --chart oci://{path}/@ --version 0.1.0 --plain-http"));
    sandbox.widget("@", "runs");
    sandbox.ok("dunnage upgrade a -n @ --chart @-0.2.0+build.1.tgz --yes");
}

#[test]
fn a_catalog_keeps_its_bases_platforms_and_images_are_pinned() {
    let workspace = Workspace::new();
    let Some(registry) = Server::registry(&workspace, "storage: {delete: {enabled: true}}") else { return };
    let host = &registry.host;
    workspace.write("bin/opm", "a stand-in");
    workspace.ok("tar -cf base.tar bin");
    for platform in ["amd64", "arm64"] {
        workspace.ok(&format!("crane append -f base.tar -t {host}/opm:{platform}"));
        workspace.ok(&format!(
            "crane mutate {host}/opm:{platform} --set-platform linux/{platform} -t {host}/opm:{platform}"
        ));
    }
    workspace.ok(&format!("crane index append -m {host}/opm:amd64 -m {host}/opm:arm64 -t {host}/opm:1"));
    let pinned = format!(
        "olm: {{relatedImages: {{tool: '{host}/opm:arm64'}}}}, values: {{widgetImage: {{default: '{host}/opm:amd64'}}}}, workloads: {{'0': {{pod: {{containers: {{'0': {{image: '{host}/opm:1'}}}}}}}}}}"
    );
    for version in ["0.1.0", "0.2.0"] {
        workspace.spec("dunnage", &format!("{{version: {version}, {pinned}}}"));
        workspace.ok(&format!(
            "dunnage publish --to oci://{host}/team --plain-http --catalog-base {host}/opm:1 --pin-images"
        ));
    }
    let publish = |path: &str, flags: &str| {
        workspace.run(&format!("dunnage publish --to oci://{host}/{path} --plain-http {flags}"))
    };
    workspace.spec("dunnage", "version: 0.3.0");
    publish("team", "").refuses("would lose it");
    publish("plain", "").ok();
    publish("plain", &format!("--catalog-base {host}/opm:1")).refuses("must wait for the next");
    // As a registry's retention rule would.
    let bundle = format!("{host}/plain/widget-operator-bundle");
    let digest = workspace.ok(&format!("crane digest {bundle}:v0.3.0")).stdout;
    Output::of(workspace.command("crane delete").arg(format!("{bundle}@{}", digest.trim()))).ok();
    workspace.spec("dunnage", "{version: 0.3.0, olm: {skipRange: <0.3.0}}");
    publish("plain", "").refuses("raise `version`");
    let catalog = format!("{host}/team/widget-operator-catalog:latest");
    workspace.ok(&format!("crane validate --remote {catalog}"));
    workspace.ok(&format!("crane export --platform linux/arm64 {catalog} catalog.tar"));
    let digest = workspace.ok(&format!("crane digest {host}/opm:1")).stdout;
    workspace
        .ok("tar -xOf catalog.tar")
        .says("a stand-in")
        .says("widget-operator.v0.1.0")
        .says(&format!("/opm:1@{}", digest.trim()));
}

#[test]
fn helm_and_cosign_verify_the_signatures() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    workspace.spec("dunnage", "");
    std::fs::create_dir(workspace.path(".home")).unwrap();
    Output::of(
        workspace.command("gpg --batch --passphrase= --quick-generate-key signer rsa2048").args(["sign", "never"]),
    )
    .ok();
    workspace.ok("gpg --export --output keyring.gpg");
    let with_password =
        |workspace: &Workspace, line: &str| Output::of(workspace.command(line).env("COSIGN_PASSWORD", "secret")).ok();
    with_password(&workspace, "cosign generate-key-pair");
    workspace.ok("dunnage publish --to pages --gpg-key signer");
    // The test's network has no way out, so this fails if cosign turns to the public log.
    with_password(
        &workspace,
        &format!(
            "dunnage publish --to oci://{}/team --plain-http --gpg-key signer --cosign-key cosign.key",
            registry.host
        ),
    );
    workspace.ok("gpgconf --kill gpg-agent");
    for helm in Helm::BOTH {
        workspace.helm = helm;
        workspace.ok("helm verify pages/widget-operator-0.1.0.tgz --keyring keyring.gpg");
        workspace.ok(&format!(
            "helm pull oci://{}/team/widget-operator --version 0.1.0 --plain-http --verify --keyring keyring.gpg",
            registry.host
        ));
    }
    workspace.ok(&format!("cosign verify --key cosign.pub --insecure-ignore-tlog --allow-http-registry {}/team/widget-operator-bundle:v0.1.0", registry.host));
}

#[cfg(target_os = "linux")]
#[test]
fn cosign_may_ask_for_its_password_and_writes_to_a_public_log_only_if_told() {
    let workspace = Workspace::new();
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    workspace.spec("dunnage", "");
    workspace.write_exactly("bin/cosign", "#!/bin/sh\necho \"Password for $*:\" >&2\n");
    workspace.ok("chmod +x bin/cosign");
    let publish = |flags: &str| {
        let line = format!("dunnage publish --to oci://{}/team --plain-http --cosign-key k {flags}", registry.host);
        Output::of(workspace.command(&line).env("PATH", workspace.path("bin"))).ok()
    };
    let private = publish("").says("--tlog-upload=false").never_says("--yes");
    assert_eq!(private.stderr.matches("Password for").count(), 1);
    publish("--cosign-arg --tlog-upload=true").says("--yes").never_says("--tlog-upload=false");
}
