//! Installs and upgrades with OLM, with the checks that Helm's get.

use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::{V0, V1, extension, subscription, watch};
use crate::{
    cluster::Meta,
    lifecycle::{
        ReleaseId, Session, Via, Watched, change,
        change::{Changed, CrdPolicy, Options, Preview},
        crds::CrdChange,
        diff::Difference,
        helm::Values,
        marker::Marker,
        preflight,
        preflight::Intent,
        revert,
    },
    model::{Mode, Model},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        olm,
    },
    spec::Target,
};

/// Where OLM finds the bundle.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "With --via olm")]
pub struct Catalog {
    /// A published catalog image that holds this version. Without it, a pod serves the spec's own catalog
    #[arg(long = "catalog", value_name = "IMAGE")]
    pub image: Option<String>,
    /// A catalog server that holds this version
    #[arg(long = "catalog-address", value_name = "HOST:PORT", conflicts_with = "image")]
    pub address: Option<String>,
    /// The image with which the pod serves the catalog [default: the opm image of OLM's makers]
    #[arg(long, value_name = "IMAGE", conflicts_with_all = ["image", "address"])]
    pub opm_image: Option<String>,
}

pub struct Request<'a> {
    pub release: ReleaseId,
    pub model: &'a Model,
    pub via: Via,
    pub values: Values,
    pub options: Options,
    pub catalog: Catalog,
}

pub struct Deployment<'a> {
    pub(super) session: &'a Session,
    pub(super) request: Request<'a>,
    /// The bundle's objects, the CSV first.
    pub(super) manifests: Vec<Value>,
    /// Empty for every namespace.
    pub(super) targets: Vec<String>,
    pub(super) crds: Vec<CrdChange>,
    /// The Subscription or ClusterExtension, if this is an upgrade.
    pub(super) installed: Option<Value>,
    needs_namespace: bool,
    pub preview: Preview,
}

impl<'a> Deployment<'a> {
    /// Changes nothing.
    pub async fn prepare(session: &'a Session, mut request: Request<'a>) -> Result<Self> {
        let (cluster, release) = (&session.cluster, &request.release);
        ensure!(
            request.model.spec.has_target(Target::Olm),
            "the spec has no bundle: add olm to its `targets`, or use --via helm"
        );
        ensure!(
            request.options.crds != Some(CrdPolicy::Skip),
            "OLM always applies a bundle's CRDs, so --crds skip cannot be honoured: use --via helm"
        );
        let extension = cluster.get(&extension::id(release)).await.ok().flatten();
        if request.via == Via::OlmV1 || cluster.kind(V0, "Subscription").is_none() || extension.is_some() {
            ensure!(
                cluster.kind(V1, "ClusterExtension").is_some(),
                "the cluster has no OLM{}: install it, or use --via helm",
                if request.via == Via::OlmV1 { " v1" } else { "" }
            );
            request.via = Via::OlmV1;
        }
        let installed =
            if request.via == Via::OlmV1 { extension } else { cluster.get(&subscription::id(release)).await? };
        let manifests = crate::render::bundle::manifests(request.model)?;
        let mut deployment = Self {
            session,
            request,
            manifests,
            targets: Vec::new(),
            crds: Vec::new(),
            installed,
            needs_namespace: false,
            preview: Preview::default(),
        };
        deployment.targets = deployment.choose_targets().await?;
        deployment.check().await?;
        Ok(deployment)
    }

    pub fn is_upgrade(&self) -> bool {
        self.installed.is_some()
    }

    async fn choose_targets(&self) -> Result<Vec<String>> {
        let (model, namespace) = (self.request.model, &self.request.release.namespace);
        let given = watch::given(&self.request.values)?;
        let is_unsaid = given.is_none();
        let watch::Watch { namespaces: mut targets, all } = given.unwrap_or_default();
        if targets.is_empty() && !all && self.request.via == Via::Olm {
            targets = match self.session.cluster.list(V0, "OperatorGroup", namespace, "").await?.as_slice() {
                [group] if is_unsaid => subscription::targets_of(group),
                _ => Vec::from_iter(model.modes.contains(&Mode::OwnNamespace).then(|| namespace.clone())),
            };
        }
        targets.sort();
        targets.dedup();
        let mode = Mode::of(namespace, &targets);
        let supported = Mode::list(&model.modes);
        ensure!(
            model.modes.contains(&mode),
            "this asks for {mode}, and {} supports only {supported}: set watch.namespaces or watch.all",
            model.spec.name
        );
        Ok(targets)
    }

