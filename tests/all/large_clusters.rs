//! What the commands ask of the API server, and that asking less hides nothing from them.
#![cfg(target_os = "linux")]

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use serde_json::json;

use crate::{
    removal_faults::{UNINSTALL, install},
    support::{
        Helm, Sandbox, charts, eventually,
        prompt::Prompt,
        proxy::{Answer, Proxy},
    },
};

const ASKING: &str = "uninstall a -n @ --crds delete";

/// The API server's own count, over the series that have all these words.
fn counter(sandbox: &Sandbox, words: &[&str]) -> f64 {
    let metrics = sandbox.ok("kubectl get --raw /metrics").stdout;
    let series = metrics.lines().filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// It is of a kind that the release has nothing to do with, and garbage collection takes it unless it is seen.
fn plant_dependent(sandbox: &Sandbox, name: &str, policy: &str) {
    let owner = charts::owned_by(&sandbox.get("-n @ things.@.test/one"));
    let metadata =
        format!("{{name: {name}, namespace: @, annotations: {{helm.sh/resource-policy: {policy}}}, {owner}}}");
    let template = charts::pod("", "true", "");
    sandbox.apply(&format!("{{apiVersion: v1, kind: PodTemplate, metadata: {metadata}, template: {template}}}"));
}

#[test]
fn an_unrelated_kind_is_listed_twice_and_its_changes_in_between_are_seen() {
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let before = sandbox.listing();
    install(&sandbox);
    plant_dependent(&sandbox, "changed", "none");
    plant_dependent(&sandbox, "deleted", "none");
    let lists = || counter(&sandbox, &["apiserver_request_total", r#""runtimeclasses""#, r#""LIST""#]);
    let earlier = lists();
    let prompt = Prompt::reach(&sandbox, ASKING);
    plant_dependent(&sandbox, "added", "keep");
    plant_dependent(&sandbox, "changed", "keep");
    sandbox.ok("kubectl delete -n @ podtemplate/deleted");
    let (is_clean, said) = prompt.press("y\n");
    assert!(is_clean, "{said}");
    assert_eq!(lists() - earlier, 2.0);
    sandbox.assert_as_before(&before, &["@ added", "@ changed"]);
}

/// Passes TLS on as it is. Once `fail` is set, the HTTP/2 connections of until then end, or swallow all.
fn relay(upstream: String, is_silent: bool, fail: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, mut hello) = (TcpStream::connect(&upstream).unwrap(), [0; 4096]);
            let length = client.peek(&mut hello).unwrap_or(0);
            let is_doomed = !fail.load(SeqCst) && hello[..length].windows(3).any(|part| part == b"\x02h2");
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                let (fail, mut bytes) = (fail.clone(), [0; 16384]);
                std::thread::spawn(move || {
                    while let Ok(length @ 1..) = from.read(&mut bytes) {
                        match is_doomed && fail.load(SeqCst) {
                            true if is_silent => {}
                            false if to.write_all(&bytes[..length]).is_ok() => {}
                            _ => break,
                        }
                    }
                    let _ = to.shutdown(Shutdown::Both);
                });
            }
        }
    });
    address
}

#[test]
fn a_watch_that_is_cut_or_falls_silent_hides_nothing() {
    for is_silent in [false, true] {
        let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
        install(&sandbox);
        let mut config = sandbox.read_kubeconfig();
        let (server, fail) = (&mut config["clusters"][0]["cluster"]["server"], Arc::new(AtomicBool::new(false)));
        let upstream = server.as_str().unwrap().trim_start_matches("https://").to_owned();
        *server = format!("https://{}", relay(upstream, is_silent, fail.clone())).into();
        sandbox.write_exactly("relay.kubeconfig", config.to_string());
        let prompt = Prompt::reach(&sandbox, &format!("{ASKING} --kubeconfig relay.kubeconfig"));
        fail.store(true, SeqCst);
        plant_dependent(&sandbox, "added", "keep");
        let (is_clean, said) = prompt.press("y\n");
        assert!(is_clean, "{said}");
        assert!(sandbox.get("-n @ podtemplate/added")["metadata"]["ownerReferences"].is_null());
        assert!(!sandbox.exists("crd/things.@.test"));
    }
}

#[test]
fn an_uninstall_that_the_server_throttles_still_ends_right() {
    let Some(mut sandbox) = Sandbox::new(Helm::Four) else { return };
    let limited =
        json!({"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let rule = json!({
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"name": "user", "namespace": "@"}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": true, "namespaces": ["*"]}],
    });
    for (kind, spec) in [
        ("PriorityLevelConfiguration", json!({"type": "Limited", "limited": limited})),
        ("FlowSchema", json!({"matchingPrecedence": 2, "priorityLevelConfiguration": {"name": "@"}, "rules": [rule]})),
    ] {
        let api = "flowcontrol.apiserver.k8s.io/v1";
        sandbox.apply(&json!({"apiVersion": api, "kind": kind, "metadata": {"name": "@"}, "spec": spec}).to_string());
    }
    sandbox.ok("kubectl create clusterrolebinding @-user --clusterrole=cluster-admin --serviceaccount=@:user");
    sandbox.become_user("view", "@");
    sandbox.become_admin();
    let before = sandbox.listing();
    install(&sandbox);
    let level = sandbox.fill(r#"priority_level="@""#);
    eventually("the limit is in force", || counter(&sandbox, &["flowcontrol_nominal_limit_seats", &level]) > 0.0);
    sandbox.ok(&format!("{UNINSTALL} --kubeconfig user.kubeconfig"));
    assert!(counter(&sandbox, &["flowcontrol_rejected_requests_total", &level]) > 0.0);
    sandbox.assert_as_before(&before, &[]);
    sandbox.ok("kubectl delete flowschema/@ prioritylevelconfiguration/@");
}

#[test]
fn only_list_reads_other_releases_records_and_only_the_newest() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    charts::chart(&sandbox, "plain", &[]);
    for release in ["mine", "other", "other"] {
        sandbox.ok(&format!("helm upgrade --install {release} plain -n @"));
    }
    let requests = Arc::new(Mutex::new(Vec::<String>::new()));
    let noted = requests.clone();
    let _proxy = Proxy::start(&sandbox, move |request| {
        noted.lock().unwrap().push(request.into());
        Answer::Forward
    });
    let read_by = |line: &str, words: &str| {
        sandbox.run(&format!("dunnage {line} -n @ --kubeconfig proxy.kubeconfig")).says(words);
        let requests = std::mem::take(&mut *requests.lock().unwrap());
        let names =
            requests.iter().filter_map(|request| request.split_once("/sh.helm.release.v1.")?.1.split(' ').next());
        names.map(str::to_owned).collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    assert_eq!(read_by("list", "1.0.0"), ["mine.v1", "other.v2"]);
    assert_eq!(read_by("status mine", "1.0.0"), ["mine.v1"]);
    assert_eq!(read_by("status othre", "did you mean `other"), [""; 0]);
}
