//! Install and upgrade: they fail before they break anything, or undo what they did.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::support::{
    Helm, Output, Sandbox, Workspace,
    charts::{self, chart, config_map, crd, crd_with, deployment, resource, secret},
    eventually, items, next_second, noise,
};

#[test]
fn preflight_names_every_cause_at_once_and_touches_nothing() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: low, namespace: @}, spec: {limits: [{type: Container, default: {cpu: 20m, memory: 32Mi}}]}}");
    sandbox
        .apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: @}, spec: {hard: {pods: 3}}}");
    sandbox.namespace("@-strict");
    sandbox.harden("@-strict");
    sandbox.apply(&[config_map("@", "taken", ""), crd("Thing")].join("\n---\n"));
    let hook = format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: hook, namespace: @-strict, annotations: {{helm.sh/hook: pre-install}}}}, spec: {{template: {}}}}}",
        charts::pod("a: b", "true", "restartPolicy: Never")
    );
    let objects = [
        deployment("greedy", 1, "true", "serviceAccountName: new")
            .replace("name: main,", "name: main, resources: {requests: {cpu: 200m}},"),
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}".into(),
        deployment("many", 4, "true", ""),
        hook,
        config_map("@", "taken", ""),
        crd("Thing"),
        "{apiVersion: absent.test/v1, kind: Absent, metadata: {name: a}}".into(),
        "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 70000}]}}".into(),
    ];
    chart(&sandbox, "bad", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    eventually("the quota counts", || !sandbox.get("-n @ quota/few")["status"]["used"].is_null());
    let before = sandbox.listing();
    let output = sandbox
        .run("dunnage install a -n @ --chart bad")
        .refuses("must be less than or equal to cpu limit of 20m")
        .says("need 4 of pods, and 3 is free");
    output
        .says("violates PodSecurity")
        .says("taken: it exists")
        .says("--crds adopt")
        .says("does not serve absent.test/v1")
        .says("spec.ports[0].port");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn missing_rights_namespaces_and_room_are_named() {
    let Some(mut sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.spec("dunnage", "");
    sandbox.run("dunnage install a -n @-absent").refuses("--create-namespace");
    sandbox.ok("dunnage install a -n @ --set replicas=0,watch.all=true");
    sandbox.run("dunnage install a -n @").refuses("use `dunnage upgrade`");
    sandbox.run("dunnage install b -n @-b --create-namespace").refuses("already watches every namespace");
    assert!(!sandbox.exists("namespace/@-b"));
    let mut random = fastrand::Rng::with_seed(1);
    chart(&sandbox, "huge", &[("blob.txt", &noise(&mut random, 1_200_000))]);
    sandbox.run("dunnage install huge -n @ --chart huge").refuses("a Secret holds");
    sandbox.spec("future", "listing: {minKubeVersion: 1.99.0}");
    sandbox.run("dunnage install future -n @ -f future.yaml").refuses("1.99.0");
    chart(&sandbox, "wide", &[("templates/a.yaml", &charts::operator(charts::RECONCILES))]);
    sandbox.become_user("admin", "@");
    sandbox.run("dunnage install wide -n @ --chart wide").refuses("clusterroles").says("clusterrolebindings");
}

#[test]
fn a_failed_install_stops_early_with_the_reason_and_removes_only_its_own() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.apply(&crd("Thing"));
    sandbox.apply(&resource("Thing", "@", "before", ""));
    let before = sandbox.listing();
    let crds = [crd("Thing"), crd("Fresh"), charts::operator(charts::RECONCILES)].join("\n---\n");
    let absent = |text: String| text.replace(crate::support::BUSYBOX, "localhost:1/absent:1");
    let hook = charts::hook_job("hook", "pre-install", &charts::pod("a: b", "true", "restartPolicy: Never"));
    // Without a probe, it would count as ready in the moment that it runs.
    let crashing = deployment("a", 1, "echo last words; exit 3", "")
        .replace("name: main,", "name: main, readinessProbe: {tcpSocket: {port: 1}},");
    for (workload, reason) in [
        (crashing, "last words"),
        (absent(deployment("a", 1, "true", "")), "ImagePullBackOff"),
        (absent(hook), "ImagePullBackOff"),
    ] {
        chart(&sandbox, "broken", &[("templates/crds.yaml", &crds), ("templates/a.yaml", &workload)]);
        let started = Instant::now();
        sandbox
            .run("dunnage install a -n @ --chart broken --crds adopt --timeout 5m")
            .refuses(reason)
            .says("What the install created was removed");
        assert!(started.elapsed() < Duration::from_secs(100), "{reason}: {:?}", started.elapsed());
        sandbox.assert_as_before(&before, &[]);
        assert!(sandbox.get("crd/things.@.test")["metadata"]["annotations"]["meta.helm.sh/release-name"].is_null());
    }
    assert!(items(&sandbox.ok("dunnage list -n @ -o json").json()["releases"]).is_empty());
}

#[test]
fn a_failed_upgrade_rolls_back_and_crds_do_not() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let never_ready = deployment("a", 1, "sleep 9999", "nodeSelector: {absent: node}");
        let old = crd_with("Thing", "{type: object, properties: {a: {type: string}}}");
        let new =
            [crd_with("Thing", "{type: object, properties: {a: {type: string}, b: {type: string}}}"), crd("Added")]
                .join("\n---\n");
        chart(
            &sandbox,
            "old",
            &[("templates/crd.yaml", &old), ("templates/a.yaml", &deployment("a", 0, "sleep 9999", ""))],
        );
        chart(&sandbox, "new", &[("templates/crd.yaml", &new), ("templates/a.yaml", &never_ready)]);
        sandbox.ok("dunnage install a -n @ --chart old");
        sandbox
            .run("dunnage upgrade a -n @ --chart new --yes --timeout 15s")
            .refuses("FailedScheduling")
            .says("back at revision 1");
        assert_eq!(sandbox.get("-n @ deployment/a")["spec"]["replicas"], 0);
        sandbox.run("dunnage upgrade a -n @ --chart new --yes --timeout 5s --keep-on-failure").refuses("left as it is");
        sandbox.apply(
            &[
                resource("Thing", "@", "data", "").replace("spec: {}", "spec: {b: kept}"),
                resource("Added", "@", "data", ""),
            ]
            .join("\n---\n"),
        );
        sandbox.ok("dunnage rollback a -n @ --yes").says("-  replicas: 1");
        assert_eq!(sandbox.get("-n @ things.@.test/data")["spec"]["b"], "kept");
        // The old chart lacks the field, and the CRD that holds data.
        sandbox.run("dunnage upgrade a -n @ --chart old --yes").refuses("spec.b: the field is removed");
        sandbox.ok("dunnage upgrade a -n @ --chart old --yes --allow-breaking");
        sandbox.uid("-n @ addeds.@.test/data");
    }
}