    pub(super) fn workloads(&self) -> Vec<ObjectId> {
        olm::deployments(&self.manifests[0], &self.request.release.namespace).iter().map(ObjectId::of).collect()
    }

    /// What OLM will create, as far as admission cares.
    pub(super) fn expected_objects(&self, csv: &Value) -> Vec<Value> {
        let namespace = &self.request.release.namespace;
        let mut objects = Vec::new();
        for deployment in olm::deployments(csv, namespace) {
            let account = kinds::service_account_of(&deployment["spec"]["template"]["spec"]);
            objects.push(json!({
                "apiVersion": "v1",
                "kind": "ServiceAccount",
                "metadata": {"name": account, "namespace": namespace},
            }));
            objects.push(deployment);
        }
        objects
    }

    async fn check(&mut self) -> Result<()> {
        let (cluster, Request { release, options, model, .. }) = (&self.session.cluster, &self.request);
        let mut preview = Preview::default();
        let findings = &mut preview.findings;
        self.needs_namespace = change::check_ground(self.session, release, options, findings).await?;
        let is_ours = |crd: &Meta| {
            crd.label(key::PACKAGE) == model.spec.name
                || crd.labels().any(|(key, _)| key.starts_with(&format!("{V0}/{}.", model.spec.name)))
        };
        let mut crds = Vec::new();
        for new in self.manifests.iter().filter(|object| object.kind() == kinds::CRD) {
            let installed = olm::installed_crd(&self.manifests[0], new, &release.namespace);
            let change = CrdChange { new: installed, live: cluster.get(&ObjectId::of(new)).await? };
            if change
                .live
                .as_ref()
                .is_some_and(|live| !is_ours(&Meta::of(live)) && live["spec"]["versions"] != new["spec"]["versions"])
                && options.crds != Some(CrdPolicy::Adopt)
            {
                findings.error(format!(
                    "{}: it is someone else's, and OLM would overwrite it. To allow that, add --crds adopt",
                    change.id()
                ));
            }
            preview.differences.extend(change.check(cluster, options.allow_breaking, findings).await);
            crds.push(change);
        }
        self.crds = crds;
        let current = self.installed.as_ref().map(|installed| {
            ObjectId::new(
                crate::object::olm::API,
                crate::object::olm::CSV,
                &release.namespace,
                installed["status"]["installedCSV"].text(),
            )
        });
        let current = match current.filter(|id| !id.name.is_empty()) {
            Some(id) => cluster.get(&id).await?,
            None => None,
        };
        let held = self.installed.as_ref().and_then(|installed| {
            installed["spec"]["name"].as_str().or(installed["spec"]["source"]["catalog"]["packageName"].as_str())
        });
        if let Some(held) = held.filter(|held| *held != model.spec.name) {
            let package = &model.spec.name;
            findings.error(format!(
                "the release {release} holds {held}, and this is {package}. Name the right spec or release"
            ));
        }
        let objects = self.expected_objects(&self.manifests[0]);
        let previous = current.as_ref().map_or_else(
            || if self.is_upgrade() { objects.clone() } else { Vec::new() },
            |csv| self.expected_objects(csv),
        );
        let new_namespaces = self.needs_namespace.then(|| release.namespace.clone()).into_iter().collect();
        Intent { release, objects: &objects, previous: &previous, crds: Vec::new(), new_namespaces }
            .check(cluster, findings)
            .await;
        let spec_of = |csv: &Value| {
            json!({
                "apiVersion": csv["apiVersion"],
                "kind": csv["kind"],
                "metadata": {"name": csv.name()},
                "spec": {"install": csv["spec"]["install"], "version": csv["spec"]["version"]},
            })
        };
        preview
            .differences
            .extend(Difference::between(current.as_ref().map(spec_of).as_ref(), Some(&spec_of(&self.manifests[0]))));
        for object in self
            .manifests
            .iter()
            .skip(1)
            .filter(|object| cluster.kind(ObjectId::of(object).group(), object.kind()).is_none())
        {
            findings.error(format!(
                "{}: the cluster does not serve its kind. Install what provides it first",
                ObjectId::of(object)
            ));
        }
        let watched = if self.targets.is_empty() { Watched::All } else { Watched::Only(self.targets.clone()) };
        let marker = Marker {
            release: ReleaseId::new(&release.namespace, &model.spec.name),
            package: model.spec.name.clone(),
            watched,
            ..Marker::default()
        };
        preflight::check_overlap(cluster, &marker, options.allow_overlap || self.is_upgrade(), findings).await;
        match self.request.via {
            Via::OlmV1 => extension::check(self, findings).await,
            _ => subscription::check(self, findings).await?,
        }
        self.preview = preview;
        Ok(())
    }

