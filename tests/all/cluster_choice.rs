//! A command, and the Helm that it runs, reach the cluster that the user meant and no other.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use serde_json::{Value, json};

use crate::support::{
    Helm, Output, Sandbox, Workspace,
    charts::{self, config_map},
    network::{Greet, decoy, greet_http, greet_socks, tunnel},
};

/// The context `real` leads to the test cluster, and `other` to that server.
fn two_contexts(sandbox: &Sandbox, current: &str, other: &str) -> Value {
    let admin = sandbox.read_kubeconfig();
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": current,
        "clusters": [{"name": "real", "cluster": admin["clusters"][0]["cluster"]}, {"name": "other", "cluster": {"server": other}}],
        "users": [{"name": "admin", "user": admin["users"][0]["user"]}],
        "contexts": [
            {"name": "real", "context": {"cluster": "real", "user": "admin"}},
            {"name": "other", "context": {"cluster": "other"}},
        ],
    })
}

fn named(config: &Value) -> String {
    format!("the context real ({})", config["clusters"][0]["cluster"]["server"].as_str().unwrap())
}

#[cfg(target_os = "linux")]
fn admin_token(sandbox: &Sandbox) -> String {
    sandbox.ok("kubectl create clusterrolebinding @ --clusterrole=cluster-admin --serviceaccount=@:default");
    sandbox.ok("kubectl create token default -n @").stdout.trim().to_owned()
}

fn write_chart(sandbox: &Sandbox) {
    charts::chart(sandbox, "chart", &[("templates/a.yaml", &config_map("@", "a", ""))]);
}

#[test]
fn the_files_of_kubeconfig_are_merged_as_kubectl_merges_them() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    write_chart(&sandbox);
    let mut config = two_contexts(&sandbox, "real", &decoy().0);
    // A relative path is relative to its kubeconfig.
    let authority = config["clusters"][0]["cluster"].as_object_mut().unwrap().remove("certificate-authority-data");
    sandbox.write_exactly("authority", authority.unwrap().as_str().unwrap());
    sandbox.write_exactly("folder/ca.crt", sandbox.ok("base64 -d authority").stdout);
    config["clusters"][0]["cluster"]["certificate-authority"] = "ca.crt".into();
    sandbox.write_exactly("folder/real", config.to_string());
    sandbox.write("empty", "{apiVersion: v1, kind: Config, current-context: ''}");
    let list = std::env::join_paths(["absent", "empty", "folder/real"]).unwrap();
    let run = |line: &str| Output::of(sandbox.command(line).env("KUBECONFIG", &list));
    run("dunnage install a -n @ --chart chart").ok().says(&named(&config));
    run("kubectl get -n @ configmap/a").ok();
}

