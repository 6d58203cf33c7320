//! Releases that kubectl or kustomize applied, and charts of ours as subcharts.

use crate::{
    chart_crds::CRD,
    support::{Helm, Output, Sandbox, charts, eventually, is_left_to_full_run, items, next_second},
};

#[test]
fn a_rendered_chart_uninstalls_without_a_flag_and_comes_back() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "{targets: [helm]}");
    let labels = "labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: @}";
    sandbox.apply(&charts::config_map("@", "a-persons", labels));
    let before = sandbox.listing();
    // With its hooks, which kubectl takes for ordinary objects.
    sandbox.write_exactly("rendered.yaml", sandbox.ok("helm template a out/chart -n @").stdout);
    sandbox.ok("kubectl apply -n @ -f rendered.yaml");
    sandbox.ok("kubectl wait -n @ jobs --all --for=condition=Complete --timeout=90s");
    sandbox.widget("@", "data");
    let listed = sandbox.ok("dunnage list -n @ -o json").json();
    assert_eq!((&listed["releases"][0]["via"], items(&listed["releases"]).len()), (&"manifests".into(), 1));

    sandbox.ok("dunnage uninstall a -n @ --yes --backup saved.json");
    sandbox.assert_as_before(&before, &[]);
    sandbox.ok("dunnage verify a -n @");
    if is_left_to_full_run() {
        return;
    }
    sandbox.ok("dunnage restore saved.json");
    sandbox.ok("kubectl wait -n @ widgets.@.test/data --for=condition=Ready --timeout=90s");
    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn our_manifests_uninstall_without_a_flag_from_where_kustomize_put_them() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "{targets: [manifests]}");
    sandbox.write("overlay/kustomization.yaml", "{namespace: @-moved, resources: [../out/manifests]}");
    let before = sandbox.listing();
    sandbox.ok("kubectl apply --server-side -k overlay");
    sandbox.ok(&format!("kubectl wait {CRD} --for=condition=Established"));
    sandbox.widget("@-moved", "data");
    sandbox.run("dunnage uninstall other -n @-moved --manifests overlay --yes").refuses("name it, as");
    sandbox.run("dunnage verify @ -n @-moved --manifests overlay").exits(3);

    sandbox.ok("dunnage uninstall @ -n @-moved --yes");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_name_in_a_file_is_not_enough() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let names = ["helms", "programs", "namesake"].map(|name| charts::config_map("@", name, ""));
    charts::chart(&sandbox, "other", &[("templates/a.yaml", &names[0])]);
    sandbox.ok("helm install other other -n @");
    sandbox.apply_as("some-controller", &names[1]);
    sandbox.apply(&names[2].replace("{a: b}", "{c: d}"));
    sandbox.write("unapplied.yaml", format!("---\n{}", names.join("\n---\n")));
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: @}}";
    let set = [namespace, &charts::crd("Widget"), &charts::operator(charts::RECONCILES)].join("\n---\n");
    sandbox.write("set/all.yaml", format!("---\n{set}"));
    sandbox.ok("kubectl apply -n @ -f set");
    // A second install, whose ClusterRole and CRD are the first's too.
    sandbox.namespace("@-second");
    let second = charts::operator(charts::RECONCILES)
        .replace("namespace: @}", "namespace: @-second}")
        .replace("ClusterRoleBinding, metadata: {name: @-operator}", "ClusterRoleBinding, metadata: {name: @-second}");
    sandbox.write("second.yaml", format!("---\n{second}"));
    sandbox.ok("kubectl apply -n @-second -f second.yaml");
    let staying = [CRD, "clusterrole/@-operator", "namespace/@", "-n @-second deployment/operator"].map(str::to_owned);
    let staying =
        [&staying[..], &["helms", "programs", "namesake"].map(|name| format!("-n @ configmap/{name}"))].concat();
    let uids = || staying.iter().map(|what| sandbox.uid(what)).collect::<Vec<_>>();
    let first = uids();

    sandbox.run("dunnage uninstall other -n @ --manifests set --yes").refuses("has a record of its own");
    sandbox.run("dunnage uninstall a -n @ --manifests missing.yaml").refuses("cannot read missing.yaml");
    let mut command = sandbox.command("dunnage uninstall a -n @ --manifests set --manifests - --yes -o json");
    Output::of(command.stdin(std::fs::File::open(sandbox.path("unapplied.yaml")).unwrap()))
        .exits(4)
        .reports("ConfigMap", "helms", "kept", "belongs to the Helm release")
        .reports("ConfigMap", "programs", "suspect", "some-controller")
        .reports("ConfigMap", "namesake", "suspect", "none of the keys")
        .reports("ClusterRole", &sandbox.fill("@-operator"), "kept", "has this role too")
        .reports("CustomResourceDefinition", "widgets", "kept", "uses it");
    assert_eq!(uids(), first);
    assert!(!sandbox.exists("-n @ deployment/operator") && !sandbox.exists("clusterrolebinding/@-operator"));
}

