//! OLM v0: a CatalogSource, an OperatorGroup and a Subscription.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::{Value, json};

use super::{
    catalog_server::{Content, catalog_text, serve_catalog},
    install_plans::follow,
    views::{OWN_CRDS, Subscription, targets_of},
};
use crate::{
    change::{CrdPolicy, Findings, crds::CrdChange, others},
    installer::{
        Deployment,
        olm::deploy::{Api, OlmDeployment},
    },
    model::Mode,
    object::{
        json::Json,
        kinds::{ObjectId, key},
        meta::Meta,
        olm::{API, CSV, GROUP, ORIGINALS},
        release::ReleaseId,
    },
    render::bundle::channels,
};

const CONFIG_MAP_LIMIT: usize = 1_000_000;

pub struct Subscriptions;

#[async_trait(?Send)]
impl Api for Subscriptions {
    fn id(&self, release: &ReleaseId) -> ObjectId {
        Subscription::id(release)
    }

    fn package_of<'v>(&self, installed: &'v Value) -> &'v str {
        installed["spec"]["name"].text()
    }

    fn running_csv(&self, installed: &Value) -> Option<ObjectId> {
        Subscription::of(installed).installed_csv_id()
    }

    async fn default_targets(&self, deployment: &OlmDeployment<'_>, is_unsaid: bool) -> Result<Vec<String>> {
        let namespace = &deployment.request.release.namespace;
        Ok(match deployment.session.cluster.list(GROUP, "OperatorGroup", Some(namespace), None).await?.as_slice() {
            [group] if is_unsaid => targets_of(group),
            _ if deployment.model.bundle_modes.contains(&Mode::OwnNamespace) => vec![namespace.clone()],
            _ => Vec::new(),
        })
    }

    async fn check(&self, deployment: &OlmDeployment<'_>, findings: &mut Findings) -> Result<()> {
        check(deployment, findings).await
    }

    async fn deploy(&self, deployment: &OlmDeployment<'_>) -> Result<()> {
        let source = apply_catalog_source(deployment).await?;
        subscribe(deployment, &source).await?;
        follow(deployment).await
    }
}

