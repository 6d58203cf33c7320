//! What an uninstall must not take for the release's, and what it saves before it deletes.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use crate::{
    chart_crds::IDLE,
    removal::{MAKES_MUCH, UNINSTALL, install},
    support::{
        BUSYBOX, Helm, Sandbox,
        charts::{self, RECONCILES, database, resource, secret},
        eventually, items, next_second,
        proxy::{Answer, Proxy},
    },
};

fn saved(sandbox: &Sandbox, report: &serde_json::Value) -> Vec<String> {
    let backup: serde_json::Value = serde_json::from_str(&sandbox.read(report["backup"].as_str().unwrap())).unwrap();
    items(&backup["items"]).iter().map(|item| item["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_charts_labels_do_not_make_another_tools_secret_ours() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox, &[]);
    let labels = "labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: @}";
    for (tool, name) in [("OpenAPI-Generator", "by-a-library"), ("some-vault", "by-a-stranger")] {
        sandbox.apply_as(tool, &secret(name, labels));
    }
    let output = sandbox.run(UNINSTALL).exits(4).reports("Secret", "by-a-library", "suspect", "label");
    output.reports("Secret", "by-a-stranger", "suspect", "label");
    sandbox.uid("-n @ secret/by-a-library");
    sandbox.uid("-n @ secret/by-a-stranger");
}

#[test]
fn what_the_operator_wrote_in_a_users_namespace_waits_for_elsewhere_and_is_saved() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.namespace("@-team");
    install(&sandbox, &[]);
    let copy = secret("copy", "").replace("namespace: @", "namespace: @-team");
    let app = charts::deployment("app", 0, "true", "").replace("{name: app}", "{name: app, namespace: @-team}");
    let lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: own, namespace: @-team}, spec: {leaseDurationSeconds: 5}}";
    sandbox.apply_as("@-operator", &[&copy, &app, lease].join("\n---\n"));
    // The Lease may be that workload's.
    let undecided = "Deployment @-team/app, Lease @-team/own, Secret @-team/copy: the operator wrote it";
    sandbox.run(UNINSTALL).refuses(&sandbox.fill(undecided));
    sandbox.uid("-n @ deployment/operator");

    let report = sandbox.ok(&format!("{UNINSTALL} --elsewhere delete")).never_says("aHVudGVyMg").json();
    assert!(!sandbox.exists("-n @-team secret/copy") && !sandbox.exists("-n @-team lease/own"));
    sandbox.ok(&format!("dunnage restore {}", report["backup"].as_str().unwrap()));
    assert_eq!(sandbox.get("-n @-team secret/copy")["data"]["password"], "aHVudGVyMg==");
    sandbox.uid("-n @-team deployment/app");
}

#[test]
fn keep_holds_for_a_packages_own_resources_elsewhere() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    sandbox.namespace("@-team");
    for (values, flag) in [(",uninstall.elsewhere=keep", ""), ("", "--elsewhere keep")] {
        sandbox.ok(&format!("dunnage install a -n @ {IDLE},watch.all=true{values}"));
        next_second();
        sandbox.plant_widget("@-team", "theirs", "");
        sandbox.ok(&format!("{UNINSTALL} {flag}")).reports("Widget", "theirs", "kept", "elsewhere");
        sandbox.ok("kubectl delete -n @-team widgets.@.test/theirs");
    }
}

#[test]
fn a_secret_that_a_hook_only_read_stays() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    install(&sandbox, &[]);
    let pod = "{restartPolicy: Never, serviceAccountName: operator, containers: [{name: a, image: 'registry.k8s.io/kubectl:v1.34.3', command: [kubectl, create, configmap, licence, --dry-run=client]}]}";
    let job = charts::hook_job("migrate", "pre-upgrade", &format!("{{spec: {pod}}}"));
    charts::chart(&sandbox, "theirs", &[("templates/job.yaml", &job)]);
    sandbox.ok("kubectl create secret generic licence -n @ --from-literal=key=value");
    sandbox.ok("helm upgrade a theirs -n @");
    // Made within the revision's first second, it is a suspect.
    let code = sandbox.run(UNINSTALL).code;
    assert!([0, 4].contains(&code) && !sandbox.exists("-n @ deployment/operator"), "{code}");
    sandbox.uid("-n @ secret/licence");
}

