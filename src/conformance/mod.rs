//! `dunnage test`: runs the operator in each install mode that its spec claims, to see whether the claim is true.

mod behaviour;
mod leftovers;
mod namespaces;
mod order;
mod packaging;
mod release;
mod report;
mod samples;
mod stage;

use std::path::PathBuf;

use anyhow::{Result, ensure};

pub use self::report::{Check, Outcome, TestReport};
use self::stage::Stage;
use crate::{
    lifecycle::{
        Session, Via, change,
        helm::{Helm, Values, chart::Package},
        marker::Marker,
        some_of,
    },
    model::{Mode, Model},
    object::kinds::{ObjectId, key},
};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// Test only this install mode [default: each that the spec claims]
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',', ignore_case = true)]
    pub modes: Vec<Mode>,
    /// Run only this check, and what it needs
    #[arg(long = "check", value_name = "CHECK", value_delimiter = ',')]
    pub checks: Vec<Check>,
    /// An earlier spec or chart to upgrade from
    #[arg(long, value_name = "PATH")]
    pub from: Option<PathBuf>,
    /// What installs it [default: helm]
    #[arg(long, value_name = "INSTALLER")]
    pub via: Option<Via>,
    /// How many resources the churn creates and deletes [default: 20]
    #[arg(long, value_name = "COUNT")]
    pub churn: Option<u16>,
    /// The Pod Security level of the namespaces [default: the strictest that admits the spec's pods]
    #[arg(long, value_name = "LEVEL", value_parser = ["restricted", "baseline", "privileged"])]
    pub pod_security: Option<String>,
    #[command(flatten)]
    pub values: Values,
    /// With --via olm: the image with which a pod serves the catalog
    #[arg(long, value_name = "IMAGE")]
    pub opm_image: Option<String>,
}

/// One version of the package. With OLM it has no chart, and an earlier chart has no model.
struct Version<'a> {
    model: Option<&'a Model>,
    chart: Option<Package>,
}

/// What all the stages of a run share.
pub struct Suite<'a> {
    session: &'a Session,
    model: &'a Model,
    options: &'a Options,
    helm: Option<Helm>,
    current: Version<'a>,
    earlier: Option<Version<'a>>,
}

impl<'a> Suite<'a> {
    /// Changes nothing. `earlier` is the model of `--from`, if that is a spec.
    pub async fn prepare(
        session: &'a Session,
        model: &'a Model,
        earlier: Option<&'a Model>,
        options: &'a Options,
    ) -> Result<Self> {
        let (cluster, name) = (&session.cluster, &model.spec.name);
        if let Some(mode) = options.modes.iter().find(|mode| !model.modes.contains(mode)) {
            anyhow::bail!("the spec does not claim {mode}: choose among {}", Mode::list(&model.modes));
        }
        let markers = cluster
            .list_as("", "ConfigMap", "", &format!("{},{}={name}", key::MARKER, key::PACKAGE), |marker| {
                Marker::of(&marker)
            })
            .await?;
        let mut users: Vec<_> = markers.iter().map(|marker| format!("the release {}", marker.release)).collect();
        for crd in model.crds.iter().chain(earlier.iter().flat_map(|earlier| &earlier.crds)) {
            users.extend(cluster.get(&ObjectId::crd(crd.name())).await?.map(|_| format!("the CRD {}", crd.name())));
        }
        users.dedup();
        ensure!(
            users.is_empty(),
            "{name} is in use on {}: it has {}. Test on a disposable cluster",
            cluster.server,
            some_of(&users)
        );
        let helm = if options.via.unwrap_or_default() == Via::Helm { Some(Helm::find().await?) } else { None };
        let version = |model| {
            anyhow::Ok(Version {
                model: Some(model),
                chart: helm.as_ref().map(|_| Package::of_model(model)).transpose()?,
            })
        };
        let earlier = match (earlier, &options.from, &helm) {
            (Some(model), ..) => Some(version(model)?),
            (None, Some(chart), Some(helm)) => Some(Version {
                model: None,
                chart: Some(Package::fetch(helm, &chart.to_string_lossy(), &Default::default()).await?),
            }),
            (None, Some(_), None) => anyhow::bail!("OLM installs no chart: give --from an earlier spec"),
            (None, None, _) => None,
        };
        Ok(Self { session, model, options, current: version(model)?, earlier, helm })
    }

    pub fn modes(&self) -> Vec<Mode> {
        self.model
            .modes
            .iter()
            .copied()
            .filter(|mode| self.options.modes.is_empty() || self.options.modes.contains(mode))
            .collect()
    }

    pub async fn run(&self) -> Result<TestReport> {
        let mut report = TestReport::new(&self.model.spec.name);
        for (index, mode) in self.modes().into_iter().enumerate() {
            let mut stage = Stage::new(self, mode);
            let played = change::unless_interrupted(stage.play(index == 0)).await;
            self.session.say(format!("{mode}: cleaning up"));
            let cleaned = stage.clear().await;
            played?;
            report.checks.append(&mut stage.results);
            if let Err(error) = cleaned {
                // What follows would start from a cluster that is not clean.
                report.abandon(&self.modes()[index + 1..], format!("the cleanup after {mode} failed: {error:#}"));
                break;
            }
        }
        Ok(report)
    }
}
