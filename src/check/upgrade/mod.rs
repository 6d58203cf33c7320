//! What changes for those who upgrade, beside the CRDs: permissions, selectors, install modes and values.

mod grants;
mod surface;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::{grants::Grant, surface::Selector};
pub use self::{surface::Surface, values::ChartInterface};
use super::{Findings, rules};
use crate::{
    Target,
    object::{json, json::Json},
};

/// Compares one package with an earlier version, which may come as a chart, a bundle and manifests.
#[derive(Default)]
pub struct Comparison {
    /// Each target and verb that an earlier pair has shown to be new, since the others would repeat it.
    known_permissions: BTreeSet<(String, String)>,
}

impl Comparison {
    /// Both are of one kind of package, or both are specs.
    pub fn add(&mut self, old: &Surface, new: &Surface, findings: &mut Findings) {
        self.new_permissions(old, new, findings);
        changed_selectors(old, new, findings);
        dropped_modes(old, new, findings);
        if let Some(((before, _), (after, place))) = old.chart.as_ref().zip(new.chart.as_ref()) {
            for name in after.values_removed_since(before) {
                findings.add(rules::REMOVED_VALUE, &Value::Null, place.clone(), format!("the value {name} is removed"));
            }
        }
    }

    fn new_permissions(&mut self, old: &Surface, new: &Surface, findings: &mut Findings) {
        let holders = |surface: &Surface| surface.grants.iter().map(|it| it.holder.clone()).collect::<BTreeSet<_>>();
        let (old_holders, new_holders) = (holders(old), holders(new));
        // An account that is gone may have been renamed to one that is new.
        let is_same_holder = |before: &Grant, after: &Grant| {
            before.holder == after.holder
                || (!new_holders.contains(&before.holder) && !old_holders.contains(&after.holder))
        };
        let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for grant in &new.grants {
            let earlier: Vec<_> = old.grants.iter().filter(|before| is_same_holder(before, grant)).collect();
            let mut verbs_by_target = BTreeMap::<_, Vec<_>>::new();
            for request in grant.requests() {
                let key = (request.target(), request.verb.to_owned());
                if !earlier.iter().any(|before| before.covers(grant, &request))
                    && !self.known_permissions.contains(&key)
                    && seen.insert((&grant.holder, &grant.reach, key.clone()))
                {
                    verbs_by_target.entry(key.0.clone()).or_default().push(request.verb);
                    found.insert(key);
                }
            }
            for (target, verbs) in verbs_by_target {
                let message = format!("{} may now {} {target} {}", grant.holder, verbs.join(", "), grant.reach);
                findings.add(rules::NEW_PERMISSION, &grant.owner, grant.place.clone(), message);
            }
        }
        self.known_permissions.extend(found);
    }
}

fn changed_selectors(old: &Surface, new: &Surface, findings: &mut Findings) {
    let shown = |selector: &Value| match selector.get("matchExpressions") {
        Some(_) => selector.to_string(),
        None => json::selector(&selector["matchLabels"].labels()),
    };
    for after in &new.selectors {
        // Workloads in different namespaces, or for different targets, can share a name.
        let earlier: Vec<_> = old.selectors.iter().filter(|before| before.workload == after.workload).collect();
        let is_kept = |before: &Selector| {
            new.selectors.iter().any(|it| it.workload == before.workload && it.selector == before.selector)
        };
        if earlier.iter().all(|before| before.selector != after.selector)
            && let Some(before) = earlier.iter().find(|before| !is_kept(before))
        {
            let message =
                format!("its selector changes from {} to {}", shown(&before.selector), shown(&after.selector));
            findings.add(rules::CHANGED_SELECTOR, &after.owner, after.place.clone(), message);
        }
    }
}

fn dropped_modes(old: &Surface, new: &Surface, findings: &mut Findings) {
    for after in &new.modes {
        let package = if after.target == Target::Olm { "bundle" } else { "chart" };
        let before = old.modes.iter().filter(|before| before.target == after.target).flat_map(|before| &before.modes);
        for mode in before.filter(|mode| !after.modes.contains(mode)) {
            let message = format!("the {package} no longer supports {mode}");
            findings.add(rules::DROPPED_INSTALL_MODE, &after.owner, after.place.clone(), message);
        }
    }
}
