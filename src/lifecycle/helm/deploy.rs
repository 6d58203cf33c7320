//! Installs and upgrades with Helm: checked first, CRDs before the rest, and undone if they fail.

use std::{collections::BTreeSet, ffi::OsString};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    Helm, Record, Values,
    chart::{Chart, Package},
    crd_policy,
    record::{BEGUN_BY_US, is_hook},
    rendering::Rendering,
};
use crate::{
    cluster::{Meta, concurrently},
    lifecycle::{
        ReleaseId, Session, Via, change,
        change::{Changed, CrdPolicy, Options, Preview},
        crds,
        crds::CrdChange,
        marker::Marker,
        preflight,
        preflight::Intent,
        revert,
        wait::Waiter,
    },
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
    },
};

pub struct Request<'a> {
    pub release: ReleaseId,
    pub package: &'a Package,
    pub values: Values,
    pub options: Options,
    /// Forget the values of earlier revisions.
    pub reset_values: bool,
}

/// One Helm release of a package, rendered and checked.
pub(super) struct Part<'a> {
    pub release: ReleaseId,
    chart: &'a Chart,
    pub history: Vec<Record>,
    /// With the values of the current revision on its stdin.
    helm: Helm,
    arguments: Vec<OsString>,
    objects: Vec<Value>,
    pub crds: Vec<CrdChange>,
    /// CRDs that the new manifest drops, which Helm would delete.
    dropped_crds: Vec<ObjectId>,
}

pub struct Deployment<'a> {
    pub(super) session: &'a Session,
    pub(super) helm: &'a Helm,
    pub(super) request: Request<'a>,
    /// The CRD charts first.
    pub(super) parts: Vec<Part<'a>>,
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

/// An upgrade to another chart would delete all that the release holds, and CRDs belong to a package by its name.
/// More likely, it is the wrong release or spec. A chart that has a CRD of the old one is that chart renamed.
fn other_package(current: &Record, old: &[Value], chart: &Chart, new: &Rendering) -> Option<(String, String)> {
    if let Some((old, new)) = Marker::among(old).zip(Marker::among(&new.objects)) {
        return Some((Marker::of(old).package, Marker::of(new).package)).filter(|(old, new)| old != new);
    }
    let crds = |objects: &[Value], folder: &[Value]| -> BTreeSet<String> {
        let held = objects.iter().chain(folder).filter(|object| object.kind() == kinds::CRD);
        let used = Marker::among(objects).into_iter().flat_map(|marker| Marker::of(marker).uses);
        held.map(|crd| crd.name().to_owned()).chain(used).collect()
    };
    let (held, given) = (current.chart("name"), chart.metadata["name"].text());
    let is_renamed = !crds(old, &current.folder_crds()).is_disjoint(&crds(&new.objects, &new.folder_crds));
    (held != given && !is_renamed).then(|| (held.to_owned(), given.to_owned()))
}

