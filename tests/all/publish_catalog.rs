//! A new version keeps what the catalog holds: its history, its default channel and its listing.

use serde_json::Value;

use crate::support::{Output, Server, Workspace, documents, yaml};

fn default_of_bundle(workspace: &Workspace, bundle: &str) -> Value {
    let mut content = yaml(&workspace.read(&format!("{bundle}/metadata/annotations.yaml")));
    content["annotations"]["operators.operatorframework.io.bundle.channel.default.v1"].take()
}

struct Published {
    workspace: Workspace,
    registry: Server,
}

impl Published {
    fn new() -> Option<Self> {
        let workspace = Workspace::new();
        Some(Self { registry: Server::registry(&workspace, "{}")?, workspace })
    }

    fn publish(&self, path: &str, changes: &str) -> Output {
        self.workspace.spec("dunnage", &format!("{{targets: [olm], {changes}}}"));
        self.workspace.run(&format!("dunnage publish --to oci://{}/{path} --plain-http", self.registry.host))
    }

    /// `image` is such as `catalog:latest`.
    fn image(&self, path: &str, image: &str) -> String {
        format!("{}/{path}/widget-operator-{image}", self.registry.host)
    }

    fn copy(&self, from: (&str, &str), to: (&str, &str)) {
        self.workspace.ok(&format!("crane copy {} {}", self.image(from.0, from.1), self.image(to.0, to.1)));
    }

    fn catalog(&self, path: &str) -> Vec<Value> {
        self.workspace.ok(&format!("crane export {} catalog.tar", self.image(path, "catalog:latest")));
        documents(&self.workspace.ok("tar -xOf catalog.tar configs/widget-operator/catalog.yaml").stdout)
    }

    fn versions(&self, path: &str) -> Vec<String> {
        let bundles = self.catalog(path).into_iter().filter(|entry| entry["schema"] == "olm.bundle");
        bundles.map(|bundle| bundle["name"].as_str().unwrap().replace("widget-operator.v", "")).collect()
    }
}

#[test]
fn a_catalog_without_latest_keeps_its_history() {
    let Some(published) = Published::new() else { return };
    for version in ["0.1.0", "0.2.0", "0.1.1"] {
        published.publish("team", &format!("version: {version}")).ok();
        let tag = format!("catalog:v{version}");
        for copy in ["next", "same"] {
            published.copy(("team", &tag), (copy, &tag));
        }
    }
    published.publish("next", "version: 0.3.0").ok();
    assert_eq!(published.versions("next"), ["0.1.0", "0.1.1", "0.2.0", "0.3.0"]);
    published.publish("same", "version: 0.2.0").ok().says("published  catalog");
    assert_eq!(published.catalog("same"), published.catalog("team"));
}

#[test]
fn a_history_that_cannot_be_kept_is_refused() {
    let Some(published) = Published::new() else { return };
    published.publish("one", "version: 0.1.0").ok();
    published.publish("two", "version: 0.2.0").ok();
    published.copy(("one", "catalog:v0.1.0"), ("split", "catalog:v0.1.0"));
    published.copy(("two", "catalog:v0.2.0"), ("split", "catalog:v0.2.0"));
    published.publish("split", "version: 0.3.0").refuses("each hold a version that the other lacks");
    published.copy(("one", "catalog:latest"), ("renamed", "catalog:stable"));
    published.publish("renamed", "version: 0.3.0").refuses("has the tag `stable` and no `latest`");
    published.copy(("one", "bundle:v0.1.0"), ("lost", "bundle:v0.1.0"));
    published.publish("lost", "version: 0.3.0").refuses("publish again from 0.1.0 on");
    published.publish("lost", "version: 0.1.0").ok();
    published.publish("lost", "version: 0.3.0").ok();
    assert_eq!(published.versions("lost"), ["0.1.0", "0.3.0"]);
}

