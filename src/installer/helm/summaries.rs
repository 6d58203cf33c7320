//! Helm's releases, from the metadata of their records. Only a record's body names the chart.

use anyhow::Result;
use serde::Deserialize;

use super::{Record, record};
use crate::{
    cluster::{Cluster, concurrently},
    installer::contract::Summary,
    object::{meta::Meta, release::ReleaseId},
    stored::Via,
};

/// The little of a body that a summary needs: the chart's files and the manifest are passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    namespace: String,
    version: u64,
    info: Info,
    chart: Chart,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chart {
    metadata: ChartMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChartMetadata {
    name: String,
    version: String,
}

/// Reads the newest record of each release that `needs_chart` picks, and no other.
pub async fn list(
    cluster: &Cluster,
    namespace: Option<&str>,
    needs_chart: impl Fn(&ReleaseId) -> bool,
) -> Result<Vec<Summary>> {
    let secrets = Record::list(cluster, namespace, "owner=helm").await?;
    let summarise = async |(release, secret): (ReleaseId, &Meta)| {
        if !needs_chart(&release) {
            return Ok(Some(Summary::new(release, Via::Helm, None, None, secret.label("status").unwrap_or_default())));
        }
        let Some(secret) = cluster.get(&secret.id).await? else { return Ok(None) };
        anyhow::Ok(Some(match record::unpack::<Body>(&secret["data"]) {
            Ok(body) => in_full(release, body),
            Err(_) => Summary::new(release, Via::Helm, None, None, "damaged"),
        }))
    };
    let summaries = concurrently(Record::newest(&secrets).into_iter().map(summarise)).await;
    summaries.into_iter().filter_map(Result::transpose).collect()
}

fn in_full(mut release: ReleaseId, body: Body) -> Summary {
    // The namespace of its objects need not be the record's.
    if !body.namespace.is_empty() {
        release.namespace = body.namespace;
    }
    let ChartMetadata { name, version } = &body.chart.metadata;
    let summary = Summary::new(release, Via::Helm, Some(name), Some(version), &body.info.status);
    Summary { revision: Some(body.version), ..summary }
}
