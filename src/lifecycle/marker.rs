//! The ConfigMap in which a chart of ours says what its release uses. `templates/marker.yaml` writes it.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{ReleaseId, Watched, removal::CrdUse};
use crate::{
    model::Operand,
    object::{
        json::Json,
        kinds::{ObjectId, key},
    },
};

const FORMAT: &str = "v1";

/// What one release claims. An operator under OLM has no marker, and its CSV is read as one.
#[derive(Clone, Debug, Default)]
pub struct Marker {
    pub release: ReleaseId,
    pub package: String,
    /// `active`, `leaving` or `done`.
    pub state: String,
    pub watched: Watched,
    pub uses: Vec<String>,
    pub manages: Vec<String>,
    pub is_under_olm: bool,
}

fn split(list: &str) -> Vec<String> {
    list.split(',').filter(|name| !["", "-"].contains(name)).map(str::to_owned).collect()
}

impl Marker {
    pub fn id(release: &ReleaseId) -> ObjectId {
        ObjectId::new("v1", "ConfigMap", &release.namespace, &format!("dunnage-{}", release.name))
    }

    pub fn is_one(object: &Value) -> bool {
        object.kind() == "ConfigMap" && !object["metadata"]["labels"][key::MARKER].is_null()
    }

    pub fn among(objects: &[Value]) -> Option<&Value> {
        objects.iter().find(|object| Self::is_one(object))
    }

    /// These fields mean the same in every format, so that an older dunnage still spares a newer release.
    pub fn of(object: &Value) -> Self {
        let data = &object["data"];
        Self {
            release: ReleaseId::new(object["metadata"]["namespace"].text(), data["release"].text()),
            package: object["metadata"]["labels"][key::PACKAGE].text().into(),
            state: Some(object.annotation(key::STATE)).filter(|state| !state.is_empty()).unwrap_or("active").into(),
            watched: Watched::parse(data["watch"].text()),
            uses: split(data["uses"].text()),
            manages: split(data["manages"].text()),
            is_under_olm: false,
        }
    }

    pub fn of_csv(csv: &Value) -> Self {
        let crds = &csv["spec"]["customresourcedefinitions"];
        let package = crate::object::olm::stem(csv.name());
        Self {
            release: ReleaseId::new(csv["metadata"]["namespace"].text(), package),
            package: package.into(),
            state: "active".into(),
            // It reconciles only what it owns.
            watched: Watched::parse(if crds["owned"].is_blank() {
                "-"
            } else {
                csv.annotation("olm.targetNamespaces")
            }),
            uses: crds["owned"]
                .list()
                .iter()
                .chain(crds["required"].list())
                .map(|crd| crd["name"].text().to_owned())
                .collect(),
            manages: Vec::new(),
            is_under_olm: true,
        }
    }

    /// Whether both would reconcile the same resources, were they in one namespace.
    pub fn rivals(&self, package: &str, uses: &[&str]) -> bool {
        self.state == "active" && (self.package == package || self.uses.iter().any(|crd| uses.contains(&crd.as_str())))
    }

    /// The CRDs and the operands that the release's own uninstall needs.
    pub fn declarations(object: &Value) -> Result<(Vec<CrdUse>, Vec<Operand>)> {
        let (id, format) = (ObjectId::of(object), object["metadata"]["labels"][key::MARKER].text());
        ensure!(format == FORMAT, "the {id} has the format {format}, and this dunnage reads {FORMAT}: upgrade dunnage");
        let lines = |field: &str| {
            object["data"][field]
                .text()
                .lines()
                .map(|line| line.split_whitespace().collect::<Vec<_>>())
                .filter(|words| !words.is_empty())
        };
        let crd = |words: Vec<&str>| {
            let [name, _, _, policy, rule, order, finalizers] = words[..] else { return None };
            let on_uninstall = serde_json::from_value(json!(rule)).ok()?;
            Some(CrdUse {
                name: name.into(),
                skipped: policy == "skip",
                on_uninstall,
                order: order.parse().ok()?,
                finalizers: split(finalizers),
            })
        };
        let operand = |words: Vec<&str>| {
            let [resource, scope, selector] = words[..] else { return None };
            let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
            let pairs = selector
                .strip_prefix("labels:")
                .into_iter()
                .flat_map(|pairs| pairs.split(','))
                .map(|pair| pair.split_once('=').map(|(key, value)| (key.into(), value.into())));
            let (labels, name) = (pairs.collect::<Option<_>>()?, selector.strip_prefix("name:").map(str::to_owned));
            Some(Operand {
                group: group.into(),
                plural: plural.into(),
                scope: serde_json::from_value(json!(scope)).ok()?,
                labels,
                name,
            })
        };
        let parsed = lines("resources")
            .map(crd)
            .collect::<Option<_>>()
            .zip(lines("operands").map(operand).collect::<Option<_>>());
        parsed.ok_or_else(|| anyhow::anyhow!("the {id} is damaged: restore it from `helm get manifest`"))
    }
}