    /// Metadata that says which release dunnage made an object for.
    pub(super) fn metadata(&self, name: &str, namespaced: bool) -> Value {
        let release = &self.request.release;
        json!({
            "name": name,
            "namespace": namespaced.then_some(&release.namespace),
            "annotations": {key::CREATED_FOR: release.to_string()},
        })
        .without_blanks()
    }

    pub(super) async fn apply(&self, object: &Value) -> Result<Value> {
        self.session
            .cluster
            .apply(object, "dunnage", false)
            .await
            .with_context(|| format!("cannot apply the {}", ObjectId::of(object)))
    }

    /// Says how far OLM has come with `what`, or fails if its time is up.
    pub(super) fn keep_waiting(&self, started: Instant, what: &str, state: &str) -> Result<()> {
        let timeout = self.session.cluster.access.timeout;
        ensure!(
            started.elapsed() < timeout,
            "after {} s, OLM has not installed {what}: {state}. Mend that, or raise --timeout",
            timeout.as_secs()
        );
        self.session.say(format!("Waiting for OLM to install {what}: {state}"));
        Ok(())
    }

    pub async fn run(mut self) -> Result<Changed> {
        self.preview.findings.refuse()?;
        let (session, release, via) = (self.session, self.request.release.clone(), self.request.via);
        let (began, lock) = change::begin(session, &release, self.crds.iter(), self.needs_namespace).await?;
        lock.during(async {
            let backup = revert::save(session, &release, self.crds.iter()).await?;
            let work = async {
                if self.needs_namespace {
                    self.check().await?;
                    self.preview.findings.refuse()?;
                }
                for crd in &self.crds {
                    crd.migrate(session).await?;
                }
                if via == Via::OlmV1 { extension::deploy(&self).await } else { subscription::deploy(&self).await }
            };
            let Err(failure) = change::unless_interrupted(work).await else { return Ok(()) };
            let advice = revert::advice(backup.as_ref());
            if self.is_upgrade() || self.request.options.keep_on_failure {
                return Err(anyhow!(
                    "{failure:#}\nThe release was left as it is{}.{advice}",
                    if self.is_upgrade() { ", because OLM cannot roll back" } else { "" }
                ));
            }
            Err(anyhow!("{:#}{advice}", change::undo(session, &release, via, began, failure).await))
        })
        .await?;
        let spec = &self.request.model.spec;
        Ok(Changed::new(release, via, &spec.name, &spec.version))
    }
}

/// Whether OLM has a release of this name.
pub async fn is_installed(session: &Session, release: &ReleaseId) -> bool {
    let extension = session.cluster.get(&extension::id(release)).await.ok().flatten();
    extension.is_some_and(|extension| extension["spec"]["namespace"] == release.namespace)
        || matches!(session.cluster.get(&subscription::id(release)).await, Ok(Some(_)))
}
