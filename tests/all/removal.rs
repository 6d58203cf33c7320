//! What `uninstall` removes and what it keeps, on our charts and on others'.

use crate::support::{
    BUSYBOX, Helm, Sandbox,
    charts::{self, RECONCILES, config_map, owned_by, resource, secret},
    eventually, items, next_second,
};

pub const MAKES_MUCH: &str = "{apiGroups: ['', apps, rbac.authorization.k8s.io, admissionregistration.k8s.io, coordination.k8s.io], resources: ['*'], verbs: [create]}";
pub const UNINSTALL: &str = "dunnage uninstall a -n @ --yes -o json";

/// Installs someone else's operator chart with plain Helm, as the release `a`.
pub fn install(sandbox: &Sandbox, files: &[(&str, &str)]) {
    let operator = charts::operator(&format!("{RECONCILES}, {MAKES_MUCH}"));
    charts::chart(sandbox, "theirs", &[&[("templates/operator.yaml", operator.as_str())], files].concat());
    sandbox.ok("helm install a theirs -n @");
    next_second();
}

/// A chart's file that makes a common name one of the release's own. Whatever is written under it anywhere is then a
/// suspect, so no two tests use the same.
pub fn workload_named(name: &str) -> String {
    charts::deployment(name, 0, "true", "")
}

#[test]
fn the_main_job_leaves_the_cluster_as_it_was() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        sandbox.spec("dunnage", "");
        sandbox.spec("next", "{version: 0.2.0, workloads: {'0': {pod: {containers: {'0': {image: 'registry.example/widget-operator:0.2.0'}}}}}}");
        sandbox.harden("@");
        sandbox.apply(&config_map("@", "widget-lookalike", ""));
        let before = sandbox.listing();
        sandbox.ok("dunnage install a -n @");
        sandbox.apply("{apiVersion: @.test/v1, kind: Widget, metadata: {name: running, namespace: @}, spec: {replicas: 1, message: hello}}");
        sandbox.widget("@", "idle");
        sandbox.ok("dunnage upgrade a -n @ -f next.yaml --yes");
        assert_eq!(sandbox.ok("helm list -n @ -o json").json()[0]["chart"], sandbox.fill("@-0.2.0"));
        let status = sandbox.ok("dunnage status a -n @ -o json").json();
        assert!(status["ready"] == true && status["crds"][0]["resources"] == 2, "{status}");

        sandbox.ok("dunnage uninstall a -n @ --dry-run").says(&sandbox.fill("│  └─ Deployment @/running"));
        sandbox.run("dunnage uninstall a -n @").refuses("add --yes");
        sandbox.run("dunnage verify a -n @").exits(3).says("still installed");
        sandbox.uid("-n @ widgets.@.test/running");

        let report = sandbox.ok(UNINSTALL).reports("Widget", "running", "removed", "").json();
        assert_eq!(report["verdict"], "clean");
        sandbox.assert_as_before(&before, &[]);
        sandbox.ok("dunnage verify a -n @").says("clean");
        assert!(items(&sandbox.ok("dunnage list -n @ -o json").json()["releases"]).is_empty());

        let backup = report["backup"].as_str().unwrap();
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&sandbox.path(backup).metadata().unwrap().permissions()) & 0o777,
            0o600
        );
        sandbox.ok(&format!("dunnage restore {backup}"));
        assert_eq!(sandbox.ok("dunnage status a -n @ -o json").json()["ready"], true);
        assert_eq!(sandbox.get("-n @ widgets.@.test/running")["spec"]["message"], "hello");
        sandbox.ok(&format!("dunnage restore {backup}")).says("exists");
    }
}