/// An earlier revision's values, without consent that held for that run alone.
fn carried_over(record: &Record) -> Value {
    let mut values = record.body["config"].clone();
    if !record.body["manifest"].text().contains(key::MARKER) {
        return values;
    }
    let forget_adoption = |holder: &mut Value| {
        if holder["policy"] == "adopt" {
            holder["policy"] = "auto".into();
        }
    };
    if let Some(crds) = values.get_mut("crds") {
        forget_adoption(crds);
        let overrides = crds.get_mut("overrides").and_then(Value::as_object_mut);
        overrides.into_iter().flat_map(|by_name| by_name.values_mut()).for_each(forget_adoption);
    }
    if let Some(watch) = values.get_mut("watch") {
        watch.take_key("abandon");
    }
    values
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
        if let Some(earlier) =
            current(&history).map(carried_over).filter(|config| !config.is_blank() && !self.request.reset_values)
        {
            helm = helm.with_stdin(earlier.to_string());
            arguments.push("--values=-".into());
        }
        arguments.extend(values.arguments());

        let policy = options.crds.filter(|_| chart.is_ours());
        let set = |policy: CrdPolicy| OsString::from(format!("--set=crds.policy={policy:?}").to_lowercase());
        // By the time Helm runs, the CRDs are adopted, so its record need not hold that consent.
        arguments.extend(policy.map(|policy| set(if policy == CrdPolicy::Adopt { CrdPolicy::Auto } else { policy })));
        let upgrading = current(&history).map(|_| OsString::from("--is-upgrade")).into_iter().chain(policy.map(set));
        let rendering = chart
            .render(&helm, &release, Some(cluster), &[arguments.clone(), Vec::from_iter(upgrading)].concat())
            .await?;
        let size = chart.record_size(&rendering)?;
        if size > crate::render::chart::RECORD_LIMIT {
            findings.error(format!("Helm's record of {release} would take {size} bytes, and a Secret holds {}. Move the CRDs to a chart of their own", crate::render::chart::RECORD_LIMIT));
        }
        let crds =
            crd_policy::changes(cluster, &release, &rendering, options.crds, current(&history).is_some(), findings)
                .await?;
        for crd in &crds {
            preview.differences.extend(crd.check(cluster, options.allow_breaking, findings).await);
        }
        let previous = current(&history).map(|record| record.manifest(cluster)).transpose()?.unwrap_or_default();
        if let Some((held, given)) = current(&history).and_then(|now| other_package(now, &previous, chart, &rendering))
        {
            let finding = format!("the release {release} holds {held}, and this is {given}");
            findings.error_unless(options.allow_breaking, finding, "Name the right release, or add --allow-breaking");
        }
        preflight::stranding::check(cluster, &previous, &rendering.objects, options.allow_breaking, findings).await;
        let is_rendered =
            |old: &Value| rendering.objects.iter().any(|new| new.kind() == kinds::CRD && new.name() == old.name());
        let dropped_crds =
            previous.iter().filter(|old| old.kind() == kinds::CRD && !is_rendered(old)).map(ObjectId::of).collect();
        let mut objects = rendering.objects;
        // The CRD hook's work is done natively, and the rollback hook never runs under dunnage.
        objects.retain(|object| {
            object.kind() != kinds::CRD
                && ["", "uninstall"].contains(&object["metadata"]["labels"][key::OUR_HOOK].text())
        });
        let mut new_namespaces: BTreeSet<_> =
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
        let (mut began, lock) = change::begin(session, &release, crds, self.needs_namespace).await?;
        lock.during(async {
            let revision = |history: &[Record]| history.last().map(|record| record.meta().uid);
            let is_unchanged = revision(&Record::history(&session.cluster, &release).await?)
                == self.parts.last().and_then(|main| revision(&main.history));
            ensure!(is_unchanged, "something else changed the release {release} meanwhile: run this again");
            if !self.is_upgrade() {
                began.uids = self.uids_before().await?;
            }
            let backup = revert::save(session, &release, self.parts.iter().flat_map(|part| &part.crds)).await?;
            match change::unless_interrupted(self.apply()).await {
                Ok(()) => Ok(()),
                Err(failure) => Err(self.clean_up(failure, began, backup).await),
            }
        })
        .await?;
        let metadata = &self.request.package.main.metadata;
        Ok(Changed::new(release, Via::Helm, metadata["name"].text(), metadata["version"].text()))
    }

    /// Those of the earlier records, and of what exists under the names that the install is about to use.
    async fn uids_before(&self) -> Result<BTreeSet<String>> {
        let cluster = &self.session.cluster;
        let named = self.parts.iter().flat_map(|part| &part.objects).map(ObjectId::of).filter(|id| !id.name.is_empty());
        let records = self.parts.iter().flat_map(|part| &part.history);
        let mut uids: BTreeSet<_> = records.map(|record| record.meta().uid).collect();
        for reply in concurrently(named.map(async |id| cluster.get(&id).await)).await {
            uids.extend(reply?.map(|live| Meta::of(&live).uid));
        }
        Ok(uids)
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
}
