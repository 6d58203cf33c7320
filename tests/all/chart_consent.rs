//! What the delete hook leaves alone unless it is told otherwise, and when it does not act at all.

use crate::{
    chart_crds::{CRD, IDLE},
    support::{
        Helm, Sandbox,
        charts::{self, database, owned_by, resource},
        documents, eventually, next_second, stream,
    },
};

fn choose(sandbox: &Sandbox, setting: &str, choice: &str) {
    sandbox.ok(&format!(r#"kubectl patch configmap dunnage-a -n @ -p {{"data":{{"{setting}":"{choice}"}}}}"#));
}

#[test]
fn other_namespaces_resources_stop_the_hook_until_their_fate_is_chosen() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    sandbox.namespace("@-team");
    sandbox.ok(&format!("helm install a out/chart -n @ {IDLE},watch.all=true"));
    next_second();
    sandbox.plant_widget("@", "ours", "");
    sandbox.plant_widget("@-team", "theirs", "");
    sandbox.apply(&charts::config_map("@-team", "part", &owned_by(&sandbox.get("-n @-team widgets.@.test/theirs"))));
    sandbox.run("helm uninstall a -n @").refuses("uninstall.elsewhere").says(&sandbox.fill("@-team/theirs"));
    sandbox.uid("-n @ widgets.@.test/ours");

    choose(&sandbox, "elsewhere", "keep");
    sandbox.ok("helm uninstall a -n @").says("resources of it remain");
    assert!(!sandbox.exists("-n @ widgets.@.test/ours"));
    sandbox.uid("-n @-team widgets.@.test/theirs");
    sandbox.uid("-n @-team configmap/part");
}

#[test]
fn undoing_an_install_spares_what_was_made_meanwhile_and_an_adopted_crd() {
    for helm in Helm::BOTH {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let undo = helm.rollback_flag();
        // It fails the install once the test has done its part.
        let wait = format!(
            "{{restartPolicy: Never, volumes: [{{name: go, configMap: {{name: go}}}}], containers: [{{name: a, image: '{}', command: ['false'], volumeMounts: [{{name: go, mountPath: /go}}]}}]}}",
            crate::support::BUSYBOX
        );
        let job = format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: waiting, annotations: {{helm.sh/hook: post-install}}}}, spec: {{backoffLimit: 0, template: {{spec: {wait}}}}}}}"
        );
        sandbox.package("out", &format!("{{targets: [helm], objects: [{{object: {job}}}]}}"));
        let fail_install = |meanwhile: &(dyn Fn() + Sync)| {
            std::thread::scope(|scope| {
                let workspace = &*sandbox;
                let line = format!("helm install a out/chart -n @ {undo} {IDLE},crds.policy=adopt");
                let install = scope.spawn(move || workspace.run(&line));
                eventually("the install waits", || sandbox.exists("-n @ job/waiting"));
                meanwhile();
                sandbox.apply(&charts::config_map("@", "go", ""));
                install.join().unwrap().refuses("has been uninstalled").says("never succeeded");
            });
            sandbox.ok("kubectl delete -n @ configmap/go job/waiting");
        };
        let workspace = &*sandbox;
        workspace.write("widget.yaml", format!("---\n{}", resource("Widget", "@", "meanwhile", "")));
        fail_install(&|| {
            next_second();
            workspace.ok("kubectl create -f widget.yaml");
        });
        let crd = sandbox.uid(CRD);
        sandbox.ok("kubectl delete -n @ widgets.@.test/meanwhile");
        // Now the CRD was there before, and has no resource to hold it.
        fail_install(&|| {});
        assert_eq!(sandbox.uid(CRD), crd);
    }
}