#[test]
fn the_example_uninstalls_clean_with_each_failure_switched_on() {
    // Other tests run this image too, and would count as installs that could have made its objects.
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    sandbox.package("out", "");
    // As an ordinary chart: without its marker, nothing is declared.
    for file in ["marker", "uninstall-hook"] {
        std::fs::remove_file(sandbox.path(&format!("out/chart/templates/{file}.yaml"))).unwrap();
    }
    sandbox.harden("@");
    let before = sandbox.listing();
    for fault in ["leftovers", "own-namespace-only", "no-owner", "no-limits", "late-create"] {
        sandbox.ok(&format!("helm install a out/chart -n @ --set fault={fault}"));
        sandbox.widget("@", "one");
        sandbox.ok(&format!("{UNINSTALL} --crds delete"));
        sandbox.assert_as_before(&before, &[]);
    }
}

#[test]
fn what_the_operator_made_goes_and_look_alikes_stay() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.apply_as("@-operator", &secret("made-by-an-earlier-install", ""));
    let mut before = sandbox.listing();
    let hook = |kind: &str, name: &str, body: &str| {
        format!("{{{kind}, metadata: {{name: {name}, annotations: {{helm.sh/hook: pre-install}}}}, {body}}}")
    };
    let job = format!("spec: {{template: {}}}", charts::pod("a: b", "true", "restartPolicy: Never"));
    let hooks = [
        hook("apiVersion: batch/v1, kind: Job", "setup", &job),
        hook("apiVersion: scheduling.k8s.io/v1, kind: PriorityClass", "@-high", "value: 1"),
    ]
    .join("\n---\n");
    install(
        &sandbox,
        &[
            ("crds/thing.yaml", &charts::crd("Thing")),
            ("templates/hooks.yaml", &hooks),
            (
                "templates/role.yaml",
                "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @-aggregated}}",
            ),
            ("templates/secret.yaml", &secret("password", "")),
            ("templates/server.yaml", &workload_named("server")),
        ],
    );
    sandbox.apply(&resource("Thing", "@", "one", ""));
    let thing = sandbox.get("-n @ things.@.test/one");
    let role = format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: @-invalid-owner, {}}}}}",
        owned_by(&thing)
    );
    let worker =
        charts::deployment("worker", 1, "sleep 9999", "").replace("{name: worker}", "{name: worker, namespace: @}");
    sandbox.apply_as("@-operator", &[secret("unlabelled", ""), worker].join("\n---\n"));
    let binding = |name: &str, more: &str| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {name}, namespace: @}}, roleRef: {{kind: ClusterRole, name: view}}, subjects: [{{kind: ServiceAccount, name: operator}}, {more}]}}"
        )
    };
    let lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader, namespace: @}, spec: {holderIdentity: operator-5c59dccdb4-2f889_1234}}";
    let labelled = config_map("@", "labelled", "labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: @}");
    sandbox.apply_as("server", &labelled);
    sandbox.apply_as(
        "anonymous",
        &[&role, &binding("only-its", ""), lease, &charts::dead_webhook("@-at-run-time")].join("\n---\n"),
    );
    sandbox.apply(
        &[
            secret("unlabelled-too", ""),
            config_map("@", "a-operator", ""),
            binding("shared", "{kind: User, name: someone}"),
            config_map("@", "patched", ""),
        ]
        .join("\n---\n"),
    );
    sandbox.apply_as("@-operator", &config_map("@", "patched", "labels: {seen: 'yes'}"));
    // As when Kubernetes writes an aggregated role's rules just after its deletion.
    sandbox.ok("kubectl delete clusterrole @-aggregated");
    sandbox.apply_as(
        "clusterrole-aggregation-controller",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @-aggregated}, rules: []}",
    );
    before.and_planted(&sandbox, &["unlabelled-too", "@ a-operator", "RoleBinding @ shared", "@ patched"]);

    let output = sandbox.ok(&format!("{UNINSTALL} --crds delete")).never_says("hunter2").never_says("aHVudGVyMg");
    let output = output.reports("Secret", "unlabelled", "removed", "own program").reports(
        "RoleBinding",
        "shared",
        "kept",
        "others too",
    );
    output.reports("Lease", "leader", "removed", "held by").reports("PriorityClass", &sandbox.tag, "removed", "hook");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn weak_evidence_is_reported_and_never_deleted() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let before = sandbox.listing();
    install(&sandbox, &[("templates/agent.yaml", &workload_named("agent"))]);
    sandbox.apply(&config_map(
        "@",
        "by-a-person",
        "labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: @}",
    ));
    sandbox.apply_as("agent", &secret("generic-manager", ""));
    let output = sandbox.run(UNINSTALL).exits(4).reports("ConfigMap", "by-a-person", "kept", "label").reports(
        "Secret",
        "generic-manager",
        "suspect",
        "may be",
    );
    assert_eq!(output.json()["verdict"], "unverified");
    sandbox.assert_as_before(&before, &["by-a-person", "generic-manager"]);
}

