//! Installs and upgrades with Helm: checked first, CRDs before the rest, and undone if they fail.

use std::ffi::OsString;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::{
    Helm, Record, Values,
    chart::{Chart, Package},
    crd_policy,
    record::is_hook,
    rollback,
};
use crate::{
    cluster::Meta,
    data::{
        json::Json,
        kinds::{self, ObjectId, key},
    },
    lifecycle::{
        ReleaseId, Session, Via,
        change::{self, Changed, Options, Preview},
        crds::{self, CrdChange},
        marker::Marker,
        preflight::{self, Findings, Intent},
        wait::Waiter,
    },
};

/// On a record, with its own revision: dunnage began this one, so its lock tells whether the client still runs.
pub const BEGUN_BY_US: &str = "dunnage.dev/revision";

pub struct Request<'a> {
    pub release: ReleaseId,
    pub package: &'a Package,
    pub values: Values,
    pub options: Options,
    /// Forget the values of earlier revisions.
    pub reset_values: bool,
}

/// One Helm release of a package, rendered and checked.
struct Part<'a> {
    release: ReleaseId,
    chart: &'a Chart,
    history: Vec<Record>,
    /// With the values of the current revision on its stdin.
    helm: Helm,
    arguments: Vec<OsString>,
    objects: Vec<Value>,
    crds: Vec<CrdChange>,
    /// CRDs that the new manifest drops, which Helm would delete.
    dropped_crds: Vec<ObjectId>,
}

pub struct Deployment<'a> {
    session: &'a Session,
    helm: &'a Helm,
    request: Request<'a>,
    /// The CRD charts first.
    parts: Vec<Part<'a>>,
    needs_namespace: bool,
    pub preview: Preview,
}

/// The revision whose objects are in the cluster.
pub fn current(history: &[Record]) -> Option<&Record> {
    history
        .iter()
        .rfind(|record| record.status() == "deployed")
        .or(history.last().filter(|record| record.status() != "uninstalled"))
}

pub fn refuse_if_pending(release: &ReleaseId, history: &[Record]) -> Result<()> {
    let flags = release.arguments();
    match history.last().map(Record::status) {
        Some(status) if status.starts_with("pending") => bail!(
            "the release {release} is {status}: a client is changing it, or was killed while it did. If none runs, use `dunnage recover {flags}`"
        ),
        Some("uninstalling") => bail!("an uninstall of {release} is unfinished: run `dunnage uninstall {flags}` first"),
        _ => Ok(()),
    }
}

/// CRDs belong to a package by its name, so another package would disown them. More likely, it is the wrong spec.
fn check_package(release: &ReleaseId, old: &[Value], new: &[Value], allowed: bool, findings: &mut Findings) {
    let package = |objects: &[Value]| Some(Marker::of(objects.iter().find(|object| Marker::is_one(object))?).package);
    if let Some((old, new)) = package(old).zip(package(new)).filter(|(old, new)| old != new) {
        let finding = format!("the release {release} holds {old}, and this is {new}");
        findings.error_unless(allowed, finding, "Name the right spec or release, or add --allow-breaking");
    }
}

impl<'a> Deployment<'a> {
    /// Changes nothing.
    pub async fn prepare(session: &'a Session, helm: &'a Helm, request: Request<'a>) -> Result<Self> {
        let mut deployment =
            Self { session, helm, request, parts: Vec::new(), needs_namespace: false, preview: Preview::default() };
        deployment.check().await?;
        Ok(deployment)
    }

    pub fn is_upgrade(&self) -> bool {
        self.parts.last().is_some_and(|main| current(&main.history).is_some())
    }

    async fn check(&mut self) -> Result<()> {
        let (cluster, release, package) = (&self.session.cluster, self.request.release.clone(), self.request.package);
        let mut preview = Preview::default();
        self.needs_namespace =
            change::check_ground(self.session, &release, &self.request.options, &mut preview.findings).await?;
        let needs = ["create", "update"].map(|verb| (verb, "", "secrets", release.namespace.as_str()));
        preflight::check_permissions(cluster, &needs, &mut preview.findings).await;
        self.parts.clear();
        for (number, chart) in (1..).zip(&package.companions) {
            let part = self
                .part(
                    ReleaseId::new(&release.namespace, &format!("{}-crds-{number}", release.name)),
                    chart,
                    &Values::default(),
                    &mut preview,
                )
                .await?;
            self.parts.push(part);
        }
        let main = self.part(release, &package.main, &self.request.values, &mut preview).await?;
        self.parts.push(main);
        self.preview = preview;
        Ok(())
    }

    async fn part(
        &self,
        release: ReleaseId,
        chart: &'a Chart,
        values: &Values,
        preview: &mut Preview,
    ) -> Result<Part<'a>> {
        let (cluster, options, findings) = (&self.session.cluster, &self.request.options, &mut preview.findings);
        let history = Record::history(cluster, &release).await?;
        refuse_if_pending(&release, &history)?;
        let (mut helm, mut arguments) = (self.helm.clone(), Vec::new());
        if let Some(earlier) = current(&history)
            .map(|record| &record.body["config"])
            .filter(|config| !config.is_blank() && !self.request.reset_values)
        {
            helm = helm.with_stdin(earlier.to_string());
            arguments.push("--values=-".into());
        }
        arguments.extend(values.arguments());

