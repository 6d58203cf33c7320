//! The OLM drivers on a real API server with OLM's own CRDs, and a script in place of its controllers. One test, on
//! request, runs against real OLM.

pub mod script;

use serde_json::json;

use self::script::{Apis, apply, bundle, owner, play_v0, runtime, set_status, try_bundles, while_playing};
use crate::support::{
    Helm, Sandbox, Server, charts, eventually, items,
    proxy::{Answer, Proxy},
    skip,
};

pub const INSTALL: &str = "-n @ --via olm --catalog-address catalog.invalid:50051";
pub const LEFTOVER: &str =
    "objects: [{object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @-reader}}}]";

#[test]
fn v0_installs_upgrades_and_removes_what_olm_leaves() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(_apis) = Apis::install(&sandbox) else { return };
    try_bundles(&sandbox);
    sandbox.package("old", LEFTOVER);
    sandbox.package("new", "version: 0.2.0");
    let before = sandbox.listing();
    while_playing(&sandbox, &format!("dunnage install a -f old.yaml {INSTALL}"), || play_v0(&sandbox, "old", "Failed"))
        .refuses("Scripted: as the test says");
    sandbox.assert_as_before(&before, &[]);

    while_playing(&sandbox, &format!("dunnage install a -f old.yaml {INSTALL}"), || {
        play_v0(&sandbox, "old", "Succeeded")
    })
    .ok();
    assert_eq!(sandbox.get("-n @ operatorgroup/a")["spec"]["targetNamespaces"], json!([sandbox.tag]));
    sandbox.widget("@", "one");
    sandbox.spec("other", "name: other");
    sandbox.run(&format!("dunnage upgrade a -f other.yaml --yes {INSTALL}")).refuses("and this is other");
    sandbox.spec("breaking", "{version: 0.2.0, crds: {'0': {definition: {spec: {versions: {'0': {schema: {openAPIV3Schema: {properties: {spec: {properties: {replicas: {maximum: 3}}}}}}}}}}}}}");
    sandbox.run(&format!("dunnage upgrade a -f breaking.yaml --yes {INSTALL}")).refuses("--allow-breaking");
    while_playing(&sandbox, &format!("dunnage upgrade a -f new.yaml --yes {INSTALL}"), || {
        play_v0(&sandbox, "new", "Succeeded")
    })
    .ok();
    let listed = &sandbox.ok("dunnage list -n @ -o json").json()["releases"][0];
    assert_eq!((&listed["via"], &listed["version"]), (&json!("olm"), &json!("0.2.0")));
    sandbox.ok("dunnage status a -n @").says("1 resource");
    sandbox.apply("{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: later, namespace: @}}");
    sandbox
        .ok("dunnage uninstall a -n @ --yes -o json")
        .reports("ClusterRole", &sandbox.fill("@-reader"), "removed", "bundle")
        .reports("OperatorGroup", "later", "kept", "not created with the Subscription")
        .reports("ConfigMap", "widget-one", "removed", "");
    sandbox.ok("kubectl delete -n @ operatorgroup/later");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn v0_refuses_a_clashing_group_and_spares_what_others_use() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(_apis) = Apis::install(&sandbox) else { return };
    sandbox.package("out", "");
    let olm = |kind: &str, name: &str, spec: &str| {
        format!(
            "{{apiVersion: operators.coreos.com/{}, kind: {kind}, metadata: {{name: {name}, namespace: @}}, spec: {spec}}}",
            if kind == "OperatorGroup" { "v1" } else { "v1alpha1" }
        )
    };
    let subscription = |name: &str, package: &str| {
        olm("Subscription", name, &format!("{{name: {package}, source: shared, sourceNamespace: @}}"))
    };
    sandbox.apply(
        &[
            olm("OperatorGroup", "theirs", "{targetNamespaces: [@]}"),
            olm("CatalogSource", "shared", "{sourceType: grpc}"),
            subscription("other", "other"),
        ]
        .join("\n---\n"),
    );
    let before = sandbox.listing();
    sandbox
        .run(&format!("dunnage install a -f out.yaml {INSTALL} --set watch.all=true"))
        .refuses("this release is to watch every namespace");
    sandbox
        .run(&format!("dunnage install a -f out.yaml {INSTALL} --set replicas=2"))
        .refuses("a bundle has no value `replicas`");
    sandbox.run("dunnage install a -n @ -f out.yaml --catalog-address catalog.invalid:50051").refuses("--via olm");

    sandbox.write("late.yaml", format!("---\n{}", subscription("a", "late")));
    let proxy = Proxy::interject(&sandbox, "kubectl create -f late.yaml", |request| request.contains("dunnage.lock.a"));
    sandbox.run(&format!("dunnage install a -f out.yaml {INSTALL} --kubeconfig proxy.kubeconfig")).refuses("meanwhile");
    assert_eq!(sandbox.get("-n @ subscription/a")["spec"]["name"], "late");
    sandbox.ok("kubectl delete -n @ subscription/a");
    drop(proxy);

    // Installed by hand, from a bundle that dunnage did not make.
    let path = sandbox.fill("out/bundle/manifests/@.clusterserviceversion.yaml");
    sandbox.write_exactly(&path, sandbox.read(&path).replace("dunnage.dev/footprint", "unrelated"));
    sandbox.apply(&subscription("a", "@"));
    std::thread::scope(|scope| {
        let (workspace, approve) =
            (&*sandbox, r#"kubectl patch -n @ installplan/install-out --type=merge -p {"spec":{"approved":true}}"#);
        scope.spawn(move || eventually("it can be approved", || workspace.run(approve).code == 0));
        play_v0(&sandbox, "out", "Succeeded");
    });
    sandbox.widget("@", "one");
    let output = sandbox.ok("dunnage uninstall @ -n @ --yes -o json").reports(
        "OperatorGroup",
        "theirs",
        "kept",
        "other uses it",
    );
    output.reports("CatalogSource", "shared", "kept", "other uses it");
    sandbox.assert_as_before(&before, &["olm.og.@.admin"]);
}

