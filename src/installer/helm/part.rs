//! One Helm release of a package: rendered, checked and applied. Most packages have only one.

use std::{collections::BTreeSet, ffi::OsString, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    chart::Chart,
    command::Helm,
    crd_policy, installed_chart, integers, left_crds,
    record::{BEGUN_BY_US, Record, WHOLE_CHART, current, refuse_if_pending},
    rendering::Rendering,
    trial::Trial,
    unnamed_chart, value_faults,
    values::{Layers, carried_over},
};
use crate::{
    change::{
        CrdPolicy, Intent, Preview, Previous, crds, crds::CrdChange, older_crds, others, stranding, wait::Waiter,
    },
    cluster::{Access, Cluster, Session, absent_as_none},
    installer::contract::Request,
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        release::ReleaseId,
    },
    render::chart::RECORD_LIMIT,
    stored::marker::Marker,
};

pub struct Part {
    pub release: ReleaseId,
    /// The release whose CRDs it holds, if it is a CRD chart.
    companion_of: Option<String>,
    folder: PathBuf,
    /// Whether Helm's record will hold all of the chart.
    is_recorded_whole: bool,
    pub history: Vec<Record>,
    helm: Helm,
    values: Layers,
    /// With hooks, and without CRDs.
    pub objects: Vec<Value>,
    pub crds: Vec<CrdChange>,
    /// CRDs that the new manifest drops, which Helm would delete.
    dropped_crds: Vec<ObjectId>,
}

/// What the parts of one package share.
pub struct Setting<'a> {
    pub cluster: &'a Cluster,
    pub request: &'a Request<'a>,
    pub needs_namespace: bool,
    /// Those that are applied before this one.
    pub earlier: &'a [Part],
}

impl Part {
    /// Changes nothing.
    pub async fn prepare(
        setting: Setting<'_>,
        release: ReleaseId,
        chart: &Chart,
        preview: &mut Preview,
    ) -> Result<Self> {
        let (cluster, request) = (setting.cluster, setting.request);
        let history = Record::history(cluster, &release).await?;
        refuse_if_pending(&release, &history)?;
        let mut part = Self {
            companion_of: Some(request.release.name.clone()).filter(|_| release != request.release),
            folder: chart.folder.clone(),
            is_recorded_whole: !chart.may_be_partial && !chart.has_subcharts(),
            helm: Helm::unchecked(),
            values: Layers::default(),
            objects: Vec::new(),
            crds: Vec::new(),
            dropped_crds: Vec::new(),
            release,
            history,
        };
        let previous = current(&part.history).map(|record| record.manifest(cluster)).transpose()?.unwrap_or_default();
        let rendering = part.render(&setting, chart, &previous, preview).await?;
        part.check_crds(&setting, &rendering, &previous, preview).await?;
        part.check_left_crds(&setting, chart, &rendering, preview).await;
        if let Some(record) = current(&part.history)
            && let Some((held, given)) = other_package(record, &previous, chart, &rendering)
        {
            let finding = format!("the release {} holds {held}, and this is {given}", part.release);
            let remedy = "Name the right release, or add --allow-breaking";
            preview.findings.error_unless(request.options.allow_breaking, finding, remedy);
        }
        part.objects = rendering.objects;
        // The CRD hook's work is done natively, and the rollback hook never runs under dunnage.
        part.objects.retain(|object| {
            object.kind() != kinds::CRD && matches!(Meta::of(object).label(key::OUR_HOOK), None | Some("uninstall"))
        });
        part.check_objects(&setting, &previous, preview).await;
        Ok(part)
    }

    pub fn is_upgrade(&self) -> bool {
        current(&self.history).is_some()
    }

    pub fn last_revision(&self) -> Option<u64> {
        self.history.last().map(Record::revision)
    }

    pub fn next_revision(&self) -> u64 {
        self.last_revision().unwrap_or(0) + 1
    }