        arguments.extend(
            options
                .crds
                .filter(|_| chart.is_ours())
                .map(|policy| format!("--set=crds.policy={policy:?}").to_lowercase().into()),
        );
        let upgrading = current(&history).map(|_| OsString::from("--is-upgrade"));
        let rendering = chart
            .render(&helm, &release, Some(cluster), &[arguments.clone(), Vec::from_iter(upgrading)].concat())
            .await?;
        let size = chart.record_size(&rendering)?;
        if size > crate::helm::RECORD_LIMIT {
            findings.error(format!("Helm's record of {release} would take {size} bytes, and a Secret holds {}. Move the CRDs to a chart of their own", crate::helm::RECORD_LIMIT));
        }
        let crds =
            crd_policy::changes(cluster, &release, &rendering, options.crds, current(&history).is_some(), findings)
                .await;
        for crd in &crds {
            preview.differences.extend(crd.check(cluster, options.allow_breaking, findings).await);
        }
        let previous = current(&history).map(|record| record.manifest(cluster)).transpose()?.unwrap_or_default();
        check_package(&release, &previous, &rendering.objects, options.allow_breaking, findings);
        let is_rendered =
            |old: &Value| rendering.objects.iter().any(|new| new.kind() == kinds::CRD && new.name() == old.name());
        let dropped_crds =
            previous.iter().filter(|old| old.kind() == kinds::CRD && !is_rendered(old)).map(ObjectId::of).collect();
        let mut objects = rendering.objects;
        // The claim hook's work is done natively, and rollback hooks never run under dunnage.
        objects.retain(|object| {
            object.kind() != kinds::CRD
                && ["", "uninstall"].contains(&object["metadata"]["labels"][key::OUR_HOOK].text())
        });
        let mut new_namespaces: std::collections::BTreeSet<_> =
            self.needs_namespace.then(|| release.namespace.clone()).into_iter().collect();
        for namespace in objects.iter().filter(|object| object.kind() == "Namespace") {
            if cluster.get(&ObjectId::of(namespace)).await.is_ok_and(|live| live.is_none()) {
                new_namespaces.insert(namespace.name().into());
            }
        }
        let all_crds = self.parts.iter().flat_map(|part| &part.crds).chain(&crds).map(|change| &change.new).collect();
        let intent =
            Intent { release: &release, objects: &objects, previous: &previous, crds: all_crds, new_namespaces };
        preview.differences.extend(intent.check(cluster, findings).await);
        for marker in objects.iter().filter(|object| Marker::is_one(object)).map(Marker::of) {
            let was_accepted =
                previous.iter().filter(|old| Marker::is_one(old)).any(|old| Marker::of(old).watched == marker.watched);
            preflight::check_overlap(cluster, &marker, options.allow_overlap || was_accepted, findings).await;
        }
        Ok(Part { release, chart, history, helm, arguments, objects, crds, dropped_crds })
    }

    pub async fn run(mut self) -> Result<Changed> {
        self.preview.findings.refuse()?;
        let (session, release) = (self.session, self.request.release.clone());
        let crds = self.parts.iter().flat_map(|part| &part.crds);
        let (began, lock) = change::begin(session, &release, crds, self.needs_namespace).await?;
        lock.during(async {
            let revision = |history: &[Record]| history.last().map(|record| record.meta().uid);
            let is_unchanged = revision(&Record::history(&session.cluster, &release).await?)
                == self.parts.last().and_then(|main| revision(&main.history));
            ensure!(is_unchanged, "something else changed the release {release} meanwhile: run this again");
            let is_upgrade = self.is_upgrade();
            let Err(failure) = change::unless_interrupted(self.apply()).await else { return Ok(()) };
            self.mark_failed(&failure).await?;
            Err(match (self.request.options.keep_on_failure, is_upgrade) {
                (true, _) => anyhow!("{failure:#}\nThe release was left as it is."),
                (false, true) => self.roll_back(failure).await,
                (false, false) => {
                    let failure = change::undo(session, &release, Via::Helm, began, failure).await;
                    self.give_crds_back().await;
                    failure
                }
            })
        })
        .await?;
        let metadata = &self.request.package.main.metadata;
        Ok(Changed::new(release, Via::Helm, metadata["name"].text(), metadata["version"].text()))
    }

    async fn apply(&mut self) -> Result<()> {
        if self.needs_namespace {
            // Admission could not be asked before the namespace existed.
            self.check().await?;
            self.preview.findings.refuse()?;
        }
        for part in &self.parts {
            self.apply_part(part).await?;
        }
        Ok(())
    }

    async fn apply_part(&self, part: &Part<'_>) -> Result<()> {
        let (session, cluster) = (self.session, &self.session.cluster);
        crds::apply(session, &part.crds).await?;
        for id in &part.dropped_crds {
            let patch = json!({"metadata": {"annotations": {key::RESOURCE_POLICY: "keep"}}});
            crate::cluster::absent_as_none(cluster.patch_at(id, "?fieldManager=helm", &patch).await)
                .with_context(|| format!("cannot protect the {id}"))?;
        }
        let (hooks, objects): (Vec<_>, Vec<_>) = part.objects.iter().partition(|object| is_hook(object));
        let ids = |objects: Vec<&Value>| {
            objects.into_iter().map(ObjectId::of).filter(|id| !id.name.is_empty()).collect::<Vec<_>>()
        };
        let (hooks, objects) = (ids(hooks), ids(objects));
        let waiter = Waiter::new(session, &objects).await;
        let is_upgrade = current(&part.history).is_some();
        let mut arguments = Helm::on(if is_upgrade { "upgrade" } else { "install" }, &part.release, &cluster.access);
        let mut labels = format!("--labels={BEGUN_BY_US}={}", part.history.last().map_or(0, Record::revision) + 1);
        if part.release != self.request.release {
            labels += &format!(",{}={}", key::COMPANION_OF, self.request.release.name);
        }
        arguments.extend([part.chart.folder.clone().into(), "--skip-crds".into(), labels.into()]);
        arguments.extend(is_upgrade.then(|| "--reset-values".into()));
        arguments.extend((!is_upgrade && !part.history.is_empty()).then(|| "--replace".into()));
        // The diff showed these fields changing, and Helm 3 would overwrite them too.
        let applies_server_side =
            self.helm.major >= 4 && current(&part.history).is_some_and(|record| record.body["apply_method"] == "ssa");
        arguments.extend(applies_server_side.then(|| "--force-conflicts".into()));
        session.say(format!(
            "{} the Helm release {}",
            if is_upgrade { "Upgrading" } else { "Installing" },
            part.release
        ));
        tokio::select! {
            printed = part.helm.run(arguments.into_iter().chain(part.arguments.iter().cloned())) => drop(printed?),
            error = waiter.hook_failure(&hooks) => return Err(error),
        }
        if !self.request.options.no_wait {
            waiter.until_ready(&objects).await?;
        }
        Ok(())
    }

    /// Helm has called it deployed, or was stopped while it was pending.
    async fn mark_failed(&self, failure: &anyhow::Error) -> Result<()> {
        for part in &self.parts {
            let newest = Record::history(&self.session.cluster, &part.release).await?.pop();
            let is_this_run = |record: &Record| Some(record.revision()) > part.history.last().map(Record::revision);
            if let Some(mut record) = newest.filter(|record| {
                is_this_run(record) && (part.release == self.request.release || record.status() != "deployed")
            }) {
                record
                    .mark_failed(&self.session.cluster, failure.to_string().lines().next().unwrap_or_default())
                    .await?;
            }
        }
        Ok(())
    }

    async fn roll_back(&self, failure: anyhow::Error) -> anyhow::Error {
        let Some(main) = self.parts.last() else { return failure };
        let Some(good) = main.history.iter().rfind(|record| record.status() == "deployed").map(Record::revision) else {
            return failure;
        };
        let roll_back = async {
            let history = Record::history(&self.session.cluster, &main.release).await?;
            if history.last().map(Record::revision) != main.history.last().map(Record::revision) {
                self.session.say(format!("Rolling the upgrade back to revision {good}"));
                rollback::apply(self.session, self.helm, &main.release, history, good, self.request.options.no_wait)
                    .await?;
            }
            anyhow::Ok(())
        };
        match roll_back.await {
            Ok(()) => anyhow!("{failure:#}\nThe release is back at revision {good}; its CRDs keep their new schemas."),
            Err(error) => anyhow!("{failure:#}\nRolling back to revision {good} failed too: {error:#}"),
        }
    }

    /// A CRD that a failed install adopted names its earlier owner again.
    async fn give_crds_back(&self) {
        for live in self.parts.iter().flat_map(|part| &part.crds).filter_map(|change| change.live.as_ref()) {
            let earlier = |field: &str, keys: &[&str]| {
                crate::data::json::object(keys.iter().map(|key| (*key, live["metadata"][field][key].clone())))
            };
            let labels = earlier("labels", &[key::MANAGED_BY, key::PACKAGE]);
            let annotations = earlier(
                "annotations",
                &[key::RELEASE_NAME, key::RELEASE_NAMESPACE, key::VERSION, key::RESOURCE_POLICY],
            );
            let patch = json!({"metadata": {"uid": Meta::of(live).uid, "labels": labels, "annotations": annotations}});
            if let Err(error) = self.session.cluster.patch_at(&ObjectId::of(live), "?fieldManager=helm", &patch).await {
                self.session.say(format!("Cannot give the CRD {} back to its owner: {error}", live.name()));
            }
        }
    }
}