#[test]
fn v1_gets_an_installer_that_may_apply_the_bundle_and_no_more() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(_apis) = Apis::install(&sandbox) else { return };
    let rule = "{apiGroups: [@.test], apiVersions: [v1], operations: [CREATE], resources: [widgets]}";
    let webhook = format!("{{name: check.@.test, type: validating, path: /validate, target: olm, rules: [{rule}]}}");
    sandbox.package("out", &format!("{LEFTOVER}\nwebhooks: [{webhook}]"));
    let before = sandbox.listing();
    sandbox.run("dunnage install a -n @ -f out.yaml --via olm-v1").refuses("--catalog");
    let installer = "--as=system:serviceaccount:@:a-installer";
    let play = || {
        eventually("there is an extension", || sandbox.exists("clusterextension/a"));
        let (extension, (csv, objects)) = (sandbox.get("clusterextension/a"), bundle(&sandbox, "out"));
        let labels = json!({
            "olm.operatorframework.io/owner-kind": "ClusterExtension",
            "olm.operatorframework.io/owner-name": "a",
        });
        let (roles, rest): (Vec<_>, Vec<_>) = [objects, runtime(&sandbox, &csv, "ClusterRole", "")]
            .concat()
            .into_iter()
            .partition(|object| object["kind"] == "Role");
        [roles, rest].iter().for_each(|objects| {
            apply(&sandbox, installer, objects, &json!({"labels": labels, "ownerReferences": owner(&extension)}))
        });
        let installed = json!({
            "type": "Installed",
            "status": "True",
            "reason": "Succeeded",
            "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        set_status(
            &sandbox,
            "clusterextension/a",
            &json!({
                "conditions": [installed],
                "install": {"bundle": {"name": csv["metadata"]["name"], "version": "0.1.0"}},
            }),
        );
    };
    while_playing(
        &sandbox,
        "dunnage install a -n @ -f out.yaml --via olm-v1 --catalog localhost:1/catalog:latest",
        play,
    )
    .ok();
    sandbox.ok(&format!("kubectl auth can-i create validatingwebhookconfigurations {installer}"));
    for denied in ["get secrets -n kube-system", "create pods -n @", "delete crd/other.example.com"] {
        sandbox.run(&format!("kubectl auth can-i {denied} {installer}")).exits(1);
    }
    sandbox.widget("@", "one");
    sandbox.run("dunnage uninstall a -n @ --yes --resources keep").refuses("OLM v1 deletes a CRD with its extension");
    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn v0_gets_a_catalog_by_its_digest_and_a_server_where_it_would_demand_a_cache() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(_apis) = Apis::install(&sandbox) else { return };
    let Some(registry) = Server::registry(&sandbox, "{}") else { return };
    sandbox.spec("dunnage", "");
    sandbox.ok(&format!("dunnage publish --to oci://{}/team --plain-http", registry.host));
    let catalog = sandbox.fill(&format!("{}/team/@-catalog", registry.host));
    let pinned = format!("{catalog}@{}", sandbox.ok(&format!("crane digest {catalog}")).stdout.trim());
    // No OLM answers, so each install is ended once it has made what the test looks at.
    let image_of = |what: &str, pointer: &str| {
        let line = format!("dunnage install a -n @ --via olm --catalog {catalog}:latest --opm-image localhost:1/opm");
        let mut install = sandbox.command(&line).stderr(std::process::Stdio::null()).spawn().unwrap();
        let image = || sandbox.get(&format!("-n @ {what}")).pointer(&format!("/items/0/spec/{pointer}")).cloned();
        eventually("the catalog's image is named", || image().is_some());
        let image = image();
        install.kill().unwrap();
        install.wait().unwrap();
        sandbox.ok("kubectl delete -n @ subscriptions,catalogsources,operatorgroups,leases --all");
        image.unwrap()
    };
    assert_eq!(image_of("catalogsources", "image"), pinned);
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/grpcPodConfig/properties/extractContent/required";
    let as_of_old = json!([{"op": "add", "path": path, "value": ["cacheDir", "catalogDir"]}]);
    sandbox.ok(&format!("kubectl patch crd/catalogsources.operators.coreos.com --type=json -p {as_of_old}"));
    crate::support::next_second();
    assert_eq!(image_of("deployments", "template/spec/containers/0/image"), pinned);
}

