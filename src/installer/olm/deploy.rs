//! What installs and upgrades under either OLM share: the checks that Helm's get.

use std::{collections::BTreeMap, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use serde_json::{Value, json};

use super::watch;
use crate::{
    change::{CrdPolicy, Findings, Intent, Preview, Previous, crds::CrdChange, diff::Difference, others},
    cluster::Session,
    installer::contract::{Deployment, Package, Request},
    model::{Mode, Model},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        olm,
        pod::Workload,
        release::{ReleaseId, Watched},
    },
    ownership::Usage,
    spec::Target,
};

/// The API of one OLM.
#[async_trait(?Send)]
pub trait Api {
    /// The Subscription or ClusterExtension.
    fn id(&self, release: &ReleaseId) -> ObjectId;

    /// The name of the package that it installs.
    fn package_of<'v>(&self, installed: &'v Value) -> &'v str;

    /// The CSV that runs, where the cluster has one.
    fn running_csv(&self, _installed: &Value) -> Option<ObjectId> {
        None
    }

    /// What to watch where the values name no namespace; nothing for every namespace. `is_unsaid` if there are none.
    async fn default_targets(&self, deployment: &OlmDeployment<'_>, is_unsaid: bool) -> Result<Vec<String>>;

    async fn check(&self, deployment: &OlmDeployment<'_>, findings: &mut Findings) -> Result<()>;

    async fn deploy(&self, deployment: &OlmDeployment<'_>) -> Result<()>;
}

pub struct OlmDeployment<'a> {
    pub session: &'a Session,
    pub request: Request<'a>,
    pub model: &'a Model,
    api: &'static dyn Api,
    /// The bundle's objects, the CSV first.
    pub manifests: Vec<Value>,
    /// Empty for every namespace.
    pub targets: Vec<String>,
    pub crds: Vec<CrdChange>,
    /// The Subscription or ClusterExtension, if this is an upgrade.
    pub installed: Option<Value>,
    needs_namespace: bool,
    preview: Preview,
}

impl<'a> OlmDeployment<'a> {
    pub async fn prepare(session: &'a Session, request: Request<'a>, api: &'static dyn Api) -> Result<Self> {
        let Some(Package::Spec(model)) = request.package else { bail!("OLM installs no chart: give a spec with -f") };
        ensure!(
            model.spec.has_target(Target::Olm),
            "the spec has no bundle: add olm to its `targets`, or use --via helm"
        );
        ensure!(
            request.options.crds != Some(CrdPolicy::Skip),
            "OLM always applies a bundle's CRDs, so --crds skip cannot be honoured: use --via helm"
        );
        let mut deployment = Self {
            installed: session.cluster.get(&api.id(&request.release)).await?,
            manifests: crate::render::bundle::objects(model)?,
            targets: Vec::new(),
            crds: Vec::new(),
            needs_namespace: false,
            preview: Preview::default(),
            session,
            request,
            model,
            api,
        };
        deployment.targets = deployment.choose_targets().await?;
        deployment.check().await?;
        Ok(deployment)
    }

    async fn choose_targets(&self) -> Result<Vec<String>> {
        let given = watch::given(&self.request.values)?;
        let is_unsaid = given.is_none();
        let watch::Watch { namespaces: mut targets, all } = given.unwrap_or_default();
        if targets.is_empty() && !all {
            targets = self.api.default_targets(self, is_unsaid).await?;
        }
        targets.sort();
        targets.dedup();
        let mode = Mode::of(&self.request.release.namespace, &targets);
        ensure!(
            self.model.bundle_modes.contains(&mode),
            "this asks for {mode}, and {} supports only {}: set watch.namespaces or watch.all",
            self.model.spec.name,
            Mode::list(&self.model.bundle_modes)
        );
        Ok(targets)
    }

    async fn check_crds(&self, preview: &mut Preview) -> Result<Vec<CrdChange>> {
        let (cluster, options, package) = (&self.session.cluster, &self.request.options, &self.model.spec.name);
        let is_ours = |crd: &Meta| {
            crd.label(key::PACKAGE) == Some(package)
                || crd.labels().any(|(key, _)| key.starts_with(&format!("{}/{package}.", olm::GROUP)))
        };
        let mut changes = Vec::new();
        for crd in self.manifests.iter().filter(|object| object.kind() == kinds::CRD) {
            let new = olm::installed_crd(&self.manifests[0], crd, Some(&self.request.release.namespace));
            let change = CrdChange { new, live: cluster.get(&ObjectId::of(crd)).await? };
            let is_overwritten =
                |live: &Value| !is_ours(&Meta::of(live)) && live["spec"]["versions"] != crd["spec"]["versions"];
            if change.live.as_ref().is_some_and(is_overwritten) && options.crds != Some(CrdPolicy::Adopt) {
                let remedy = "To allow that, add --crds adopt";
                preview
                    .findings
                    .error(format!("{}: it is someone else's, and OLM would overwrite it. {remedy}", change.id()));
            }
            preview.differences.extend(change.check(cluster, options.allow_breaking, &mut preview.findings).await);
            changes.push(change);
        }
        Ok(changes)
    }

    /// Tries what OLM will create, and shows how the CSV changes.
    async fn check_objects(&self, preview: &mut Preview) -> Result<()> {
        let (cluster, release, csv) = (&self.session.cluster, &self.request.release, &self.manifests[0]);
        let running = match self.installed.as_ref().and_then(|installed| self.api.running_csv(installed)) {
            Some(id) => cluster.get(&id).await?,
            None => None,
        };
        let objects = self.expected_objects(csv);
        let previous = match &running {
            Some(running) => self.expected_objects(running),
            None if self.is_upgrade() => objects.clone(),
            None => Vec::new(),
        };
        let new_namespaces = self.needs_namespace.then(|| release.namespace.clone()).into_iter().collect();
        let intent = Intent {
            release,
            is_upgrade: !previous.is_empty(),
            objects: &objects,
            previous: Previous::of(&previous),
            crds: Vec::new(),
            new_namespaces,
        };
        // OLM makes these from the CSV, so only that is shown.
        let shown = preview.differences.len();
        preview.try_out(cluster, &intent).await;
        preview.differences.truncate(shown);
        let essence = |csv: &Value| {
            let spec = json!({"install": csv["spec"]["install"], "version": csv["spec"]["version"]});
            json!({"apiVersion": csv["apiVersion"], "kind": csv.kind(), "metadata": {"name": csv.name()}, "spec": spec})
        };
        preview.differences.extend(Difference::between(running.as_ref().map(essence).as_ref(), Some(&essence(csv))));
        for id in
            self.manifests.iter().skip(1).map(ObjectId::of).filter(|id| cluster.kind(id.group(), &id.kind).is_none())
        {
            preview
                .findings
                .error(format!("{id}: the cluster does not serve its kind. Install what provides it first"));
        }
        Ok(())
    }

    pub fn workloads(&self) -> Vec<ObjectId> {
        olm::deployments(&self.manifests[0], Some(&self.request.release.namespace)).iter().map(ObjectId::of).collect()
    }

    /// What OLM will create, as far as admission cares.
    pub fn expected_objects(&self, csv: &Value) -> Vec<Value> {
        let namespace = &self.request.release.namespace;
        let mut objects = Vec::new();
        for deployment in olm::deployments(csv, Some(namespace)) {
            let account = Workload(&deployment).pod().service_account();
            objects.push(json!({
                "apiVersion": "v1",
                "kind": "ServiceAccount",
                "metadata": {"name": account, "namespace": namespace},
            }));
            objects.push(deployment);
        }
        objects
    }

    /// Metadata that says which release dunnage made an object for.
    pub fn metadata(&self, name: &str, namespaced: bool) -> Value {
        let release = &self.request.release;
        json!({
            "name": name,
            "namespace": namespaced.then_some(&release.namespace),
            "annotations": {key::CREATED_FOR: release.to_string()},
        })
        .without_blanks()
    }

    pub async fn create_or_update(&self, object: &Value) -> Result<Value> {
        self.session
            .cluster
            .apply(object, "dunnage", false)
            .await
            .with_context(|| format!("cannot apply the {}", ObjectId::of(object)))
    }

    /// Says how far OLM has come with `what`, or fails if its time is up.
    pub fn keep_waiting(&self, started: Instant, what: &str, state: &str) -> Result<()> {
        let timeout = self.session.cluster.access.timeout;
        ensure!(
            started.elapsed() < timeout,
            "after {} s, OLM has not installed {what}: {state}. Fix that, or raise --timeout",
            timeout.as_secs()
        );
        self.session.waiting_for(format_args!("OLM to install {what}: {state}"));
        Ok(())
    }
}

#[async_trait(?Send)]
impl Deployment for OlmDeployment<'_> {
    fn is_upgrade(&self) -> bool {
        self.installed.is_some()
    }

    fn package(&self) -> (&str, &str) {
        (&self.model.spec.name, &self.model.spec.version)
    }

    fn preview(&self) -> &Preview {
        &self.preview
    }

    fn crds(&self) -> Vec<&CrdChange> {
        self.crds.iter().collect()
    }

    fn objects(&self) -> Vec<Value> {
        let (csv, namespace) = (&self.manifests[0], &self.request.release.namespace);
        let mut objects = self.expected_objects(csv);
        let install = &csv["spec"]["install"]["spec"];
        for (index, entry) in
            install["permissions"].list().iter().chain(install["clusterPermissions"].list()).enumerate()
        {
            // OLM chooses their names and places.
            let role = json!({"kind": "ClusterRole", "name": format!("{}:{index}", csv.name())});
            let subject =
                json!({"kind": "ServiceAccount", "namespace": namespace, "name": entry["serviceAccountName"]});
            objects.push(json!({"kind": "ClusterRole", "metadata": {"name": role["name"]}, "rules": entry["rules"]}));
            objects.push(json!({"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [subject]}));
        }
        objects
    }

    fn needs_namespace(&self) -> bool {
        self.needs_namespace
    }

    async fn check(&mut self) -> Result<()> {
        let (cluster, package) = (&self.session.cluster, &self.model.spec.name);
        let Request { release, options, .. } = &self.request;
        let mut preview = Preview::default();
        self.needs_namespace =
            others::check_namespace(cluster, &release.namespace, options, &mut preview.findings).await?;
        self.crds = self.check_crds(&mut preview).await?;
        if let Some(held) = self.installed.as_ref().map(|it| self.api.package_of(it)).filter(|held| held != package) {
            let finding = format!("the release {release} holds {held}, and this is {package}");
            preview.findings.error(format!("{finding}. Name the right spec or release"));
        }
        self.check_objects(&mut preview).await?;
        let usage = Usage {
            release: ReleaseId::new(&release.namespace, package),
            package: package.clone(),
            watched: Watched::parse(&self.targets.join(",")),
            ..Usage::default()
        };
        others::check_overlap(cluster, &usage, options.allow_overlap || self.is_upgrade(), &mut preview.findings).await;
        self.api.check(self, &mut preview.findings).await?;
        self.preview = preview;
        Ok(())
    }

    async fn begin(&self) -> Result<BTreeMap<ObjectId, String>> {
        let release = &self.request.release;
        let now = self.session.cluster.get(&self.api.id(release)).await?;
        let is_unchanged = now.as_ref().map(Json::uid) == self.installed.as_ref().map(Json::uid);
        ensure!(is_unchanged, "something else changed the release {release} meanwhile: run this again");
        Ok(BTreeMap::new())
    }

    async fn apply(&self) -> Result<()> {
        for crd in &self.crds {
            crd.migrate(self.session).await?;
        }
        self.api.deploy(self).await
    }

    fn obstacle_to_rollback(&self) -> Option<&'static str> {
        Some("OLM cannot roll back")
    }
}
