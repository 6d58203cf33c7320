//! Secret data is neither imported nor published.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    import::import,
    support::{Helm, Workspace, charts, find, yaml},
};

const PASSWORD: &str = "tr0ub4dor";
/// The shape of a key, and no key.
const KEY: &str =
    "-----BEGIN PRIVATE KEY-----\nAAAABBBBCCCCDDDDEEEEFFFFGGGGHHHHIIIIJJJJKKKK\n-----END PRIVATE KEY-----\n";

fn encode(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

fn secret(name: &str, fields: Value) -> Value {
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
    crate::support::overlay(&mut secret, &fields);
    secret
}

#[track_caller]
fn assert_nowhere(workspace: &Workspace, folder: &str, secrets: &[&str]) {
    for entry in walkdir::WalkDir::new(workspace.path(folder)).into_iter().map(Result::unwrap) {
        let text = fs::read_to_string(entry.path()).unwrap_or_default();
        for secret in secrets {
            assert!(!text.contains(secret) && !text.contains(&encode(secret)), "{secret} is in {:?}", entry.path());
        }
    }
}

/// Writes `values.json`, in which each value is `my-NAME`. Gives the names.
fn give_all_values(workspace: &Workspace, folder: &str) -> Vec<String> {
    let spec = yaml(&workspace.read(&format!("{folder}/dunnage.yaml")));
    let names: Vec<_> = spec["values"].as_object().unwrap().keys().cloned().collect();
    let values: Value = names.iter().map(|name| (name.clone(), format!("my-{name}"))).collect();
    workspace.write_exactly("values.json", values.to_string());
    names
}

#[test]
fn imported_secret_data_becomes_values_that_the_chart_demands() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    let copy = json!({"data": {"password": encode(PASSWORD), "user": encode("admin")}}).to_string();
    let database = json!({
        "metadata": {"annotations": {"kapp.k14s.io/original": copy}},
        "data": {"password": encode(PASSWORD), "store": "/////u7d", "empty": ""},
        "stringData": {"user": "admin"},
    });
    let arguments = format!("name: main, args: ['--db=app:{PASSWORD}@db', --role=admin],");
    let objects = [
        yaml(&charts::deployment("op", 1, "true", "").replace("name: main,", &arguments)),
        secret("op-db", database),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "signing"}, "data": {"pem": KEY}}),
    ];
    workspace.write_exactly("all.json", json!(objects).to_string());
    let notes = import(&workspace, &workspace.path("all.json"), "new").to_string();
    assert!(notes.contains("Helm only, because a bundle cannot ask") && !notes.contains(PASSWORD), "{notes}");
    assert_nowhere(&workspace, "new", &[PASSWORD, "/////u7d", "AAAABBBB", "YWRtaW4="]);
    assert_eq!(
        give_all_values(&workspace, "new"),
        ["secretDbPassword", "secretDbStore", "secretDbUser", "secretSigningPem"]
    );
    for helm in Helm::BOTH {
        workspace.helm = helm;
        workspace.run("helm template a new/dist/chart").refuses("is required: give it with --set-string or --values");
        workspace
            .run("helm template a new/dist/chart --values values.json --set secretDbUser=")
            .refuses("The value secretDbUser is required")
            .says("The key user of the Secret op-db.");
        workspace.ok("helm template a new/dist/chart --set crds.only=true");
        let rendered = workspace.template("a new/dist/chart --values values.json");
        let database = find(&rendered, "Secret", "op-db");
        assert_eq!(
            database["data"],
            json!({"password": encode("my-secretDbPassword"), "store": "my-secretDbStore", "empty": ""})
        );
        assert_eq!(database["stringData"]["user"], "my-secretDbUser");
        let container = &find(&rendered, "Deployment", "op")["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["args"], json!(["--db=app:my-secretDbPassword@db", "--role=admin"]));
    }
    workspace.ok("dunnage publish -f new --to site");
}

#[test]
fn what_a_chart_generates_is_not_frozen() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.tag = "a".into();
    let start =
        r#"{{ $ca := genCA "ca" 9 }}{{ $tls := genSignedCert "op" nil nil 9 $ca }}{{ $word := randAlphaNum 20 }}"#;
    let client = "{service: {name: operator, namespace: a}, caBundle: '{{ $ca.Cert | b64enc }}'}";
    let conversion = format!(
        "conversion: {{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {client} }} }}, scope:"
    );
    let keys = json!({"data": {"tls.crt": "{{ $tls.Cert | b64enc }}", "tls.key": "{{ $tls.Key | b64enc }}"}});
    let objects = [
        start.into(),
        charts::deployment("op", 1, "true", "")
            .replace("name: main,", "name: main, args: ['--word={{ $word }}', '--token={{ randAlphaNum 20 }}'],")
            .replace("{metadata: {", "{metadata: {annotations: {roll: '{{ randAlphaNum 5 }}'}, "),
        secret("tls", keys).to_string().replace("}}}", "} } }"),
        secret("login", json!({"stringData": {"word": "{{ $word }}"}})).to_string(),
        charts::dead_webhook("hook").replace("{service: {name: operator, namespace: @}}", client),
        charts::crd("Thing").replace("scope:", &conversion),
    ];
    charts::chart(&workspace, "op", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    // Two imports are the same only if neither kept anything random.
    for folder in ["new", "again"] {
        import(&workspace, &workspace.path("op"), folder);
    }
    workspace.ok("dunnage generate -f again --out new/dist --check");
    assert_eq!(workspace.read("new/IMPORT.md"), workspace.read("again/IMPORT.md"));
    assert_eq!(give_all_values(&workspace, "new").len(), 5);
    let rendered = workspace.template("a new/dist/chart --values values.json");
    assert_eq!(find(&rendered, "Secret", "tls")["data"]["tls.key"], encode("my-secretTlsTlsKey"));
    let webhook = &find(&rendered, "ValidatingWebhookConfiguration", "hook")["webhooks"][0];
    let converter = &find(&rendered, "CustomResourceDefinition", "things")["spec"]["conversion"]["webhook"];
    for served in [webhook, converter] {
        assert_eq!(served["clientConfig"]["caBundle"], encode("my-caBundle"));
    }
    let container = &find(&rendered, "Deployment", "op")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["args"], json!(["--word=my-secretLoginWord", "--token=my-secretArgs"]));
}

