//! An uninstall when the client is killed, the API server misbehaves, or the caller may see little.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
};

use crate::support::{
    Helm, Sandbox,
    charts::{self, RECONCILES, config_map, resource, secret},
    eventually, given, is_left_to_full_run, next_second,
    proxy::{Answer, Proxy},
};

pub const UNINSTALL: &str = "dunnage uninstall a -n @ --yes --crds delete -o json";

/// A release with something for each step of an uninstall.
pub fn install(sandbox: &Sandbox) {
    let operator =
        charts::operator(&format!("{RECONCILES}, {{apiGroups: [''], resources: [secrets], verbs: [create]}}"));
    charts::chart(
        sandbox,
        "theirs",
        &[("templates/operator.yaml", &operator), ("crds/thing.yaml", &charts::crd("Thing"))],
    );
    sandbox.ok("helm install a theirs -n @");
    next_second();
    sandbox.apply_as("@-operator", &[resource("Thing", "@", "one", ""), secret("made", "")].join("\n---\n"));
}

#[test]
fn a_rerun_converges_wherever_the_process_was_killed() {
    if is_left_to_full_run() {
        return;
    }
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.apply(&secret("bystander", ""));
    let before = sandbox.listing();
    install(&sandbox);
    let (allowed, held) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (left, holding) = (allowed.clone(), held.clone());
    let _proxy = Proxy::start(&sandbox, move |request| {
        let is_step = !request.starts_with("GET") && !request.contains("/leases");
        if is_step && left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
            holding.store(true, SeqCst);
            return Answer::Hang;
        }
        Answer::Forward
    });
    // Each run may make one write more than the last, and is killed at the next.
    let mut kills = 0;
    loop {
        allowed.store(kills, SeqCst);
        held.store(false, SeqCst);
        let mut command = sandbox.command(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig --timeout 20s"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("it ends or is held", || held.load(SeqCst) || child.try_wait().unwrap().is_some());
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success() && kills >= 5, "{status} after {kills} kills");
            break;
        }
        child.kill().unwrap();
        child.wait().unwrap();
        kills += 1;
        // The first reruns wait for the dead process's lock; the rest need not show that again.
        if kills > 2 {
            sandbox.ok("kubectl delete -n @ lease/dunnage.lock.a --ignore-not-found");
        }
    }
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn throttling_and_expired_pages_change_nothing() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let before = sandbox.listing();
    install(&sandbox);
    sandbox.apply(
        &(0..520).map(|number| resource("Thing", "@", &format!("t{number}"), "")).collect::<Vec<_>>().join("\n---\n"),
    );
    let (requests, expired) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let count = expired.clone();
    let _proxy = Proxy::start(&sandbox, move |request| match request {
        _ if request.contains("continue=") => {
            count.fetch_add(1, SeqCst);
            Answer::Status(410)
        }
        // Helm tries again only with a Retry-After, so this is for dunnage's own requests.
        _ if (request.contains("limit=500") || request.contains("/things/"))
            && requests.fetch_add(1, SeqCst) % 5 == 0 =>
        {
            Answer::Status(429)
        }
        _ => Answer::Forward,
    });
    sandbox.ok(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig"));
    assert!(expired.load(SeqCst) > 0);
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_list_that_fails_or_hangs_is_a_blind_spot_and_the_rest_is_done() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let before = sandbox.listing();
    install(&sandbox);
    let _proxy = Proxy::start(&sandbox, |request| match request {
        _ if request.contains("/cronjobs?") => Answer::Status(403),
        _ if request.contains("/ingresses?") => Answer::Hang,
        _ => Answer::Forward,
    });
    let report = sandbox.run(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig --timeout 4s")).exits(4).json();
    let spots = report["blindSpots"].to_string();
    assert!(spots.contains("cronjobs.batch") && spots.contains("ingresses.networking.k8s.io"), "{spots}");
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn two_uninstalls_at_once_both_end_clean() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let before = sandbox.listing();
    install(&sandbox);
    let (command, (sender, receiver)) = (Mutex::new(Some(sandbox.command(UNINSTALL))), mpsc::channel());
    // The first is held at its first deletion until the second has planned, and waits for the lock.
    let _proxy = Proxy::start(&sandbox, move |request| {
        if request.starts_with("DELETE")
            && let Some(mut command) = command.lock().unwrap().take()
        {
            let mut second = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            let mut progress = BufReader::new(second.stderr.as_mut().unwrap()).lines();
            let has_waited = progress.any(|line| line.unwrap().contains("Waiting for another dunnage"));
            sender.send((second, has_waited)).unwrap();
        }
        Answer::Forward
    });
    sandbox.ok(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig"));
    let (second, has_waited) = receiver.try_recv().unwrap();
    let second = second.wait_with_output().unwrap();
    assert!(has_waited && second.status.success(), "{}", String::from_utf8_lossy(&second.stderr));
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn what_is_made_after_its_owner_went_is_caught() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let before = sandbox.listing();
    install(&sandbox);
    sandbox.write("late.yaml", format!("---\n{}", secret("made", "")));
    let create = "kubectl apply --server-side --field-manager=@-operator -f late.yaml";
    // A dying operator's last write lands just as the CRD goes.
    let _proxy = Proxy::interject(&sandbox, create, |request| {
        request.starts_with("DELETE") && request.contains("customresourcedefinitions")
    });
    let report = sandbox.ok(&format!("{UNINSTALL} --kubeconfig proxy.kubeconfig")).json();
    assert_eq!(crate::support::items(&report["objects"]).iter().filter(|line| line["name"] == "made").count(), 2);
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_namespace_only_user_gets_a_verdict_that_states_its_scope() {
    let Some(mut sandbox) = Sandbox::new(Helm::Three) else { return };
    sandbox.become_user("admin", "@");
    charts::chart(&sandbox, "small", &[("templates/a.yaml", &config_map("@", "a", ""))]);
    sandbox.ok("dunnage install a -n @ --chart small");
    sandbox
        .run("dunnage uninstall a -n @ --yes")
        .exits(4)
        .says(&sandbox.fill("Only @ could be listed"))
        .says("2 removed");
    assert!(!sandbox.exists("-n @ configmap/a"));
    assert_eq!(sandbox.run("dunnage verify a -n @ -o json").exits(4).json()["doubts"], serde_json::json!(["scope"]));
}

#[test]
fn our_dead_api_service_goes_first_and_anothers_gives_unverified() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let service = |group: &str, backend: &str| {
        let spec = format!(
            "{{group: {group}.@.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {{name: {backend}, namespace: @}}}}"
        );
        format!(
            "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1.{group}.@.test}}, spec: {spec}}}"
        )
    };
    install(&sandbox);
    sandbox.apply_as("anonymous", &service("ours", "operator"));
    sandbox.ok(UNINSTALL).reports("APIService", "v1.ours", "removed", "Service");
    install(&sandbox);
    sandbox.apply(&service("theirs", "other"));
    sandbox.run(UNINSTALL).exits(4).says(&sandbox.fill("theirs.@.test/v1"));
    assert!(sandbox.exists("apiservice/v1.theirs.@.test") && !sandbox.exists("-n @ secret/made"));
}

#[test]
fn an_uninstall_outlasts_a_restart_of_the_api_server() {
    if is_left_to_full_run() {
        return;
    }
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(restart) = given("DUNNAGE_TEST_RESTART") else { return };
    let before = sandbox.listing();
    install(&sandbox);
    sandbox.apply(&resource("Thing", "@", "slow", "finalizers: [a.test/hold]"));
    let workspace = &*sandbox;
    std::thread::scope(|scope| {
        scope.spawn(|| workspace.ok(UNINSTALL));
        eventually("the drain has begun", || !sandbox.exists("-n @ things.@.test/one"));
        std::fs::write(&restart, "").unwrap();
        eventually("the server is back", || !restart.exists());
        eventually("the finalizer is released", || {
            sandbox
                .run(r#"kubectl patch -n @ things.@.test/slow --type=merge -p {"metadata":{"finalizers":null}}"#)
                .code
                == 0
        });
    });
    sandbox.assert_as_before(&before, &[]);
}