    /// Also sets the values with which Helm will apply the same.
    async fn render(
        &mut self,
        setting: &Setting<'_>,
        chart: &Chart,
        previous: &[Value],
        preview: &mut Preview,
    ) -> Result<Rendering> {
        let (request, is_main) = (setting.request, self.companion_of.is_none());
        if let Some(record) = current(&self.history).filter(|_| !request.reset_values) {
            self.values.carried = carried_over(record, previous);
        }
        if is_main {
            self.values.given = request.values.clone();
        }
        let mut further = Vec::new();
        if let Some((policy, prefix)) = request.options.crds.zip(chart.values_prefix()) {
            let setting = |policy: CrdPolicy| format!("{prefix}crds.policy={policy:?}").to_lowercase();
            further.push(format!("--set={}", setting(policy)).into());
            // By the time Helm runs, the CRDs are adopted, so its record need not hold that consent.
            self.values.given.set.push(setting(if policy == CrdPolicy::Adopt { CrdPolicy::Auto } else { policy }));
        }
        if self.is_upgrade() {
            further.push("--is-upgrade".into());
        }
        let trial = Trial { cluster: setting.cluster, helm: &self.helm, release: &self.release, chart, further };
        let is_in_doubt = |record: &&Record| request.package.is_none() && !installed_chart::is_certain(record);
        if let Some(record) = current(&self.history).filter(is_in_doubt) {
            let as_installed = Layers { carried: carried_over(record, previous), ..Layers::default() };
            let trial = Trial { further: vec!["--is-upgrade".into()], ..trial };
            unnamed_chart::ensure_renders(record, previous, &trial, &as_installed).await?;
        }
        let takes_any_name = !chart.folder.join("values.schema.json").is_file();
        let is_worth_reading = is_main && (takes_any_name || chart.may_be_partial || !self.values.carried.is_blank());
        let given =
            async { if is_worth_reading { self.values.given_alone(&self.helm).await } else { Ok(Value::Null) } };
        let (rendered, given) = futures::join!(integers::render(&trial, &self.values, previous), given);
        let ((rendering, adjusted_values), given, findings) = (rendered?, given?, &mut preview.findings);
        if is_main && chart.may_be_partial {
            self.refuse_what_needs_the_chart(chart, &given, request.reset_values)?;
        }
        if takes_any_name && !given.is_blank() {
            value_faults::likely_slips(&chart.folder, &given).into_iter().for_each(|slip| findings.warn(slip));
        }
        if let Some(adjusted) = adjusted_values {
            self.values = adjusted;
        }
        if is_main {
            preview.carried_values = self.values.still_carried(&given);
        }
        if let Some(cause) = &rendering.without_lookup {
            findings.warn(format!("the chart was checked without `lookup`, so it may render otherwise: {cause}"));
        }
        let size = chart.record_size(&rendering)?;
        if size > RECORD_LIMIT {
            findings.error(format!(
                "Helm's record of {} would take {size} bytes, and a Secret holds {RECORD_LIMIT}. Move the CRDs to a \
                 chart of their own",
                self.release
            ));
        }
        Ok(rendering)
    }

    fn refuse_what_needs_the_chart(&self, chart: &Chart, given: &Value, resets_values: bool) -> Result<()> {
        let Some(record) = current(&self.history) else { return Ok(()) };
        if resets_values {
            unnamed_chart::ensure_own_defaults(record, &self.history)?;
        }
        // A generated chart has no subcharts.
        if chart.is_ours() {
            return Ok(());
        }
        unnamed_chart::ensure_needs_no_subchart(record, chart, &self.values.carried, given)
    }

    async fn check_crds(
        &mut self,
        setting: &Setting<'_>,
        rendering: &Rendering,
        previous: &[Value],
        preview: &mut Preview,
    ) -> Result<()> {
        let (cluster, options, findings) = (setting.cluster, &setting.request.options, &mut preview.findings);
        self.crds =
            crd_policy::changes(cluster, &self.release, rendering, options.crds, self.is_upgrade(), findings).await?;
        if setting.request.package.is_none() && options.crds.is_none() {
            // After a rollback, the installed chart's `crds/` are older than the cluster's.
            let in_folder: BTreeSet<_> = crd_names(&rendering.folder_crds).collect();
            self.crds.retain(|change| change.live.is_none() || !in_folder.contains(change.new.name()));
        }
        for crd in &self.crds {
            preview.differences.extend(crd.check(cluster, options.allow_breaking, findings).await);
        }
        let dropped = crd_names(previous).filter(|old| !crd_names(&rendering.objects).any(|new| new == *old));
        self.dropped_crds = dropped.map(ObjectId::crd).collect();
        Ok(())
    }

    async fn check_left_crds(
        &self,
        setting: &Setting<'_>,
        chart: &Chart,
        rendering: &Rendering,
        preview: &mut Preview,
    ) {
        let changes = setting.earlier.iter().chain([self]).flat_map(|part| &part.crds);
        let applied: Vec<_> = changes.map(|change| change.new.name()).collect();
        let (cluster, helm, release) = (setting.cluster, &self.helm, &self.release);
        let left = left_crds::find(
            &Trial { cluster, helm, release, chart, further: Vec::new() },
            &self.values,
            rendering,
            &applied,
        )
        .await;
        older_crds::check(cluster, &left, &mut preview.findings).await;
    }

