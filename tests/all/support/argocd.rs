//! Real Argo CD beside the test cluster: its controller, its repository server and Redis, with a local repository.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Sandbox, Server, eventually, given};

const KINDS: [&str; 3] = ["Application", "AppProject", "ApplicationSet"];

pub struct ArgoCd<'a> {
    sandbox: &'a Sandbox,
    controller: Child,
    _servers: [Server; 2],
}

/// A CRD of another project, which takes any field.
pub fn open_crd(group: &str, version: &str, kind: &str) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let plural = format!("{}s", kind.to_lowercase());
    let spec = json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
    });
    let metadata = json!({"name": format!("{plural}.{group}")});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
        .to_string()
}

impl<'a> ArgoCd<'a> {
    /// It lives in the namespace `@-argocd`, and reads the sandbox's folder `repository`.
    pub fn start(sandbox: &'a Sandbox) -> Option<Self> {
        let programs = given("DUNNAGE_TEST_ARGOCD")?;
        sandbox.namespace("@-argocd");
        sandbox.apply(&KINDS.map(|kind| open_crd("argoproj.io", "v1alpha1", kind)).join("\n---\n"));
        let metadata = |name: &str| {
            format!("metadata: {{name: {name}, namespace: @-argocd, labels: {{app.kubernetes.io/part-of: argocd}}}}")
        };
        let anything = "{sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}";
        sandbox.apply(
            &[
                format!("{{apiVersion: v1, kind: ConfigMap, {}}}", metadata("argocd-cm")),
                format!(
                    "{{apiVersion: v1, kind: Secret, {}, stringData: {{server.secretkey: a}}}}",
                    metadata("argocd-secret")
                ),
                format!(
                    "{{apiVersion: argoproj.io/v1alpha1, kind: AppProject, {}, spec: {anything}}}",
                    metadata("default")
                ),
            ]
            .join("\n---\n"),
        );
        // One program holds them all, and picks by this name.
        let argocd = |name: &str| {
            let mut line =
                format!("env ARGOCD_BINARY_NAME={name} ARGOCD_FAKE_IN_CLUSTER=true ARGOCD_GPG_ENABLED=false");
            for variable in [
                "ARGOCD_GNUPGHOME",
                "ARGOCD_TLS_DATA_PATH",
                "ARGOCD_SSH_DATA_PATH",
                "ARGOCD_PLUGINSOCKFILEPATH",
                "TMPDIR",
            ] {
                sandbox.write(&format!("argocd/{variable}/.keep"), "");
                line += &format!(" {variable}={}", sandbox.path(&format!("argocd/{variable}")).display());
            }
            format!("{line} {}", programs.join("argocd").display())
        };
        let port = |host: &str| host.rsplit(':').next().unwrap().to_owned();
        let redis = Server::start(sandbox, |host| {
            format!("{} --bind 127.0.0.1 --port {}", programs.join("redis-server").display(), port(host))
        });
        let repositories = Server::start(sandbox, |host| {
            let listen =
                format!("--address 127.0.0.1 --port {} --metrics-address 127.0.0.1 --metrics-port 0", port(host));
            format!("{} --redis {} {listen}", argocd("argocd-repo-server"), redis.host)
        });
        let flags = format!("--namespace @-argocd --redis {} --repo-server {}", redis.host, repositories.host);
        let mut controller =
            sandbox.command(&format!("{} {flags} --metrics-port 0", argocd("argocd-application-controller")));
        // Argo CD does not wait for a delete hook whose Job its cache lacks, and batches make that cache late.
        controller.env("ARGOCD_CLUSTER_CACHE_BATCH_EVENTS_PROCESSING", "false");
        let controller = controller.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        sandbox.ok("git init --quiet repository");
        Some(Self { sandbox, controller, _servers: [redis, repositories] })
    }

    /// Commits the repository, points the Application at a chart in it, and syncs. Gives how the sync ended.
    pub fn sync(&self, name: &str, namespace: &str, path: &str, values: &str) -> Value {
        let sandbox = self.sandbox;
        sandbox.ok("git -C repository add .");
        sandbox
            .ok("git -C repository -c user.name=test -c user.email=test commit --quiet --allow-empty --message=sync");
        let revision = sandbox.ok("git -C repository rev-parse HEAD").stdout.trim().to_owned();
        let source = json!({
            "repoURL": format!("file://{}", sandbox.path("repository").display()),
            "targetRevision": revision,
            "path": path,
            "helm": {"values": values},
        });
        let application = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name, "namespace": "@-argocd"},
            "spec": {
                "project": "default",
                "source": source,
                "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
            },
            "operation": {"sync": {"revision": revision, "prune": true, "syncStrategy": {"hook": {}}}},
        });
        sandbox.apply(&application.to_string());
        let mut state = Value::Null;
        eventually("the sync has ended", || {
            state = self.application(name)["status"]["operationState"].take();
            state["operation"]["sync"]["revision"] == revision && !state["finishedAt"].is_null()
        });
        state
    }

    pub fn application(&self, name: &str) -> Value {
        self.sandbox.get(&format!("-n @-argocd applications.argoproj.io/{name}"))
    }

    /// With `cascade`, its resources go too.
    pub fn delete(&self, name: &str, cascade: bool) {
        let mut finalizers = Vec::new();
        eventually("Argo CD has seen the delete hook", || {
            finalizers = super::items(&self.application(name)["metadata"]["finalizers"]).to_vec();
            finalizers.contains(&json!("pre-delete-finalizer.argocd.argoproj.io"))
        });
        let application = format!("-n @-argocd applications.argoproj.io/{name}");
        if cascade {
            finalizers.push(json!("resources-finalizer.argocd.argoproj.io"));
            let patch = json!({"metadata": {"finalizers": finalizers}});
            self.sandbox.ok(&format!("kubectl patch {application} --type=merge -p {patch}"));
        }
        self.sandbox.ok(&format!("kubectl delete {application} --timeout=120s"));
    }
}

impl Drop for ArgoCd<'_> {
    fn drop(&mut self) {
        let _ = self.controller.kill();
        let _ = self.controller.wait();
        for application in self.sandbox.run("kubectl get -n @-argocd applications.argoproj.io -o name").stdout.lines() {
            self.sandbox.run(&format!(
                r#"kubectl patch -n @-argocd {application} --type=merge -p {{"metadata":{{"finalizers":null}}}}"#
            ));
        }
        let crds = KINDS.map(|kind| format!("{}s.argoproj.io", kind.to_lowercase()));
        self.sandbox.run(&format!("kubectl delete crd {}", crds.join(" ")));
    }
}