#[test]
fn a_second_install_of_the_operator_loses_nothing() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    install(&sandbox, &[("crds/thing.yaml", &charts::crd("Thing"))]);
    sandbox.namespace("@-b");
    let second = charts::operator(&format!("{RECONCILES}, {MAKES_MUCH}"))
        .replace("name: @-operator", "name: @-second")
        .replace("namespace: @", "namespace: @-b");
    charts::chart(
        &sandbox,
        "second",
        &[("templates/operator.yaml", &second), ("crds/thing.yaml", &charts::crd("Thing"))],
    );
    sandbox.ok("helm install a second -n @-b");
    next_second();
    sandbox.apply_as(
        "@-operator",
        &[config_map("@-b", "state", ""), resource("Thing", "@-b", "theirs", "")].join("\n---\n"),
    );
    sandbox
        .ok(&format!("{UNINSTALL} --crds delete"))
        .reports("CustomResourceDefinition", "things", "kept", "uses it")
        .reports("Thing", "theirs", "kept", "also reconciles");
    for kept in ["configmap/state", "things.@.test/theirs", "deployment/operator"] {
        sandbox.uid(&format!("-n @-b {kept}"));
    }
}

#[test]
fn resources_go_only_if_younger_at_home_reconciled_and_unclaimed() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.namespace("@-far");
    sandbox.apply(&charts::crd("Thing"));
    sandbox.apply(&resource("Thing", "@", "older", ""));
    next_second();
    let vendored = charts::crd("Monitor").replace("@.test", "other.@.test");
    install(
        &sandbox,
        &[
            ("crds/thing.yaml", &charts::crd("Thing")),
            ("crds/vendored.yaml", &vendored),
            ("crds/unused.yaml", &charts::crd("Unused")),
        ],
    );
    charts::chart(&sandbox, "app", &[("templates/thing.yaml", &resource("Thing", "@", "claimed", ""))]);
    sandbox.ok("helm install app app -n @");
    let monitor = resource("Monitor", "@", "vendored", "").replace("@.test", "other.@.test");
    sandbox
        .apply(&[resource("Thing", "@", "mine", ""), resource("Thing", "@-far", "far", ""), monitor].join("\n---\n"));
    let before = sandbox.listing();
    sandbox.run(UNINSTALL).refuses(&sandbox.fill("Thing @-far/far: it is outside the release's namespace"));
    sandbox.assert_as_before(&before, &[]);
    let output = sandbox.ok(&format!("{UNINSTALL} --elsewhere keep")).reports("Thing", "mine", "removed", "").reports(
        "Thing",
        "older",
        "kept",
        "older than the release",
    );
    let output =
        output.reports("Thing", "claimed", "kept", "/app").reports("Monitor", "vendored", "kept", "does not reconcile");
    output.reports("CustomResourceDefinition", "unuseds", "kept", "nothing shows");
    for kept in [
        "-n @ things.@.test/older",
        "-n @ things.@.test/claimed",
        "-n @-far things.@.test/far",
        "-n @ monitors.other.@.test/vendored",
        "crd/unuseds.@.test",
    ] {
        sandbox.uid(kept);
    }
    assert!(!sandbox.exists("-n @ things.@.test/mine"));
}