#[test]
fn an_image_that_holds_more_than_our_catalog_is_not_replaced() {
    let Some(published) = Published::new() else { return };
    let workspace = &published.workspace;
    published.publish("team", "version: 0.1.0").ok();
    published.catalog("team");
    workspace.write("configs/other/catalog.yaml", "{schema: olm.package, name: other}");
    workspace.ok("tar -rf catalog.tar configs/other/catalog.yaml");
    for (path, tag) in [("shared", "catalog:latest"), ("team", "catalog:v0.2.0")] {
        workspace.ok(&format!("crane append -f catalog.tar -t {}", published.image(path, tag)));
        published.publish(path, "version: 0.2.0").refuses("is not a catalog that dunnage published");
    }
}

#[test]
fn the_default_channel_stays_unless_the_spec_moves_it() {
    let workspace = Workspace::new();
    workspace.package("first", "version: 1.0.0");
    for (version, olm, default) in [
        ("1.1.0-rc.1", "channels: [beta]", "stable"),
        ("1.1.0-rc.1", "channels: [beta, stable]", "stable"),
        ("1.1.0", "channels: [candidate]", "stable"),
        ("0.9.1", "channels: [stable-0.9]", "stable"),
        ("1.1.0", "channels: [fast, stable]", "fast"),
        ("2.0.0", "channels: [stable-2], defaultChannel: stable-2", "stable-2"),
    ] {
        let olm = format!("{olm}, previousCatalog: first/catalog/catalog.yaml");
        workspace.package("next", &format!("{{version: {version}, olm: {{{olm}}}}}"));
        assert_eq!(yaml(&workspace.read("next/catalog/catalog.yaml"))["defaultChannel"], default, "{olm}");
        assert_eq!(default_of_bundle(&workspace, "next/bundle"), default, "{olm}");
    }
    workspace
        .spec("slip", "{version: 2.0.0, olm: {defaultChannel: stabel, previousCatalog: first/catalog/catalog.yaml}}");
    workspace.run("dunnage generate -f slip.yaml").refuses("the default channel stabel is not in the catalog");
}

#[test]
fn a_published_default_channel_stays_without_a_previous_catalog() {
    let Some(published) = Published::new() else { return };
    let workspace = &published.workspace;
    let beta = "version: 1.1.0-rc.1, olm: {channels: [beta]}";
    let moving = "version: 2.0.0, olm: {channels: [stable-2], defaultChannel: stable-2}";
    for (changes, in_catalog, version, in_bundle) in [
        ("version: 1.0.0", "stable", "1.0.0", "stable"),
        (beta, "stable", "1.1.0-rc.1", "stable"),
        (moving, "stable-2", "2.0.0", "stable-2"),
        (beta, "stable-2", "1.1.0-rc.1", "stable"),
        ("version: 1.0.1", "stable-2", "1.0.1", "stable-2"),
    ] {
        published.publish("team", changes).ok();
        assert_eq!(published.catalog("team")[0]["defaultChannel"], in_catalog, "{changes}");
        workspace.ok("dunnage publish --to pages");
        assert_eq!(default_of_bundle(workspace, &format!("pages/operators/widget-operator/{version}")), in_bundle);
    }
}

#[test]
fn a_backport_leaves_the_listing_and_no_version_drops_another_tools_fields() {
    let workspace = Workspace::new();
    workspace.package("first", "{version: 2.0.0, description: The newest words.}");
    let catalog = workspace.read("first/catalog/catalog.yaml");
    let property = "\nproperties: [{type: example.com/tier, value: gold}]\n";
    let catalog = ["package", "channel"].iter().fold(catalog, |catalog, schema| {
        catalog.replace(&format!("schema: olm.{schema}\n"), &format!("schema: olm.{schema}{property}"))
    });
    workspace.write_exactly("earlier.yaml", catalog);
    for (version, description) in [("1.0.1", "The newest words."), ("2.1.0", "Other words.")] {
        let changes =
            format!("{{version: {version}, description: Other words., olm: {{previousCatalog: earlier.yaml}}}}");
        workspace.package("next", &changes);
        let entries = documents(&workspace.read("next/catalog/catalog.yaml"));
        assert_eq!(entries[0]["description"], description);
        assert!(entries[..2].iter().all(|entry| entry["properties"][0]["value"] == "gold"), "{entries:?}");
    }
}
