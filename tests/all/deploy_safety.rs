//! What an install, an upgrade or their undoing must not lose.

use serde_json::json;

use crate::{
    chart_crds::IDLE,
    support::{
        Helm, Sandbox,
        charts::{self, chart, config_map, crd_with, resource, secret},
        items,
    },
};

/// It passes the preflight, and fails once Helm has applied it.
fn failing() -> String {
    charts::deployment("failing", 1, "true", "").replace(crate::support::BUSYBOX, "Not An Image")
}

#[test]
fn a_breaking_upgrade_saves_first_and_can_be_taken_back() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let defaulted =
        "c: {type: integer, default: 1}, d: {type: object, default: {}, properties: {e: {type: integer, default: 1}}}";
    let old = format!("{{type: object, properties: {{a: {{type: string}}, b: {{type: string}}, {defaulted}}}}}");
    let old = crd_with("Thing", &old);
    let new = crd_with("Thing", "{type: object, properties: {a: {type: string}}}");
    // As the new operator would, it writes the resource, and the API server drops the field.
    let pod = "{restartPolicy: Never, serviceAccountName: operator, containers: [{name: a, image: 'registry.k8s.io/kubectl:v1.34.3', command: [kubectl, annotate, things.@.test/data, seen=yes]}]}";
    let writer = charts::hook_job("writer", "pre-upgrade", &format!("{{spec: {pod}}}"));
    let write = |objects: &[&str]| {
        let operator = charts::operator(charts::RECONCILES);
        chart(&sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n")), ("templates/b.yaml", &operator)]);
    };
    write(&[&old]);
    sandbox.ok("dunnage install a -n @ --chart chart");
    sandbox.apply(&resource("Thing", "@", "data", "").replace("spec: {}", "spec: {a: one, b: two, c: 365, d: {e: 7}}"));
    let data = || sandbox.get("-n @ things.@.test/data");
    let upgrade = "dunnage upgrade a -n @ --chart chart --yes --allow-breaking";

    write(&[&new, &writer, &failing()]);
    sandbox.run(upgrade).refuses("back at revision 1").says("as they were");
    assert_eq!(data()["spec"], json!({"a": "one", "b": "two", "c": 365, "d": {"e": 7}}));
    assert_eq!(data()["metadata"]["annotations"]["seen"], "yes");

    write(&[&new]);
    let progress = sandbox.ok(upgrade).stderr;
    let backup = progress.lines().find_map(|line| line.strip_prefix("Saved a backup to ")).unwrap();
    sandbox.ok(r#"kubectl patch -n @ things.@.test/data --type=merge -p {"spec":{"a":"later"}}"#);
    sandbox.run(&format!("dunnage restore {backup}")).refuses("earlier schema");
    sandbox.ok(&format!("dunnage restore {backup} --yes"));
    assert_eq!(data()["spec"], json!({"a": "later", "b": "two", "c": 365, "d": {"e": 7}}));
    sandbox.ok(r#"kubectl patch -n @ things.@.test/data --type=merge -p {"spec":{"c":30}}"#);
    sandbox.ok(&format!("dunnage restore {backup} --yes"));
    assert_eq!(data()["spec"]["c"], 30);
}

#[test]
fn another_charts_release_is_not_upgraded() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    chart(&sandbox, "database", &[("templates/a.yaml", &secret("password", ""))]);
    chart(&sandbox, "other", &[("templates/a.yaml", &config_map("@", "other", ""))]);
    sandbox.spec("dunnage", "");
    sandbox.ok("helm install db database -n @");
    let before = sandbox.listing();
    for source in ["", "--chart other", "--install"] {
        sandbox.run(&format!("dunnage upgrade db -n @ --yes {source}")).refuses("holds database");
    }
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn consent_to_adopt_holds_for_one_run() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let with = |kinds: &[&str]| {
        let crds: Vec<_> = kinds.iter().map(|kind| format!("{{definition: {}}}", charts::crd(kind))).collect();
        sandbox.spec("dunnage", &format!("crds: [{}]", crds.join(", ")));
    };
    let owner = |plural: &str| {
        sandbox.get(&format!("crd/{plural}.@.test"))["metadata"]["labels"]["dunnage.dev/package"].is_string()
    };
    sandbox.apply(&["Widget", "Second", "Third"].map(charts::crd).join("\n---\n"));
    with(&["Widget"]);
    sandbox.ok(&format!("dunnage install a -n @ --crds adopt {IDLE}"));
    with(&["Widget", "Second"]);
    sandbox.ok("dunnage upgrade a -n @ --yes");
    assert!(owner("widgets") && !owner("seconds"));
    sandbox.ok("dunnage upgrade a -n @ --yes --set crds.policy=adopt");
    with(&["Widget", "Second", "Third"]);
    sandbox.ok("dunnage upgrade a -n @ --yes");
    assert!(owner("seconds") && !owner("thirds"));
}

#[test]
fn no_longer_watching_a_finalized_resource_stops_and_names_it() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    sandbox.namespace("@-b");
    sandbox.ok(&format!("dunnage install a -n @ --chart out/chart {IDLE}"));
    sandbox.ok("dunnage upgrade a -n @ --chart out/chart --yes --set watch.namespaces={@,@-b}");
    sandbox.plant_widget("@-b", "held", "finalizers: [example.com/cleanup]");
    let held = sandbox.fill("Widget @-b/held");
    for line in [
        "helm upgrade a out/chart --set replicas=0",
        "dunnage upgrade a --chart out/chart --yes --set watch.namespaces={@}",
        "dunnage rollback a 1 --yes",
    ] {
        sandbox.run(&format!("{line} -n @")).refuses(&held).says("watch.abandon");
    }
    assert_eq!(sandbox.get("-n @ configmap/dunnage-a")["data"]["watch"], sandbox.fill("@,@-b"));
    sandbox.ok("dunnage upgrade a -n @ --chart out/chart --yes --set watch.namespaces={@},watch.abandon={@-b}");
}