#[test]
fn crds_of_the_crds_folder_are_upgraded_and_breaking_changes_name_their_victims() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let with = |values: &str| {
        crd_with("Thing", &format!("{{type: object, properties: {{size: {{type: string, enum: [{values}]}}}}}}"))
    };
    let upgrade = |definition: &str| {
        chart(&sandbox, "chart", &[("crds/thing.yaml", definition)]);
        sandbox.run("dunnage upgrade a -n @ --chart chart --install --yes")
    };
    upgrade(&with("small")).ok();
    upgrade(&with("small, large")).ok();
    sandbox.apply(&resource("Thing", "@", "big", "").replace("spec: {}", "spec: {size: large}"));
    upgrade(&with("small")).refuses("\"large\" is no longer allowed").says(&sandbox.fill("Thing @/big would not fit"));
    upgrade(&with("small, large").replace("Namespaced", "Cluster")).refuses("the scope changes");
    sandbox.uid("-n @ things.@.test/big");
}

#[test]
fn a_lingering_stored_version_is_migrated() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let with = |versions: &[(&str, bool, bool)]| {
        let mut definition = crate::support::yaml(&sandbox.fill(&crd("Thing")));
        let schema = definition["spec"]["versions"][0]["schema"].take();
        definition["spec"]["versions"] = versions
            .iter()
            .map(
                |(name, served, storage)| json!({"name": name, "served": served, "storage": storage, "schema": schema}),
            )
            .collect();
        chart(&sandbox, "chart", &[("templates/crd.yaml", &serde_json::to_string_pretty(&definition).unwrap())]);
    };
    with(&[("v1", true, true)]);
    sandbox.ok("helm install a chart -n @");
    sandbox.apply(&resource("Thing", "@", "old", "").replace("spec: {}", "spec: {a: b}"));
    with(&[("v1", false, false), ("v2", true, true)]);
    sandbox.ok("helm upgrade a chart -n @");
    with(&[("v2", true, true)]);
    sandbox.ok("dunnage upgrade a -n @ --chart chart --yes").says("rewritten from v1 to v2");
    assert_eq!(sandbox.get("crd/things.@.test")["status"]["storedVersions"], json!(["v2"]));
    assert_eq!(sandbox.get("-n @ things.v2.@.test/old")["spec"]["a"], "b");
}

