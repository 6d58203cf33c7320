//! The kinds of package that `check` takes, and what each says of itself.

use anyhow::Result;

pub use super::chart::RenderedChart;
use super::{Findings, bundle, objects, spec, upgrade::Surface};
use crate::{
    Spec, Target,
    input::{Bundle, Located},
    object::{chart::ChartMetadata, csv::Csv, manifests},
    render,
};

/// What is checked, read and rendered already.
pub enum Package {
    Spec(Box<Spec>),
    Manifests(Vec<Located>),
    Chart(RenderedChart),
    Bundle(Bundle),
}

impl Package {
    pub fn check(&self, findings: &mut Findings) -> Result<()> {
        match self {
            Self::Spec(spec) => spec::check(spec, findings)?,
            Self::Bundle(bundle) => bundle::check(bundle, findings)?,
            Self::Manifests(objects) => objects::check_applied(objects, findings),
            Self::Chart(chart) => chart.check(findings),
        }
        Ok(())
    }

    /// Its name and version, where it has them.
    pub fn identity(&self) -> (Option<&str>, Option<&str>) {
        match self {
            Self::Spec(spec) => (Some(&spec.name), Some(&spec.version)),
            Self::Bundle(bundle) => (bundle.annotation("package"), Csv(bundle.csv()).version()),
            Self::Manifests(objects) => {
                objects.first().and_then(|first| manifests::identity(first.place.text())).unzip()
            }
            Self::Chart(chart) => {
                (Some(ChartMetadata(&chart.metadata).name()), ChartMetadata(&chart.metadata).version())
            }
        }
    }

    /// `None` for a spec, which can be any.
    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Spec(_) => None,
            Self::Manifests(_) => Some(Target::Manifests),
            Self::Chart(_) => Some(Target::Helm),
            Self::Bundle(_) => Some(Target::Olm),
        }
    }

    pub fn has_bundle(&self) -> bool {
        matches!(self, Self::Bundle(_)) || matches!(self, Self::Spec(spec) if spec.has_target(Target::Olm))
    }

    /// What it promises to those who upgrade, beside its CRDs.
    pub fn surface(&self) -> Result<Surface> {
        Ok(match self {
            Self::Spec(spec) => Surface::of_model(&render::resolve(spec)?)?,
            Self::Manifests(objects) => Surface::of_objects(objects),
            Self::Chart(chart) => {
                Surface::of_objects(&chart.templated).with_chart(chart.interface.clone(), &chart.place)
            }
            Self::Bundle(bundle) => Surface::of_bundle(bundle),
        })
    }
}
