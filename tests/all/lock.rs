//! A run says when it has no lock, and stops when it loses one.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU16, Ordering::SeqCst},
};

use crate::support::{
    Helm, Output, Sandbox,
    charts::{self, config_map},
    eventually,
    proxy::{Answer, Proxy},
};

const INSTALL: &str = "dunnage install a -n @ --chart chart --kubeconfig proxy.kubeconfig";
const LEASE: &str = "-n @ lease/dunnage.lock.a";

fn with_chart() -> Option<Sandbox> {
    let sandbox = Sandbox::new(Helm::Four)?;
    charts::chart(&sandbox, "chart", &[("templates/a.yaml", &config_map("@", "a", ""))]);
    Some(sandbox)
}

fn refusing(sandbox: &Sandbox, method: &'static str) -> Proxy {
    Proxy::start(sandbox, move |request| {
        if request.starts_with(method) && request.contains("/leases") { Answer::Status(403) } else { Answer::Forward }
    })
}

/// Runs an install, and `meddle` once Helm has begun. Helm's write of the ConfigMap waits until `meddle` sets its
/// flag or the run ends. The status, unless it is 0, answers the renewals.
fn install_while(sandbox: &Sandbox, flags: &str, meddle: impl FnOnce(&AtomicU16, &AtomicBool)) -> Output {
    let shared = Arc::new((AtomicU16::new(0), AtomicBool::new(false), AtomicBool::new(false)));
    let (status, go_on, is_held) = &*shared;
    let theirs = shared.clone();
    let _proxy = Proxy::start(sandbox, move |request| {
        let (status, go_on, is_held) = &*theirs;
        if request.starts_with("PATCH") && request.contains("/leases") && status.load(SeqCst) != 0 {
            return Answer::Status(status.load(SeqCst));
        }
        if !request.starts_with("GET") && request.contains("/configmaps") && !request.contains("dryRun") {
            is_held.store(true, SeqCst);
            while !go_on.load(SeqCst) {
                // The test has ended.
                if Arc::strong_count(&theirs) == 1 {
                    return Answer::Hang;
                }
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        }
        Answer::Forward
    });
    let mut command = sandbox.command(&format!("{INSTALL} {flags}"));
    let run = std::thread::spawn(move || Output::of(&mut command));
    eventually("Helm has begun", || is_held.load(SeqCst) || run.is_finished());
    meddle(status, go_on);
    run.join().unwrap()
}

#[test]
fn a_run_without_the_right_to_a_lock_says_so() {
    let Some(sandbox) = with_chart() else { return };
    let _proxy = refusing(&sandbox, "POST");
    sandbox.ok(INSTALL).says("warning: going on without the lock").says("dunnage.lock.a");
    sandbox.uid("-n @ configmap/a");
}

#[test]
fn a_lock_that_could_never_be_renewed_stops_the_run_before_it_starts() {
    let Some(sandbox) = with_chart() else { return };
    let before = sandbox.get("-n @ secrets,configmaps,leases");
    let _proxy = refusing(&sandbox, "PATCH");
    sandbox.run(INSTALL).refuses("the right to patch it");
    assert_eq!(sandbox.get("-n @ secrets,configmaps,leases"), before);
}

#[test]
fn a_lock_that_is_taken_over_stops_the_run_and_stays_with_its_new_holder() {
    let Some(sandbox) = with_chart() else { return };
    let take_over = format!(r#"kubectl patch {LEASE} --type=merge -p {{"spec":{{"holderIdentity":"other"}}}}"#);
    install_while(&sandbox, "", |_, _| drop(sandbox.ok(&take_over))).refuses("was taken over");
    assert_eq!(sandbox.get(LEASE)["spec"]["holderIdentity"], "other");
    assert!(!sandbox.exists("-n @ configmap/a"));
}

#[test]
fn a_lock_that_is_deleted_stops_the_run() {
    let Some(sandbox) = with_chart() else { return };
    install_while(&sandbox, "", |_, _| drop(sandbox.ok(&format!("kubectl delete {LEASE}")))).refuses("was deleted");
    assert!(!sandbox.exists("-n @ configmap/a"));
}

#[test]
fn renewals_that_keep_failing_stop_the_run() {
    for (code, flags) in [(403, ""), (500, "--timeout 9s")] {
        let Some(sandbox) = with_chart() else { return };
        install_while(&sandbox, flags, |status, _| status.store(code, SeqCst))
            .says("warning: cannot renew the lock")
            .refuses("the lock is lost");
        assert!(!sandbox.exists("-n @ configmap/a"));
    }
}

#[test]
fn a_run_outlasts_renewals_that_fail_for_a_while() {
    let Some(sandbox) = with_chart() else { return };
    let output = install_while(&sandbox, "", |status, go_on| {
        status.store(503, SeqCst);
        // Longer than a renewal is trusted, so that the work pauses.
        std::thread::sleep(std::time::Duration::from_secs(6));
        go_on.store(true, SeqCst);
        eventually("Helm has gone on", || sandbox.exists("-n @ configmap/a"));
        sandbox.uid(LEASE);
        status.store(0, SeqCst);
    });
    output.ok().says("warning: cannot renew the lock");
    assert!(!sandbox.exists(LEASE));
}

#[test]
fn a_lock_that_goes_with_its_namespace_is_not_lost() {
    let Some(sandbox) = with_chart() else { return };
    let output = install_while(&sandbox, "", |_, go_on| {
        sandbox.ok("kubectl delete namespace @ --wait=false");
        eventually("the Lease is gone", || !sandbox.exists(LEASE));
        // Time for a renewal to find that out.
        std::thread::sleep(std::time::Duration::from_secs(2));
        go_on.store(true, SeqCst);
    });
    output.refuses("helm install failed").never_says("the lock is lost");
}
