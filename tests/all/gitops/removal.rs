//! The commands on releases that Argo CD or Flux manages.

use serde_json::{Value, json};

use super::commit;
use crate::{
    chart_crds::CRD,
    support::{
        Helm, Sandbox,
        argocd::ArgoCd,
        charts, documents, eventually, given, is_left_to_full_run, next_second,
        proxy::{Answer, Proxy},
    },
};

fn patch(sandbox: &Sandbox, what: &str, patch: &Value) {
    sandbox.write("patch.json", patch.to_string());
    sandbox.ok(&format!("kubectl patch {what} --type=merge --patch-file patch.json"));
}

/// The chart's delete hook has cluster-scoped objects, on which Argo CD 3.3 hangs. Here it never gets to run them.
#[test]
fn an_application_goes_only_when_told_and_cannot_heal_the_drain() {
    const APPLICATION: &str = "-n @-argocd applications.argoproj.io/a";
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(argo) = ArgoCd::start(&sandbox) else { return };
    let shipped = "{apiVersion: @.test/v1, kind: Widget, metadata: {name: shipped}, spec: {}}";
    let kept = charts::config_map("@", "precious", "annotations: {argocd.argoproj.io/sync-options: Delete=false}");
    let kept = kept.replace("namespace: @, ", "");
    commit(&sandbox, "out", &format!("{{targets: [helm], objects: [{{object: {shipped}}}, {{object: {kept}}}]}}"));
    let before = sandbox.listing();
    assert_eq!(argo.sync("a", "@", "out/chart", "uninstall: {underArgoCD: true}")["phase"], "Succeeded");
    eventually("the Application is in sync", || argo.application("a")["status"]["sync"]["status"] == "Synced");
    let finalizers = ["resources", "pre-delete"].map(|name| format!("{name}-finalizer.argocd.argoproj.io"));
    let policy = json!({"automated": {"selfHeal": true, "prune": true}});
    patch(&sandbox, APPLICATION, &json!({"metadata": {"finalizers": finalizers}, "spec": {"syncPolicy": policy}}));
    sandbox.widget("@", "data");
    let (data, name) = (sandbox.uid("-n @ widgets.@.test/data"), sandbox.fill("Application @-argocd/a"));

    assert_eq!(sandbox.ok("dunnage list -n @ -o json").json()["releases"][0]["managedBy"], name);
    assert_eq!(sandbox.ok("dunnage status a -n @ -o json").json()["managedBy"], name);
    sandbox.run("dunnage upgrade a -n @ --chart repository/out/chart --yes").refuses(&name);
    sandbox.run("dunnage uninstall a -n @ --yes").refuses(&name).says("--gitops delete");
    let owner = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "set", "namespace": "@-argocd"}});
    sandbox.apply(&owner.to_string());
    let uid = sandbox.uid("-n @-argocd applicationsets.argoproj.io/set");
    let owners = json!([{"apiVersion": owner["apiVersion"], "kind": "ApplicationSet", "name": "set", "uid": uid}]);
    patch(&sandbox, APPLICATION, &json!({"metadata": {"ownerReferences": owners}}));
    sandbox.run("dunnage uninstall a -n @ --yes --gitops delete").refuses("ApplicationSet set");
    patch(&sandbox, APPLICATION, &json!({"metadata": {"ownerReferences": null}}));
    assert_eq!(sandbox.uid("-n @ widgets.@.test/data"), data);

    sandbox.ok("dunnage uninstall a -n @ --yes --gitops delete --backup saved.json");
    sandbox.assert_as_before(&before, &["precious", "ApplicationSet"]);
    if is_left_to_full_run() {
        return;
    }
    sandbox.ok("dunnage restore saved.json");
    eventually("Argo CD has it again", || argo.application("a")["status"]["sync"]["status"].is_string());
    sandbox.ok("kubectl wait -n @ widgets.@.test/data --for=condition=Ready --timeout=90s");
}

