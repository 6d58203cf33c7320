//! OLM v1: a ClusterCatalog, an installer ServiceAccount that may do only what the bundle needs, and a ClusterExtension.

use std::{collections::BTreeSet, time::Instant};

use anyhow::{Result, bail};
use async_trait::async_trait;
use futures::StreamExt;
use serde_json::{Value, json};

use crate::{
    change::{Findings, others, wait},
    cluster::readiness,
    installer::olm::deploy::{Api, OlmDeployment},
    object::{
        json::{Json, merge},
        kinds,
        kinds::{ObjectId, RBAC_API},
        meta::Meta,
        rbac,
        release::{ReleaseId, Watched},
    },
    spec::Rule,
};

pub const V1: &str = "olm.operatorframework.io";
const V1_API: &str = "olm.operatorframework.io/v1";

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::new(V1_API, "ClusterExtension", None, &release.name)
}

pub struct Extension<'a> {
    pub release: ReleaseId,
    pub package: &'a str,
    /// The one that is installed.
    pub version: Option<&'a str>,
    pub is_installed: bool,
    pub watched: Watched,
}

impl<'a> Extension<'a> {
    pub fn of(object: &'a Value) -> Self {
        let spec = &object["spec"];
        Self {
            release: ReleaseId::new(spec["namespace"].text(), object.name()),
            package: spec["source"]["catalog"]["packageName"].text(),
            version: object["status"]["install"]["bundle"]["version"].as_str(),
            is_installed: readiness::condition(object, "Installed", "True").is_some(),
            watched: Watched::parse(spec["config"]["inline"]["watchNamespace"].text()),
        }
    }
}

pub struct Extensions;

#[async_trait(?Send)]
impl Api for Extensions {
    fn id(&self, release: &ReleaseId) -> ObjectId {
        id(release)
    }

    fn package_of<'v>(&self, installed: &'v Value) -> &'v str {
        Extension::of(installed).package
    }

    async fn default_targets(&self, _: &OlmDeployment<'_>, _: bool) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn check(&self, deployment: &OlmDeployment<'_>, findings: &mut Findings) -> Result<()> {
        check(deployment, findings).await;
        Ok(())
    }

    async fn deploy(&self, deployment: &OlmDeployment<'_>) -> Result<()> {
        deploy(deployment).await
    }
}

async fn check(deployment: &OlmDeployment<'_>, findings: &mut Findings) {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    for obstacle in crate::render::bundle::obstacles_to_v1(deployment.model) {
        findings.error(format!("OLM v1 would refuse the bundle: {obstacle}. Use OLM v0 or Helm"));
    }
    if !deployment.targets.is_empty() {
        findings.error("OLM v1 installs for every namespace. Remove watch.namespaces");
    }
    if request.catalog.image.is_none() {
        findings.error("OLM v1 reads only images. Run `dunnage publish`, and name its catalog image with --catalog");
    }
    others::check_permissions(
        cluster,
        &[("create", V1, "clustercatalogs", None), ("create", V1, "clusterextensions", None)],
        findings,
    )
    .await;
    for object in objects(deployment) {
        let id = ObjectId::of(&object);
        match cluster.get(&id).await {
            Ok(Some(live)) if !Meta::of(&live).is_created_for(&request.release) => {
                findings.error(format!("{id}: it exists, and is someone else's. Choose another release name"))
            }
            Ok(_) => {}
            Err(error) => findings.error(format!("{id}: cannot tell whether it is someone else's: {error}")),
        }
    }
}