#[test]
fn hooks_that_any_other_tool_applies_do_nothing() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    let rendered =
        sandbox.ok(&format!("helm template a out/chart -n @ {IDLE},uninstall.older=delete,uninstall.underArgoCD=true"));
    let (jobs, rest): (Vec<_>, Vec<_>) =
        documents(&rendered.stdout).into_iter().partition(|object| object["kind"] == "Job");
    let apply = |objects: &[serde_json::Value]| {
        sandbox.write_exactly("objects.yaml", stream(objects));
        sandbox.ok("kubectl apply --server-side --field-manager=some-deployer -f objects.yaml");
    };
    apply(&rest);
    sandbox.plant_widget("@", "data", "");
    apply(&jobs);
    sandbox.ok("kubectl wait -n @ job --all --for=condition=Complete --timeout=90s");
    sandbox.ok("kubectl logs -n @ job/a-@-uninstall").says("Nothing was deleted");
    sandbox.ok("kubectl logs -n @ job/a-@-crds").says("applies the chart's CRDs itself");
    sandbox.uid("-n @ widgets.@.test/data");
}

#[test]
fn data_behind_other_owners_stops_the_hook() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let tenant = charts::crd("Tenant").replace("Namespaced", "Cluster");
    sandbox.package(
        "out",
        &format!("crds: [{{definition: {tenant}, clusterScoped: true}}, {{definition: {}}}]", charts::crd("Widget")),
    );
    sandbox.apply(&charts::crd("Database").replace("@.test", "other.@.test"));
    sandbox.ok(&format!("helm install a out/chart -n @ {IDLE},uninstall.elsewhere=delete"));
    next_second();
    sandbox.apply("{apiVersion: @.test/v1, kind: Tenant, metadata: {name: one}, spec: {}}");
    let owner = owned_by(&sandbox.get("tenants.@.test/one"));
    sandbox.apply(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: @-tenant, {owner}}}}}"));
    sandbox.run("helm uninstall a -n @").refuses("with all that they hold").says(&sandbox.fill("@-tenant"));
    sandbox.ok(r#"kubectl patch namespace/@-tenant --type=merge -p {"metadata":{"ownerReferences":null}}"#);
    // A cluster-scoped resource could own other tests' claims, for all that the hook can see.
    sandbox.ok("kubectl delete tenants.@.test/one");

    sandbox.plant_widget("@", "one", "");
    let owner = owned_by(&sandbox.get("-n @ widgets.@.test/one"));
    sandbox.apply(&resource("Database", "@", "db", &owner).replacen("@.test", "other.@.test", 1));
    sandbox.apply(&charts::claim("far", &owned_by(&sandbox.get("-n @ databases.other.@.test/db"))));
    sandbox.run("helm uninstall a -n @").refuses("may not read").says(&sandbox.fill("@/far"));
    sandbox.ok("kubectl delete -n @ pvc/far");

    let job = format!("{{suspend: true, template: {}}}", charts::pod("a: b", "true", "restartPolicy: Never"));
    sandbox.apply(&format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: work, namespace: @, {owner}}}, spec: {job}}}"
    ));
    sandbox.apply(&charts::claim("near", &owned_by(&sandbox.get("-n @ job/work"))));
    sandbox
        .run("helm uninstall a -n @")
        .refuses("These PersistentVolumeClaims would be deleted")
        .says(&sandbox.fill("@/near"));
    sandbox.uid("namespace/@-tenant");
    sandbox.uid("-n @ pvc/near");
}

#[test]
fn odd_text_in_an_owner_reference_stays_text() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    sandbox.ok(&format!("helm install a out/chart -n @ {IDLE}"));
    next_second();
    sandbox.plant_widget("@", "going", "");
    let uid = sandbox.uid("-n @ widgets.@.test/going");
    // Cut at its space, the first would name the resource that goes.
    for (name, kind, uid) in
        [("spaced", "Odd", format!("{} x", uid.as_str().unwrap())), ("lines", r"Odd\nKind", "a,b|c".into())]
    {
        let owner =
            format!(r#"ownerReferences: [{{apiVersion: absent.test/v1, kind: "{kind}", name: a, uid: "{uid}"}}]"#);
        sandbox.plant_widget("@", name, &owner);
    }
    sandbox.ok("helm uninstall a -n @");
    assert!(!sandbox.exists("-n @ widgets.@.test/going"));
    sandbox.uid("-n @ widgets.@.test/spaced");
    sandbox.uid("-n @ widgets.@.test/lines");
}