#[test]
fn an_imported_bundle_does_without_its_secret() {
    let workspace = Workspace::new();
    workspace.package("out", "");
    let login = secret("login", json!({"stringData": {"password": PASSWORD}}));
    workspace.write_exactly("out/bundle/manifests/login.yaml", login.to_string());
    workspace.run("dunnage check out/bundle --strict").refuses("literal-secret").never_says(PASSWORD);
    let notes = import(&workspace, &workspace.path("out/bundle"), "new").to_string();
    assert!(notes.contains("must create them"), "{notes}");
    assert_nowhere(&workspace, "new", &[PASSWORD]);
    assert!(workspace.path("new/dist/bundle/manifests").exists());
    assert_nowhere(&workspace, "new/dist/bundle", &["kind: Secret\nmetadata"]);
}

#[test]
fn a_bundle_never_holds_a_blank_for_a_required_value() {
    let workspace = Workspace::new();
    let login = secret("login", json!({"data": {"password": "${dunnage.values.word.base64}"}}));
    let generate = |value: &str| {
        workspace.spec("spec", &format!("{{values: {{word: {value}}}, objects: [{{object: {login}}}]}}"));
        workspace.run("dunnage generate -f spec.yaml")
    };
    generate("{type: string, required: true}").refuses("a bundle cannot ask for the required value `word`");
    generate("{type: string, required: true, default: a}").refuses("a required value has a default");
    generate("{type: string, default: public}").ok();
    assert_eq!(yaml(&workspace.read("dist/bundle/manifests/login.secret.yaml"))["data"]["password"], encode("public"));
}

#[test]
fn literal_secret_data_stops_publish_unless_it_is_allowed() {
    let workspace = Workspace::new();
    let template = "{{- if .Values.replicas }}\napiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  a: WORD\n{{- end }}\n";
    workspace.write("literal.yaml", template.replace("WORD", PASSWORD));
    workspace.write("templated.yaml", template.replace("WORD", "{{ .Values.replicas | quote }}"));
    workspace.write("key.pem", KEY);
    let with = |fields: Value| json!({"objects": [{"object": secret("login", fields)}]});
    let mut by_default = with(json!({"stringData": {"a": "${dunnage.values.word}"}}));
    by_default["values"] = json!({"word": {"type": "string", "default": PASSWORD}});
    let cases = [
        (with(json!({"stringData": {"a": PASSWORD}})), "Secret login: stringData.a is written out"),
        (with(json!({"data": {"a": encode(PASSWORD)}})), "Secret login: data.a is written out"),
        (by_default, "the default of the value `word`"),
        (with(json!({"kind": "ConfigMap", "data": {"a": KEY}})), "ConfigMap login: data.a holds a private key"),
        (json!({"chart": {"files": {"templates/a.yaml": "literal.yaml"}}}), "in templates/a.yaml, stringData.a"),
        (json!({"chart": {"files": {"key.pem": "key.pem"}}}), "key.pem: the file holds a private key"),
    ];
    let publish = |changes: &Value| {
        workspace.spec("spec", &changes.to_string());
        workspace.run("dunnage publish -f spec.yaml --to site")
    };
    for (changes, words) in &cases {
        publish(changes).refuses(words).says("spec.yaml:1").never_says(PASSWORD).never_says(&encode(PASSWORD));
        assert!(!workspace.path("site").exists());
        workspace.run("dunnage check spec.yaml --strict").refuses("literal-secret");
    }
    let mut allowed = cases[0].0.clone();
    allowed["allow"] = json!({"literal-secret": ""});
    publish(&allowed).refuses("holds secret data");
    allowed["allow"] = json!({"literal-secret": "It is a demo."});
    let annotations = json!({"dunnage.dev/allow-literal-secret": "It is a demo."});
    let annotated = with(json!({"metadata": {"annotations": annotations}, "stringData": {"a": PASSWORD}}));
    for changes in
        [allowed, annotated, with(json!({})), json!({"chart": {"files": {"templates/a.yaml": "templated.yaml"}}})]
    {
        publish(&changes).ok();
        fs::remove_dir_all(workspace.path("site")).unwrap();
    }
}