#[test]
fn diff_is_quiet_masked_and_keeps_the_users_values() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  mine: {{ .Values.mine | quote }}\n  theirs: {{ .Values.theirs }}";
        let write = |default: &str, password: &str, workload: &str| {
            let objects = [&secret("a", "").replace("hunter2", password), workload, &crd("Thing")].join("\n---\n");
            chart(
                &sandbox,
                "chart",
                &[
                    ("templates/a.yaml", settings),
                    ("templates/b.yaml", &objects),
                    ("values.yaml", &format!("{{mine: a, theirs: {default}}}")),
                ],
            );
        };
        let workload = deployment("a", 0, "true", "hostname: dropped");
        write("old", "hunter2", &workload);
        Output::of(sandbox.command("dunnage install a -n @ --chart chart").args(["--set", "mine=$(touch run); `a` b"]))
            .ok();
        sandbox.ok("dunnage diff a -n @ --chart chart").says("No object changes");
        write("new", "swordfish", &deployment("a", 0, "true", ""));
        let output = sandbox
            .ok("dunnage diff a -n @ --chart chart")
            .says("+  theirs: new")
            .says("-      hostname: dropped")
            .says("(hidden, changed)");
        ["hunter2", "aHVudGVyMg", "swordfish", "c3dvcmRmaXNo"]
            .iter()
            .fold(output, |output, secret| output.never_says(secret));
        sandbox.run("dunnage upgrade a -n @ --chart chart").refuses("add --yes");
        sandbox.ok("dunnage upgrade a -n @ --chart chart --yes");
        assert_eq!(
            sandbox.get("-n @ configmap/settings")["data"],
            json!({"mine": "$(touch run); `a` b", "theirs": "new"})
        );
        write("new", "swordfish", &workload.replace("run: a", "run: b"));
        sandbox.run("dunnage upgrade a -n @ --chart chart --yes").refuses("spec.selector is immutable");
    }
}

#[test]
fn a_release_that_a_killed_client_left_pending_is_explained_and_recovered() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let hook = charts::hook_job("slow", "pre-upgrade", &charts::pod("a: b", "sleep 9999", "restartPolicy: Never"));
    chart(&sandbox, "chart", &[("templates/a.yaml", &[config_map("@", "a", ""), hook].join("\n---\n"))]);
    sandbox.ok("helm install a chart -n @");
    let mut client =
        sandbox.command("helm upgrade a chart -n @").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the hook runs", || sandbox.exists("-n @ job/slow"));
    sandbox.run("dunnage recover a -n @").refuses("its client may still run");
    client.kill().unwrap();
    client.wait().unwrap();
    sandbox.ok("dunnage status a -n @").says("pending-upgrade").says("dunnage recover");
    sandbox.run("dunnage upgrade a -n @ --chart chart --yes").refuses("dunnage recover");
    next_second();
    sandbox.ok("dunnage recover a -n @ --stale-after 1s").says("rolled back to revision 1");
    assert_eq!(sandbox.ok("helm list -n @ -o json").json()[0]["status"], "deployed");
}

#[test]
fn an_unreachable_cluster_gets_one_line_at_once() {
    let workspace = Workspace::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    workspace.write("config", format!("{{current-context: a, clusters: [{{name: a, cluster: {{server: 'http://{closed}'}}}}], contexts: [{{name: a, context: {{cluster: a}}}}]}}"));
    let output = workspace.run("dunnage uninstall a --kubeconfig config").refuses("cannot reach");
    assert_eq!(output.stderr.lines().count(), 1);
    workspace.run("dunnage list --kubeconfig config --context other").refuses("--context");
}

#[cfg(unix)]
#[test]
fn expired_credentials_and_a_missing_or_old_helm_get_one_line() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    sandbox.write("old-helm", "#!/bin/sh\necho v3.12.1+gf32a527\n");
    sandbox.ok("chmod +x old-helm");
    for (helm, words) in [("absent", "cannot run"), ("old-helm", "Helm 3.12.1 is too old")] {
        let output = Output::of(sandbox.command("dunnage install a -n @").env("DUNNAGE_HELM", sandbox.path(helm)))
            .refuses(words);
        assert_eq!(output.stderr.lines().count(), 1);
    }
    let mut config = sandbox.read_kubeconfig();
    config["users"][0]["user"] = json!({"token": "expired"});
    sandbox.write_exactly("expired", config.to_string());
    sandbox.run("dunnage list --kubeconfig expired").refuses("Log in again");
}