#[test]
fn the_hook_keeps_the_secret_that_a_kept_volumes_pods_read() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let rules = "[{apiGroups: [''], resources: [secrets], verbs: [create]}]";
    sandbox.package("out", &format!("workloads: {{'0': {{rules: {rules}}}}}"));
    sandbox.ok(&format!("helm install a out/chart -n @ {IDLE}"));
    next_second();
    sandbox.plant_widget("@", "one", "");
    let owner = owned_by(&sandbox.get("-n @ widgets.@.test/one"));
    let reading = "name: main, env: [{name: A, valueFrom: {secretKeyRef: {name: password, key: password}}}],";
    let set = database(&owner, "Retain").replace("name: main,", reading);
    sandbox.apply(&[set, charts::secret("password", &owner), charts::secret("other", &owner)].join("\n---\n"));
    let volumes = "[{name: a, persistentVolumeClaim: {claimName: bare}}, {name: b, secret: {secretName: bare}}]";
    let spec = format!("{{containers: [{{name: a, image: a}}], volumes: {volumes}}}");
    let pod = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: bare, namespace: @, {owner}}}, spec: {spec}}}");
    sandbox.apply(&[pod, charts::claim("bare", ""), charts::secret("bare", &owner)].join("\n---\n"));
    eventually("the StatefulSet has its claim", || sandbox.exists("-n @ pvc/data-db-0"));
    sandbox.ok("helm uninstall a -n @").says("Keeping the Secrets");
    eventually("the other Secret is collected", || !sandbox.exists("-n @ secret/other"));
    sandbox.uid("-n @ secret/password");
    sandbox.uid("-n @ secret/bare");
    sandbox.uid("-n @ pvc/data-db-0");
}

#[test]
fn a_shipped_workloads_volume_and_its_secret_outlast_helm() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let reading = "name: main, envFrom: [{secretRef: {name: password}}],";
    let idle_set =
        database("", "Delete").replace("name: main,", reading).replace("selector:", "replicas: 0, selector:");
    let objects = [idle_set, charts::secret("password", "")];
    let objects = objects.map(|object| format!("{{object: {}}}", object.replace("namespace: @,", ""))).join(", ");
    sandbox.package("out", &format!("{{targets: [helm], objects: [{objects}]}}"));
    sandbox.namespace("@-b");
    sandbox.ok(&format!("dunnage install a --chart out/chart -n @ --no-wait {IDLE},watch.namespaces={{@-b}}"));
    // A claim of the install's own second may be older than it, and is kept without a question.
    next_second();
    sandbox.ok("kubectl scale -n @ statefulset/db --replicas 1");
    eventually("the StatefulSet owns its claim", || {
        sandbox
            .run("kubectl get -n @ pvc/data-db-0 -o jsonpath={.metadata.ownerReferences}")
            .stdout
            .contains("StatefulSet")
    });
    let uids = || ["pvc/data-db-0", "secret/password"].map(|what| sandbox.uid(&format!("-n @ {what}")));
    let first = uids();
    sandbox.run("helm uninstall a -n @").refuses("data-db-0");
    sandbox.ok(r#"kubectl patch -n @ configmap/dunnage-a --type=merge -p {"data":{"volumes":"keep"}}"#);
    sandbox.ok("helm uninstall a -n @");
    eventually("the StatefulSet is gone", || !sandbox.exists("-n @ statefulset/db"));
    assert_eq!(uids(), first);
    assert!(sandbox.get("-n @ pvc/data-db-0")["metadata"]["ownerReferences"].is_null());
}

#[test]
fn the_release_that_gives_tenants_their_access_stops_and_names_them() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    sandbox.namespace("@-tenant");
    sandbox.ok("dunnage install a --chart out/chart -n @ --set crds.only=true");
    sandbox.ok(&format!("helm install b out/chart -n @-tenant {IDLE},crds.policy=skip"));
    let tenant = sandbox.fill("@-tenant/b");
    let roles = || sandbox.ok("kubectl get clusterroles -l app.kubernetes.io/name=@ -o name").stdout.lines().count();
    sandbox.run("dunnage uninstall a -n @ --yes").refuses(&tenant);
    sandbox.run("helm uninstall a -n @").refuses(&tenant);
    sandbox.ok("dunnage uninstall a -n @ --yes --elsewhere keep");
    assert_eq!(roles(), 3);
    sandbox.uid(CRD);
}
