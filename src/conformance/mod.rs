//! `dunnage test`: runs the operator in each install mode that its spec claims, to see whether the claim is true.

mod behaviour;
mod kept;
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
    cluster::{Progress, Session},
    installer::{
        Location, Package, Values,
        helm::{Helm, chart::Charts},
    },
    model::{Mode, Model},
    object::kinds::{ObjectId, key, some_of},
    ops,
    stored::{Via, marker::Marker},
};

/// The flags of `dunnage test`.
pub struct Options {
    /// With none, each that the spec claims.
    pub modes: Vec<Mode>,
    /// With none, all.
    pub checks: Vec<Check>,
    pub from: Option<PathBuf>,
    pub via: Via,
    pub namespace: Option<String>,
    pub churn: Option<u16>,
    pub pod_security: Option<String>,
    pub values: Values,
    pub opm_image: Option<String>,
}

/// One version of the package.
enum Version<'a> {
    Spec(&'a Model),
    Chart { location: Location, is_ours: bool },
}

impl<'a> Version<'a> {
    fn model(&self) -> Option<&'a Model> {
        match self {
            Self::Spec(model) => Some(model),
            Self::Chart { .. } => None,
        }
    }

    fn package(&self) -> Package<'_> {
        match self {
            Self::Spec(model) => Package::Spec(model),
            Self::Chart { location, .. } => Package::Chart(location),
        }
    }

    /// Whether it has the values `watch` and `crds`.
    fn is_ours(&self) -> bool {
        !matches!(self, Self::Chart { is_ours: false, .. })
    }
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

/// Those of the kind of package that is tested.
fn claimed_modes<'a>(model: &'a Model, options: &Options) -> &'a [Mode] {
    if options.via == Via::Helm { &model.modes } else { &model.bundle_modes }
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
        let claimed = claimed_modes(model, options);
        if let Some(mode) = options.modes.iter().find(|mode| !claimed.contains(mode)) {
            anyhow::bail!("the spec does not claim {mode}: choose among {}", Mode::list(claimed));
        }
        let selector = format!("{},{}={name}", key::MARKER, key::PACKAGE);
        let markers = cluster.list_as("", "ConfigMap", None, Some(&selector), |marker| Marker::of(&marker)).await?;
        let mut users: Vec<_> =
            markers.iter().flatten().map(|marker| format!("the release {}", marker.usage().release)).collect();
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
        if let Some(namespace) = &options.namespace {
            ensure!(
                cluster.get(&ObjectId::of_namespace(namespace)).await?.is_none(),
                "the namespace {namespace} exists, and the test deletes its namespaces: name another, or use a new cluster"
            );
        }
        let helm = if options.via == Via::Helm { Some(Helm::find().await?) } else { None };
        let earlier = match (earlier, &options.from) {
            (Some(model), _) => Some(Version::Spec(model)),
            (None, Some(chart)) => {
                ensure!(helm.is_some(), "OLM installs no chart: give --from an earlier spec");
                let location = Location::at(chart.to_string_lossy());
                Some(Version::Chart { is_ours: Charts::fetch(&location).await?.main.is_ours(), location })
            }
            (None, None) => None,
        };
        if helm.is_some() {
            // A spec without a chart is refused before the cluster is changed.
            Charts::of(Package::Spec(model)).await?;
        }
        Ok(Self { session, model, options, current: Version::Spec(model), earlier, helm })
    }

    pub fn modes(&self) -> Vec<Mode> {
        claimed_modes(self.model, self.options)
            .iter()
            .copied()
            .filter(|mode| self.options.modes.is_empty() || self.options.modes.contains(mode))
            .collect()
    }

    pub async fn run(&self) -> Result<TestReport> {
        let mut report = TestReport::new(&self.model.spec.name);
        for (index, mode) in self.modes().into_iter().enumerate() {
            let mut stage = Stage::new(self, mode);
            let played = ops::unless_interrupted(Box::pin(stage.play(index == 0))).await;
            (self.session.progress)(Progress::Check, &format!("{mode}: cleaning up"));
            let cleaned = Box::pin(stage.clear()).await;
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
