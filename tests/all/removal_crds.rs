//! An inventory that Helm's record does not complete.

use crate::{
    removal::{UNINSTALL, install},
    support::{
        Helm, Sandbox,
        charts::{self, resource},
        next_second,
    },
};

/// Nothing in Helm's record shows that there is such a subchart.
fn subchart(sandbox: &Sandbox) {
    charts::chart(sandbox, "theirs/charts/defs", &[("crds/thing.yaml", &charts::crd("Thing"))]);
}

#[test]
fn a_subcharts_crd_is_in_the_report_and_the_chart_settles_it() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let before = sandbox.listing();
    subchart(&sandbox);
    // The release in between could have brought it.
    sandbox.apply_as("helm", &charts::crd("Thing"));
    charts::chart(&sandbox, "between", &[]);
    sandbox.ok("helm install between between -n @");
    install(&sandbox, &[]);
    sandbox.apply(&resource("Thing", "@", "one", ""));
    let uninstall = format!("{UNINSTALL} --crds delete");
    sandbox.ok(&format!("{uninstall} --dry-run")).reports("CustomResourceDefinition", "things", "suspect", "--chart");
    sandbox.run(&format!("{uninstall} --chart between")).refuses("name the right one");
    sandbox.ok(&format!("{uninstall} --chart theirs")).reports("CustomResourceDefinition", "things", "removed", "");
    sandbox.ok("helm uninstall between -n @");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_subcharts_crd_that_dunnage_installed_needs_no_rbac_to_be_found() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    charts::chart(&sandbox, "theirs", &[]);
    subchart(&sandbox);
    sandbox.ok("dunnage install a -n @ --chart theirs");
    sandbox.ok(UNINSTALL).reports("CustomResourceDefinition", "things", "kept", "--crds");
    sandbox.ok(&format!("{UNINSTALL} --crds delete"));
    assert!(!sandbox.exists("crd/things.@.test"));
}

#[test]
fn a_marker_without_a_record_is_never_clean_and_suspects_are_settled_by_name() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    sandbox.ok("dunnage install a -n @ --set replicas=0");
    next_second();
    sandbox.ok("kubectl delete secret -n @ -l owner=helm");
    let report = sandbox.run(UNINSTALL).exits(4).json();
    assert!(report["doubts"].to_string().contains("inventory"), "{}", report["doubts"]);

    install(&sandbox, &[]);
    sandbox.apply_as("operator", &[charts::secret("ours", ""), charts::secret("theirs", "")].join("\n---\n"));
    let report = sandbox.run(UNINSTALL).exits(4).json();
    let line = crate::support::items(&report["objects"]).iter().find(|line| line["name"] == "ours").unwrap();
    sandbox.ok(&format!("{} --exclude secret/theirs --yes", line["remedy"].as_str().unwrap()));
    sandbox.ok("dunnage verify a -n @ -o json").reports("Secret", "theirs", "kept", "--exclude");
    assert!(!sandbox.exists("-n @ secret/ours"));
}