#[cfg(target_os = "linux")]
#[test]
fn a_kubeconfig_that_changes_during_the_question_moves_neither_us_nor_helm() {
    for helm in Helm::BOTH {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        write_chart(&sandbox);
        let (other, requests) = decoy();
        let config = two_contexts(&sandbox, "real", &other);
        let (mut switched, mut replaced) = (config.clone(), config.clone());
        switched["current-context"] = "other".into();
        replaced["clusters"][0]["cluster"] = json!({"server": other});
        replaced["users"][0]["user"] = json!({});
        for later in [switched, replaced] {
            sandbox.ok("helm install a chart -n @");
            sandbox.write_exactly("config", config.to_string());
            let prompt = crate::support::prompt::Prompt::reach(&sandbox, "uninstall a -n @ --kubeconfig config");
            assert!(prompt.shown.contains(&named(&config)), "{}", prompt.shown);
            sandbox.write_exactly("config", later.to_string());
            let (succeeded, printed) = prompt.press("y\n");
            assert!(succeeded, "{printed}");
            assert_eq!(requests.load(SeqCst), 0);
            assert_eq!(sandbox.get("-n @ secrets")["items"], json!([]));
            assert!(!sandbox.exists("-n @ configmap/a"));
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn where_helm_must_read_the_users_own_kubeconfig_an_edit_stops_the_run() {
    use crate::support::prompt::Prompt;

    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    write_chart(&sandbox);
    sandbox.ok("helm install a chart -n @");
    let (other, requests) = decoy();
    let mut config = two_contexts(&sandbox, "real", &other);
    // A ServiceAccount's token passes for an ID token, and outlasts the test, so its issuer is never asked.
    let oidc = json!({"id-token": admin_token(&sandbox), "client-id": "a", "idp-issuer-url": other});
    config["users"][0]["user"] = json!({"auth-provider": {"name": "oidc", "config": oidc}});
    let mut replaced = config.clone();
    replaced["clusters"][0]["cluster"] = json!({"server": other});

    sandbox.write_exactly("config", config.to_string());
    let prompt = Prompt::reach(&sandbox, "uninstall a -n @ --kubeconfig config");
    sandbox.write_exactly("config", replaced.to_string());
    let (succeeded, printed) = prompt.press("y\n");
    assert!(!succeeded && printed.contains("the kubeconfig has changed"), "{printed}");
    sandbox.uid("-n @ configmap/a");

    sandbox.write_exactly("config", config.to_string());
    let prompt = Prompt::reach(&sandbox, "uninstall a -n @ --kubeconfig config");
    sandbox.ok("kubectl config use-context other --kubeconfig config");
    let (succeeded, printed) = prompt.press("y\n");
    assert!(succeeded && !sandbox.exists("-n @ configmap/a"), "{printed}");
    assert_eq!(requests.load(SeqCst), 0);
}

#[test]
fn helms_context_and_namespace_are_obeyed_and_every_change_names_the_cluster() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    write_chart(&sandbox);
    let (other, requests) = decoy();
    let config = two_contexts(&sandbox, "other", &other);
    sandbox.write_exactly("config", config.to_string());
    let run = |line: &str, context: &str| {
        let variables = [
            ("KUBECONFIG", "config"),
            ("HELM_KUBECONTEXT", context),
            ("HELM_NAMESPACE", &sandbox.tag),
            // As `helm env` sets them.
            ("HELM_KUBETOKEN", ""),
            ("HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "false"),
        ];
        Output::of(sandbox.command(line).envs(variables)).says(&named(&config))
    };
    run("dunnage install a --chart chart", "real").ok();
    run("dunnage upgrade a --chart chart --yes --context real", "other").ok();
    run("dunnage rollback a --yes", "real").ok();
    run("dunnage recover a", "real").ok();
    assert_eq!(sandbox.ok("helm list -n @ -o json").json()[0]["revision"], "3");
    run("dunnage uninstall a --yes", "real").ok();
    assert!(!sandbox.exists("-n @ configmap/a"));
    let mut backup: Value = serde_json::from_str(include_str!("../stored/backup-v1.json")).unwrap();
    (backup["items"], backup["crds"]) = (json!([]), json!([]));
    sandbox.write_exactly("backup.json", backup.to_string());
    run("dunnage restore backup.json --yes", "real");
    assert_eq!(requests.load(SeqCst), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn helm_keeps_the_credential_plugin_and_the_server_name_of_the_context() {
    for helm in Helm::BOTH {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        write_chart(&sandbox);
        let mut config = two_contexts(&sandbox, "real", &decoy().0);
        let version = "client.authentication.k8s.io/v1";
        let credential =
            json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": admin_token(&sandbox)}});
        sandbox.write_exactly("folder/plugin", format!("#!/bin/sh\necho '{credential}'\n"));
        sandbox.ok("chmod +x folder/plugin");
        config["users"][0]["user"] =
            json!({"exec": {"apiVersion": version, "command": "./plugin", "interactiveMode": "Never"}});
        // Only the tunnel reaches the server, and only under the name that its certificate has.
        let cluster = &mut config["clusters"][0]["cluster"];
        let server = cluster["server"].as_str().unwrap().replace("https://", "");
        cluster["proxy-url"] = format!("http://{}", tunnel(&server, greet_http).0).into();
        cluster["tls-server-name"] = server.rsplit_once(':').unwrap().0.into();
        cluster["server"] = "https://behind-a-proxy.invalid".into();
        sandbox.write_exactly("folder/config", config.to_string());
        sandbox.ok("dunnage install a -n @ --chart chart --kubeconfig folder/config");
        sandbox.uid("-n @ configmap/a");
    }
}

/// Makes the decoy the current cluster.
fn beside_a_decoy() -> (Workspace, Arc<AtomicUsize>) {
    let (mut workspace, (server, requests)) = (Workspace::new(), decoy());
    workspace.write("config", format!("{{current-context: a, clusters: [{{name: a, cluster: {{server: '{server}'}}}}], contexts: [{{name: a, context: {{cluster: a}}}}]}}"));
    workspace.kubeconfig = workspace.path("config");
    (workspace, requests)
}

#[test]
fn helms_other_variables_are_refused_by_name() {
    let (workspace, requests) = beside_a_decoy();
    for suffix in ["APISERVER", "TOKEN", "ASUSER", "ASGROUPS", "CAFILE", "INSECURE_SKIP_TLS_VERIFY", "TLS_SERVER_NAME"]
    {
        let variable = format!("HELM_KUBE{suffix}");
        let output = Output::of(workspace.command("dunnage uninstall a --yes").env(&variable, "hunter2"));
        output.refuses(&format!("unset {variable}")).never_says("hunter2");
    }
    assert_eq!(requests.load(SeqCst), 0);
}

#[test]
fn an_unattended_test_needs_its_cluster_named() {
    let (workspace, requests) = beside_a_decoy();
    workspace.spec("dunnage", "");
    workspace.run("dunnage test --yes").refuses("add --context");
    Output::of(workspace.command("dunnage test --yes --kubeconfig config").env("HELM_KUBECONTEXT", "a"))
        .refuses("add --context");
    assert_eq!(requests.load(SeqCst), 0);
    for flag in ["--context a", "--kubeconfig config"] {
        workspace.run(&format!("dunnage test --yes {flag}")).refuses("the proxy says no");
    }
}

#[test]
fn the_proxy_of_a_kubeconfig_is_used_with_its_password() {
    let (workspace, (server, _)) = (Workspace::new(), decoy());
    let proxies: [(_, Greet, _); 2] = [("http", greet_http, "Basic dXNlcjphOmI="), ("socks5", greet_socks, "a:b")];
    for (scheme, greet, credentials) in proxies {
        let (address, seen) = tunnel(server.trim_start_matches("http://"), greet);
        let cluster = json!({"server": server, "proxy-url": format!("{scheme}://user:a%3Ab@{address}")});
        let config = json!({"current-context": "a", "clusters": [{"name": "a", "cluster": cluster}], "contexts": [{"name": "a", "context": {"cluster": "a"}}]});
        workspace.write_exactly("config", config.to_string());
        Output::of(workspace.command("dunnage list --kubeconfig config").env("NO_PROXY", "*"))
            .refuses("the proxy says no");
        assert!(seen.lock().unwrap().contains(credentials), "{seen:?}");
    }
}