/// No controller runs here, since the command only reads these Applications.
#[test]
fn a_parent_another_cluster_and_a_hidden_application_stop_the_uninstall() {
    let Some(mut sandbox) = Sandbox::alone(Helm::Four) else { return };
    let _crds = Crds::apply(&sandbox, &[crate::support::argocd::open_crd("argoproj.io", "v1alpha1", "Application")]);
    sandbox.namespace("@-argocd");
    let mark =
        "metadata: {name: operator, annotations: {argocd.argoproj.io/tracking-id: 'a:apps/Deployment:@/operator'}}";
    sandbox.write(
        "all.yaml",
        format!("---\n{}", charts::deployment("operator", 0, "true", "").replace("metadata: {name: operator}", mark)),
    );
    sandbox.ok("kubectl apply -n @ -f all.yaml");
    let uninstall = |sandbox: &Sandbox, flags: &str| {
        sandbox.run(&format!("dunnage uninstall a -n @ --yes --gitops delete {flags}"))
    };
    let application = |sandbox: &Sandbox, name: &str, server: &str, resource: &str| {
        sandbox.apply(&format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: {name}, namespace: @-argocd}}, \
             spec: {{destination: {{server: '{server}', namespace: @}}}}, status: {{resources: [{resource}]}}}}"
        ));
    };
    uninstall(&sandbox, "--manifests all.yaml").refuses("Application a, and that is not in this cluster");

    let deployment = "{group: apps, version: v1, kind: Deployment, namespace: @, name: operator}";
    application(&sandbox, "a", "https://far.example", deployment);
    uninstall(&sandbox, "").refuses("another cluster, https://far.example");

    application(&sandbox, "a", "https://kubernetes.default.svc", deployment);
    let child = "{group: argoproj.io, version: v1alpha1, kind: Application, namespace: @-argocd, name: a}";
    application(&sandbox, "root", "https://kubernetes.default.svc", child);
    uninstall(&sandbox, "").refuses("-argocd/root would put the Application");
    sandbox.run("dunnage uninstall root -n @ --yes --gitops delete").refuses("whose own objects are in no plan");

    sandbox.become_user("admin", "@");
    uninstall(&sandbox, "--manifests all.yaml").refuses("you cannot list Applications");
    sandbox.become_admin();
    sandbox.uid("-n @ deployment/operator");

    sandbox.ok("kubectl delete -n @-argocd applications.argoproj.io --all");
    sandbox.write("crd.yaml", format!("---\n{}", charts::crd("Widget")));
    sandbox.ok("kubectl apply -f crd.yaml");
    let crd = "{group: apiextensions.k8s.io, version: v1, kind: CustomResourceDefinition, name: widgets.@.test}";
    application(&sandbox, "crds", "https://kubernetes.default.svc", crd);
    let hide = |request: &str| if request.contains("/applications") { Answer::Status(403) } else { Answer::Forward };
    let _proxy = Proxy::start(&sandbox, hide);
    let blind = "--manifests all.yaml --manifests crd.yaml --gitops gone --kubeconfig proxy.kubeconfig";
    uninstall(&sandbox, &format!("{blind} --crds delete --dry-run -o json")).reports(
        "CustomResourceDefinition",
        "widgets",
        "kept",
        "one may have it too",
    );
    uninstall(&sandbox, "--manifests all.yaml --manifests crd.yaml --gitops gone").ok().says("crds has it too");
    sandbox.uid(CRD);
    assert!(!sandbox.exists("-n @ deployment/operator"));
}

/// Another project's CRDs, which other tests must not find.
struct Crds(std::process::Command);

impl Crds {
    fn apply(sandbox: &Sandbox, crds: &[String]) -> Self {
        sandbox.write_exactly("foreign-crds.yaml", format!("---\n{}", crds.join("\n---\n")));
        sandbox.ok("kubectl apply --server-side -f foreign-crds.yaml");
        sandbox.ok("kubectl wait -f foreign-crds.yaml --for=condition=Established");
        Self(sandbox.command("kubectl delete -f foreign-crds.yaml --timeout=10s"))
    }

    fn of_flux(sandbox: &Sandbox) -> Option<Self> {
        let all = documents(&sandbox.ok(&format!("{} install --export", given("DUNNAGE_TEST_FLUX")?.display())).stdout);
        let is_wanted = |crd: &&Value| {
            crd["spec"]["names"]["kind"] == "HelmRelease" || crd["spec"]["names"]["kind"] == "Kustomization"
        };
        Some(Self::apply(sandbox, &all.iter().filter(is_wanted).map(Value::to_string).collect::<Vec<_>>()))
    }
}

impl Drop for Crds {
    fn drop(&mut self) {
        let _ = self.0.output();
    }
}