#[test]
fn kept_is_true_of_what_helm_and_garbage_collection_would_take() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let before = sandbox.listing();
        let claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}], persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}";
        let pod = charts::pod("run: db", "true", "volumes: [{name: a, secret: {secretName: password}}]");
        let database = format!(
            "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db}}, spec: {{selector: {{matchLabels: {{run: db}}}}, template: {pod}, {claims}}}}}"
        );
        let objects = [
            charts::crd("Thing"),
            charts::claim("templated", ""),
            database,
            secret("password", ""),
            config_map("@", "annotated-later", ""),
            config_map("@", "taken-over", ""),
            "{apiVersion: v1, kind: Namespace, metadata: {name: @-empty}}".into(),
            "{apiVersion: v1, kind: Namespace, metadata: {name: @-lived-in}}".into(),
        ];
        install(&sandbox, &[("templates/objects.yaml", &objects.join("\n---\n"))]);
        sandbox.ok("kubectl annotate -n @ configmap/annotated-later helm.sh/resource-policy=keep");
        sandbox.ok("kubectl annotate -n @ configmap/taken-over --overwrite meta.helm.sh/release-name=other");
        sandbox.apply(&[resource("Thing", "@", "one", ""), config_map("@-lived-in", "tenant", "")].join("\n---\n"));
        sandbox.apply(&charts::claim("owned", &owned_by(&sandbox.get("-n @ things.@.test/one"))));
        eventually("the StatefulSet has its claim", || sandbox.exists("-n @ pvc/data-db-0"));
        sandbox.run(UNINSTALL).refuses("--volumes keep or --volumes delete");
        sandbox.uid("-n @ things.@.test/one");

        sandbox
            .ok(&format!("{UNINSTALL} --volumes keep --crds keep"))
            .reports("Secret", "password", "kept", "data-db-0")
            .reports("Namespace", &sandbox.fill("@-lived-in"), "kept", "tenant");
        // Time for garbage collection to do harm.
        next_second();
        sandbox.assert_as_before(
            &before,
            &[
                "things.@.test",
                "@ templated",
                "@ owned",
                "@ data-db-0",
                "@ password",
                "annotated-later",
                "taken-over",
                "@-lived-in",
            ],
        );
        for kept in
            ["crd/things.@.test", "-n @ pvc/templated", "-n @ pvc/owned", "-n @ pvc/data-db-0", "namespace/@-lived-in"]
        {
            sandbox.uid(kept);
        }
    }
}

#[test]
fn volumes_and_kept_objects_go_on_request() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let before = sandbox.listing();
    let keep = "annotations: {helm.sh/resource-policy: keep}";
    charts::chart(
        &sandbox,
        "theirs/charts/sub",
        &[("crds/part.yaml", &charts::crd("Part")), ("templates/a.yaml", &config_map("@", "sub", ""))],
    );
    install(
        &sandbox,
        &[("templates/a.yaml", &[charts::claim("data", ""), config_map("@", "dropped", keep)].join("\n---\n"))],
    );
    // A later revision no longer has the ConfigMap, and Helm leaves it behind.
    charts::chart(&sandbox, "theirs", &[("templates/a.yaml", &charts::claim("data", ""))]);
    sandbox.ok("helm upgrade a theirs -n @");
    sandbox.apply(&resource("Part", "@", "one", ""));
    sandbox.ok(&format!("{UNINSTALL} --volumes delete --include-kept --crds delete"));
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_dead_operator_and_its_dead_webhook_need_one_explicit_flag() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let before = sandbox.listing();
    install(
        &sandbox,
        &[("templates/crd.yaml", &charts::crd("Thing")), ("templates/webhook.yaml", &charts::dead_webhook("@-dead"))],
    );
    sandbox.apply_as("@-operator", &resource("Thing", "@", "stuck", "finalizers: [a.test/cleanup]"));
    let blame =
        sandbox.fill("the finalizer a.test/cleanup, which its controller, probably `@-operator`, should remove");
    sandbox
        .run(&format!("{UNINSTALL} --timeout 8s"))
        .exits(3)
        .says("the operator is not running")
        .reports("Thing", "stuck", "leaked", &blame);
    sandbox.ok("dunnage status a -n @").says("An uninstall is unfinished");
    sandbox.run("dunnage install a -n @ --chart theirs").refuses("is unfinished");
    sandbox.ok(&format!("{UNINSTALL} --strip-finalizers"));
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_secret_that_a_hook_job_made_goes_and_the_charts_delete_hook_runs() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let before = sandbox.listing();
    let job = |name: &str, event: &str, command: &str| {
        let pod = format!(
            "{{restartPolicy: Never, serviceAccountName: operator, initContainers: [{{name: wait, image: '{BUSYBOX}', command: [sleep, '1']}}], containers: [{{name: a, image: 'registry.k8s.io/kubectl:v1.34.3', command: [kubectl, {command}]}}]}}"
        );
        charts::hook_job(name, event, &format!("{{spec: {pod}}}"))
    };
    let jobs = [
        job("certify", "post-install", "create, secret, generic, admission-tls"),
        job("farewell", "pre-delete", "create, configmap, hook-ran"),
    ];
    install(&sandbox, &[("templates/jobs.yaml", &jobs.join("\n---\n"))]);
    sandbox.ok(UNINSTALL).says("Helm runs the chart's own hook Job").reports(
        "Secret",
        "admission-tls",
        "removed",
        "certify",
    );
    sandbox.assert_as_before(&before, &["hook-ran"]);
}

