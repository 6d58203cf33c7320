//! How `publish` gets into a registry, and outlasts a busy one.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use serde_json::json;

use crate::support::{
    Output, Server, Workspace, given,
    proxy::{Answer, relay},
};

#[cfg(unix)]
#[test]
fn credentials_come_from_docker_helm_or_a_helper_over_a_private_ca_and_are_never_printed() {
    let workspace = Workspace::new();
    // bcrypt of the password below.
    workspace.write("htpasswd", "user:$2b$04$pAIcGS4029aCGAId6Xi4YOrqKexc4.6sFnx/.CGwBlgZMEtdw5E26\n");
    workspace.ok("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.crt");
    workspace.ok("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=registry -CA ca.crt -CAkey ca.key -keyout tls.key -out tls.crt -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false");
    let Some(registry) = Server::registry(
        &workspace,
        "{auth: {htpasswd: {realm: test, path: htpasswd}}, http: {tls: {certificate: tls.crt, key: tls.key}}}",
    ) else {
        return;
    };
    let host = &registry.host;
    let publish = |version: &str| {
        workspace.spec("dunnage", &format!("version: {version}"));
        let path = format!("{}:{}", workspace.path("").display(), std::env::var("PATH").unwrap());
        Output::of(
            workspace.command(&format!("dunnage publish --to oci://{host}/team --ca-file ca.crt")).env("PATH", path),
        )
        .never_says("open-sesame")
        .never_says("dXNlcjp")
    };
    publish("0.1.0").refuses("docker login");
    workspace.run(&format!("dunnage publish --to oci://{host}/team")).refuses("--ca-file");
    let with = |auth: &str| json!({"auths": {host: {"auth": auth}}}).to_string();
    workspace.write(".home/helm/registry/config.json", with("dXNlcjpvcGVuLXNlc2FtZQ=="));
    publish("0.1.0").ok();
    workspace.write(".home/config.json", with("dXNlcjp3cm9uZw=="));
    publish("0.2.0").refuses("denies access");
    workspace.write(".home/config.json", json!({"credHelpers": {host: "test"}}).to_string());
    workspace.write(
        "docker-credential-test",
        "#!/bin/sh\ncat >/dev/null\necho '{\"Username\": \"user\", \"Secret\": \"open-sesame\"}'\n",
    );
    workspace.ok("chmod +x docker-credential-test");
    publish("0.2.0").ok();
}

/// A token that the registry accepts from the holder of `signer.key`.
fn signed_token(workspace: &Workspace) -> String {
    workspace.ok("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=signer -keyout signer.key -out signer.crt");
    let certificate: String = workspace.read("signer.crt").lines().filter(|line| !line.starts_with('-')).collect();
    let access = ["", "-bundle", "-catalog"].map(|suffix| {
        json!({"type": "repository", "name": format!("team/widget-operator{suffix}"), "actions": ["pull", "push"]})
    });
    let claims = json!({"iss": "test", "aud": "test", "sub": "user", "exp": 1_u64 << 33, "access": access});
    let parts = [json!({"typ": "JWT", "alg": "RS256", "x5c": [certificate]}), claims];
    let content = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    workspace.write_exactly("content", &content);
    workspace.ok("openssl dgst -sha256 -sign signer.key -out signature content");
    format!("{content}.{}", BASE64_URL_SAFE_NO_PAD.encode(std::fs::read(workspace.path("signature")).unwrap()))
}

#[test]
fn a_password_is_exchanged_for_a_token() {
    let (workspace, Some(_)) = (Workspace::new(), given("DUNNAGE_TEST_REGISTRY")) else { return };
    let token = signed_token(&workspace);
    workspace.write_exactly("served/token", json!({"token": token}).to_string());
    workspace.write("served/httpd.conf", "/:user:open-sesame\n");
    let issuer = Server::start(&workspace, |host| format!("busybox httpd -f -p {host} -h served -c httpd.conf"));
    let realm = format!("http://{}/token", issuer.host);
    let auth =
        format!("auth: {{token: {{realm: '{realm}', service: test, issuer: test, rootcertbundle: signer.crt}}}}");
    let Some(registry) = Server::registry(&workspace, &auth) else { return };
    let publish = |password: &str, version: &str| {
        let auth = BASE64_STANDARD.encode(format!("user:{password}"));
        workspace.write(".home/config.json", json!({"auths": {&registry.host: {"auth": auth}}}).to_string());
        workspace.spec("dunnage", &format!("version: {version}"));
        let output = workspace.run(&format!("dunnage publish --to oci://{}/team --plain-http", registry.host));
        output.never_says(password).never_says(&token)
    };
    publish("mistaken", "0.1.0").refuses("denies access");
    publish("open-sesame", "0.1.0").ok();
    publish("open-sesame", "0.2.0").ok();
    let mut tags = workspace
        .command(&format!("busybox wget -qO- http://{}/v2/team/widget-operator-catalog/tags/list", registry.host));
    Output::of(tags.arg(format!("--header=Authorization: Bearer {token}"))).ok().says("v0.1.0").says("v0.2.0");
}

