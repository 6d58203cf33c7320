//! The ConfigMap in which a chart of ours says what its release uses. `templates/chart/templates/marker.yaml` writes
//! it, and the chart's delete hook reads it too.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::common::{StoredOnUninstall, StoredScope};
use crate::{
    model::Operand,
    object::{
        json::Json,
        kinds::{ObjectId, key},
        meta::Meta,
        release::{ReleaseId, Watched},
    },
    ownership::{ChartValues, CrdUse, Decision, Declaration, Inventory, State, Usage},
};

const FORMAT: &str = "v1";

pub struct Marker {
    meta: Meta,
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    release: String,
    watch: String,
    uses: String,
    manages: String,
    /// A line for each CRD: name, kind, scope, policy, what an uninstall does, order, finalizers.
    resources: String,
    /// A line for each: resource, scope, selector.
    operands: String,
    volumes: String,
    older: String,
    stranded: String,
    elsewhere: String,
    abandon: String,
    /// Only in the chart that an author keeps: `watch-known`, or `watch-unknown` if `watch` is the most that it could be.
    kept: String,
    /// The CRDs that such a chart has in `crds/` folders.
    folder: String,
}

fn split(list: &str) -> Vec<String> {
    list.split(',').filter(|name| !["", "-"].contains(name)).map(str::to_owned).collect()
}

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::core("ConfigMap", &release.namespace, &format!("dunnage-{}", release.name))
}

/// The merge patch that tells other releases' uninstalls how far this one has come.
pub fn state_patch(state: State) -> Value {
    let word = match state {
        State::Active => "active",
        State::Leaving => "leaving",
        State::Done => "done",
    };
    json!({"metadata": {"annotations": {key::STATE: word}}})
}

impl Marker {
    pub fn of(object: &Value) -> Option<Self> {
        if object.kind() != "ConfigMap" {
            return None;
        }
        let meta = Meta::of(object);
        meta.label(key::MARKER)?;
        // One without data says that it watches everything, which spares the most.
        Some(Self { meta, data: Data::deserialize(&object["data"]).unwrap_or_default() })
    }

    pub fn among(objects: &[Value]) -> Option<Self> {
        objects.iter().find_map(Self::of)
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// These fields mean the same in every format, so that an older dunnage still spares a newer release.
    pub fn usage(&self) -> Usage {
        Usage {
            release: ReleaseId::new(self.meta.id.namespace().unwrap_or_default(), &self.data.release),
            package: self.meta.label(key::PACKAGE).unwrap_or_default().into(),
            state: match self.meta.annotation(key::STATE) {
                Some("leaving") => State::Leaving,
                Some("done") => State::Done,
                _ => State::Active,
            },
            watched: Watched::parse(&self.data.watch),
            uses: split(&self.data.uses),
            manages: split(&self.data.manages),
            has_own_roles: false,
            source: self.meta.id.clone(),
        }
    }

    pub fn is_of_kept_chart(&self) -> bool {
        !self.data.kept.is_empty()
    }

    pub fn knows_watch(&self) -> bool {
        self.data.kept != "watch-unknown"
    }

    pub fn folder_crds(&self) -> Vec<String> {
        split(&self.data.folder)
    }

    /// The namespaces, or `*`, whose resources this revision may stop watching.
    pub fn abandons(&self) -> Vec<String> {
        split(&self.data.abandon)
    }

    /// Gives an inventory what the release's own uninstall needs.
    pub fn declare_in(&self, inventory: &mut Inventory) -> Result<()> {
        let (id, format) = (&self.meta.id, self.meta.label(key::MARKER).unwrap_or_default());
        ensure!(format == FORMAT, "the {id} has the format {format}, and this dunnage reads {FORMAT}: upgrade dunnage");
        let (crds, operands) = rows(&self.data.resources, crd_use)
            .zip(rows(&self.data.operands, operand))
            .with_context(|| format!("the {id} is damaged: restore it from `helm get manifest`"))?;
        let Usage { package, watched, .. } = self.usage();
        inventory.package = Some(package);
        inventory.watched = if self.knows_watch() { watched } else { Watched::Unknown };
        inventory.values = ChartValues {
            volumes: decision(&self.data.volumes),
            // Its default, keep, is no answer to a release whose age is not known.
            older: decision(&self.data.older).filter(|decision| *decision == Decision::Delete),
            stranded: decision(&self.data.stranded),
            elsewhere: decision(&self.data.elsewhere),
        };
        let declaration = Declaration { crds, operands };
        if self.is_of_kept_chart() {
            inventory.refine(declaration)
        } else {
            inventory.declare(declaration)
        }
        Ok(())
    }
}

fn decision(word: &str) -> Option<Decision> {
    match word {
        "keep" => Some(Decision::Keep),
        "delete" => Some(Decision::Delete),
        _ => None,
    }
}

fn rows<T>(text: &str, parse: fn(&[&str]) -> Option<T>) -> Option<Vec<T>> {
    let rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|words| !words.is_empty()).map(|words| parse(&words)).collect()
}

fn crd_use(words: &[&str]) -> Option<CrdUse> {
    let [name, _kind, _scope, policy, rule, order, finalizers] = *words else { return None };
    Some(CrdUse {
        name: name.into(),
        skipped: policy == "skip",
        on_uninstall: serde_json::from_value::<StoredOnUninstall>(rule.into()).ok()?.into(),
        order: order.parse().ok()?,
        finalizers: split(finalizers),
    })
}

fn operand(words: &[&str]) -> Option<Operand> {
    let [resource, scope, selector] = *words else { return None };
    let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
    let pairs = selector.strip_prefix("labels:").into_iter().flat_map(|pairs| pairs.split(','));
    Some(Operand {
        group: group.into(),
        plural: plural.into(),
        scope: serde_json::from_value::<StoredScope>(scope.into()).ok()?.into(),
        labels: pairs
            .map(|pair| pair.split_once('=').map(|(key, value)| (key.into(), value.into())))
            .collect::<Option<_>>()?,
        name: selector.strip_prefix("name:").map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::yaml;

    #[test]
    fn the_first_format_opens_whole() {
        let objects = yaml::parse_rendered(include_str!("../../tests/stored/marker-v1.yaml")).unwrap();
        let (marker, mut inventory) = (Marker::among(&objects).unwrap(), Inventory::default());
        marker.declare_in(&mut inventory).unwrap();
        let usage = marker.usage();
        assert_eq!((usage.release, usage.watched), (ReleaseId::new("stored", "a"), Watched::parse("stored")));
        assert_eq!([usage.uses, usage.manages], [["widgets.example.com"]; 2]);
        assert_eq!((inventory.package.as_deref(), inventory.operands.len()), (Some("widget-operator"), 3));
        assert_eq!(inventory.crds[0].finalizers, ["example.com/cleanup"]);
    }
}