/// The installer's rules for the whole cluster, and for the namespace.
fn installer_rules(deployment: &OlmDeployment<'_>) -> (Vec<Value>, Vec<Value>) {
    let install = &deployment.manifests[0]["spec"]["install"]["spec"];
    let (collection, member) = (["create", "list", "watch"], ["get", "update", "patch", "delete"]);
    let all = [&collection[..], &member].concat();
    let mut cluster =
        vec![Rule::new(V1, &["clusterextensions/finalizers"], &["update"]).named(&deployment.request.release.name)];
    // OLM generates the names of these, so they cannot be listed.
    cluster.push(Rule::new("rbac.authorization.k8s.io", &["clusterroles", "clusterrolebindings"], &all));
    // Under AllNamespaces OLM lets the operator read namespaces.
    cluster.push(Rule::new("", &["namespaces"], &["get", "list", "watch"]));
    let mut own = Vec::new();
    if !deployment.model.bundle_webhooks.is_empty() {
        cluster.push(Rule::new(
            "admissionregistration.k8s.io",
            &["validatingwebhookconfigurations", "mutatingwebhookconfigurations"],
            &all,
        ));
        own.extend([
            Rule::new("", &["services"], &all),
            Rule::new("cert-manager.io", &["certificates", "issuers"], &all),
        ]);
    }
    let expected = deployment.expected_objects(&deployment.manifests[0]);
    let ids: BTreeSet<_> = deployment.manifests.iter().skip(1).chain(&expected).map(ObjectId::of).collect();
    for id in &ids {
        let plural = kinds::guess_plural(&id.kind);
        let rules = if kinds::is_cluster_scoped(id.group(), &id.kind) { &mut cluster } else { &mut own };
        for rule in
            [Rule::new(id.group(), &[&plural], &collection), Rule::new(id.group(), &[&plural], &member).named(&id.name)]
        {
            rules.extend((!rules.contains(&rule)).then_some(rule));
        }
    }
    // One can grant only what one has.
    let rules_of = |holders: Vec<&Value>| {
        holders.into_iter().flat_map(|holder| holder["rules"].list().to_vec()).collect::<Vec<_>>()
    };
    let roles = |kind: &'static str| deployment.manifests.iter().filter(move |object| object.kind() == kind);
    let granted =
        install["permissions"].list().iter().chain(install["clusterPermissions"].list()).chain(roles("ClusterRole"));
    (
        [json!(cluster).list(), &rules_of(granted.collect())].concat(),
        [json!(own).list(), &rules_of(roles("Role").collect())].concat(),
    )
}

/// In the order of creation.
fn objects(deployment: &OlmDeployment<'_>) -> Vec<Value> {
    let request = &deployment.request;
    let (release, spec) = (&request.release, &deployment.model.spec);
    let installer = format!("{}-installer", release.name);
    let (cluster_rules, own_rules) = installer_rules(deployment);
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": deployment.metadata(&installer, true)})];
    for (kind, namespaced, rules) in [("ClusterRole", false, cluster_rules), ("Role", true, own_rules)] {
        objects.push(json!({
            "apiVersion": RBAC_API,
            "kind": kind,
            "metadata": deployment.metadata(&installer, namespaced),
            "rules": rules,
        }));
        let mut binding = rbac::binding(kind, &installer, &installer, Some(&release.namespace));
        merge(&mut binding["metadata"], &deployment.metadata(&installer, namespaced));
        objects.push(binding);
    }
    let catalog = format!("{}-catalog", release.name);
    let image = json!({"source": {"type": "Image", "image": {"ref": request.catalog.image}}});
    objects.push(json!({
        "apiVersion": V1_API,
        "kind": "ClusterCatalog",
        "metadata": deployment.metadata(&catalog, false),
        "spec": image,
    }));
    let source = json!({
        "packageName": spec.name,
        "version": spec.version,
        "selector": {"matchLabels": {format!("{V1}/metadata.name"): catalog}},
    });
    let extension = json!({
        "namespace": release.namespace,
        "serviceAccount": {"name": installer},
        "source": {"sourceType": "Catalog", "catalog": source},
    });
    objects.push(json!({
        "apiVersion": V1_API,
        "kind": "ClusterExtension",
        "metadata": deployment.metadata(&release.name, false),
        "spec": extension,
    }));
    objects
}

async fn deploy(deployment: &OlmDeployment<'_>) -> Result<()> {
    let (session, request) = (deployment.session, &deployment.request);
    let cluster = &session.cluster;
    for object in objects(deployment) {
        deployment.create_or_update(&object).await?;
    }
    if request.options.no_wait {
        return Ok(());
    }
    let (id, started) = (id(&request.release), Instant::now());
    let mut changes = cluster.changes([(V1, "ClusterExtension", None)]);
    loop {
        let extension = cluster.get(&id).await?.unwrap_or_default();
        let Extension { version, is_installed, .. } = Extension::of(&extension);
        if is_installed && version == Some(&deployment.model.spec.version) {
            return wait::until_ready(session, &deployment.workloads()).await;
        }
        let is_current = |condition: &&Value| {
            condition["type"] == "Progressing" && condition["observedGeneration"] == extension["metadata"]["generation"]
        };
        let progress = extension["status"]["conditions"].list().iter().find(is_current);
        let state = progress.map_or("it has not begun".into(), readiness::explain);
        if progress.is_some_and(|progress| progress["status"] == "False") {
            bail!("OLM failed to install the {id}: {state}");
        }
        deployment.keep_waiting(started, &format!("the {id}"), &state)?;
        changes.next().await;
    }
}
