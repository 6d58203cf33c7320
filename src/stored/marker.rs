//! The ConfigMap in which a chart of ours says what its release uses. `templates/chart/templates/marker.yaml` writes
//! it, and the chart's delete hook reads it too.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::common::{StoredOnUninstall, StoredScope};
use crate::{
    model::Operand,
    object::{
        json::{Json, selector},
        kinds::{ObjectId, key},
        meta::Meta,
        release::{ReleaseId, Watched},
    },
    ownership::{ChartValues, CrdUse, Decision, Declaration, Inventory, State, Usage},
    spec::OnUninstall,
};

pub const FORMAT: &str = "v1";

pub struct Marker {
    meta: Meta,
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    release: String,
    version: String,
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
    /// Only where no installer records them, a line for each object: API version, kind, namespace, name.
    objects: String,
    /// Only in plain manifests: the namespace that they were written for.
    home: String,
}

fn split(list: &str) -> Vec<String> {
    list.split(',').filter(|name| !["", "-"].contains(name)).map(str::to_owned).collect()
}

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::core("ConfigMap", &release.namespace, &format!("dunnage-{}", release.name))
}

/// A chart may have several dunnage charts as its subcharts, so there each has a marker of its own.
pub fn id_in_subchart(release: &ReleaseId, package: &str) -> ObjectId {
    ObjectId::core("ConfigMap", &release.namespace, &format!("dunnage-{}.{package}", release.name))
}

/// The markers that the release may have.
pub fn ids(inventory: &Inventory) -> Vec<ObjectId> {
    let packages = inventory.package.iter().chain(&inventory.other_packages);
    let of_subcharts = packages.map(|package| id_in_subchart(&inventory.release, package));
    let own = Some(id(&inventory.release))
        .filter(|id| inventory.ships(id) || (inventory.declared && inventory.conventions.annotates));
    own.into_iter().chain(of_subcharts.filter(|id| inventory.ships(id))).collect()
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

    pub fn all_among(objects: &[Value]) -> Vec<Self> {
        objects.iter().filter_map(Self::of).collect()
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
            watched: Watched::parse(self.moved(&self.data.watch)),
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

    pub fn version(&self) -> &str {
        &self.data.version
    }

    /// A prefix from kustomize renames every object, and not the list of them.
    pub fn has_inventory(&self) -> bool {
        let Usage { release, package, .. } = self.usage();
        !self.data.objects.is_empty() && [id(&release), id_in_subchart(&release, &package)].contains(&self.meta.id)
    }

    /// kustomize may have moved the manifests out of the namespace that they were written for.
    fn moved<'a>(&'a self, namespace: &'a str) -> &'a str {
        self.meta.id.namespace().filter(|_| !namespace.is_empty() && namespace == self.data.home).unwrap_or(namespace)
    }

    /// Itself, and all that was applied with it.
    pub fn objects(&self) -> Vec<ObjectId> {
        let object = |line: &str| {
            let [api_version, kind, namespace, name] = *line.splitn(4, ' ').collect::<Vec<_>>() else { return None };
            let name = if (api_version, kind) == ("v1", "Namespace") { self.moved(name) } else { name };
            Some(ObjectId::new(api_version, kind, Some(self.moved(namespace)).filter(|it| *it != "-"), name))
        };
        let crds = self.usage().manages.into_iter().map(|name| ObjectId::crd(&name));
        self.data.objects.lines().filter_map(object).chain(crds).chain([self.meta.id.clone()]).collect()
    }

    /// The CRDs whose resources an uninstall deletes by this marker, and did not by the earlier one.
    pub fn no_longer_spares(&self, earlier: &Self) -> Vec<String> {
        let crds = |marker: &Self| rows(&marker.data.resources, crd_use).unwrap_or_default();
        let mut spared = crds(earlier);
        spared.retain(|crd| crd.on_uninstall != OnUninstall::Delete);
        let deleted = crds(self).into_iter().filter(|crd| crd.on_uninstall == OnUninstall::Delete);
        deleted.map(|crd| crd.name).filter(|name| spared.iter().any(|crd| crd.name == *name)).collect()
    }

    fn declaration(&self) -> Result<Declaration> {
        let (id, format) = (&self.meta.id, self.meta.label(key::MARKER).unwrap_or_default());
        ensure!(format == FORMAT, "the {id} has the format {format}, and this dunnage reads {FORMAT}: upgrade dunnage");
        let (crds, operands) = rows(&self.data.resources, crd_use)
            .zip(rows(&self.data.operands, operand))
            .with_context(|| format!("the {id} is damaged: restore it from `helm get manifest`"))?;
        Ok(Declaration { crds, operands })
    }
}

/// Gives an inventory what the release's own uninstall needs. Where its subcharts differ, what deletes less counts.
pub fn declare_all(markers: &[Marker], inventory: &mut Inventory) -> Result<()> {
    let Some((first, others)) = markers.split_first() else { return Ok(()) };
    let mut declaration = first.declaration()?;
    for Declaration { crds, operands } in others.iter().map(Marker::declaration).collect::<Result<Vec<_>>>()? {
        declaration.crds.extend(crds);
        declaration.operands.extend(operands);
    }
    inventory.package = Some(first.usage().package);
    inventory.other_packages = others.iter().map(|marker| marker.usage().package).collect();
    let watched = first.usage().watched;
    let is_agreed = markers.iter().all(|marker| marker.knows_watch() && marker.usage().watched == watched);
    inventory.watched = if is_agreed { watched } else { Watched::Unknown };
    let agreed = |word: fn(&Data) -> &str| {
        let all: Vec<_> = markers.iter().map(|marker| decision(word(&marker.data))).collect();
        let keeps = Some(Decision::Keep).filter(|keep| all.contains(&Some(*keep)));
        keeps.or(all[0].filter(|_| !all.contains(&None)))
    };
    inventory.values = ChartValues {
        volumes: agreed(|data| &data.volumes),
        // Its default, keep, is no answer to a release whose age is not known.
        older: agreed(|data| &data.older).filter(|decision| *decision == Decision::Delete),
        stranded: agreed(|data| &data.stranded),
        elsewhere: agreed(|data| &data.elsewhere),
    };
    if !is_agreed || markers.iter().any(Marker::is_of_kept_chart) {
        inventory.refine(declaration)
    } else {
        inventory.declare(declaration)
    }
    Ok(())
}

/// A line of `objects`.
pub fn object_line(id: &ObjectId) -> String {
    format!("{} {} {} {}", id.api_version, id.kind, id.namespace().unwrap_or("-"), id.name)
}

/// A line of `operands`.
pub fn operand_line(operand: &Operand) -> String {
    let labels = || format!("labels:{}", selector(&operand.labels));
    let selector = operand.name.as_ref().map_or_else(labels, |name| format!("name:{name}"));
    let resource = format!("{}.{}", operand.plural, operand.group);
    format!("{} {} {selector}", resource.trim_end_matches('.'), json!(operand.scope).text())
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
        declare_all(std::slice::from_ref(&marker), &mut inventory).unwrap();
        let usage = marker.usage();
        assert_eq!((usage.release, usage.watched), (ReleaseId::new("stored", "a"), Watched::parse("stored")));
        assert_eq!([usage.uses, usage.manages], [["widgets.example.com"]; 2]);
        assert_eq!((inventory.package.as_deref(), inventory.operands.len()), (Some("widget-operator"), 3));
        assert_eq!(inventory.crds[0].finalizers, ["example.com/cleanup"]);
    }
}
