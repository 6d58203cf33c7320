//! `publish` compares the CRDs with those of the next lower published version, and needs no Helm for it.

use crate::support::{Output, Server, Workspace, charts::crd_with, noise};

const BOTH: &str = "{type: object, properties: {size: {type: integer}, color: {type: string}}}";
const SIZE_ONLY: &str = "{type: object, properties: {size: {type: integer}}}";
const COLOR_REMOVED: &str = "kilns.pots.test: v1 spec.color: the field is removed";

fn workspace() -> Workspace {
    let mut workspace = Workspace::new();
    workspace.tag = "pots".into();
    workspace
}

/// `crds` are kinds with the schema of their `spec`.
fn publish(workspace: &Workspace, flags: &str, changes: &str, crds: &[(&str, &str)]) -> Output {
    let crds: Vec<_> =
        crds.iter().map(|(kind, schema)| format!("{{definition: {}}}", crd_with(kind, schema))).collect();
    workspace.spec("dunnage", &format!("{{{changes}, crds: [{}]}}", crds.join(", ")));
    Output::of(workspace.command(&format!("dunnage publish {flags}")).env("DUNNAGE_HELM", "no-helm"))
}

/// Runs `test` with the flags for a folder, and then with those for a registry.
fn in_each_destination(test: impl Fn(&Workspace, &str)) {
    let workspace = workspace();
    test(&workspace, "--to pages");
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    test(&workspace, &format!("--to oci://{}/team --plain-http", registry.host));
}

#[test]
fn a_breaking_version_is_refused_unless_it_is_allowed() {
    for (target, what) in [("helm", "the chart pots"), ("olm", "the bundle pots")] {
        in_each_destination(|workspace, to| {
            let publish = |flags: &str, version: &str, crds: &[(&str, &str)]| {
                publish(workspace, &format!("{to} {flags}"), &format!("targets: [{target}], version: {version}"), crds)
            };
            publish("", "0.9.0", &[("Kiln", SIZE_ONLY)]).ok();
            publish("", "0.10.0+build.1", &[("Kiln", BOTH)]).ok();
            for flags in ["", "--dry-run"] {
                publish(flags, "1.0.0", &[("Kiln", SIZE_ONLY)])
                    .refuses(COLOR_REMOVED)
                    .says(what)
                    .says("0.10.0+build.1");
            }
            publish("", "1.0.0", &[("Oven", BOTH)]).refuses("kilns.pots.test: the CRD is removed");
            publish("--allow-breaking", "1.0.0", &[("Kiln", SIZE_ONLY)]).ok().never_says("unchanged");
            publish("", "1.0.0", &[("Kiln", SIZE_ONLY)]).ok().says("unchanged");
            // Backports: neither is compared with 1.0.0.
            publish("", "0.10.1", &[("Kiln", SIZE_ONLY)]).refuses(COLOR_REMOVED);
            publish("", "1.1.0", &[("Kiln", BOTH)]).ok();
            publish("", "0.9.1", &[("Kiln", SIZE_ONLY)]).ok();
        });
    }
}

#[test]
fn crds_are_compared_wherever_their_size_puts_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = noise(&mut random, 500_000);
    let large = |schema: &str| schema.replacen('{', &format!("{{description: a{noise}, "), 1);
    let (both, size_only) = (large(BOTH), large(SIZE_ONLY));
    in_each_destination(|workspace, to| {
        let publish = |version: &str, crds: &[(&str, &str)]| {
            publish(workspace, to, &format!("targets: [helm], version: {version}"), crds)
        };
        publish("0.1.0", &[("Oven", BOTH), ("Kiln", BOTH)]).ok();
        // In the subchart.
        publish("0.2.0", &[("Oven", BOTH), ("Kiln", &both)]).ok().never_says("pots-crds-1");
        publish("0.3.0", &[("Oven", BOTH), ("Kiln", SIZE_ONLY)]).refuses(COLOR_REMOVED);
        // In charts of their own.
        publish("0.3.0", &[("Oven", &both), ("Kiln", &both)]).ok().says("pots-crds-2");
        publish("0.4.0", &[("Oven", &both), ("Kiln", &size_only)]).refuses(COLOR_REMOVED);
        publish("0.4.0", &[("Oven", BOTH), ("Kiln", BOTH)]).ok();
    });
}

#[test]
fn braces_in_a_schema_and_a_conversion_webhook_do_not_hide_a_change() {
    let workspace = workspace();
    let schema = |default: &str| {
        format!(r#"{{type: string, description: "a\n{{{{- end }}}}\n---\nspec:\n{{{{{{b", default: '{default}'}}"#)
    };
    let publish = |version: &str, default: &str| {
        let webhook = "{name: a.b.c, type: conversion, path: /, crds: [kilns.pots.test]}";
        let changes = format!("version: {version}, watch: {{namespaces: none}}, webhooks: [{webhook}]");
        publish(&workspace, "--to pages", &changes, &[("Kiln", &schema(default))])
    };
    publish("0.1.0", "{{ .a }}").ok();
    publish("0.2.0", "{{ .a }}").ok();
    publish("0.3.0", "{{ .b }}").refuses(r#"from "{{ .a }}" to "{{ .b }}""#).says("the chart");
}

#[test]
fn a_chart_from_before_dunnage_is_compared_and_one_that_cannot_be_read_stops_it() {
    let workspace = workspace();
    workspace.write("pots/Chart.yaml", "{apiVersion: v2, name: pots, version: 0.1.0}");
    workspace.write("pots/crds/kiln.yaml", crd_with("Kiln", BOTH));
    workspace.ok("mkdir pages");
    workspace.ok("tar -czf pages/pots-0.1.0.tgz pots");
    publish(&workspace, "--to pages", "version: 0.2.0", &[("Kiln", SIZE_ONLY)]).refuses(COLOR_REMOVED);
    assert_eq!(workspace.ok("ls -A pages").stdout, "pots-0.1.0.tgz\n");
    publish(&workspace, "--to pages", "version: 0.2.0", &[("Kiln", BOTH)]).ok();
    workspace.ok("rm pages/pots-0.2.0.tgz");
    publish(&workspace, "--to pages", "version: 0.3.0", &[("Kiln", BOTH)]).refuses("pots-0.2.0.tgz is missing");
    publish(&workspace, "--to pages --allow-breaking", "version: 0.3.0", &[("Kiln", BOTH)]).ok();
}

#[test]
fn the_operators_image_in_the_charts_repository_is_passed_over() {
    let workspace = workspace();
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    let to = format!("--to oci://{}/team --plain-http", registry.host);
    publish(&workspace, &to, "targets: [helm], version: 0.1.0", &[("Kiln", BOTH)]).ok();
    workspace.ok("tar -cf image.tar dunnage.yaml");
    workspace.ok(&format!("crane append -f image.tar -t {}/team/pots:v0.1.5", registry.host));
    publish(&workspace, &to, "targets: [helm], version: 0.2.0", &[("Kiln", SIZE_ONLY)]).refuses(COLOR_REMOVED);
}
