//! What goes along with a resource, and what must not.

use crate::{
    removal::{UNINSTALL, install, workload_named},
    support::{
        Helm, Sandbox,
        charts::{self, config_map, database, owned_by, resource},
        eventually, next_second,
        proxy::{Answer, Proxy},
    },
};

#[test]
fn the_claims_of_a_stateful_set_that_stays_are_not_the_releases() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox, &[("templates/db.yaml", &database("annotations: {helm.sh/resource-policy: keep}", "Retain"))]);
    eventually("the StatefulSet has its claim", || sandbox.exists("-n @ pvc/data-db-0"));
    sandbox.ok(&format!("{UNINSTALL} --volumes delete"));
    sandbox.uid("-n @ pvc/data-db-0");
}

#[test]
fn a_suspect_beside_a_drained_resource_stays_in_the_report() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.namespace("@-team");
    install(&sandbox, &[("templates/crd.yaml", &charts::crd("Thing")), ("templates/app.yaml", &workload_named("app"))]);
    sandbox.apply(&resource("Thing", "@-team", "one", ""));
    sandbox.apply_as("app", &config_map("@-team", "ownerless", ""));
    sandbox.run(&format!("{UNINSTALL} --elsewhere delete")).exits(4).reports(
        "ConfigMap",
        "ownerless",
        "suspect",
        "may be",
    );
}

#[test]
fn the_siblings_of_a_kept_claim_still_go() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.apply(&charts::crd("Thing"));
    sandbox.apply(&resource("Thing", "@", "older", ""));
    let before = sandbox.listing();
    next_second();
    install(&sandbox, &[("crds/thing.yaml", &charts::crd("Thing"))]);
    sandbox.apply(&resource("Thing", "@", "one", ""));
    let owner = owned_by(&sandbox.get("-n @ things.@.test/one"));
    sandbox
        .apply_as("@-operator", &[charts::claim("data", &owner), config_map("@", "sibling", &owner)].join("\n---\n"));
    sandbox.ok(&format!("{UNINSTALL} --volumes keep"));
    sandbox.assert_as_before(&before, &["PersistentVolumeClaim @ data"]);
}

#[test]
fn a_resource_stays_while_its_claims_cannot_be_listed() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox, &[("templates/crd.yaml", &charts::crd("Thing"))]);
    sandbox.apply(&resource("Thing", "@", "one", ""));
    sandbox.apply(&charts::claim("data", &owned_by(&sandbox.get("-n @ things.@.test/one"))));
    let _proxy = Proxy::start(&sandbox, |request| {
        if request.contains("/persistentvolumeclaims") { Answer::Status(403) } else { Answer::Forward }
    });
    sandbox.run(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig")).exits(4).reports(
        "Thing",
        "one",
        "kept",
        "PersistentVolumeClaim",
    );
    sandbox.uid("-n @ pvc/data");
}

#[test]
fn the_hook_keeps_a_stateful_sets_claim_or_stops_if_it_cannot() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    sandbox.ok("helm install a out/chart -n @ --set replicas=0,uninstall.volumes=keep");
    next_second();
    sandbox.plant_widget("@", "one", "");
    let owner = owned_by(&sandbox.get("-n @ widgets.@.test/one"));
    sandbox.apply(&[database(&owner, "Delete"), charts::claim("direct", &owner)].join("\n---\n"));
    eventually("the StatefulSet owns its claim", || {
        sandbox.run("kubectl get -n @ pvc/data-db-0 -o json").stdout.contains("ownerReferences")
    });
    std::thread::scope(|scope| {
        let workspace = &*sandbox;
        let uninstall = scope.spawn(move || workspace.run("helm uninstall a -n @"));
        // As an operator that reconciles the reference.
        while !uninstall.is_finished() {
            sandbox.apply(&charts::claim("direct", &owner));
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        uninstall.join().unwrap().refuses("keeps making them dependents");
    });
    sandbox.ok("helm uninstall a -n @");
    eventually("the StatefulSet is gone", || !sandbox.exists("-n @ statefulset/db"));
    sandbox.uid("-n @ pvc/direct");
    sandbox.uid("-n @ pvc/data-db-0");
}

#[test]
fn the_hook_leaves_what_an_operator_under_olm_uses() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.package("out", "");
    sandbox.ok("helm install a out/chart -n @ --set replicas=0");
    next_second();
    sandbox.plant_widget("@", "one", "");
    sandbox.ok("kubectl label crd/widgets.@.test operators.coreos.com/@.operators=");
    sandbox.ok("helm uninstall a -n @");
    sandbox.uid("-n @ widgets.@.test/one");
}

#[test]
fn the_hook_spares_what_the_command_spares_and_says_what_it_left() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    let rule = "{apiGroups: [@.test], resources: [widgets, widgets/status], verbs: [watch, update]}";
    let role =
        format!("{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: fork}}, rules: [{rule}]}}");
    charts::chart(&sandbox, "fork", &[("templates/role.yaml", &role)]);
    sandbox.ok("helm install fork fork -n @");
    sandbox.apply(&charts::claim("older", ""));
    next_second();
    sandbox.ok("helm install a out/chart -n @ --set replicas=0,uninstall.volumes=delete");
    next_second();
    sandbox.plant_widget("@", "one", "");
    let owner = owned_by(&sandbox.get("-n @ widgets.@.test/one"));
    let kept = config_map("@", "notes", &format!("annotations: {{helm.sh/resource-policy: keep}}, {owner}"));
    sandbox.apply(&[kept, charts::claim("older", &owner), config_map("@", "plain", &owner)].join("\n---\n"));
    let output = sandbox.ok("helm uninstall a -n @").says("These were left");
    output.says(&sandbox.fill("configmaps @/notes")).says(&sandbox.fill("the release @/fork uses it"));
    eventually("what the resource owned is collected", || !sandbox.exists("-n @ configmap/plain"));
    for spared in ["-n @ configmap/notes", "-n @ pvc/older", "crd/widgets.@.test"] {
        sandbox.uid(spared);
    }
}

#[test]
fn a_claim_that_appears_between_the_plan_and_the_lock_is_kept() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    install(&sandbox, &[("templates/crd.yaml", &charts::crd("Thing"))]);
    sandbox.apply(&resource("Thing", "@", "one", ""));
    sandbox.write(
        "late.yaml",
        format!("---\n{}", charts::claim("late", &owned_by(&sandbox.get("-n @ things.@.test/one")))),
    );
    let _proxy =
        Proxy::interject(&sandbox, "kubectl create -f late.yaml", |request| request.contains("/leases/dunnage.lock.a"));
    let output = sandbox.ok(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig"));
    output.reports("PersistentVolumeClaim", "late", "kept", "appeared during");
    sandbox.uid("-n @ pvc/late");
}
