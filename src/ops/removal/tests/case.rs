//! Reads the cases in `tests/cases`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::LazyLock,
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::fake::{FakeCluster, merge_patch};
use crate::{
    installer,
    installer::helm::{inventory::Revision, record::Hook},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        release::ReleaseId,
        yaml,
    },
    ownership::{Choices, CrdDecision, Decision, Inventory, Plan},
    stored::{Via, marker, marker::Marker},
};

pub const INSTALLED: &str = "2026-01-02T00:00:00Z";
const HOOKS_ENDED: &str = "2026-01-02T00:00:20Z";
const LATER: &str = "2026-01-03T00:00:00Z";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Case {
    pub name: String,
    manifest: Vec<Value>,
    hooks: Vec<Value>,
    crd_folder: Vec<Value>,
    pub objects: Vec<Value>,
    /// Hooks and CRDs in the record of the release `other/b`.
    shipped_by_another: Vec<Value>,
    pub hidden: BTreeSet<String>,
    pub flags: BTreeMap<String, String>,
    expect: BTreeMap<String, String>,
}

pub static ALL: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let read = |path: &Path| {
        let documents = yaml::parse(&yaml::read_text(path).unwrap(), &path.display().to_string()).unwrap();
        documents.into_iter().map(|document| serde_json::from_value::<Case>(document).unwrap())
    };
    let base = read(&folder.join("base.yaml")).next().unwrap();
    let paths: BTreeSet<_> = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut cases = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "yaml")) {
        let mut shared = base.clone();
        for case in read(path).filter(|_| !path.ends_with("base.yaml")) {
            match case.name.as_str() {
                "" => shared = case.over(&base),
                _ => cases.push(case.over(&shared)),
            }
        }
    }
    cases
});

pub fn named(name: &str) -> Case {
    ALL.iter().find(|case| case.name == name).unwrap().clone()
}

/// An object with the name of an earlier one is a merge patch to it.
fn lay_over(earlier: &[Value], later: Vec<Value>) -> Vec<Value> {
    let mut objects = earlier.to_vec();
    for object in later {
        match objects.iter_mut().find(|earlier| label(earlier) == label(&object)) {
            Some(earlier) => merge_patch(earlier, &object),
            None => objects.push(object),
        }
    }
    objects
}

/// Such as `Secret ops/token`. It is the object's UID too.
fn label(object: &Value) -> String {
    ObjectId::of(object).to_string()
}

/// As the API server has it after Helm has created it.
fn created_by_helm(object: &Value, annotations: &Value) -> Value {
    let mut object = object.clone();
    let metadata =
        json!({"creationTimestamp": INSTALLED, "annotations": annotations, "managedFields": [{"manager": "helm"}]});
    merge_patch(&mut object, &json!({"metadata": metadata}));
    object
}

fn add_server_fields(mut object: Value) -> Value {
    let uid = label(&object);
    let metadata = &mut object["metadata"];
    let created = json!(metadata["creationTimestamp"].as_str().unwrap_or(LATER));
    for entry in metadata.list_mut("managedFields") {
        if entry["time"].is_null() {
            entry["time"] = created.clone();
        }
    }
    (metadata["uid"], metadata["creationTimestamp"]) = (json!(uid), created);
    object
}

impl Case {
    fn over(self, base: &Self) -> Self {
        Self {
            name: self.name,
            manifest: lay_over(&base.manifest, self.manifest),
            hooks: lay_over(&base.hooks, self.hooks),
            crd_folder: lay_over(&base.crd_folder, self.crd_folder),
            objects: lay_over(&base.objects, self.objects),
            shipped_by_another: self.shipped_by_another,
            hidden: self.hidden,
            flags: base.flags.clone().into_iter().chain(self.flags).collect(),
            expect: base.expect.clone().into_iter().chain(self.expect).collect(),
        }
    }

    /// The same cluster under a dunnage chart with these values, and no flags.
    pub fn under_our_chart(&self, values: &Value) -> Self {
        let ours = named("a release that is leaving does not hold resources back");
        let is_marker = |object: &&Value| Marker::of(object).is_some();
        let lacking = ours.manifest.iter().filter(|_| !self.manifest.iter().any(|object| is_marker(&object)));
        let lacking = lacking.filter(|object| is_marker(object) || object.kind() == kinds::CRD);
        let mut manifest = lay_over(&self.manifest, lacking.cloned().collect());
        for marker in manifest.iter_mut().filter(|object| Marker::of(object).is_some()) {
            merge_patch(&mut marker["data"], values);
        }
        Self { manifest, flags: BTreeMap::new(), ..self.clone() }
    }

    pub fn cluster(&self) -> FakeCluster {
        let ownership = json!({key::RELEASE_NAME: "a", key::RELEASE_NAMESPACE: "ops"});
        let installed = self.manifest.iter().map(|object| created_by_helm(object, &ownership));
        let beside = self.hooks.iter().chain(&self.crd_folder).map(|object| created_by_helm(object, &json!({})));
        let objects = lay_over(&installed.chain(beside).collect::<Vec<_>>(), self.objects.clone());
        let by_another = |object| (ReleaseId::new("other", "b"), ObjectId::of(object));
        FakeCluster::new(
            objects.into_iter().map(add_server_fields).collect(),
            self.hidden.clone(),
            self.shipped_by_another.iter().map(by_another).collect(),
        )
    }

    /// What an uninstall starts from.
    pub fn empty_plan(&self) -> Plan {
        let (began, ended) = (INSTALLED.parse().unwrap(), HOOKS_ENDED.parse().unwrap());
        let hook = |object: &Value| Hook { object: object.clone(), events: Vec::new(), ran: Some((began, ended)) };
        let revision = Revision {
            manifest: self.manifest.clone(),
            folder_crds: self.crd_folder.clone(),
            hooks: self.hooks.iter().map(hook).collect(),
            began: Some(began),
        };
        let mut inventory = Inventory::new(&ReleaseId::new("ops", "a"), installer::of(Via::Helm).conventions());
        (inventory.package, inventory.installed_at) = (Some("widget-operator".into()), Some(began));
        marker::declare_all(&revision.add_to(&mut inventory), &mut inventory).unwrap();
        Plan { choices: self.choices(), ..Plan::new(inventory) }
    }

    fn choices(&self) -> Choices {
        let mut choices = Choices::default();
        for (flag, value) in &self.flags {
            let deletes = value == "delete";
            let decision = Some(if deletes { Decision::Delete } else { Decision::Keep });
            match flag.as_str() {
                "crds" => choices.crds = Some(if deletes { CrdDecision::Delete } else { CrdDecision::Keep }),
                "volumes" => choices.volumes = decision,
                "resources" => choices.resources = decision,
                "elsewhere" => choices.elsewhere = decision,
                "older" => choices.older = decision,
                "include" => choices.include = BTreeSet::from([value.parse().unwrap()]),
                "exclude" => choices.exclude = BTreeSet::from([value.parse().unwrap()]),
                "no-backup" => choices.is_unsaved = true,
                "include-kept" => choices.include_kept = true,
                _ => panic!("{}: there is no flag {flag}", self.name),
            }
        }
        choices
    }

    /// The whole plan: what the manifest holds is deleted, unless the case says otherwise.
    pub fn expected(&self) -> BTreeMap<String, String> {
        let installed = self.manifest.iter().map(|object| (label(object), "delete".to_owned()));
        let mut expected: BTreeMap<_, _> = installed.chain(self.expect.clone()).collect();
        expected.retain(|_, action| action != "none");
        expected
    }
}
