//! An old and a new opm are the judges of our catalogs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::part;
use crate::{
    olm_catalogs::LAST_OPENSHIFT,
    support::{Output, Server, Workspace, documents, items, project},
};

fn opms() -> Option<[String; 2]> {
    Some([part("bin/opm-old")?, part("bin/opm")?].map(|path| path.display().to_string()))
}

#[test]
fn both_accept_every_example_and_the_new_one_refuses_the_graphs_that_we_refuse() {
    let (Some([old, new]), workspace) = (opms(), Workspace::new()) else { return };
    for example in std::fs::read_dir(project("bundles")).unwrap() {
        for opm in [&old, &new] {
            Output::of(
                workspace.command(&format!("{opm} validate")).arg(example.as_ref().unwrap().path().join("catalog")),
            )
            .ok();
        }
    }
    workspace.package("one", "");
    workspace.package("two", "{version: 0.2.0, olm: {previousCatalog: one/catalog/catalog.yaml}}");
    workspace.package("plain", "{version: 0.3.0, olm: {previousCatalog: two/catalog/catalog.yaml}}");
    for replaced in ["0.1.0", "0.2.0"] {
        for skipped in [&[][..], &["0.1.0"], &["0.2.0"], &["0.1.0", "0.2.0"]] {
            let olm =
                format!("{{previousCatalog: two/catalog/catalog.yaml, replaces: {replaced}, skips: {skipped:?}}}");
            workspace.spec("dunnage", &format!("{{version: 0.3.0, olm: {olm}}}"));
            let mut entries = documents(&workspace.read("plain/catalog/catalog.yaml"));
            let (newest, name) = (&mut entries[1]["entries"][2], |version: &str| format!("widget-operator.v{version}"));
            (newest["replaces"], newest["skips"]) =
                (name(replaced).into(), skipped.iter().copied().map(name).collect());
            workspace.write_exactly("edited/catalog.json", entries.iter().map(Value::to_string).collect::<String>());
            assert_eq!(
                workspace.run("dunnage generate").code,
                workspace.run(&format!("{new} validate edited")).code,
                "{olm}"
            );
        }
    }
}

/// `olm.csv.metadata` is left out: an old opm writes the bundle's objects in its place.
fn essence(bundle: &Value) -> BTreeSet<String> {
    let is_content =
        |property: &&Value| ["olm.csv.metadata", "olm.bundle.object"].iter().any(|kind| property["type"] == *kind);
    let properties =
        items(&bundle["properties"]).iter().filter(|property| !is_content(property)).cloned().map(|mut property| {
            property.sort_all_objects();
            property.to_string()
        });
    properties.chain(items(&bundle["relatedImages"]).iter().map(|related| related["image"].to_string())).collect()
}

#[test]
fn a_published_bundles_entry_is_what_both_render_from_its_image() {
    let (Some(opms), workspace) = (opms(), Workspace::new()) else { return };
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    let needs = "dependencies: {other: '>=1.0.0'}, requiredCrds: [{name: kilns.example.org, version: v1, kind: Kiln}]";
    workspace.spec("dunnage", &format!("olm: {{annotations: {{{LAST_OPENSHIFT}}}, {needs}}}"));
    workspace.ok(&format!("dunnage publish --to oci://{}/team --plain-http", registry.host));
    workspace.write(".home/containers/policy.json", r#"{"default": [{"type": "insecureAcceptAnything"}]}"#);
    for opm in opms {
        let render = |image: &str| {
            let mut command = workspace.command(&format!("{opm} render --use-http -o yaml"));
            documents(&Output::of(command.arg(image)).ok().stdout).pop().unwrap()
        };
        let ours = render(&format!("{}/team/widget-operator-catalog:latest", registry.host));
        assert_eq!(essence(&ours), essence(&render(ours["image"].as_str().unwrap())), "{opm}");
    }
}
