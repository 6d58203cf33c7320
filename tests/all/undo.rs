//! Taking an uninstall back: `restore` once it is done, and `recover` while it is not.

use serde_json::{Value, json};

use crate::{
    removal::{UNINSTALL, install},
    support::{
        Helm, Sandbox,
        charts::{self, config_map, owned_by, resource, secret},
        eventually, items,
    },
};

/// What a client chose of an object.
fn essence(mut object: Value) -> Value {
    let metadata = object["metadata"].take();
    let owners: Vec<_> = items(&metadata["ownerReferences"]).iter().map(|owner| &owner["name"]).collect();
    json!([metadata["labels"], metadata["annotations"], owners, object["data"], object["spec"]])
}

#[test]
fn one_restore_brings_back_the_release_and_all_that_went_with_it() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let random = secret("random", "").replace("hunter2", "'{{ .Values.word }}-{{ randAlphaNum 9 }}'");
        charts::chart(&sandbox, "theirs/charts/sub", &[("templates/a.yaml", &config_map("@", "of-subchart", ""))]);
        sandbox.write("theirs/values.yaml", "word: default");
        let claim =
            charts::claim("data", "").replace("storageClassName: ''", "storageClassName: '', volumeName: @-data");
        let files =
            [("crds/thing.yaml", charts::crd("Thing")), ("templates/s.yaml", random), ("templates/c.yaml", claim)];
        install(&sandbox, &files.each_ref().map(|(path, text)| (*path, text.as_str())));
        sandbox.ok("helm upgrade a theirs -n @ --set word=chosen");
        sandbox.apply(
            "{apiVersion: v1, kind: PersistentVolume, metadata: {name: @-data}, spec: {capacity: {storage: 1Mi}, \
             accessModes: [ReadWriteOnce], hostPath: {path: /run/@}, claimRef: {namespace: @, name: data}}}",
        );
        sandbox.apply(&resource("Thing", "@", "one", ""));
        sandbox.apply_as("@-operator", &charts::dead_webhook("@-webhook").replace("[UPDATE, DELETE]", "[CONNECT]"));
        let owner = owned_by(&sandbox.get("-n @ things.@.test/one"));
        sandbox.apply_as("@-operator", &[secret("generated", &owner), secret("ownerless", "")].join("\n---\n"));
        let is_bound = || sandbox.get("pv/@-data")["spec"]["claimRef"]["uid"] == sandbox.uid("-n @ pvc/data");
        eventually("the claim is bound", is_bound);
        let names = [
            "things.@.test/one",
            "secret/generated",
            "secret/ownerless",
            "secret/random",
            "configmap/of-subchart",
            "deployment/operator",
        ];
        let state = || names.map(|name| essence(sandbox.get(&format!("-n @ {name}"))));
        let before = state();

        let uninstall = format!("{UNINSTALL} --crds delete --volumes delete");
        let output =
            sandbox.ok(&uninstall).says("with the release's values").says("cannot hold the contents of 1 volume");
        let report = output.reports("PersistentVolume", "", "kept", "still there").json();
        assert!(!sandbox.exists("crd/things.@.test") && !sandbox.exists("-n @ secret/ownerless"));
        let restore = format!("dunnage restore {}", report["backup"].as_str().unwrap());
        sandbox.ok(&format!("{restore} --dry-run")).says("would restore");
        sandbox.ok(&format!("{restore} --dry-run --no-release")).says("its Service does not exist");
        assert!(!sandbox.exists("crd/things.@.test"));

        sandbox.ok(&restore);
        assert_eq!(state(), before);
        let owner = sandbox.get("-n @ secret/generated")["metadata"]["ownerReferences"][0]["uid"].take();
        assert_eq!(owner, sandbox.uid("-n @ things.@.test/one"));
        eventually("the claim has its volume back", is_bound);
        assert_eq!(sandbox.ok("helm get values a -n @ -o json").json()["word"], "chosen");
        sandbox.ok("helm upgrade a theirs -n @ --set word=next");
        sandbox.ok(&restore).says("is left as it is").never_says("restored");
        sandbox
            .ok(&uninstall)
            .reports("Secret", "ownerless", "removed", "own program")
            .reports("Thing", "one", "removed", "");
        sandbox.ok("kubectl delete pv/@-data --wait=false");
    }
}

