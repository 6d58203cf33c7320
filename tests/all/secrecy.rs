//! No value of a Secret, and no credential, is printed or left in a file.

use crate::support::{
    Helm, Output, Sandbox, Workspace, charts,
    proxy::{Answer, Proxy},
};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
/// `hunter2`, also in base64, and a number.
const VALUES: [&str; 3] = ["hunter2", "aHVudGVyMg", "987654"];

#[track_caller]
fn keeps_quiet(output: Output) -> Output {
    VALUES.into_iter().fold(output, Output::never_says)
}

fn write_chart(workspace: &Workspace, body: &str) {
    charts::chart(workspace, "chart", &[("templates/s.yaml", &format!("{SECRET}{body}"))]);
}

#[test]
fn a_secret_that_the_server_rejects_gives_only_its_key_and_the_cause() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    write_chart(&sandbox, "stringData: {live: hunter2}");
    sandbox.ok("helm install a chart -n @");
    for (body, cause) in [
        ("stringData: {live: hunter2, pin: 987654}", "stringData.pin is not text"),
        ("data: {key: hunter2!}", "data.key is not base64"),
        ("stringData: hunter2", "Secret.stringData"),
    ] {
        write_chart(&sandbox, body);
        for command in ["diff", "diff -o json", "upgrade --yes"] {
            keeps_quiet(sandbox.run(&format!("dunnage {command} a -n @ --chart chart"))).refuses(cause);
        }
    }
}

#[test]
fn helms_error_and_its_record_lose_the_values_too() {
    for helm in Helm::BOTH {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        write_chart(&sandbox, "stringData: {live: hunter2}");
        sandbox.ok("helm install a chart -n @");
        // The preflight sees a sound Secret, and the chart changes just before Helm reads it.
        let (template, bad) = (sandbox.path("chart/templates/s.yaml"), format!("{SECRET}stringData: {{pin: 987654}}"));
        let _proxy = Proxy::start(&sandbox, move |request| {
            if request.starts_with("POST") && request.contains("/leases") {
                std::fs::write(&template, &bad).unwrap();
            }
            Answer::Forward
        });
        let upgrade = "dunnage upgrade a -n @ --chart chart --yes --kubeconfig proxy.kubeconfig";
        keeps_quiet(sandbox.run(upgrade)).refuses("helm upgrade failed").says("stringData");
        keeps_quiet(sandbox.ok("helm history a -n @ -o json")).says("stringData");
    }
}

#[test]
fn a_policys_denial_loses_the_values_that_it_quotes() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    write_chart(&sandbox, "stringData: {live: hunter2}");
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: @}, spec: {
        matchConstraints: {
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @}},
          resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets], resourceNames: [s]}]},
        validations: [{expression: 'false', messageExpression: '\"too weak: \" + string(object.data.live)'}]}}";
    let binding = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: @}, spec: {policyName: @, validationActions: [Deny]}}";
    // They go with the namespace.
    let owned = format!("metadata: {{name: @, {}}}", charts::owned_by(&sandbox.get("namespace/@")));
    sandbox.apply(&[policy, binding].join("\n---\n").replace("metadata: {name: @}", &owned));
    crate::support::eventually("the policy quotes the value", || {
        sandbox.run("kubectl create -n @ --dry-run=server -f chart/templates/s.yaml").stderr.contains("too weak: ")
    });
    keeps_quiet(sandbox.run("dunnage install a -n @ --chart chart")).refuses("too weak: (hidden)");
}

#[test]
fn a_value_that_helm_cannot_read_is_not_quoted() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    write_chart(&workspace, "stringData:\n  a: {{ .Values.a }}");
    workspace.write("chart/values.yaml", "table: {a: b}");
    workspace.write("chart/values.schema.json", r#"{"properties": {"short": {"pattern": "^a$"}}}"#);
    for helm in Helm::BOTH {
        workspace.helm = helm;
        for (flags, cause) in [
            ("--set a=*hunter2", "unknown anchor"),
            (r#"--set-json a="{{hunter2}}""#, "invalid map key"),
            ("--set a=x,hunter2", "has no value"),
            ("--set-json a={hunter2", "--set-json"),
            ("--set short=hunter2", "does not match pattern"),
            ("--set-string a=987654e999", "not a finite number"),
        ] {
            keeps_quiet(workspace.run(&format!("dunnage check chart {flags}"))).refuses(cause);
        }
    }
}

#[test]
fn a_manifest_or_a_kubeconfig_that_cannot_be_read_is_not_quoted() {
    let workspace = Workspace::new();
    for value in ["987654e999", "*hunter2", "!!int hunter2", "\"hunter2\\q\"", "{{hunter2}}"] {
        workspace.write("s.yaml", format!("{SECRET}stringData:\n  a: {value}\n"));
        for command in ["check", "import"] {
            keeps_quiet(workspace.run(&format!("dunnage {command} s.yaml"))).refuses("s.yaml:5");
        }
    }
    workspace.write("config", "users:\n- name: a\n  user:\n    token: hunter2\n   oops: 1\n");
    keeps_quiet(workspace.run("dunnage list --kubeconfig config")).refuses("config:5");
}

#[cfg(unix)]
#[test]
fn a_credential_plugin_that_fails_shows_only_its_stderr() {
    let workspace = Workspace::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (script, cause) in
        [("echo $KEY; echo log in >&2; exit 1", "log in"), ("echo status: [$KEY", "no valid ExecCredential")]
    {
        let exec = format!(
            "{{apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, '{script}'], env: [{{name: KEY, value: hunter2}}]}}"
        );
        workspace.write("config", format!("{{current-context: a, clusters: [{{name: a, cluster: {{server: 'https://{closed}'}}}}], contexts: [{{name: a, context: {{cluster: a, user: a}}}}], users: [{{name: a, user: {{exec: {exec}}}}}]}}"));
        keeps_quiet(workspace.run("dunnage list --kubeconfig config")).refuses(cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_upgrade_that_ends_at_its_question_leaves_no_file() {
    use std::os::unix::fs::PermissionsExt;

    use crate::support::{eventually, prompt::Prompt};

    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    write_chart(&sandbox, "stringData: {a: {{ .Values.password | quote }} }");
    sandbox.ok("helm install a chart -n @ --set password=hunter2");
    sandbox.ok("helm package chart");
    let upgrade = "upgrade a -n @ --chart ./chart-1.0.0.tgz";
    let temporary = || std::fs::read_dir(sandbox.path("tmp")).unwrap().map(Result::unwrap).collect::<Vec<_>>();
    for is_killed in [false, true] {
        let prompt = Prompt::reach(&sandbox, upgrade);
        let modes: Vec<_> =
            temporary().iter().map(|entry| entry.metadata().unwrap().permissions().mode() & 0o777).collect();
        assert_eq!(modes, [0o700]);
        sandbox.run("grep -rE hunter2|client-key|token tmp").exits(1);
        if is_killed {
            sandbox.ok(&format!("kill -KILL {}", sandbox.read("pid")));
        }
        assert!(!prompt.press(if is_killed { "" } else { "\x03" }).0);
        eventually("the temporary folder is empty", || temporary().is_empty());
    }
    let (succeeded, printed) = Prompt::reach(&sandbox, upgrade).press("y\n");
    assert!(succeeded && temporary().is_empty(), "{printed}");
    assert_eq!(sandbox.get("-n @ secret/s")["data"]["a"], "aHVudGVyMg==");
}