/// Flux's controllers do not run, so the test writes what they would.
#[test]
fn flux_is_suspended_for_the_drain_and_its_records_are_found_in_another_namespace() {
    const RELEASE: &str = "-n @-flux helmrelease/a";
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let Some(_crds) = Crds::of_flux(&sandbox) else { return };
    sandbox.namespace("@-flux");
    let set = [charts::crd("Widget"), charts::operator(charts::RECONCILES)].join("\n---\n");
    charts::chart(&sandbox, "chart", &[("templates/all.yaml", &set)]);
    // What Helm would delete, if it took the records' namespace for the release's.
    sandbox.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: @-flux}}");
    let before = sandbox.listing();
    sandbox.ok("helm install @-a chart -n @");
    let mut record = sandbox.get("-n @ secret/sh.helm.release.v1.@-a.v1");
    let (name, labels) = (&record["metadata"]["name"], &record["metadata"]["labels"]);
    record["metadata"] = json!({"name": name, "labels": labels, "namespace": "@-flux"});
    sandbox.apply(&record.to_string());
    sandbox.ok("kubectl delete -n @ secret/sh.helm.release.v1.@-a.v1");
    let metadata = "metadata: {name: a, namespace: @-flux, finalizers: [finalizers.fluxcd.io]}";
    let spec = "{interval: 1m, targetNamespace: @, chartRef: {kind: OCIRepository, name: a}}";
    sandbox.apply(&format!("{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, {metadata}, spec: {spec}}}"));
    next_second();
    sandbox.plant_widget("@", "held", "finalizers: [example.com/cleanup]");
    let name = sandbox.fill("HelmRelease @-flux/a");

    assert_eq!(sandbox.ok("dunnage list -n @ -o json").json()["releases"][0]["managedBy"], name);
    sandbox.run("dunnage upgrade @-a -n @ --chart chart --yes").refuses(&name);
    sandbox.run("dunnage rollback @-a -n @ --yes").refuses(&name);
    sandbox.run("dunnage uninstall @-a -n @-flux --yes").refuses("holds only the records");
    let uninstall = |flags: &str| sandbox.run(&format!("dunnage uninstall @-a -n @ --yes --elsewhere delete {flags}"));
    uninstall("--gitops delete --timeout 2s").exits(3);
    assert_eq!(sandbox.get(RELEASE)["spec"]["suspend"], true);
    uninstall("").refuses(&name).says("--gitops delete");
    sandbox.ok("dunnage recover @-a -n @ --yes");
    assert_eq!(sandbox.get(RELEASE)["spec"]["suspend"], Value::Null);
    uninstall("--gitops delete --strip-finalizers").ok();
    sandbox.assert_as_before(&before, &[]);

    let spec = "{interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: a}}";
    sandbox.apply(&format!(
        "{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, {metadata}, spec: {spec}}}"
    ));
    let mut entries = Vec::new();
    let applied = documents(&sandbox.fill(&format!("---\n{set}"))).into_iter().map(|mut object| {
        let is_namespaced = !object["kind"].as_str().unwrap().starts_with(['C']);
        let namespace = if is_namespaced { "@" } else { "" };
        object["metadata"]["namespace"] = namespace.into();
        object["metadata"]["labels"] =
            json!({"kustomize.toolkit.fluxcd.io/name": "a", "kustomize.toolkit.fluxcd.io/namespace": "@-flux"});
        let api_version = object["apiVersion"].as_str().unwrap();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let (name, kind) = (object["metadata"]["name"].as_str().unwrap(), object["kind"].as_str().unwrap());
        entries.push(json!({"id": format!("{namespace}_{name}_{group}_{kind}"), "v": version}));
        object.to_string()
    });
    sandbox.apply_as("kustomize-controller", &applied.collect::<Vec<_>>().join("\n---\n"));
    let status = json!({"status": {"inventory": {"entries": entries}}});
    patch(&sandbox, "-n @-flux kustomization/a --subresource=status", &status);
    sandbox.run("dunnage uninstall a -n @ --yes").refuses(&sandbox.fill("Kustomization @-flux/a"));
    sandbox.uid(CRD);
    sandbox.ok("dunnage uninstall a -n @ --yes --gitops delete");
    sandbox.assert_as_before(&before, &[]);
}
