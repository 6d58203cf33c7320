//! `--track`, on a real API server. The test acts as the operator's ServiceAccount.

use serde_json::{Value, json};

use crate::{
    removal::{MAKES_MUCH, UNINSTALL},
    support::{
        Helm, Sandbox,
        charts::{self, RECONCILES, secret},
        items, next_second,
        proxy::{Answer, Proxy},
    },
};

const AS_OPERATOR: &str = "--as system:serviceaccount:@:operator --field-manager=manager";
const STAMP: &str = "dunnage.dev/made-by";

fn chart(sandbox: &Sandbox) {
    let operator = charts::operator(&format!("{RECONCILES}, {MAKES_MUCH}"));
    charts::chart(sandbox, "theirs", &[("templates/operator.yaml", &operator)]);
}

fn create(sandbox: &Sandbox, flags: &str, object: &str) -> Value {
    sandbox.write("object.yaml", format!("---\n{object}"));
    sandbox.ok(&format!("kubectl create --validate=false -o json -f object.yaml {flags}")).json()
}

fn stamp(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][STAMP].as_str()
}

#[test]
fn what_the_operator_made_goes_on_proof_and_copies_and_forgeries_stay() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    chart(&sandbox);
    let before = sandbox.listing();
    sandbox.ok("dunnage install a -n @ --chart theirs --track");
    let token = create(&sandbox, AS_OPERATOR, &secret("token", ""));
    assert_eq!(stamp(&token), Some(sandbox.fill("@/a Secret/@/token").as_str()));
    let generated = secret("x", "").replace("name: x", "generateName: run-");
    let run = create(&sandbox, AS_OPERATOR, &generated);
    create(&sandbox, AS_OPERATOR, "{apiVersion: v1, kind: Namespace, metadata: {name: @-made}}");

    let copied = |of: &Value| format!("annotations: {{{STAMP}: '{}'}}", stamp(of).unwrap());
    create(&sandbox, "", &secret("copy", &copied(&token)));
    let forged = create(&sandbox, "", &secret("forged", &format!("annotations: {{{STAMP}: '@/a Secret/@/forged'}}")));
    let twin = secret("run-twin", &format!("generateName: run-, {}", copied(&run)));
    assert_eq!([stamp(&forged), stamp(&create(&sandbox, "", &twin))], [None, None]);
    sandbox.write("patch.json", format!(r#"{{"metadata": {{"annotations": {{"{STAMP}": "@/a Secret/@/forged"}}}}}}"#));
    sandbox.ok("kubectl patch -n @ secret/forged --patch-file patch.json");
    sandbox.write("token.yaml", format!("---\n{}", secret("token", "")));
    sandbox.ok("kubectl replace -f token.yaml");
    assert_eq!(
        [stamp(&sandbox.get("-n @ secret/forged")), stamp(&sandbox.get("-n @ secret/token"))],
        [None, stamp(&token)]
    );

    sandbox.ok("dunnage upgrade a -n @ --chart theirs --yes");
    next_second();
    let output = sandbox.ok(&format!("{UNINSTALL} --elsewhere delete"));
    let report = output.json();
    let line = items(&report["objects"]).iter().find(|line| line["name"] == "token").unwrap();
    assert_eq!([&line["outcome"], &line["evidence"], &line["rule"]], ["removed", "proof", "tracked"]);
    sandbox.assert_as_before(&before, &["@ copy", "@ forged", "@ run-twin"]);

    sandbox.ok(&format!("dunnage restore {}", report["backup"].as_str().unwrap()));
    assert_eq!(stamp(&sandbox.get("namespace/@-made")), Some(sandbox.fill("@/a Namespace//@-made").as_str()));
    // The policy is in force now, as it is after an uninstall that was interrupted.
    sandbox.ok("kubectl delete -n @ secret/token");
    sandbox.ok(&format!("dunnage restore {}", report["backup"].as_str().unwrap()));
    assert_eq!(stamp(&sandbox.get("-n @ secret/token")), stamp(&token));
    sandbox.ok("kubectl delete -n @ secret/token");
    sandbox.ok(&format!("dunnage restore {} --no-release", report["backup"].as_str().unwrap()));
    assert_eq!(stamp(&sandbox.get("-n @ secret/token")), stamp(&token));
    // As a restore leaves it that is cut off once the objects are back.
    sandbox.ok("kubectl delete mutatingadmissionpolicybinding/dunnage-track.@.a");
    sandbox.ok(&format!("dunnage restore {} --no-release", report["backup"].as_str().unwrap()));
    sandbox.ok("kubectl delete mutatingadmissionpolicybinding/dunnage-track.@.a");
    sandbox.ok("dunnage upgrade a -n @ --chart theirs --yes");
    sandbox.uid("mutatingadmissionpolicybinding/dunnage-track.@.a");
    assert!(stamp(&create(&sandbox, AS_OPERATOR, &secret("again", ""))).is_some());
    sandbox.ok("helm uninstall a -n @");
    let output = sandbox.run(UNINSTALL).exits(4).reports("Secret", "again", "removed", "created it");
    output.reports("Namespace", &sandbox.fill("@-made"), "suspect", "stamp");
    assert!(!sandbox.exists("mutatingadmissionpolicy/dunnage-track.@.a"));
}

#[test]
fn the_operator_can_create_a_resource_of_a_new_kind_as_soon_as_the_install_has_ended() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    chart(&sandbox);
    sandbox.write("theirs/crds/thing.yaml", format!("---\n{}", charts::crd("Thing")));
    sandbox.ok("dunnage install a -n @ --chart theirs --track");
    assert!(stamp(&create(&sandbox, AS_OPERATOR, &charts::resource("Thing", "@", "first", ""))).is_some());
    sandbox.ok(&format!("{UNINSTALL} --crds delete"));
}

#[test]
fn a_release_that_cannot_be_tracked_is_refused_before_any_change() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    chart(&sandbox);
    sandbox.apply(&charts::deployment("guest", 0, "true", "serviceAccountName: operator").replacen(
        "{name: guest",
        "{namespace: @, name: guest",
        1,
    ));
    let install = "dunnage install a -n @ --chart theirs --track";
    sandbox.run(install).refuses("nothing was changed").says(&sandbox.fill("Deployment @/guest"));

    // Discovery as from a server with only the core API.
    let groups = json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "items": []});
    let _proxy = Proxy::start(&sandbox, move |request| match request.starts_with("GET /apis ") {
        true => Answer::Json(groups.clone()),
        false => Answer::Forward,
    });
    sandbox.run(&format!("{install} --kubeconfig proxy.kubeconfig")).refuses("--track needs MutatingAdmissionPolicy");
    assert!(
        !sandbox.exists("-n @ serviceaccount/operator") && !sandbox.exists("mutatingadmissionpolicy/dunnage-track.@.a")
    );
}

#[test]
fn a_borrowed_account_is_no_longer_tracked_once_the_release_has_left_it() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    sandbox.ok("kubectl create serviceaccount ci -n @");
    sandbox.ok("kubectl create rolebinding ci -n @ --clusterrole=edit --serviceaccount=@:ci");
    sandbox.ok("dunnage install a -n @ --track --set replicas=0,serviceAccount.create=false,serviceAccount.name=ci");
    sandbox.ok("dunnage upgrade a -n @ --yes --reset-values --set replicas=0");
    assert_eq!(stamp(&create(&sandbox, "--as system:serviceaccount:@:ci", &secret("theirs", ""))), None);
    sandbox.ok(UNINSTALL);
    sandbox.uid("-n @ secret/theirs");
}
