//! `status` and `list`.

use anyhow::Result;
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{Connection, Release, namespace},
    terminal::{count, table},
};
use crate::{
    installer::Summary,
    object::json::Json,
    ops::{
        list::{Detail, list},
        status,
    },
};

/// Show a release's state, workloads and CRDs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage status widgets -n widgets -o json")]
pub struct Status {
    #[command(flatten)]
    release: Release,
    #[command(flatten)]
    connection: Connection,
}

impl Status {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let session = self.connection.open(context).await?;
        let status = status::status(&session, &self.release.id(&session)).await?;
        context.terminal.result(&status, || {
            let mut rows = vec![vec!["Watches".to_owned(), status.watches.clone()]];
            rows.extend(status.workloads.iter().map(|workload| vec![workload.id.to_string(), workload.state.clone()]));
            rows.extend(status.crds.iter().map(|crd| {
                vec![
                    format!("CRD {}", crd.name),
                    crd.resources.map_or("cannot be listed".into(), |number| count(number, "resource")),
                ]
            }));
            let advice = status.advice.as_ref().map(|advice| format!("\n{advice}\n")).unwrap_or_default();
            format!("{}\n{}{advice}", summaries(std::slice::from_ref(&status.summary)), table(&rows))
        })?;
        Ok(Exit::Success)
    }
}

/// List the releases of Helm, OLM, Argo CD and Flux, ours or not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage list -n widgets")]
pub struct List {
    /// Only this namespace [default: all, or the context's if you may not list all]
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
    /// Every namespace, or fail
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    connection: Connection,
}

impl List {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let session = self.connection.open(context).await?;
        let (mut namespace, cluster) = (self.namespace.as_deref(), &session.cluster);
        if namespace.is_none() && !self.all_namespaces && !cluster.allows("list", "", "secrets", None).await? {
            context
                .terminal
                .warn(format!("you may not list every namespace, so this is only {}", cluster.default_namespace));
            namespace = Some(&cluster.default_namespace);
        }
        let releases = list(&session, namespace, Detail::All).await?;
        context.terminal.result(&json!({"releases": releases}), || summaries(&releases))?;
        Ok(Exit::Success)
    }
}

fn summaries(releases: &[Summary]) -> String {
    let head = ["NAMESPACE", "RELEASE", "VIA", "PACKAGE", "VERSION", "REVISION", "STATUS", "MANAGED BY"]
        .map(str::to_owned)
        .to_vec();
    let row = |one: &Summary| {
        let (via, revision) = (json!(one.via), one.revision.map_or("-".into(), |revision| revision.to_string()));
        [&one.namespace, &one.release, via.text(), &one.package, &one.version, &revision, &one.status, &one.managed_by]
            .map(str::to_owned)
            .to_vec()
    };
    table(&[head].into_iter().chain(releases.iter().map(row)).collect::<Vec<_>>())
}
