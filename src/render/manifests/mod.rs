//! The model as plain YAML: what the chart gives at its defaults, with cert-manager's certificates and without hooks.

mod checks;
mod extras;
mod kustomization;
mod marker;
mod rbac;
mod release;
mod webhooks;
mod workloads;

use anyhow::Result;
use serde_json::{Value, json};

pub use self::{checks::check_expressible, release::Release};
use crate::{
    files::Files,
    model::{Model, placeholder},
    object::{
        certificate,
        json::Json,
        kinds,
        manifests::{CRDS, INSTALL, KUSTOMIZATION, RESOURCES, heading},
        yaml,
        yaml_writer::is_odd,
    },
};

/// kubectl applies a file from top to bottom, so each object follows what it needs. What intercepts requests comes
/// last, since it would refuse the others while its pod is not there.
fn rank(object: &Value) -> u8 {
    match object.kind() {
        "Namespace" => 0,
        kinds::CRD => 1,
        "ServiceAccount" => 2,
        "Role" | "ClusterRole" => 3,
        "RoleBinding" | "ClusterRoleBinding" => 4,
        "APIService" | "ValidatingAdmissionPolicyBinding" | "MutatingAdmissionPolicyBinding" => 7,
        kind if kinds::WEBHOOK_CONFIGURATIONS.contains(&kind) => 7,
        _ if kinds::pod_template(object).is_some() => 6,
        _ => 5,
    }
}

/// In order, with the release's names still as placeholders.
fn objects(release: &Release) -> Vec<Value> {
    let mut objects = rbac::aggregated_roles(release);
    for workload in &release.defaults.workloads() {
        objects.extend(rbac::of_workload(release, workload));
        objects.extend(workloads::objects(release, workload));
    }
    objects.extend(release.defaults.accounts().iter().flat_map(|account| rbac::of_account(release, account)));
    objects.extend(webhooks::objects(release));
    objects.extend(extras::shipped(release));
    let is_own = |object: &Value| object.kind() == "Namespace" && release.fill_text(object.name()) == release.namespace;
    // `kubectl delete -f` would otherwise try to take one of Kubernetes's own.
    let is_built_in = release.namespace == "default" || release.namespace.starts_with("kube-");
    if !is_built_in && !objects.iter().any(is_own) {
        objects.push(release.cluster_object("v1", "Namespace", placeholder::NAMESPACE, json!({})));
    }
    objects.iter_mut().for_each(|object| release.defaults.fill_values(object));
    objects.extend(extras::crds(release));
    workloads::restart_on_change(release, &mut objects);
    objects.sort_by_key(rank);
    objects
}

/// Lines that no name in them can end.
fn comment(lines: Vec<String>) -> String {
    lines.into_iter().map(|line| format!("# {}\n", line.replace(is_odd, " "))).collect()
}

/// What whoever applies `install.yaml` must know.
fn instructions(release: &Release, install: &[Value], has_resources: bool) -> Vec<String> {
    let mut lines = vec![format!("Install it with: kubectl apply --server-side -f {INSTALL}")];
    if install.iter().any(certificate::is_of_cert_manager) {
        lines.push("It needs cert-manager in the cluster.".to_owned());
    }
    if has_resources {
        lines.push(format!("Once the operator runs, apply {RESOURCES} too."));
    }
    lines.extend(extras::omissions(release).into_iter().map(|omission| format!("Left out: {}.", omission.what)));
    lines
}

/// The folder `manifests`.
pub fn render(model: &Model) -> Result<Files> {
    let release = Release::of(model);
    let mut objects = objects(&release);
    let has_resources = objects.iter().any(|object| release.is_of_own_kind(object));
    let sources = if has_resources { &[INSTALL, RESOURCES][..] } else { &[INSTALL] };
    let kustomization = kustomization::build(&release, sources, &objects);
    objects.iter_mut().for_each(|object| release.fill(object));
    // It dates the release, so it comes before all that runs.
    let first = objects.partition_point(|object| rank(object) <= 1);
    objects.insert(first, marker::object(&release, &objects));
    // kubectl looks every kind up before it applies the first object, so a CRD's resources need a file of their own.
    let (resources, install): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| release.is_of_own_kind(it));

    let mut files = Files::default();
    let mut add = |file: &str, notes: Vec<String>, body: String| {
        files.add(format!("manifests/{file}"), heading(&model.spec.name, &model.spec.version) + &comment(notes) + &body)
    };
    // The CRDs are most of the text, so each is written once for both files.
    let (mut whole, mut crds) = (String::new(), String::new());
    for object in &install {
        let text = yaml::write_stream([object])?;
        if object.kind() == kinds::CRD {
            crds += &text;
        }
        whole += &text;
    }
    add(INSTALL, instructions(&release, &install, has_resources), whole)?;
    let about =
        if crds.is_empty() { "It has no CRDs.".into() } else { format!("The CRDs alone. {INSTALL} has them too.") };
    add(CRDS, vec![about], crds)?;
    if has_resources {
        add(RESOURCES, vec![format!("Apply these after {INSTALL}.")], yaml::write_stream(&resources)?)?;
    }
    add(KUSTOMIZATION, kustomization.notes, yaml::write(&kustomization.document)?)?;
    Ok(files)
}
