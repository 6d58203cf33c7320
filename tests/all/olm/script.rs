//! Plays OLM's part on an API server that has only its CRDs, and leaves behind what real OLM leaves.

use serde_json::{Value, json};

use crate::support::{Output, Sandbox, corpus, documents, eventually, overlay, project};

/// OLM's CRDs, for as long as it lives.
pub struct Apis<'a>(&'a Sandbox, std::path::PathBuf);

impl<'a> Apis<'a> {
    pub fn install(sandbox: &'a Sandbox) -> Option<Self> {
        Some(Self::of(sandbox, corpus()?.join("olm-crds")))
    }

    pub fn of(sandbox: &'a Sandbox, folder: std::path::PathBuf) -> Self {
        let apis = Self(sandbox, folder);
        Output::of(sandbox.command("kubectl create -f").arg(&apis.1)).ok();
        Output::of(sandbox.command("kubectl wait --for=condition=Established -f").arg(&apis.1)).ok();
        apis
    }
}

impl Drop for Apis<'_> {
    fn drop(&mut self) {
        Output::of(self.0.command("kubectl delete -f").arg(&self.1));
    }
}

pub fn bundle(sandbox: &Sandbox, folder: &str) -> (Value, Vec<Value>) {
    let files = std::fs::read_dir(sandbox.path(&format!("{folder}/bundle/manifests"))).unwrap();
    let mut objects: Vec<_> =
        files.flat_map(|file| documents(&std::fs::read_to_string(file.unwrap().path()).unwrap())).collect();
    let csv = objects.iter().position(|object| object["kind"] == "ClusterServiceVersion").unwrap();
    (objects.remove(csv), objects)
}

pub fn apply(sandbox: &Sandbox, flags: &str, objects: &[Value], metadata: &Value) {
    let stream = objects.iter().cloned().map(|mut object| {
        overlay(&mut object["metadata"], metadata);
        format!("---\n{object}\n")
    });
    sandbox.write_exactly("olm.yaml", stream.collect::<String>());
    sandbox.ok(&format!(
        "kubectl apply --server-side --force-conflicts --field-manager=olm --validate=strict -n @ {flags} -f olm.yaml"
    ));
}

pub fn set_status(sandbox: &Sandbox, what: &str, status: &Value) {
    Output::of(
        sandbox
            .command(&format!("kubectl patch -n @ {what} --subresource=status --type=merge -p"))
            .arg(json!({"status": status}).to_string()),
    )
    .ok();
}

pub fn owner(object: &Value) -> Value {
    json!([{"apiVersion": object["apiVersion"], "kind": object["kind"], "name": object["metadata"]["name"], "uid": object["metadata"]["uid"]}])
}

/// The account, role, binding and Deployment of a CSV. `role` is `Role` or `ClusterRole`.
pub fn runtime(sandbox: &Sandbox, csv: &Value, role: &str, targets: &str) -> Vec<Value> {
    let install = &csv["spec"]["install"]["spec"];
    let (account, entry, rbac) =
        (&install["permissions"][0]["serviceAccountName"], &install["deployments"][0], "rbac.authorization.k8s.io/v1");
    let mut spec = entry["spec"].clone();
    spec["template"]["metadata"]["annotations"] = csv["metadata"]["annotations"].clone();
    spec["template"]["metadata"]["annotations"]["olm.targetNamespaces"] = json!(targets);
    let subjects = json!([{"kind": "ServiceAccount", "name": account, "namespace": sandbox.tag}]);
    vec![
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}),
        json!({
            "apiVersion": rbac,
            "kind": role,
            "metadata": {"name": account},
            "rules": install["permissions"][0]["rules"],
        }),
        json!({
            "apiVersion": rbac,
            "kind": format!("{role}Binding"),
            "metadata": {"name": account},
            "roleRef": {"kind": role, "name": account},
            "subjects": subjects,
        }),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": entry["name"]}, "spec": spec}),
    ]
}