/// Set DUNNAGE_TEST_REAL_OLM where the cluster runs OLM v0 and can pull opm. The other tests here need one without.
#[test]
fn real_olm_installs_upgrades_and_uninstalls_clean() {
    if std::env::var_os("DUNNAGE_TEST_REAL_OLM").is_none() {
        return skip("DUNNAGE_TEST_REAL_OLM is not set");
    }
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let webhook = "webhooks: [{name: check.@.test, type: validating, path: /validate, rules: [{apiGroups: [@.test], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}]";
    sandbox.spec("old", &format!("{LEFTOVER}\n{webhook}"));
    sandbox.spec("new", &format!("version: 0.2.0\n{webhook}"));
    sandbox.namespace("@-watched");
    sandbox.apply(&charts::config_map("@", "bystander", ""));
    let before = sandbox.listing();
    for watch in ["watch.namespaces={@-watched}", "watch.all=true"] {
        sandbox.ok(&format!("dunnage install a -n @ -f old.yaml --via olm --set {watch}"));
        sandbox.write(
            "bad.yaml",
            "---\n{apiVersion: @.test/v1, kind: Widget, metadata: {name: bad}, spec: {message: forbidden}}",
        );
        eventually("the webhook refuses", || {
            sandbox.run("kubectl create -n @-watched --dry-run=server -f bad.yaml").stderr.contains("may not say that")
        });
        sandbox.widget("@-watched", "one");
        let uid = sandbox.uid("-n @-watched widgets.@.test/one");
        sandbox.ok("dunnage upgrade a -n @ -f new.yaml --yes");
        assert_eq!(sandbox.uid("-n @-watched widgets.@.test/one"), uid);
        let csvs = sandbox.get("-n @ csv");
        assert_eq!(items(&csvs["items"]).iter().map(|csv| &csv["spec"]["version"]).collect::<Vec<_>>(), ["0.2.0"]);
        sandbox.ok("dunnage uninstall a -n @ --yes");
        sandbox.assert_as_before(&before, &[]);
    }
}

#[test]
fn v0_keeps_what_was_older_also_across_an_interruption_and_a_second_run() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(_apis) = Apis::install(&sandbox) else { return };
    sandbox.package("out", LEFTOVER);
    sandbox.apply("{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: global-operators, namespace: @}, spec: {targetNamespaces: [@]}}");
    let before = sandbox.listing();
    crate::support::next_second();
    while_playing(&sandbox, &format!("dunnage install a -f out.yaml {INSTALL}"), || {
        play_v0(&sandbox, "out", "Succeeded")
    })
    .ok();
    sandbox.run(&format!("dunnage install @ -f out.yaml {INSTALL}")).refuses("already runs here");
    // The first run removes the Subscription and the CSV, and cannot remove the catalog or the CRD.
    let is_barred = |request: &str| {
        request.starts_with("DELETE")
            && ["/catalogsources/", "/customresourcedefinitions/"].iter().any(|kind| request.contains(kind))
    };
    let _proxy =
        Proxy::start(&sandbox, move |request| if is_barred(request) { Answer::Status(403) } else { Answer::Forward });
    sandbox.run("dunnage uninstall a -n @ --yes --kubeconfig proxy.kubeconfig --timeout 20s").exits(3);
    sandbox.ok("dunnage uninstall a -n @ --yes -o json").reports("CustomResourceDefinition", "widgets", "removed", "");
    sandbox.ok("dunnage uninstall a -n @ --yes --volumes delete -o json").reports(
        "OperatorGroup",
        "global-operators",
        "kept",
        "older",
    );
    sandbox.assert_as_before(&before, &["olm.og.@.admin"]);
}
