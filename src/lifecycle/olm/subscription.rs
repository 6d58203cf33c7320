//! OLM v0: a CatalogSource, an OperatorGroup and a Subscription whose plans are approved one by one.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use futures::StreamExt;
use serde_json::{Value, json};

use super::{OWN_CRDS, V0, deploy::Deployment};
use crate::{
    cluster::{Meta, readiness},
    data::{
        digest,
        json::Json,
        kinds::{ObjectId, key},
        yaml,
    },
    lifecycle::{
        ReleaseId,
        preflight::{self, Findings},
        wait::{self, Waiter},
    },
    olm::{API, CSV, catalog, channels, reading::ORIGINALS},
};

const OPM_IMAGE: &str = "quay.io/operator-framework/opm:v1.61.0";
const SERVES: &str = "dunnage.dev/catalog-of";
const CONFIG_MAP_LIMIT: usize = 1_000_000;
/// OLM reports a failed resolution until it has connected to a new catalog.
const SETTLING: Duration = Duration::from_secs(15);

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

/// The catalog of this version, with an edge from the installed one.
fn catalog_text(deployment: &Deployment<'_>) -> Result<String> {
    let model = deployment.request.model;
    let mut manifests = deployment.manifests.clone();
    let installed = deployment
        .installed
        .as_ref()
        .and_then(|subscription| subscription["status"]["installedCSV"].as_str())
        .filter(|name| *name != manifests[0].name());
    manifests[0]["spec"]["replaces"] = json!(installed);
    manifests[0]["spec"] = manifests[0]["spec"].take().without_blanks();
    let mut entries = catalog::build(model, &manifests, None, &[])?;
    for channel in entries.iter_mut().filter(|entry| entry["schema"] == "olm.channel") {
        channel["entries"] = json!([json!({"name": manifests[0].name(), "replaces": installed}).without_blanks()]);
    }
    yaml::write_stream(&entries)
}

/// Serves the catalog from a pod, as `operator-sdk run bundle` does. Gives its address.
async fn serve_catalog(deployment: &Deployment<'_>, source: &Value) -> Result<String> {
    let (cluster, release) = (&deployment.session.cluster, &deployment.request.release);
    let text = catalog_text(deployment)?;
    // A new address makes OLM forget what it has cached.
    let name = format!("catalog-{}", &digest::sha256(format!("{release}{text}").as_bytes())[..12]);
    let mut metadata = deployment.metadata(&name, true);
    metadata["labels"] = json!({SERVES: release.name});
    metadata["ownerReferences"] =
        json!([{"apiVersion": API, "kind": "CatalogSource", "name": source.name(), "uid": source["metadata"]["uid"]}]);
    let object = |api: &str, kind: &str, field: &str, content: Value| json!({"apiVersion": api, "kind": kind, "metadata": metadata, field: content});
    let (labels, amounts) = (json!({"dunnage.dev/catalog": name}), json!({"cpu": "100m", "memory": "128Mi"}));
    let container = json!({
        "name": "opm",
        "image": deployment.request.catalog.opm_image.as_deref().unwrap_or(OPM_IMAGE),
        "command": ["/bin/opm", "serve", "/configs", "--cache-dir=/tmp/cache", "--cache-enforce-integrity=false", "--termination-log=/tmp/log"],
        "readinessProbe": {"grpc": {"port": 50051}, "periodSeconds": 1},
        "resources": {"requests": amounts, "limits": {"cpu": "500m", "memory": "256Mi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
        // By subPath, because opm would read the file again through the volume's hidden links.
        "volumeMounts": [{"name": "catalog", "mountPath": "/configs/catalog.yaml", "subPath": "catalog.yaml"}, {"name": "tmp", "mountPath": "/tmp"}],
    });
    let pod = json!({
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsNonRoot": true, "runAsUser": cluster.kind("security.openshift.io", "SecurityContextConstraints").is_none().then_some(1001), "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "catalog", "configMap": {"name": name}}, {"name": "tmp", "emptyDir": {}}],
    });
    deployment.apply(&object("v1", "ConfigMap", "data", json!({"catalog.yaml": text}))).await?;
    let service = deployment
        .apply(&object(
            "v1",
            "Service",
            "spec",
            json!({"selector": labels, "ports": [{"name": "grpc", "port": 50051}]}),
        ))
        .await?;
    let server = object(
        "apps/v1",
        "Deployment",
        "spec",
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}),
    );
    wait::until_ready(deployment.session, &[ObjectId::of(&deployment.apply(&server).await?)]).await?;
    for (group, kind) in [("apps", "Deployment"), ("", "Service"), ("", "ConfigMap")] {
        let served = cluster
            .list_as(group, kind, &release.namespace, &format!("{SERVES}={}", release.name), |object| Meta::of(&object))
            .await?;
        for old in served
            .iter()
            .filter(|old| old.id.name != name && old.owners.iter().any(|owner| source["metadata"]["uid"] == owner.uid))
        {
            cluster.delete(&old.id, &old.uid, false).await?;
        }
    }
    let host = service["spec"]["clusterIP"].text();
    Ok(if host.contains(':') { format!("[{host}]:50051") } else { format!("{host}:50051") })
}

