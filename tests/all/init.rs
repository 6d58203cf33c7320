//! `init --rust`, and the workflow.

use std::fs;

use crate::support::{Output, Workspace, pages, project, yaml};

#[path = "../init/src/lib.rs"]
mod operator;

/// What `init --rust` writes for that library, so that it is compiled and run without a build of its own.
#[expect(dead_code, reason = "its `main` would read this test's arguments")]
mod xtask {
    use super::operator;
    include!("../init/xtask.rs");

    pub fn spec() -> Spec {
        describe(Spec::new("my-operator", "0.3.0"))
    }
}

const MANIFEST: &str = "\
[package]
name = \"my_operator\"
version = \"0.3.0\"
repository = \"https://github.com/Acme/my-operator\"
";

fn package(dependencies: &str, library: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("Cargo.toml", format!("{MANIFEST}\n[dependencies]\n{dependencies}\n"));
    workspace.write("src/lib.rs", library);
    workspace
}

fn resource(kind: &str, more: &str) -> String {
    format!(
        "#[kube(group = \"a.b\", version = \"v1\", kind = \"{kind}\", namespaced{more})] pub struct {kind}Spec {{}}\n"
    )
}

#[test]
fn the_xtask_compiles_and_generates_for_types_in_any_module() {
    let workspace = package("", "");
    for file in ["lib.rs", "tenant.rs", "api/mod.rs", "api/v1.rs"] {
        workspace
            .write(&format!("src/{file}"), fs::read_to_string(project(&format!("tests/init/src/{file}"))).unwrap());
    }
    workspace.ok("dunnage init --rust").says("v1 is stored").says("Tenant is cluster-scoped");
    let written = workspace.read("xtask/src/main.rs");
    let (_, after_module_doc) = written.split_once("\n\n").unwrap();
    assert_eq!(after_module_doc, fs::read_to_string(project("tests/init/xtask.rs")).unwrap(), "{after_module_doc}");
    assert!(workspace.read("Cargo.toml").contains("members = [\"xtask\"]"));
    workspace.run("dunnage init --rust").exits(1);

    let findings = xtask::spec().check().unwrap();
    assert!(findings.iter().all(|finding| finding.rule == Some("cluster-scoped-crd")), "{findings:#?}");
    xtask::spec().render().unwrap().write(workspace.path("dist")).unwrap();
    let csv = workspace.read("dist/bundle/manifests/my-operator.clusterserviceversion.yaml");
    assert!(csv.contains("image: ghcr.io/acme/my-operator:0.3.0"), "{csv}");
    let spec = yaml(&xtask::spec().to_yaml().unwrap());
    let versions = &spec["crds"][0]["definition"]["spec"]["versions"];
    assert_eq!([&versions[0]["name"], &versions[1]["name"]], ["v1", "v2beta1"]);
    assert_eq!([&versions[0]["storage"], &versions[1]["storage"]], [true, false]);
}

#[test]
fn the_rust_tutorials_commands_run() {
    let workspace = package("", &resource("Widget", ""));
    workspace.write("vendor/dunnage/Cargo.toml", "[package]\nname = \"dunnage\"\n");
    let [init, mut generate] = pages::steps("docs/from-rust.md", "Add the xtask");
    init.exits(&workspace, 0);
    // Building the new crate would take minutes. The one that is compiled into this test stands in.
    workspace.write_exactly("dunnage.yaml", xtask::spec().to_yaml().unwrap());
    generate.script = generate.script.replace("cargo xtask ", "dunnage ");
    generate.exits(&workspace, 0);
}