#[test]
fn a_busy_registry_is_tried_again_and_a_broken_one_is_given_up() {
    let workspace = Workspace::new();
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    workspace.spec("dunnage", "");
    let publish = |host: &str| workspace.run(&format!("dunnage publish --to oci://{host}/team --plain-http"));
    publish(&relay(&registry.host, |_| Answer::Status(503))).refuses("503");
    let seen = [const { AtomicUsize::new(0) }; 4];
    let busy = relay(&registry.host, move |request| {
        let steps = [("GET", "/manifests/"), ("POST", "/blobs/"), ("PUT", "/blobs/"), ("PUT", "/manifests/")];
        let step = steps.iter().position(|(verb, path)| request.starts_with(verb) && request.contains(path));
        match step.map(|step| seen[step].fetch_add(1, SeqCst)) {
            Some(0) => Answer::Status(503),
            Some(2) => Answer::Status(429),
            _ => Answer::Forward,
        }
    });
    publish(&busy).ok();
    for image in ["bundle:v0.1.0", "catalog:latest"] {
        workspace.ok(&format!("crane validate --remote {}/team/widget-operator-{image}", registry.host));
    }
}

/// A stand-in for a registry that asks for a password. `answer` gets each request's head, and gives a status and a body.
fn scripted(answer: impl Fn(&str) -> (u16, String) + Send + 'static) -> String {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n");
            let (status, body) = if head.starts_with("GET /v2/ ") { (401, String::new()) } else { answer(&head) };
            let headers = format!("WWW-Authenticate: Basic realm=\"test\"\r\nContent-Length: {}", body.len());
            let _ = write!(client, "HTTP/1.1 {status} Reply\r\nConnection: close\r\n{headers}\r\n\r\n{body}");
        }
    });
    host
}

fn logged_in(host: &str) -> Workspace {
    let workspace = Workspace::new();
    let auth = BASE64_STANDARD.encode("user:open-sesame");
    workspace.write(".home/config.json", json!({"auths": {host: {"auth": auth}}}).to_string());
    workspace.spec("dunnage", "");
    workspace
}

#[test]
fn a_reply_that_repeats_the_credentials_is_printed_without_them() {
    let page = scripted(|head| (400, format!("<pre>{head}</pre>")));
    let message = scripted(|head| {
        let message = format!("over quota\u{7}: open-sesame, Bearer a-token, {head}");
        (403, json!({"errors": [{"code": "DENIED", "message": message}]}).to_string())
    });
    for (host, cause) in [(page, "the status 400"), (message, "over quota: (hidden)")] {
        let output = logged_in(&host).run(&format!("dunnage publish --to oci://{host}/team --plain-http"));
        output.refuses(cause).never_says("sesame").never_says("dXNlcjp").never_says("a-token");
    }
}

#[test]
fn a_refusal_without_a_reason_is_not_read_as_nothing_there() {
    let host = scripted(|_| (403, json!({"errors": []}).to_string()));
    let line = format!("dunnage publish --to oci://{host}/team --plain-http --dry-run");
    logged_in(&host).run(&line).refuses("it gives no reason");
}

#[test]
fn every_page_of_tags_is_read() {
    let host = scripted(|head| {
        let tags = |tags: &[&str]| (200, json!({"name": "any", "tags": tags}).to_string());
        match head.contains("-catalog/tags/list") {
            false => (404, String::new()),
            true if head.contains("last=stable") => (405, String::new()),
            true if head.contains("last=sha256-a") => tags(&["stable"]),
            true => tags(&["sha256-a"]),
        }
    });
    let line = format!("dunnage publish --to oci://{host}/team --plain-http --dry-run");
    logged_in(&host).run(&line).refuses("has the tag `stable`");
}

#[test]
fn pinning_for_a_folder_sends_no_password_without_tls() {
    let host = scripted(|head| if head.contains("dXNlcjp") { (200, "{}".into()) } else { (401, String::new()) });
    let workspace = logged_in(&host);
    let pod = format!("{{containers: {{'0': {{image: '{host}/manager:1'}}}}}}");
    let values = format!("{{widgetImage: {{default: '{host}/widget:1'}}}}");
    workspace.spec("dunnage", &format!("{{values: {values}, workloads: {{'0': {{pod: {pod}}}}}}}"));
    workspace.run("dunnage publish --to pages --pin-images --plain-http").refuses("sends no password without TLS");
}

#[test]
fn a_version_that_another_run_publishes_meanwhile_stays() {
    let workspace = Workspace::new();
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    workspace.spec("dunnage", "targets: [helm]");
    workspace.spec("other", "{targets: [helm], description: Something else.}");
    let other = format!("dunnage publish -f other.yaml --to oci://{}/team --plain-http", registry.host);
    let command = std::sync::Mutex::new(Some(workspace.command(&other)));
    let slow = relay(&registry.host, move |request| {
        if request.starts_with("POST") {
            command.lock().unwrap().take().map(|mut command| command.output());
        }
        Answer::Forward
    });
    workspace.run(&format!("dunnage publish --to oci://{slow}/team --plain-http")).refuses("meanwhile");
    workspace.ok(&other).says("unchanged");
}
