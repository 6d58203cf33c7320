//! For each kubeconfig, dunnage reaches the server that kubectl reaches, as the same user and by the same proxy.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{
    Helm, Output, Sandbox, Server, Workspace, documents, given, items,
    network::{decoy, greet_http, tunnel},
    overlay,
};

const PROXY_VARIABLES: [&str; 6] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"];

/// None of the users may list Secrets, so the server's refusal says who asked.
fn identity(output: &Output) -> String {
    let named = output.stderr.split_once("User \"").and_then(|(_, rest)| rest.split_once('"'));
    match named {
        Some((user, _)) => user.rsplit(':').next().unwrap().to_owned(),
        None if ["the proxy says no", "status code 418"].iter().any(|sign| output.stderr.contains(sign)) => {
            "the decoy".into()
        }
        None if output.code == 0 => "admin".into(),
        None => "an error".into(),
    }
}

fn make_certificates(sandbox: &Sandbox) -> Option<()> {
    for file in ["ca.crt", "clients.crt", "clients.key"] {
        sandbox.write_exactly(
            &format!("folder/{file}"),
            std::fs::read(given("DUNNAGE_TEST_CLUSTER_FILES")?.join(file)).unwrap(),
        );
    }
    let signer = "-CA folder/clients.crt -CAkey folder/clients.key";
    sandbox.ok("openssl genrsa -traditional -out folder/rsa.key 2048");
    sandbox.ok("openssl ecparam -genkey -name prime256v1 -out folder/ec.key");
    sandbox.ok("openssl ecparam -genkey -name secp521r1 -out folder/p521.key");
    for name in ["rsa", "ec", "p521"] {
        let subject = format!("-key folder/{name}.key -subj /CN={name} -addext basicConstraints=CA:false");
        sandbox.ok(&format!("openssl req -x509 {subject} {signer} -out folder/{name}.crt"));
    }
    sandbox.ok("openssl req -new -key folder/rsa.key -subj /CN=first-version -out request");
    sandbox.ok(&format!("openssl x509 -req -in request {signer} -out folder/v1.crt"));
    Some(())
}

fn write_plugin(sandbox: &Sandbox, name: &str, status: &Value) {
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
    sandbox
        .write_exactly(&format!("folder/{name}"), format!("#!/bin/sh\necho >>runs\ncat <<'END'\n{credential}\nEND\n"));
    sandbox.ok(&format!("chmod +x folder/{name}"));
}

fn kubeconfig(cluster: &Value, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": user}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    })
}

