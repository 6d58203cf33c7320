//! What a person sees: formats, `-v`, long plans, waits, a declined question and Ctrl-C.

use serde_json::json;

#[cfg(target_os = "linux")]
use crate::support::prompt::Prompt;
use crate::support::{
    Helm, Sandbox, Server, Workspace,
    charts::{self, chart, config_map},
};

#[test]
fn each_command_offers_only_its_own_formats() {
    let workspace = Workspace::new();
    workspace.spec("dunnage", "");
    for (command, formats) in [("check", "text, json, sarif"), ("test", "text, json, junit"), ("list", "text, json")] {
        workspace.ok(&format!("dunnage {command} -h")).says(&format!("{formats}]"));
    }
    workspace.ok("dunnage schema -h").never_says("--output");
    workspace.run("dunnage images -o sarif").exits(2).says("[possible values: text, json]");
    workspace.run("dunnage -o junit check").exits(2).says("text, json, sarif");
    assert_eq!(workspace.ok("dunnage -o json images").json(), workspace.ok("dunnage images -o json").json());
    assert_eq!(workspace.run("dunnage -o sarif check").json()["version"], "2.1.0");
}

#[test]
fn a_test_with_an_installer_that_it_cannot_use_is_refused_before_it_needs_a_cluster() {
    for via in ["manifests", "olm-v1"] {
        Workspace::new().run(&format!("dunnage test --via {via}")).refuses("give --via helm or --via olm");
    }
}

#[track_caller]
fn assert_has_line(text: &str, pattern: &str) {
    assert!(regex::Regex::new(&format!("(?m)^{pattern}$")).unwrap().is_match(text), "no {pattern} in\n{text}");
}

#[test]
fn verbose_shows_requests_to_a_registry_without_their_queries() {
    let workspace = Workspace::new();
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    workspace.spec("dunnage", "");
    let publish = format!("dunnage publish --to oci://{}/team --plain-http -o json", registry.host);
    workspace.ok(&format!("{publish} --dry-run")).never_says("debug:");
    let output = workspace.ok(&format!("{publish} -v")).never_says("_state");
    assert_has_line(&output.stderr, r"debug: PUT http://[\d.:]+/v2/team/\S+/uploads/\S+\?\(hidden\) 201 in \d+ ms");
    assert!(output.json()["artifacts"].is_array());
}