#[test]
fn undoing_an_install_spares_all_that_an_earlier_life_left() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let keep = "annotations: {helm.sh/resource-policy: keep}";
    let objects = [charts::operator(crate::removal::MAKES_MUCH), charts::claim("data", keep), secret("key", keep)];
    chart(&sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    sandbox.ok("helm install a chart -n @");
    crate::support::next_second();
    sandbox.apply_as("@-operator", &secret("made", ""));
    sandbox.ok("helm uninstall a -n @ --keep-history --wait");
    crate::support::eventually("the endpoints are gone", || {
        sandbox.ok("kubectl get -n @ endpoints,endpointslices,replicasets -o name").stdout.is_empty()
    });
    let before = sandbox.listing();
    chart(&sandbox, "chart", &[("templates/b.yaml", &failing())]);
    sandbox.run("dunnage install a -n @ --chart chart").refuses("What the install created was removed");
    sandbox.assert_as_before(&before, &[]);
    sandbox.uid("-n @ pvc/data");
    let history = sandbox.ok("helm history a -n @ -o json").json();
    assert!(items(&history).len() == 1 && history[0]["status"] == "uninstalled", "{history}");
}

#[test]
fn an_automatic_rollback_drops_only_what_the_upgrade_made_and_no_volume() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let owner = "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: @";
        let hook = config_map("@", "was-a-hook", &format!("{owner}, helm.sh/hook: post-install}}"));
        chart(&sandbox, "chart", &[("templates/a.yaml", &[hook, config_map("@", "a", "")].join("\n---\n"))]);
        sandbox.ok("helm install a chart -n @");
        sandbox.apply(&secret("adopted", &format!("{owner}}}")));
        crate::support::next_second();
        let uids = || ["configmap/was-a-hook", "secret/adopted"].map(|what| sandbox.uid(&format!("-n @ {what}")));
        let first = uids();
        let objects = ["was-a-hook", "a", "new"].map(|name| config_map("@", name, "")).join("\n---\n");
        let more = [secret("adopted", ""), charts::claim("data", ""), failing()].join("\n---\n");
        chart(&sandbox, "chart", &[("templates/a.yaml", &objects), ("templates/b.yaml", &more)]);
        sandbox.run("dunnage upgrade a -n @ --chart chart --yes").refuses("back at revision 1");
        assert_eq!(uids(), first);
        sandbox.uid("-n @ pvc/data");
        assert!(!sandbox.exists("-n @ configmap/new") && !sandbox.exists("-n @ deployment/failing"));
    }
}

#[test]
fn no_change_deletes_a_volume_through_its_owner_or_as_a_hook() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let write = |objects: &[&str]| chart(&sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    let (hook, owner) =
        (charts::claim("scratch", "annotations: {helm.sh/hook: pre-install}"), config_map("@", "owner", ""));
    write(&[&hook]);
    sandbox.ok("dunnage install a -n @ --chart chart");
    write(&[&hook, &owner]);
    sandbox.ok("dunnage upgrade a -n @ --chart chart --yes");
    sandbox.apply(&secret("link", &charts::owned_by(&sandbox.get("-n @ configmap/owner"))));
    sandbox.apply(&charts::claim("data", &charts::owned_by(&sandbox.get("-n @ secret/link"))));
    let uids = || ["data", "scratch"].map(|name| sandbox.uid(&format!("-n @ pvc/{name}")));
    let first = uids();
    write(&[&hook]);
    for line in ["upgrade a --chart chart", "rollback a 1"] {
        sandbox.run(&format!("dunnage {line} -n @ --yes")).refuses(&sandbox.fill("PersistentVolumeClaim @/data"));
    }
    sandbox.ok("dunnage uninstall a -n @ --yes --volumes keep");
    sandbox.run("dunnage install a -n @ --chart chart").refuses("it is a hook");
    assert_eq!(uids(), first);
}

#[test]
fn a_hook_is_not_created_anew_at_the_cost_of_a_secret_or_of_a_volume_that_it_owns() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let write = |objects: &[&str]| chart(&sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    let key = secret("key", "annotations: {helm.sh/hook: pre-install}");
    write(&[&key, &config_map("@", "owner", "annotations: {helm.sh/hook: 'post-install, post-upgrade'}")]);
    sandbox.ok("helm install a chart -n @");
    sandbox.apply(&charts::claim("data", &charts::owned_by(&sandbox.get("-n @ configmap/owner"))));
    sandbox.run("dunnage upgrade a -n @ --chart chart --yes").refuses(&sandbox.fill("PersistentVolumeClaim @/data"));
    write(&[&key.replace("hunter2", "another")]);
    sandbox.run("dunnage install b -n @ --chart chart").refuses("loses its data");
    sandbox.ok("helm uninstall a -n @");
    write(&[&key, &failing()]);
    sandbox.run("dunnage install a -n @ --chart chart").refuses("What the install created was removed");
    assert_eq!(sandbox.get("-n @ secret/key")["data"]["password"], "aHVudGVyMg==");
    sandbox.uid("-n @ pvc/data");
}
