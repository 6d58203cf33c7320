//! Installs and upgrades with Helm: the CRD charts first, then the chart.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::Value;

use super::{
    chart::Charts,
    command::Helm,
    failure, installed_chart,
    part::{Part, Setting},
    record,
};
use crate::{
    change::{Preview, crds::CrdChange, others},
    cluster::{Session, concurrently},
    installer::contract::{Catalog, Deployment, Request},
    object::{
        json::Json,
        kinds::{ObjectId, key},
        meta::Meta,
        release::ReleaseId,
    },
};

pub struct HelmDeployment<'a> {
    session: &'a Session,
    request: Request<'a>,
    charts: Charts,
    /// The release itself is the last.
    parts: Vec<Part>,
    needs_namespace: bool,
    preview: Preview,
}

impl<'a> HelmDeployment<'a> {
    pub async fn prepare(session: &'a Session, request: Request<'a>) -> Result<Self> {
        let remedy = "add --via olm, or remove the catalog's flags";
        ensure!(request.catalog == Catalog::default(), "Helm reads no catalog: {remedy}");
        let (helm, deployment) = futures::join!(Helm::find(), Self::checked(session, request));
        // A Helm that is missing or too old is the cause of whatever else failed.
        helm.and(deployment)
    }

    async fn checked(session: &'a Session, request: Request<'a>) -> Result<Self> {
        let charts = match request.package {
            Some(package) => Charts::of(package).await?,
            None => installed_chart::read(&session.cluster, &request.release).await?,
        };
        let mut deployment =
            Self { session, request, charts, parts: Vec::new(), needs_namespace: false, preview: Preview::default() };
        deployment.check().await?;
        Ok(deployment)
    }
}

#[async_trait(?Send)]
impl Deployment for HelmDeployment<'_> {
    fn is_upgrade(&self) -> bool {
        self.parts.last().is_some_and(Part::is_upgrade)
    }

    fn package(&self) -> (&str, &str) {
        (self.charts.main.name(), self.charts.main.version())
    }

    fn preview(&self) -> &Preview {
        &self.preview
    }

    fn crds(&self) -> Vec<&CrdChange> {
        self.parts.iter().flat_map(|part| &part.crds).collect()
    }

    fn objects(&self) -> Vec<Value> {
        let objects = self.parts.iter().flat_map(|part| &part.objects);
        objects.filter(|object| Meta::of(object).label(key::OUR_HOOK).is_none()).cloned().collect()
    }

    fn needs_namespace(&self) -> bool {
        self.needs_namespace
    }

    async fn check(&mut self) -> Result<()> {
        let (cluster, request) = (&self.session.cluster, &self.request);
        let ReleaseId { namespace, name } = &request.release;
        let (mut preview, mut parts) = (Preview::default(), Vec::new());
        let needs_namespace =
            others::check_namespace(cluster, namespace, &request.options, &mut preview.findings).await?;
        let needs = ["create", "update"].map(|verb| (verb, "", "secrets", Some(namespace.as_str())));
        others::check_permissions(cluster, &needs, &mut preview.findings).await;
        let companions =
            (1..).zip(&self.charts.companions).map(|(number, chart)| (format!("{name}-crds-{number}"), chart));
        for (name, chart) in companions.chain([(name.clone(), &self.charts.main)]) {
            let setting = Setting { cluster, request, needs_namespace, earlier: &parts };
            let part = Part::prepare(setting, ReleaseId::new(namespace, &name), chart, &mut preview).await?;
            parts.push(part);
        }
        (self.parts, self.needs_namespace, self.preview) = (parts, needs_namespace, preview);
        Ok(())
    }

    async fn begin(&self) -> Result<BTreeMap<ObjectId, String>> {
        let cluster = &self.session.cluster;
        for part in &self.parts {
            record::ensure_unchanged(cluster, &part.release, &part.history).await?;
        }
        let records = self.parts.iter().flat_map(|part| &part.history);
        let mut uids: BTreeMap<_, _> = records.map(|record| record.meta()).map(|meta| (meta.id, meta.uid)).collect();
        if !self.is_upgrade() {
            let named = self.parts.iter().flat_map(|part| &part.objects).map(ObjectId::of);
            for reply in
                concurrently(named.filter(|id| !id.name.is_empty()).map(async |id| cluster.get(&id).await)).await
            {
                uids.extend(reply?.map(|live| (ObjectId::of(&live), live.uid().to_owned())));
            }
        }
        Ok(uids)
    }

    async fn apply(&self) -> Result<()> {
        for part in &self.parts {
            part.apply(self.session, self.request.options.no_wait).await?;
        }
        if let Some(main) = self.parts.last() {
            installed_chart::note_source(self.session, &main.release, main.next_revision(), &self.charts).await;
        }
        Ok(())
    }

    async fn mark_failed(&self, failure: &anyhow::Error) -> Result<bool> {
        failure::mark(&self.session.cluster, &self.parts, failure).await
    }

    fn obstacle_to_rollback(&self) -> Option<&'static str> {
        None
    }

    async fn roll_back(&self) -> Result<Option<u64>> {
        let Some(main) = self.parts.last() else { return Ok(None) };
        failure::roll_back(self.session, main, self.request.options.no_wait).await
    }

    async fn put_back(&self) -> Result<()> {
        for part in &self.parts {
            failure::give_crds_back(&self.session.cluster, part).await?;
            failure::restore_history(&self.session.cluster, part).await?;
        }
        Ok(())
    }
}