#[test]
fn a_second_install_is_known_under_any_image_name() {
    for image in ["mirror.example/project/@-operator:1", "mirror.example/renamed:1"] {
        let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
        install(&sandbox, &[("templates/crd.yaml", &charts::crd("Thing"))]);
        sandbox.namespace("@-b");
        let other = charts::operator(&format!("{RECONCILES}, {MAKES_MUCH}"))
            .replace("registry.example/@-operator:1", image)
            .replace("name: @-operator", "name: @-second")
            .replace("namespace: @", "namespace: @-b");
        charts::chart(&sandbox, "second", &[("templates/operator.yaml", &other)]);
        sandbox.ok("helm install b second -n @-b");
        next_second();
        sandbox.apply_as("@-operator", &secret("its-own", "").replace("namespace: @", "namespace: @-b"));
        sandbox.ok(&format!("{UNINSTALL} --elsewhere delete")).reports(
            "CustomResourceDefinition",
            "things",
            "kept",
            "uses it",
        );
        sandbox.uid("crd/things.@.test");
        sandbox.uid("-n @-b secret/its-own");
    }
}

#[test]
fn the_keys_to_a_kept_volume_stay_with_it() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let reading = |name: &str| format!("name: main, envFrom: [{{secretRef: {{name: {name}}}}}],");
    let hook = "annotations: {helm.sh/hook: pre-install}";
    let objects =
        [database("", "Retain").replace("name: main,", &reading("key")), secret("key", hook), secret("other", hook)];
    install(
        &sandbox,
        &[("templates/db.yaml", &objects.join("\n---\n")), ("templates/crd.yaml", &charts::crd("Thing"))],
    );
    // An operator that runs bare pods.
    sandbox.apply(&resource("Thing", "@", "one", ""));
    let owner = charts::owned_by(&sandbox.get("-n @ things.@.test/one"));
    let spec = format!(
        "{{containers: [{{{} image: '{BUSYBOX}'}}], volumes: [{{name: a, persistentVolumeClaim: {{claimName: bare}}}}]}}",
        reading("bare-key")
    );
    let pod = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: bare, namespace: @, {owner}}}, spec: {spec}}}");
    sandbox.apply(&[pod, secret("bare-key", &owner), charts::claim("bare", &owner)].join("\n---\n"));
    eventually("the StatefulSet has its claim", || sandbox.exists("-n @ pvc/data-db-0"));
    sandbox.ok(&format!("{UNINSTALL} --volumes keep")).reports("Secret", "key", "kept", "data-db-0");
    assert!(!sandbox.exists("-n @ secret/other"));
    sandbox.uid("-n @ secret/key");
    sandbox.uid("-n @ secret/bare-key");
}

#[test]
fn a_list_that_fails_during_the_drain_does_not_read_as_gone() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox, &[("templates/crd.yaml", &charts::crd("Thing"))]);
    sandbox.apply(&resource("Thing", "@", "slow", "finalizers: [a.test/cleanup]"));
    let is_deleting = Arc::new(AtomicBool::new(false));
    let _proxy = Proxy::start(&sandbox, move |request| {
        is_deleting.fetch_or(request.starts_with("DELETE") && request.contains("/things/"), SeqCst);
        let fails = is_deleting.load(SeqCst) && request.starts_with("GET") && request.contains("/things?");
        if fails { Answer::Status(403) } else { Answer::Forward }
    });
    sandbox.run(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig --timeout 4s")).exits(3).says("cannot tell");
    // Only it can run the finalizer.
    sandbox.uid("-n @ deployment/operator");
}

#[test]
fn a_resource_that_appears_after_the_backup_is_saved_before_it_goes() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox, &[("templates/crd.yaml", &charts::crd("Thing"))]);
    sandbox.apply(&resource("Thing", "@", "early", ""));
    sandbox.write("late.yaml", format!("---\n{}", resource("Thing", "@", "late", "")));
    let _proxy = Proxy::interject(&sandbox, "kubectl create -f late.yaml", |request| {
        request.starts_with("DELETE") && request.contains("/things/early")
    });
    let output =
        sandbox.ok(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig")).reports("Thing", "late", "removed", "");
    let report = output.json();
    assert_eq!(saved(&sandbox, &report), ["early", "late"]);

    let backup = report["backup"].as_str().unwrap();
    assert!(std::path::Path::new(backup).starts_with(sandbox.path(".home/dunnage")), "{backup}");
    output.says(&format!("Saved a backup to {backup}"));

    let mut elsewhere: serde_json::Value = serde_json::from_str(&sandbox.read(backup)).unwrap();
    elsewhere["cluster"]["uid"] = "another-clusters".into();
    sandbox.write_exactly("elsewhere.json", elsewhere.to_string());
    sandbox.run("dunnage restore elsewhere.json").refuses("from another cluster");
    assert!(!sandbox.exists("crd/things.@.test"));
    // The same cluster, at another address.
    sandbox.ok(&format!("dunnage restore {backup}"));
    sandbox.uid("-n @ things.@.test/late");
}