    async fn check_objects(&self, setting: &Setting<'_>, previous: &[Value], preview: &mut Preview) {
        let (cluster, options) = (setting.cluster, &setting.request.options);
        let mut new_namespaces = BTreeSet::from_iter(setting.needs_namespace.then(|| self.release.namespace.clone()));
        for namespace in self.objects.iter().filter(|object| object.kind() == "Namespace") {
            if let Ok(None) = cluster.get(&ObjectId::of(namespace)).await {
                new_namespaces.insert(namespace.name().into());
            }
        }
        let crds = setting.earlier.iter().chain([self]).flat_map(|part| &part.crds).map(|change| &change.new).collect();
        let intent = Intent {
            release: &self.release,
            is_upgrade: self.is_upgrade(),
            objects: &self.objects,
            previous: Previous::of(previous),
            crds,
            new_namespaces,
        };
        preview.try_out(cluster, &intent).await;
        stranding::check(cluster, previous, &self.objects, options.allow_breaking, &mut preview.findings).await;
        if let Some((old, new)) = Marker::among(previous).zip(Marker::among(&self.objects)) {
            for crd in new.no_longer_spares(&old) {
                preview.findings.warn(format!("an uninstall will now delete the resources of {crd}, which it spared"));
            }
        }
        if let Some(new) = Marker::among(&self.objects).filter(Marker::knows_watch).map(|marker| marker.usage()) {
            let was_accepted = match Marker::among(previous) {
                Some(old) => old.usage().watched == new.watched,
                // The release of a kept chart watched the same before it had a marker.
                None => self.is_upgrade() && Marker::among(&self.objects).is_some_and(|new| new.is_of_kept_chart()),
            };
            others::check_overlap(cluster, &new, options.allow_overlap || was_accepted, &mut preview.findings).await;
        }
    }

    pub async fn apply(&self, session: &Session, no_wait: bool) -> Result<()> {
        crd_policy::disarm_former_owners(&session.cluster, &self.release, &self.crds).await?;
        crds::apply(session, &self.crds).await?;
        for id in &self.dropped_crds {
            let patch = json!({"metadata": {"annotations": {key::RESOURCE_POLICY: "keep"}}});
            absent_as_none(session.cluster.patch_at(id, "?fieldManager=helm", &patch).await)
                .with_context(|| format!("cannot protect the {id}"))?;
        }
        let ids = |of_hooks: bool| -> Vec<_> {
            let objects = self.objects.iter().filter(|object| kinds::is_hook(object) == of_hooks);
            objects.map(ObjectId::of).filter(|id| !id.name.is_empty()).collect()
        };
        let (hooks, objects) = (ids(true), ids(false));
        let waiter = Waiter::new(session, &objects).await;
        let verb = if self.is_upgrade() { "Upgrading" } else { "Installing" };
        session.say(format!("{verb} the Helm release {}", self.release));
        let (helm, values) = self.values.pass_to(&self.helm);
        let command = self.command(&session.cluster.access, Helm::major().await?);
        tokio::select! {
            printed = helm.run([command, values].concat()) => drop(printed?),
            error = waiter.hook_failure(&hooks) => return Err(error),
        }
        if no_wait { Ok(()) } else { waiter.until_ready(&objects).await }
    }

    fn command(&self, access: &Access, helm_major: u64) -> Vec<OsString> {
        let mut labels = format!("--labels={BEGUN_BY_US}={}", self.next_revision());
        if self.is_recorded_whole {
            labels += &format!(",{WHOLE_CHART}={}", self.next_revision());
        }
        if let Some(main) = &self.companion_of {
            labels += &format!(",{}={main}", key::COMPANION_OF);
        }
        let mut arguments = Helm::on(if self.is_upgrade() { "upgrade" } else { "install" }, &self.release, access);
        arguments.extend([self.folder.clone().into(), "--skip-crds".into(), labels.into()]);
        match current(&self.history) {
            // The diff showed these fields changing, and Helm 3 would overwrite them too.
            Some(record) if helm_major >= 4 && record.was_applied_server_side() => {
                arguments.extend(["--reset-values".into(), "--force-conflicts".into()])
            }
            Some(_) => arguments.push("--reset-values".into()),
            None if self.history.is_empty() => {}
            None => arguments.push("--replace".into()),
        }
        arguments
    }
}

fn crd_names(objects: &[Value]) -> impl Iterator<Item = &str> {
    objects.iter().filter(|object| object.kind() == kinds::CRD).map(Json::name)
}

/// An upgrade to another chart would delete all that the release holds, and CRDs belong to a package by its name.
/// More likely, it is the wrong release or spec. A chart that has a CRD of the old one is that chart renamed.
fn other_package(current: &Record, old: &[Value], chart: &Chart, new: &Rendering) -> Option<(String, String)> {
    if let Some((old, new)) = Marker::among(old).zip(Marker::among(&new.objects)) {
        return Some((old.usage().package, new.usage().package)).filter(|(old, new)| old != new);
    }
    let crds = |objects: &[Value], folder: &[Value]| -> BTreeSet<String> {
        let used = Marker::among(objects).into_iter().flat_map(|marker| marker.usage().uses);
        crd_names(objects).chain(crd_names(folder)).map(str::to_owned).chain(used).collect()
    };
    let is_renamed = !crds(old, &current.folder_crds()).is_disjoint(&crds(&new.objects, &new.folder_crds));
    (current.chart_name() != chart.name() && !is_renamed).then(|| (current.chart_name().into(), chart.name().into()))
}