#[test]
fn dunnage_reaches_what_kubectl_reaches_or_says_why_not() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let Some(()) = make_certificates(&sandbox) else { return };
    let token = |account: &str| {
        sandbox.ok(&format!("kubectl create serviceaccount {account} -n @"));
        sandbox.ok(&format!("kubectl create token {account} -n @")).stdout
    };
    sandbox.write_exactly("folder/token", token("filed"));
    write_plugin(&sandbox, "gives-token", &json!({"token": token("plugged").trim()}));
    let pair =
        json!({"clientCertificateData": sandbox.read("folder/ec.crt"), "clientKeyData": sandbox.read("folder/ec.key")});
    write_plugin(&sandbox, "gives-certificate", &pair);
    let admin = sandbox.ok("kubectl config view --raw --minify -o json").json();
    let address = sandbox.get("-n default endpointslice/kubernetes")["endpoints"][0]["addresses"][0].take();
    let server = format!("{}:6443", address.as_str().unwrap());
    let ((proxy, tunnelled), decoy) = (tunnel(&server, greet_http), decoy().0);
    sandbox.write_exactly("other", kubeconfig(&json!({"server": decoy}), &json!({})).to_string());
    sandbox.write_exactly("blank", "");
    sandbox.write(
        "emptied",
        "{apiVersion: v1, kind: Config, clusters: null, contexts: null, users: null, current-context: ''}",
    );
    let encoded = |file: &str| BASE64_STANDARD.encode(sandbox.read(file));
    let words = [
        ("$SERVER", server.clone()),
        ("$ADDRESS", address.as_str().unwrap().into()),
        ("$PROXY", proxy),
        ("$TOKEN", token("typed").trim().into()),
        ("$ADMIN", admin["users"][0]["user"]["token"].as_str().unwrap().into()),
        ("$CA", encoded("folder/ca.crt")),
        ("$CERTIFICATE", encoded("folder/rsa.crt")),
        ("$KEY", encoded("folder/rsa.key")),
    ];
    let table =
        words.iter().fold(include_str!("kubeconfigs.yaml").to_owned(), |text, (word, value)| text.replace(word, value));
    let mut disputes = Vec::new();
    for row in items(&documents(&table)[0]) {
        let mut cluster = json!({"server": format!("https://{server}"), "certificate-authority": "ca.crt"});
        overlay(&mut cluster, row.get("cluster").unwrap_or(&json!({})));
        let mut config = kubeconfig(&cluster, row.get("user").unwrap_or(&json!({"tokenFile": "token"})));
        config["clusters"].as_array_mut().unwrap().extend(row.get("anotherCluster").cloned());
        sandbox.write_exactly("folder/config", config.to_string());
        let [(theirs, judged), (ours, output)] = ["kubectl get secrets -n @", "dunnage status a -n @"].map(|line| {
            let mut command = sandbox.command(line);
            command.env("KUBECONFIG", row["files"].as_str().unwrap_or("folder/config"));
            PROXY_VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
            command.envs(
                row["env"].as_object().into_iter().flatten().map(|(name, value)| (name, value.as_str().unwrap())),
            );
            sandbox.write_exactly("runs", "");
            let output = Output::of(&mut command);
            let is_proxied = !std::mem::take(&mut *tunnelled.lock().unwrap()).is_empty();
            (identity(&output) + if is_proxied { " by proxy" } else { "" }, output)
        });
        if theirs != row["reaches"] {
            disputes.push(format!(
                "{}: the table is wrong, since kubectl reaches {theirs}: {}",
                row["name"], judged.stderr
            ));
        }
        let agrees = match row["refusal"].as_str() {
            Some(cause) => {
                ours == "an error" && output.stderr.contains(cause) && output.stderr.contains("kubectl proxy")
            }
            None => ours == theirs,
        };
        if !agrees || row["pluginRuns"].as_u64().is_some_and(|runs| sandbox.read("runs").len() as u64 != runs) {
            disputes.push(format!("{}: kubectl reaches {theirs}, and dunnage {ours}: {}", row["name"], output.stderr));
        }
    }
    assert!(disputes.is_empty(), "{}", disputes.join("\n"));
}

#[test]
fn a_server_that_shows_its_own_authority_is_named_with_the_way_round() {
    let (workspace, Some(_)) = (Workspace::new(), given("DUNNAGE_TEST_CLUSTER_FILES")) else { return };
    workspace.ok("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt");
    let server =
        Server::start(&workspace, |host| format!("openssl s_server -accept {host} -cert tls.crt -key tls.key -www"));
    let cluster = json!({"server": format!("https://{}", server.host), "certificate-authority": "tls.crt"});
    workspace.write_exactly("config", kubeconfig(&cluster, &json!({"token": "a"})).to_string());
    workspace.ok("kubectl get --raw /version --kubeconfig config");
    workspace.run("dunnage list --kubeconfig config").refuses("authority's own certificate").says("kubectl proxy");
}

#[test]
fn no_credential_is_sent_without_tls() {
    let (workspace, listener) = (Workspace::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let cluster = json!({"server": format!("http://{}", listener.local_addr().unwrap())});
    workspace.write_exactly("config", kubeconfig(&cluster, &json!({"token": "open-sesame"})).to_string());
    let mut dunnage =
        workspace.command("dunnage list --kubeconfig config").stderr(std::process::Stdio::null()).spawn().unwrap();
    let request = greet_http(&mut listener.accept().unwrap().0);
    dunnage.kill().unwrap();
    dunnage.wait().unwrap();
    assert!(request.starts_with("GET /") && !request.contains("sesame"), "{request}");
}