#[test]
fn the_job_of_a_plain_helm_uninstall_is_found_and_finished() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let before = sandbox.listing();
    for source in ["--report plan.json", "--chart theirs --older delete"] {
        install(&sandbox, &[("crds/thing.yaml", &charts::crd("Thing"))]);
        sandbox.apply(&resource("Thing", "@", "left", ""));
        sandbox.apply(&config_map("@", "dependent", &owned_by(&sandbox.get("-n @ things.@.test/left"))));
        sandbox.write_exactly("plan.json", sandbox.ok("dunnage uninstall a -n @ --dry-run -o json").stdout);
        sandbox.ok("helm uninstall a -n @");
        sandbox.run("dunnage verify a -n @").exits(4);
        sandbox
            .run(&format!("dunnage verify a -n @ -o json {source}"))
            .exits(3)
            .reports("Thing", "left", "leaked", "")
            .reports("ConfigMap", "dependent", "leaked", "");
        sandbox.uid("-n @ things.@.test/left");
        sandbox.ok(&format!("{UNINSTALL} --crds delete {source}"));
        sandbox.assert_as_before(&before, &[]);
    }
}

#[test]
fn our_charts_rules_bind_the_command_too_and_its_hook_is_not_needed() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "crds: {'0': {onUninstall: block}}");
    let before = sandbox.listing();
    let install = "--create-namespace --set hooks.kubectlImage.tag=absent";
    sandbox.ok(&format!("dunnage install a -n @-a {install}"));
    sandbox.ok(&format!("dunnage install b -n @-b {install}"));
    sandbox.widget("@-a", "one");
    sandbox.widget("@-b", "two");
    sandbox.run("dunnage uninstall a -n @-a --yes").refuses("onUninstall: block");
    let output = sandbox.ok("dunnage uninstall a -n @-a --yes --resources delete -o json").reports(
        "CustomResourceDefinition",
        "widgets",
        "kept",
        "/b uses it",
    );
    output.reports("Namespace", &sandbox.fill("@-a"), "removed", "created for the release");
    sandbox.uid("-n @-b configmap/widget-two");
    assert_eq!(sandbox.get("crd/widgets.@.test")["metadata"]["annotations"]["meta.helm.sh/release-name"], "b");
    sandbox.ok("dunnage uninstall b -n @-b --yes --resources delete");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_kept_crd_that_loses_its_conversion_webhook_is_warned_of_first() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let conversion = "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: operator, namespace: @}}}}";
    install(
        &sandbox,
        &[("templates/crd.yaml", &charts::crd("Thing").replace("scope:", &format!("{conversion}, scope:")))],
    );
    sandbox.ok("dunnage uninstall a -n @ --crds keep --dry-run").says("can then be read only as v1");
}
