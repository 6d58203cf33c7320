//! A package's CRDs beside those of an earlier version, whatever kind of package either is.

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    Findings,
    change::{self, Impact},
    package::Package,
    rules,
};
use crate::{
    Spec,
    input::Located,
    model::Model,
    object::{json::Json, kinds, olm},
};

impl Package {
    /// As they are installed: a spec and a bundle declare a conversion webhook outside the CRD.
    fn crds(&self) -> Result<Vec<Located>> {
        let objects = match self {
            Self::Spec(spec) => crds_of_spec(spec)?,
            Self::Bundle(bundle) => {
                let installed = |Located { object, place }: &Located| Located {
                    object: olm::installed_crd(bundle.csv(), object, None),
                    place: place.clone(),
                };
                bundle.objects.iter().map(installed).collect()
            }
            Self::Manifests(objects) => objects.clone(),
            Self::Chart(chart) => chart.objects(),
        };
        Ok(objects.into_iter().filter(|located| located.object.kind() == kinds::CRD).collect())
    }

    pub fn compare_crds(&self, earlier: &Self, findings: &mut Findings) -> Result<()> {
        let crds = self.crds()?;
        if let Self::Spec(spec) = earlier {
            refuse_lost_crds(spec)?;
        }
        for old in earlier.crds()? {
            let Some(new) = crds.iter().find(|new| new.object.name() == old.object.name()) else {
                findings.add(rules::BREAKING_CHANGE, &old.object, old.place, "the CRD is removed");
                continue;
            };
            for change in
                change::compare(&old.object, &new.object).into_iter().filter(|change| change.impact > Impact::Harmless)
            {
                findings.add(rules::BREAKING_CHANGE, &new.object, new.place.clone(), change.to_string());
            }
        }
        Ok(())
    }
}

/// Nothing else reports the problems of an earlier spec, and a CRD that cannot be read would pass as unchanged.
fn refuse_lost_crds(earlier: &Spec) -> Result<()> {
    let (model, problems) = Model::from_spec(earlier)?;
    if model.crds.len() < earlier.crds.len() {
        problems.finish().context("cannot read the CRDs of the earlier spec")?;
    }
    Ok(())
}

fn crds_of_spec(spec: &Spec) -> Result<Vec<Located>> {
    let (model, _) = Model::from_spec(spec)?;
    let converted: Vec<_> =
        model.webhooks.iter().chain(&model.bundle_webhooks).flat_map(|webhook| &webhook.crds).collect();
    let mut crds = Vec::new();
    for crd in &model.crds {
        let mut object = crd.definition.clone();
        if converted.iter().any(|name| *name == crd.name()) {
            object["spec"]["conversion"] = json!({"strategy": "Webhook"});
        }
        crds.push(Located { object, place: crd.place.clone() });
    }
    Ok(crds)
}