/// Plays OLM v0 for one version, and ends its CSV in `phase`.
pub fn play_v0(sandbox: &Sandbox, folder: &str, phase: &str) {
    eventually("there is a Subscription", || sandbox.exists("-n @ subscription/a"));
    let (subscription, (csv, objects)) = (sandbox.get("-n @ subscription/a"), bundle(sandbox, folder));
    let (name, plan) = (csv["metadata"]["name"].as_str().unwrap(), format!("installplan/install-{folder}"));
    let spec = json!({"approval": "Manual", "approved": false, "clusterServiceVersionNames": [name]});
    apply(
        sandbox,
        "",
        &[json!({
            "apiVersion": csv["apiVersion"],
            "kind": "InstallPlan",
            "metadata": {"name": format!("install-{folder}")},
            "spec": spec,
        })],
        &json!({"ownerReferences": owner(&subscription)}),
    );
    set_status(sandbox, &plan, &json!({"phase": "RequiresApproval", "catalogSources": []}));
    set_status(
        sandbox,
        "subscription/a",
        &json!({
            "currentCSV": name,
            "installPlanRef": {"name": format!("install-{folder}")},
            "lastUpdated": "2026-01-01T00:00:00Z",
        }),
    );
    eventually("the plan is approved", || sandbox.get(&format!("-n @ {plan}"))["spec"]["approved"] == true);

    let operator = sandbox.fill("@.@");
    apply(sandbox, "", &objects, &json!({}));
    sandbox.ok(&format!("kubectl label --overwrite crd/widgets.@.test operators.coreos.com/{operator}="));
    apply(sandbox, "", std::slice::from_ref(&csv), &json!({"annotations": {"olm.targetNamespaces": sandbox.tag}}));
    let live = sandbox.get(&format!("-n @ csv/{name}"));
    let labels = |kind: &str, owner: &str| {
        json!({
            "olm.owner": owner,
            "olm.owner.kind": kind,
            "olm.owner.namespace": sandbox.tag,
        })
    };
    apply(
        sandbox,
        "",
        &runtime(sandbox, &csv, "Role", &sandbox.tag),
        &json!({"ownerReferences": owner(&live), "labels": labels("ClusterServiceVersion", name)}),
    );
    let cluster_role = |name: &str| {
        [json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": sandbox.fill(name)},
        })]
    };
    let group = sandbox.get("-n @ operatorgroups")["items"][0]["metadata"]["name"].take();
    apply(
        sandbox,
        "",
        &cluster_role("olm.og.@.admin"),
        &json!({"labels": labels("OperatorGroup", group.as_str().unwrap())}),
    );
    apply(
        sandbox,
        "",
        &cluster_role("widgets.@.test-v1-admin"),
        &json!({"ownerReferences": owner(&sandbox.get("crd/widgets.@.test"))}),
    );
    apply(
        sandbox,
        "",
        &[json!({"apiVersion": "operators.coreos.com/v1", "kind": "Operator", "metadata": {"name": operator}})],
        &json!({}),
    );
    sandbox.run("kubectl create rolebinding @-manager-service-auth-reader -n kube-system --role=extension-apiserver-authentication-reader --serviceaccount=@:@-manager");
    let step = |object: &Value| {
        let api = object["apiVersion"].as_str().unwrap();
        let (group, version) = api.split_once('/').unwrap_or(("", api));
        let resource = json!({
            "group": group,
            "version": version,
            "kind": object["kind"],
            "name": object["metadata"]["name"],
            "sourceName": "",
            "sourceNamespace": "",
        });
        json!({"resolving": name, "status": "Created", "resource": resource})
    };
    set_status(
        sandbox,
        &plan,
        &json!({"phase": "Complete", "plan": objects.iter().chain([&csv]).map(step).collect::<Value>()}),
    );
    if let Some(replaced) = subscription["status"]["installedCSV"].as_str() {
        sandbox.ok(&format!("kubectl delete -n @ csv/{replaced}"));
    }
    set_status(sandbox, "subscription/a", &json!({"installedCSV": name}));
    set_status(
        sandbox,
        &format!("csv/{name}"),
        &json!({"phase": phase, "reason": "Scripted", "message": "as the test says"}),
    );
}

pub fn try_bundles(sandbox: &Sandbox) {
    for example in std::fs::read_dir(project("bundles")).unwrap() {
        Output::of(
            sandbox
                .command("kubectl create -n @ --dry-run=server --validate=strict -f")
                .arg(example.unwrap().path().join("bundle/manifests")),
        )
        .ok();
    }
}

pub fn while_playing(sandbox: &Sandbox, line: &str, play: impl FnOnce()) -> Output {
    let workspace = &**sandbox;
    std::thread::scope(|scope| {
        let command = scope.spawn(|| workspace.run(line));
        play();
        command.join().unwrap()
    })
}