#[test]
fn verbose_shows_requests_and_helms_command_lines_without_secrets() {
    let Some(mut sandbox) = Sandbox::new(Helm::Three) else { return };
    let secret = charts::secret("a", "").replace("hunter2", "'{{ .Values.password }}' ");
    chart(&sandbox, "chart", &[("templates/a.yaml", &secret)]);
    sandbox.become_user("admin", "@");
    let config: serde_json::Value = serde_json::from_str(&sandbox.read("user.kubeconfig")).unwrap();
    let values = r#"--set password=hunter2 --set-string a=hunter2 --set-json b="hunter2""#;
    let output = sandbox
        .ok(&format!("dunnage install a -n @ --chart chart -v {values}"))
        .never_says("hunter2")
        .never_says("aHVudGVyMg")
        .never_says(config["users"][0]["user"]["token"].as_str().unwrap());
    assert_has_line(&output.stderr, r"debug: POST /api/v1/namespaces/\w+/secrets\?\S*dryRun=All\S* 201 in \d+ ms");
    assert_has_line(&output.stderr, r"debug: \S*helm install a --namespace .* --set=\(hidden\) .*");
    assert_has_line(&output.stderr, r"debug: helm install: exit status: 0 in \d+ ms");
    assert_eq!(sandbox.get("-n @ secret/a")["data"]["password"], "aHVudGVyMg==");

    let registry = Server::registry(&sandbox, "{}").unwrap();
    let mut pull = sandbox.command("dunnage diff a -n @ --chart absent -v --repo");
    let output = crate::support::Output::of(pull.arg(format!("http://me:hunter2@{}", registry.host))).exits(1);
    assert_has_line(&output.stderr, r"debug: \S*helm pull .*--repo=http://\(hidden\)@127.0.0.1.*");
    output.never_says("hunter2");
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_plan_opens_with_what_is_risky_and_stopping_it_is_no_error() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let hook = charts::hook_job("hook", "pre-delete", &charts::pod("a: b", "true", "restartPolicy: Never"));
    let many = format!("{{{{ range until 60 }}}}\n---\n{}\n{{{{ end }}}}", config_map("@", "'many-{{ . }}'", ""));
    let files = [
        ("templates/a.yaml", many.as_str()),
        ("templates/b.yaml", &hook),
        ("templates/c.yaml", &charts::operator(charts::RECONCILES)),
        ("crds/a.yaml", &charts::crd("Thing")),
    ];
    chart(&sandbox, "chart", &files);
    let diff = sandbox.ok("dunnage diff a -n @ --chart chart").stdout;
    assert_has_line(diff.lines().nth(1).unwrap(), r"  Add +60 +ConfigMap +in \w+");
    let before = sandbox.listing();
    sandbox.ok("dunnage install a -n @ --chart chart");
    crate::support::next_second();
    sandbox.apply(&charts::resource("Thing", "@", "held", "finalizers: [@.test/never]"));

    let uninstall = "uninstall a -n @ --crds delete --resources delete";
    sandbox.ok("dunnage upgrade a -n @ --dry-run").says("Using the context");
    let plan = sandbox
        .ok(&format!("dunnage {uninstall} --dry-run"))
        .says("Using the context")
        .says("Helm runs the chart's own hook")
        .says("Finalizers will run for 1 custom resource.")
        .stdout;
    let lines: Vec<_> = plan.lines().collect();
    assert!(lines[0].ends_with("the riskiest first:") && lines[..20].contains(&""), "{plan}");
    assert!(plan.contains("and 57 more of that kind"), "{plan}");
    assert_has_line(lines[1], r"  Remove +1 +Thing +in \w+ +custom resources");
    assert_has_line(lines[2], "  Remove +1 +CustomResourceDefinition +cluster-wide .*");
    assert_has_line(&lines[3..20].join("\n"), r"  Remove +60 +ConfigMap +in \w+");

    let uninstall = format!("{uninstall} --no-hooks");
    for (keys, code, words) in [("n\n", 1, "Nothing was changed."), ("\x03", 130, "Interrupted. Nothing was changed.")]
    {
        let prompt = Prompt::reach(&sandbox, &uninstall);
        assert!(!prompt.shown.contains("hook"), "{}", prompt.shown);
        let (exit, printed) = prompt.press_for_code(keys);
        assert!(exit == code && printed.contains(words) && !printed.contains("error"), "{exit}: {printed}");
    }
    sandbox.uid("-n @ things.@.test/held");

    let waiting = Prompt::until(&sandbox, &format!("{uninstall} --yes"), "Waiting for Thing");
    assert!(waiting.shown.contains("] 0/1 "), "{}", waiting.shown);
    let waiting_shown = waiting.shown.clone();
    let (exit, printed) = waiting.press_for_code("\x03");
    let advice = sandbox.fill("run the same command again. To give it up, run `dunnage recover a -n @`");
    assert!(exit == 130 && printed.contains(&advice) && !printed.contains("error"), "{exit}: {printed}");
    assert!(!sandbox.exists("-n @ lease/dunnage.lock.a"));
    let rerun = sandbox.ok(&format!("dunnage {uninstall} --yes --strip-finalizers -o json"));
    let backup = rerun.json()["backup"].as_str().unwrap().to_owned();
    assert!(waiting_shown.contains(&format!("Saved a backup to {backup}")), "{waiting_shown}");
    rerun.says(&format!("Continuing the backup in {backup}"));
    sandbox.assert_as_before(&before, &[]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_wait_names_the_pod_that_is_not_ready_and_ctrl_c_rolls_it_back() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    // One pod fits the node, and its probe fails at first. Taking the node's CPU would starve the other tests.
    let term = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {run: a} } }";
    let alone =
        format!("affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}} }} ");
    let probe = "name: main, readinessProbe: {periodSeconds: 1, exec: {command: [test, -e, /dev/shm/up]} },";
    let workload = charts::deployment("a", 1, "sleep 2; touch /dev/shm/up; sleep 9999", &alone)
        .replace("name: main,", probe)
        .replace("replicas: 1", "replicas: {{ .Values.replicas }}");
    chart(&sandbox, "chart", &[("templates/a.yaml", &workload), ("values.yaml", "replicas: 1")]);
    sandbox.ok("dunnage install a -n @ --chart chart");
    sandbox.ok("kubectl get events -n @").says("Unhealthy");

    let waiting = Prompt::until(&sandbox, "upgrade a -n @ --set replicas=3 --yes", "1 of 3 pods");
    let (exit, printed) = waiting.press_for_code("\x03");
    let is_explained = ["Interrupted.", "back at revision 1", "run the same command"].map(|it| printed.contains(it));
    assert!(exit == 1 && is_explained == [true; 3] && !printed.contains("error"), "{exit}: {printed}");
    assert_eq!(sandbox.get("-n @ deployment/a")["spec"]["replicas"], json!(1));

    let output = sandbox
        .run("dunnage upgrade a -n @ --set replicas=2 --yes --timeout 6s --keep-on-failure")
        .refuses("FailedScheduling")
        .never_says("Unhealthy")
        .never_says("\r");
    assert_has_line(&output.stderr, r"Waiting for the Deployment \w+/a: 1 of 2 pods .* \(0 of 1 done\)");
    let pending = sandbox.get("-n @ pods --field-selector=status.phase=Pending");
    output.says(&format!("the pod {}: ", pending["items"][0]["metadata"]["name"].as_str().unwrap()));
}