#[test]
fn what_changed_between_two_runs_comes_back_as_it_last_was_and_an_excluded_hook_is_not_replaced() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let hooked = secret("hooked", "annotations: {helm.sh/hook: 'pre-install,pre-delete'}");
    let files = [
        ("crds/thing.yaml", charts::crd("Thing")),
        ("templates/a.yaml", secret("key", "")),
        ("templates/b.yaml", hooked),
    ];
    install(&sandbox, &files.each_ref().map(|(path, text)| (*path, text.as_str())));
    let thing = |version: &str| resource("Thing", "@", "one", &format!("labels: {{version: {version}}}"));
    sandbox.apply(&[thing("old"), resource("Thing", "@", "stuck", "finalizers: [a.test/hold]")].join("\n---\n"));
    let uninstall = format!("{UNINSTALL} --backup saved.json --exclude Secret/hooked");
    sandbox.run(&format!("{uninstall} --timeout 4s")).exits(3);
    sandbox.ok("helm upgrade a theirs -n @");
    sandbox.ok("kubectl label -n @ secret/key version=new");
    sandbox.apply(&thing("new"));
    let hooked = sandbox.uid("-n @ secret/hooked");
    sandbox.ok(&format!("{uninstall} --strip-finalizers"));
    assert_eq!(sandbox.uid("-n @ secret/hooked"), hooked);

    sandbox.ok("dunnage restore saved.json").says("another of this name");
    for name in ["secret/key", "things.@.test/one"] {
        assert_eq!(sandbox.get(&format!("-n @ {name}"))["metadata"]["labels"]["version"], "new", "{name}");
    }
    let history = sandbox.ok("helm history a -n @ -o json").json();
    assert_eq!(Vec::from_iter(items(&history).iter().map(|revision| &revision["status"])), ["superseded", "deployed"]);
}

#[test]
fn an_uninstall_whose_hook_fails_shows_its_log_and_one_command_gives_it_up() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let pod = charts::pod("run: hook", "echo the bucket is not empty; exit 1", "restartPolicy: Never");
        let hook = format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: check, annotations: {{helm.sh/hook: pre-delete}}}}, \
             spec: {{backoffLimit: 0, template: {pod}}}}}"
        );
        let webhook = charts::dead_webhook("@-webhook").replace("[UPDATE, DELETE]", "[CONNECT]");
        let files =
            [("crds/thing.yaml", charts::crd("Thing")), ("templates/h.yaml", hook), ("templates/w.yaml", webhook)];
        install(&sandbox, &files.each_ref().map(|(path, text)| (*path, text.as_str())));
        sandbox.apply(&resource("Thing", "@", "one", ""));
        let manifest = || crate::support::documents(&sandbox.ok("helm get manifest a -n @").stdout);
        let (whole, operator) = (manifest(), sandbox.uid("-n @ deployment/operator"));

        let failed = sandbox.run(&format!("{UNINSTALL} --crds delete --backup saved.json"));
        failed.refuses("the bucket is not empty").says(&sandbox.fill("`dunnage uninstall a -n @ --crds delete`"));
        sandbox.run("dunnage upgrade a -n @ --chart theirs --yes").refuses("dunnage recover");
        sandbox.ok("dunnage uninstall a -n @ --dry-run").says("--crds delete, which holds only if given again");

        sandbox.ok("dunnage recover a -n @").says("is whole again");
        let kinds = |objects: &[Value]| {
            objects
                .iter()
                .map(|it| (it["kind"].clone(), essence(it.clone())[1].to_string().contains("keep")))
                .collect::<Vec<_>>()
        };
        assert_eq!(kinds(&manifest()), kinds(&whole));
        assert_eq!(sandbox.uid("-n @ deployment/operator"), operator);
        sandbox.uid("validatingwebhookconfiguration/@-webhook");
        sandbox.ok("dunnage restore saved.json");
        sandbox.uid("-n @ things.@.test/one");
        sandbox.ok("dunnage upgrade a -n @ --chart theirs --yes");
    }
}