#[test]
fn a_type_is_named_by_a_path_that_another_crate_can_use() {
    let thing = resource("Thing", "");
    for (library, path) in [
        (format!("mod a {{ {thing} }} pub use crate::a::{{Thing as Renamed, ThingSpec}};"), "Renamed"),
        (format!("pub mod a {{ mod b {{ {thing} }} pub use b::Thing; }}"), "a::Thing"),
        (format!("mod a {{ mod b {{ {thing} }} pub use self::b::*; }} pub use a::Thing;"), "Thing"),
        (format!("mod a {{ pub mod b {{ {thing} }} }} pub use a::{{b::{{self}},}};"), "b::Thing"),
        (format!("mod a {{ {thing} }} pub mod b {{ pub use super::{{a::*, *}}; }} pub use kube::*;"), "b::Thing"),
        ("#![allow(unused)] const A: B = B {}; #[path = \"other/name.rs\"] pub mod r#type;".into(), "r#type::Thing"),
    ] {
        let workspace = package("", &library);
        workspace.write("src/other/name.rs", &thing);
        workspace.ok("dunnage init --rust").never_says("warning");
        let written = workspace.read("xtask/src/main.rs");
        assert!(written.contains(&format!(".reconciles(kind!(operator::{path}))")), "{library}\n{written}");
    }
}

#[test]
fn each_type_that_is_left_out_is_named_with_the_cause() {
    let library = format!(
        "pub(crate) mod a {{ {} }} #[cfg(test)] pub mod tests {{ {} }} /* {} */ {} mod generated;",
        resource("Hidden", ""),
        resource("Mock", ""),
        resource("Comment", ""),
        resource("Foreign", ", schema = \"disabled\""),
    );
    let workspace = package("", &library);
    workspace.write("src/main.rs", resource("Local", ""));
    let output = workspace.ok("dunnage init --rust").says("the spec has no CRD").says("`a::Hidden` is private");
    output.says("`Foreign` has no schema").says("`Local` is in the program").never_says("Mock").never_says("Comment");
    package("", "pub mod a {").run("dunnage init --rust").refuses("lib.rs is not valid Rust");
}

#[test]
fn the_xtask_takes_its_crates_from_where_the_operator_does() {
    let dependencies = "kube = { git = \"https://example.com/kube\", tag = \"a\", features = [\"derive\"] }\n\
                        k8s-openapi = { version = \"0.29\", features = [\"v1_33\"] }";
    let workspace = package(dependencies, "");
    workspace.run("dunnage init --rust --path src").refuses("dunnage's Cargo.toml");
    workspace.write("vendor/dunnage/Cargo.toml", "[package]\nname = \"dunnage\"\n");
    workspace.ok("dunnage init --rust --path vendor/dunnage");
    let manifest = workspace.read("xtask/Cargo.toml");
    for line in [
        "dunnage = { path = \"../vendor/dunnage\", default-features = false }",
        "kube = { git = \"https://example.com/kube\", tag = \"a\", default-features = false }",
        "k8s-openapi = { version = \"0.29\" }",
    ] {
        assert!(manifest.contains(line), "{manifest}");
    }
}

#[test]
fn a_member_of_a_workspace_is_not_made_a_second_root() {
    let workspace = Workspace::new();
    workspace.write("Cargo.toml", "[workspace]\nmembers = [\"operator\"]\n[workspace.dependencies]\nkube = \"2\"\n");
    let manifest = format!("{MANIFEST}\n[dependencies]\nkube.workspace = true\n");
    workspace.write("operator/Cargo.toml", &manifest);
    workspace.ok("dunnage init --rust --out operator --git https://example.com/dunnage").says("to `members` in");
    assert_eq!(workspace.read("operator/Cargo.toml"), manifest);
    let written = workspace.read("operator/xtask/Cargo.toml");
    assert!(written.contains("kube = { workspace = true }"), "{written}");
    assert!(written.contains("dunnage = { git = \"https://example.com/dunnage\" }"), "{written}");
}

#[test]
fn the_workflows_pass_actionlint() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.write("rust/Cargo.toml", MANIFEST);
    workspace.ok("dunnage init --out rust --rust --workflow");
    workspace.ok("dunnage init --out yaml --workflow --git https://example.com/dunnage");
    // The suite refuses the current context.
    assert!(workspace.read("yaml/.github/workflows/dunnage.yaml").contains("dunnage test --context kind-test --yes"));
    let ours = fs::read_dir(project(".github/workflows")).unwrap().map(|entry| entry.unwrap().path());
    let written = "actionlint rust/.github/workflows/dunnage.yaml yaml/.github/workflows/dunnage.yaml";
    Output::of(workspace.command(written).args(ours)).ok();
}
