//! OLM v0: a CatalogSource, an OperatorGroup and a Subscription.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    OWN_CRDS, V0,
    catalog_server::{catalog_text, serve_catalog},
    deploy::Deployment,
    install_plans::follow,
};
use crate::{
    lifecycle::{ReleaseId, preflight, preflight::Findings},
    object::{
        json::Json,
        kinds::{ObjectId, key},
        olm::{API, CSV, ORIGINALS},
    },
    render::bundle::channels,
};

const CONFIG_MAP_LIMIT: usize = 1_000_000;

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::new(API, "Subscription", &release.namespace, &release.name)
}

/// Empty for every namespace.
pub fn targets_of(group: &Value) -> Vec<String> {
    let listed = if group["spec"]["selector"].is_blank() {
        &group["spec"]["targetNamespaces"]
    } else {
        &group["status"]["namespaces"]
    };
    let mut targets: Vec<_> = listed.texts().filter(|name| !name.is_empty()).map(str::to_owned).collect();
    targets.sort();
    targets
}

pub async fn check(deployment: &Deployment<'_>, findings: &mut Findings) -> Result<()> {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    let (namespace, package) = (request.release.namespace.as_str(), &request.model.spec.name);
    let needs = [("create", "catalogsources"), ("create", "subscriptions"), ("patch", "installplans")]
        .map(|(verb, resource)| (verb, V0, resource, namespace));
    preflight::check_permissions(cluster, &needs, findings).await;
    let show = |targets: &[String]| if targets.is_empty() { "every namespace".to_owned() } else { targets.join(", ") };
    match cluster.list(V0, "OperatorGroup", namespace, "").await?.as_slice() {
        [] => {}
        [group] if targets_of(group) == deployment.targets => {}
        [group] => findings.error(format!(
            "{}: it targets {}, and this release is to watch {}. Use another namespace, or change the group",
            ObjectId::of(group),
            show(&targets_of(group)),
            show(&deployment.targets)
        )),
        _ => findings.error(format!(
            "the namespace {namespace} has several OperatorGroups, and OLM needs exactly one. Remove the others"
        )),
    }
    for target in deployment.targets.iter().filter(|target| *target != namespace) {
        if cluster.get(&ObjectId::new("v1", "Namespace", "", target)).await.is_ok_and(|found| found.is_none()) {
            findings.error(format!("the watched namespace {target} does not exist. Create it"));
        }
    }
    for other in cluster
        .list(V0, "Subscription", namespace, "")
        .await?
        .iter()
        .filter(|other| other["spec"]["name"] == *package && other.name() != request.release.name)
    {
        findings.error(format!("{}: it already installs {package} here. Upgrade that release", ObjectId::of(other)));
    }
    let csvs = cluster.list_as(V0, CSV, namespace, ORIGINALS, |csv| ObjectId::of(&csv)).await?;
    // Undoing a failed install would take it for its own.
    let is_same = |csv: &&ObjectId| {
        [package, &request.release.name].iter().any(|name| csv.name.starts_with(&format!("{name}.v")))
    };
    for csv in csvs.iter().filter(is_same).filter(|_| !deployment.is_upgrade()) {
        findings.error(format!("{csv}: this operator already runs here. Uninstall it first"));
    }
    if request.catalog.image.is_none()
        && request.catalog.address.is_none()
        && catalog_text(deployment)?.len() > CONFIG_MAP_LIMIT
    {
        findings.error("the catalog is too large to serve from a ConfigMap. Run `dunnage publish`, and name its catalog image with --catalog");
    }
    Ok(())
}

pub async fn deploy(deployment: &Deployment<'_>) -> Result<()> {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    let (release, package) = (&request.release, &request.model.spec.name);
    let mut source = json!({
        "apiVersion": API,
        "kind": "CatalogSource",
        "metadata": deployment.metadata(&format!("{}-catalog", release.name), true),
        "spec": {"sourceType": "grpc"},
    });
    let live = cluster.get(&ObjectId::of(&source)).await?;
    ensure!(
        live.as_ref().is_none_or(|live| live.annotation(key::CREATED_FOR) == release.to_string()),
        "the {} is someone else's: choose another release name",
        ObjectId::of(&source)
    );
    match (&request.catalog.image, &request.catalog.address) {
        // `extractContent` lets OLM serve an image that holds only data.
        (Some(image), _) => {
            source["spec"] = json!({
                "sourceType": "grpc",
                "image": image,
                "grpcPodConfig": {"securityContextConfig": "restricted", "extractContent": {"catalogDir": "/configs"}},
            })
        }
        (None, Some(address)) => source["spec"]["address"] = json!(address),
        (None, None) => {
            let owner = match live {
                Some(live) => live,
                None => deployment.apply(&source).await?,
            };
            source["spec"]["address"] = json!(serve_catalog(deployment, &owner).await?);
        }
    }
    deployment.apply(&source).await?;
    if cluster.list(V0, "OperatorGroup", &release.namespace, "").await?.is_empty() {
        let spec = json!({"targetNamespaces": deployment.targets}).without_blanks();
        deployment
            .apply(&json!({
                "apiVersion": "operators.coreos.com/v1",
                "kind": "OperatorGroup",
                "metadata": deployment.metadata(&release.name, true),
                "spec": spec,
            }))
            .await?;
    }
    let mut metadata = deployment.metadata(&release.name, true);
    let own = deployment.crds.iter().filter(|change| {
        change.live.as_ref().is_none_or(|live| {
            live["metadata"]["labels"][key::PACKAGE] == *package
                || request.options.crds == Some(crate::lifecycle::change::CrdPolicy::Adopt)
        })
    });
    let own = own.map(|change| change.new.name()).collect::<Vec<_>>().join(",");
    metadata["annotations"][OWN_CRDS] =
        json!(deployment.installed.as_ref().map_or(own.as_str(), |installed| installed.annotation(OWN_CRDS)));
    let starting = deployment
        .installed
        .as_ref()
        .map_or(deployment.manifests[0].name(), |installed| installed["spec"]["startingCSV"].text());
    let spec = json!({
        "name": package,
        "channel": channels(request.model)[0],
        "source": source.name(),
        "sourceNamespace": release.namespace,
        "installPlanApproval": "Manual",
        "startingCSV": starting,
    });
    deployment
        .apply(&json!({"apiVersion": API, "kind": "Subscription", "metadata": metadata, "spec": spec.without_blanks()}))
        .await?;
    follow(deployment).await
}