async fn check(deployment: &OlmDeployment<'_>, findings: &mut Findings) -> Result<()> {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    let (namespace, package) = (request.release.namespace.as_str(), &deployment.model.spec.name);
    let needs = [("create", "catalogsources"), ("create", "subscriptions"), ("patch", "installplans")]
        .map(|(verb, resource)| (verb, GROUP, resource, Some(namespace)));
    others::check_permissions(cluster, &needs, findings).await;
    let show = |targets: &[String]| if targets.is_empty() { "every namespace".to_owned() } else { targets.join(", ") };
    match cluster.list(GROUP, "OperatorGroup", Some(namespace), None).await?.as_slice() {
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
        if cluster.get(&ObjectId::of_namespace(target)).await.is_ok_and(|found| found.is_none()) {
            findings.error(format!("the watched namespace {target} does not exist. Create it"));
        }
    }
    for other in Subscription::list(cluster, Some(namespace)).await? {
        if other.package == *package && other.meta.id.name != request.release.name {
            findings.error(format!("{}: it already installs {package} here. Upgrade that release", other.meta.id));
        }
    }
    let csvs = cluster.list_as(GROUP, CSV, Some(namespace), Some(ORIGINALS), |csv| ObjectId::of(&csv)).await?;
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

/// Gives its name.
async fn apply_catalog_source(deployment: &OlmDeployment<'_>) -> Result<String> {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    let release = &request.release;
    let mut source = json!({
        "apiVersion": API,
        "kind": "CatalogSource",
        "metadata": deployment.metadata(&format!("{}-catalog", release.name), true),
        "spec": {"sourceType": "grpc"},
    });
    let live = cluster.get(&ObjectId::of(&source)).await?;
    ensure!(
        live.as_ref().is_none_or(|live| Meta::of(live).is_created_for(release)),
        "the {} is someone else's: choose another release name",
        ObjectId::of(&source)
    );
    let served = match (&request.catalog.image, &request.catalog.address) {
        (Some(image), _) => {
            // `extractContent` lets OLM serve an image that holds only data.
            let mut pulled = source.clone();
            pulled["spec"] = json!({
                "sourceType": "grpc",
                "image": image,
                "grpcPodConfig": {"securityContextConfig": "restricted", "extractContent": {"catalogDir": "/configs"}},
            });
            // Up to OpenShift 4.19, OLM demands a `cacheDir` too, with a cache that its own opm has built.
            if !cluster.apply(&pulled, "dunnage", true).await.is_err_and(|error| error.code == 422) {
                let applied = deployment.create_or_update(&pulled).await?;
                if live.is_some_and(|live| live["spec"]["image"] == *image) && request.catalog.has_moving_tag() {
                    pull_again(deployment, &applied).await?;
                }
                return Ok(applied.name().to_owned());
            }
            Content::Image(image)
        }
        (None, Some(address)) => {
            source["spec"]["address"] = json!(address);
            return Ok(deployment.create_or_update(&source).await?.name().to_owned());
        }
        (None, None) => Content::Text(catalog_text(deployment)?),
    };
    let owner = match live {
        Some(live) => live,
        None => deployment.create_or_update(&source).await?,
    };
    source["spec"]["address"] = json!(serve_catalog(deployment, &owner, &served).await?);
    Ok(deployment.create_or_update(&source).await?.name().to_owned())
}

/// OLM makes the CatalogSource's pod anew, and so pulls its tag.
async fn pull_again(deployment: &OlmDeployment<'_>, source: &Value) -> Result<()> {
    let (cluster, selector) = (&deployment.session.cluster, format!("olm.catalogSource={}", source.name()));
    let pods = cluster
        .list_as("", "Pod", Some(&deployment.request.release.namespace), Some(&selector), |pod| Meta::of(&pod))
        .await?;
    for pod in pods.iter().filter(|pod| pod.owners.iter().any(|owner| owner.uid == source.uid())) {
        cluster.delete(&pod.id, &pod.uid, false).await?;
    }
    Ok(())
}

async fn subscribe(deployment: &OlmDeployment<'_>, source: &str) -> Result<()> {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    let (release, package) = (&request.release, &deployment.model.spec.name);
    if cluster.list(GROUP, "OperatorGroup", Some(&release.namespace), None).await?.is_empty() {
        let spec = json!({"targetNamespaces": deployment.targets}).without_blanks();
        deployment
            .create_or_update(&json!({
                "apiVersion": "operators.coreos.com/v1",
                "kind": "OperatorGroup",
                "metadata": deployment.metadata(&release.name, true),
                "spec": spec,
            }))
            .await?;
    }
    let mut metadata = deployment.metadata(&release.name, true);
    let is_own = |change: &&CrdChange| {
        request.options.crds == Some(CrdPolicy::Adopt)
            || change.live.as_ref().is_none_or(|live| Meta::of(live).label(key::PACKAGE) == Some(package))
    };
    let own: Vec<_> = deployment.crds.iter().filter(is_own).map(|change| change.new.name()).collect();
    let (own, starting) = match deployment.installed.as_ref().map(Subscription::of) {
        Some(installed) => (installed.meta.annotation(OWN_CRDS).unwrap_or_default().to_owned(), installed.starting_csv),
        None => (own.join(","), Some(deployment.manifests[0].name().to_owned())),
    };
    metadata["annotations"][OWN_CRDS] = json!(own);
    let spec = json!({
        "name": package,
        "channel": channels(deployment.model)[0],
        "source": source,
        "sourceNamespace": release.namespace,
        "installPlanApproval": "Manual",
        "startingCSV": starting,
    });
    deployment
        .create_or_update(
            &json!({"apiVersion": API, "kind": "Subscription", "metadata": metadata, "spec": spec.without_blanks()}),
        )
        .await
        .map(drop)
}