pub async fn deploy(deployment: &Deployment<'_>) -> Result<()> {
    let (cluster, request) = (&deployment.session.cluster, &deployment.request);
    let (release, package) = (&request.release, &request.model.spec.name);
    let mut source = json!({"apiVersion": API, "kind": "CatalogSource", "metadata": deployment.metadata(&format!("{}-catalog", release.name), true), "spec": {"sourceType": "grpc"}});
    let live = cluster.get(&ObjectId::of(&source)).await?;
    ensure!(
        live.as_ref().is_none_or(|live| live.annotation(key::CREATED_FOR) == release.to_string()),
        "the {} is someone else's: choose another release name",
        ObjectId::of(&source)
    );
    match (&request.catalog.image, &request.catalog.address) {
        // `extractContent` lets OLM serve an image that holds only data.
        (Some(image), _) => {
            source["spec"] = json!({"sourceType": "grpc", "image": image, "grpcPodConfig": {"securityContextConfig": "restricted", "extractContent": {"catalogDir": "/configs"}}})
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
        deployment.apply(&json!({"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup", "metadata": deployment.metadata(&release.name, true), "spec": spec})).await?;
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
    let spec = json!({"name": package, "channel": channels(request.model)[0], "source": source.name(), "sourceNamespace": release.namespace, "installPlanApproval": "Manual", "startingCSV": starting});
    deployment
        .apply(&json!({"apiVersion": API, "kind": "Subscription", "metadata": metadata, "spec": spec.without_blanks()}))
        .await?;
    follow(deployment).await
}

/// Approves the plans that lead to this version, until its CSV has succeeded or OLM gives a reason why not.
async fn follow(deployment: &Deployment<'_>) -> Result<()> {
    let (session, release) = (deployment.session, &deployment.request.release);
    let (cluster, wanted) = (&session.cluster, deployment.manifests[0].name());
    let workloads = deployment.workloads();
    let waiter = Waiter::new(session, &workloads).await;
    let (started, mut refused) = (Instant::now(), HashMap::new());
    let mut changes =
        cluster.changes(["Subscription", "InstallPlan", CSV].map(|kind| (V0, kind, release.namespace.as_str())));
    loop {
        let subscription = cluster.get(&id(release)).await?.unwrap_or_default();
        let csv = cluster.get(&ObjectId::new(API, CSV, &release.namespace, wanted)).await?.unwrap_or_default();
        let plan = match subscription["status"]["installPlanRef"]["name"].as_str() {
            Some(name) => {
                cluster.get(&ObjectId::new(API, "InstallPlan", &release.namespace, name)).await?.unwrap_or_default()
            }
            None => Value::Null,
        };
        let replaced = ObjectId::new(API, CSV, &release.namespace, csv["spec"]["replaces"].text());
        let is_replacing = !replaced.name.is_empty() && cluster.get(&replaced).await?.is_some();
        let unresolved = ["ResolutionFailed", "BundleUnpackFailed"]
            .iter()
            .find_map(|name| readiness::condition(&subscription, name, "True"))
            .map(readiness::explain);
        let stated = || {
            [&csv["status"]]
                .into_iter()
                .chain(plan["status"]["conditions"].list())
                .map(readiness::explain)
                .find(|cause| !cause.is_empty())
        };
        match (csv["status"]["phase"].text(), plan["status"]["phase"].text()) {
            ("Succeeded", _) if subscription["status"]["installedCSV"] == wanted && !is_replacing => {
                return if deployment.request.options.no_wait { Ok(()) } else { waiter.until_ready(&workloads).await };
            }
            // OLM passes through this while it rolls the pods, and goes on by itself.
            ("Failed", _) if csv["status"]["reason"] == "ComponentUnhealthy" => {}
            ("Failed", _) | (_, "Failed") => bail!("OLM failed to install {wanted}: {}", stated().unwrap_or_default()),
            (_, "Complete")
                if deployment.request.options.no_wait && subscription["status"]["installedCSV"] == wanted =>
            {
                return Ok(());
            }
            ("", "RequiresApproval") if plan["spec"]["approved"] != true => {
                approve(deployment, &subscription, &plan).await?
            }
            _ if unresolved.is_some() && started.elapsed() > SETTLING && csv.is_null() => {
                bail!("OLM cannot resolve {wanted}: {}", unresolved.unwrap_or_default())
            }
            _ => {}
        }
        for id in &workloads {
            if let Some(workload) = cluster.get(id).await?.filter(|_| !csv.is_null()) {
                waiter.fail_if_hopeless(&workload, &mut refused).await?;
            }
        }
        let state = stated().or(unresolved).unwrap_or("it has not made a plan".into());
        ensure!(
            started.elapsed() < cluster.access.timeout,
            "after {} s, OLM has not installed {wanted}: {state}. Mend that, or raise --timeout",
            cluster.access.timeout.as_secs()
        );
        session.say(format!("Waiting for OLM to install {wanted}: {state}"));
        changes.next().await;
    }
}

/// The CRDs were checked for this version. A plan is not approved if it would go past it, or upgrade another operator.
async fn approve(deployment: &Deployment<'_>, subscription: &Value, plan: &Value) -> Result<()> {
    let (cluster, spec) = (&deployment.session.cluster, &deployment.request.model.spec);
    let next = subscription["status"]["currentCSV"].text();
    let version = next.split_once(".v").and_then(|(_, version)| semver::Version::parse(version).ok());
    ensure!(
        next == deployment.manifests[0].name()
            || version
                .is_some_and(|version| semver::Version::parse(&spec.version).is_ok_and(|wanted| version < wanted)),
        "the catalog leads to {next}, and not to version {}: use that version's spec",
        spec.version
    );
    let others = cluster.list(V0, "Subscription", &deployment.request.release.namespace, "").await?;
    let is_upgraded = |other: &&Value| {
        let status = &other["status"];
        other.name() != subscription.name()
            && !status["installedCSV"].is_blank()
            && status["currentCSV"] != status["installedCSV"]
            && plan["spec"]["clusterServiceVersionNames"].list().contains(&status["currentCSV"])
    };
    if let Some(other) = others.iter().find(is_upgraded) {
        bail!(
            "OLM's plan would also upgrade the {}: approve that first, or use another namespace",
            ObjectId::of(other)
        );
    }
    cluster.patch(&ObjectId::of(plan), &json!({"spec": {"approved": true}})).await?;
    Ok(())
}