#[test]
fn a_stuck_uninstall_of_manifests_goes_on_without_the_files() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let kept = charts::config_map("@", "precious", "annotations: {helm.sh/resource-policy: keep}");
    let set = [charts::crd("Widget"), charts::operator(charts::RECONCILES), kept].join("\n---\n");
    sandbox.write("all.yaml", format!("---\n{set}"));
    let before = sandbox.listing();
    sandbox.ok("kubectl apply -n @ -f all.yaml");
    next_second();
    sandbox.plant_widget("@", "held", "finalizers: [example.com/cleanup]");
    sandbox.run("dunnage uninstall a -n @ --manifests all.yaml --yes --timeout 2s --elsewhere delete").exits(3);
    sandbox.uid("-n @ deployment/operator");

    sandbox.ok("dunnage uninstall a -n @ --yes --strip-finalizers --elsewhere delete");
    sandbox.assert_as_before(&before, &["precious"]);
}

#[test]
fn two_charts_of_ours_share_an_umbrella_and_a_released_marker_keeps_its_age() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("one", "{targets: [helm]}");
    let other = sandbox.read("one.yaml").replace(&sandbox.tag, &sandbox.fill("@b"));
    sandbox.write_exactly("two.yaml", other.replace("\"leaderLease\":\"", "\"leaderLease\":\"b"));
    sandbox.ok("dunnage generate -f two.yaml --out two");
    charts::chart(&sandbox, "umbrella", &[("values.yaml", "{@: {replicas: 0}, @b: {replicas: 0}}")]);
    sandbox.ok("mkdir umbrella/charts");
    let before = sandbox.listing();
    // As the subchart of earlier versions, it has the plain name.
    sandbox.ok("helm install a one/chart -n @ --set replicas=0");
    let marker = sandbox.uid("-n @ configmap/dunnage-a");
    sandbox.ok("cp -r one/chart umbrella/charts/one");
    sandbox.ok("cp -r two/chart umbrella/charts/two");
    sandbox.ok("helm upgrade a umbrella -n @ --reset-values");
    assert_eq!(sandbox.uid("-n @ configmap/dunnage-a"), marker);
    sandbox.uid("-n @ configmap/dunnage-a.@b");
    let plant = || {
        next_second();
        sandbox.plant_widget("@", "data", "");
        sandbox.apply(&charts::resource("Widget", "@", "data", "").replace("@.test", "@b.test"));
    };
    plant();
    sandbox.ok("dunnage uninstall a -n @ --yes");
    sandbox.assert_as_before(&before, &[]);
    if is_left_to_full_run() {
        return;
    }
    sandbox.ok("helm install a umbrella -n @");
    plant();
    sandbox.ok("helm uninstall a -n @");
    eventually("both CRDs are gone", || !sandbox.exists(CRD) && !sandbox.exists("crd/widgets.@b.test"));
    sandbox.assert_settles(&before, &[]);
}

#[test]
fn a_wrong_namespace_deletes_nothing_and_what_others_use_stays() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: @-high}, value: 1}";
    let set = [&charts::crd("Widget"), &charts::operator(charts::RECONCILES), class].join("\n---\n");
    sandbox.write("all.yaml", format!("---\n{set}"));
    sandbox.namespace("@-wrong");
    let user = charts::deployment("user", 0, "true", "priorityClassName: @-high");
    sandbox.apply(&user.replacen("{name: user", "{namespace: @-wrong, name: user", 1));
    eventually("it has a ReplicaSet", || !items(&sandbox.get("-n @-wrong replicasets")["items"]).is_empty());
    let before = sandbox.listing();
    sandbox.ok("kubectl apply -n @ -f all.yaml");
    let shared = [CRD, "priorityclass/@-high", "clusterrole/@-operator", "clusterrolebinding/@-operator"];
    let uids = shared.map(|what| sandbox.uid(what));
    sandbox.run("dunnage uninstall a -n @-wrong --manifests all.yaml --yes").exits(4);
    assert_eq!(shared.map(|what| sandbox.uid(what)), uids);
    sandbox.ok("dunnage uninstall a -n @ --manifests all.yaml --yes").says("user uses it");
    sandbox.assert_as_before(&before, &["PriorityClass <none> @-high"]);
}

#[test]
fn a_moved_copy_of_a_rendered_chart_is_uninstalled_and_not_the_original() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "{targets: [helm]}");
    sandbox.namespace("@-staging");
    let rendered = sandbox.ok("helm template a out/chart -n @ --set replicas=0,hooks.enabled=false").stdout;
    sandbox.write_exactly("copy/all.yaml", rendered);
    sandbox.write("copy/kustomization.yaml", "{namespace: @-staging, resources: [all.yaml]}");
    sandbox.ok("kubectl apply -f copy/all.yaml");
    sandbox.ok("kubectl apply -k copy");
    let original = ["-n @ deployment/a-@-manager", "-n @ serviceaccount/a-@-manager", CRD];
    let uids = original.map(|what| sandbox.uid(what));
    sandbox.run("dunnage uninstall a -n @-staging --yes --elsewhere delete");
    assert_eq!(original.map(|what| sandbox.uid(what)), uids);
    assert!(!sandbox.exists("-n @-staging deployment/a-@-manager"));
}
