//! The cases in `tests/cases/scan`, whose README says how to write one.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    object::{
        api_kind::Kind,
        json::{Json, merge},
        kinds,
        kinds::ObjectId,
        listing::{BlindSpot, Hidden, Listing},
        meta::Meta,
        release::ReleaseId,
        yaml,
    },
    ops::removal::details,
    ownership::{
        Snapshot,
        scan::{Finding, Request, Scan, Wiring, scan},
    },
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/scan");
const CREATED: &str = "2026-01-01T00:00:00Z";
const NOW: &str = "2026-02-01T00:00:00Z";
/// Served even where a case has none, so that they can be hidden.
const SERVED: [(&str, &str); 7] = [
    ("v1", "ConfigMap Namespace PersistentVolumeClaim Pod Secret Service ServiceAccount"),
    ("apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("batch/v1", "CronJob Job"),
    (kinds::RBAC_API, "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io/v1", "APIService"),
    (kinds::CRD_API, kinds::CRD),
];

/// By a name such as `Secret ops/token`, which is the UID too.
type Objects = BTreeMap<String, Value>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    with: Vec<String>,
    objects: Objects,
    without: Vec<String>,
    shipped: Vec<String>,
    namespace: Option<String>,
    expect: BTreeMap<String, Vec<String>>,
    order: Vec<String>,
    undecided: Vec<String>,
}

fn read(file: &str) -> Vec<Value> {
    let path = Path::new(FOLDER).join(file);
    yaml::parse(&yaml::read_text(&path).unwrap(), file).unwrap()
}

/// Each with the objects of its parts.
fn cases() -> Vec<Case> {
    let parts: BTreeMap<String, Objects> = serde_json::from_value(read("parts.yaml").remove(0)).unwrap();
    let complete = |document: Value| {
        let mut case: Case = serde_json::from_value(document).unwrap();
        let mut objects = Objects::new();
        for (name, patch) in case.with.iter().flat_map(|part| &parts[part]).chain(&case.objects) {
            merge(objects.entry(name.clone()).or_default(), patch);
        }
        case.without.iter().for_each(|name| drop(objects.remove(name).unwrap()));
        case.objects = objects;
        case
    };
    let names = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let files: BTreeSet<_> = names.filter(|name| name.ends_with(".yaml") && name != "parts.yaml").collect();
    assert!(!files.is_empty(), "{FOLDER} has no cases");
    files.iter().flat_map(|file| read(file)).map(complete).collect()
}

fn id_of(name: &str, body: &Value) -> ObjectId {
    let (kind, path) = name.split_once(' ').unwrap();
    let kind = if kind == "CRD" { kinds::CRD } else { kind };
    let served = SERVED.iter().find(|(_, kinds)| kinds.split(' ').any(|served| served == kind));
    let api_version = body["apiVersion"].as_str().or(served.map(|(version, _)| *version)).unwrap_or("acme.io/v1");
    let (namespace, name) = path.split_once('/').map_or((None, path), |(namespace, name)| (Some(namespace), name));
    ObjectId::new(api_version, kind, namespace, name)
}

fn object((uid, body): (&String, &Value)) -> Value {
    let id = id_of(uid, body);
    let metadata = json!({"name": id.name, "namespace": id.namespace, "uid": uid, "creationTimestamp": CREATED});
    let mut object = json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": metadata});
    merge(&mut object, body);
    object
}

fn kind_of(id: &ObjectId) -> Kind {
    Kind {
        group: id.group().into(),
        name: id.kind.to_string(),
        plural: kinds::guess_plural(&id.kind),
        ..Kind::default()
    }
}

impl Case {
    fn kinds(&self) -> Vec<Kind> {
        let served = SERVED.iter().flat_map(|(_, kinds)| kinds.split(' '));
        let served = served.map(|kind| id_of(&format!("{kind} any"), &Value::Null));
        let present = self.objects.iter().map(|(name, body)| id_of(name, body));
        let mut kinds: Vec<_> = served.chain(present).map(|id| kind_of(&id)).collect();
        kinds.sort_by_key(Kind::resource);
        kinds.dedup();
        kinds
    }

    fn scan(&self, hidden: Option<&str>) -> Scan {
        let mut objects: Vec<_> = self.objects.iter().map(object).collect();
        objects.retain(|object| Some(kind_of(&ObjectId::of(object)).resource().as_str()) != hidden);
        let spot = |resource: &str| BlindSpot { hidden: Hidden::Forbidden(resource.into()), cause: String::new() };
        let mut snapshot = Snapshot::new(Listing {
            objects: objects.iter().map(|object| Meta::of(object).into()).collect(),
            kinds: self.kinds(),
            blind_spots: hidden.map(spot).into_iter().collect(),
            scope: None,
        });
        let mut wiring = Wiring::default();
        for object in objects.iter().filter(|object| !["Job", "ReplicaSet"].contains(&object.kind())) {
            details::add(&mut snapshot, object);
            wiring.add(object);
        }
        let shipped = self.shipped.iter().filter(|_| hidden != Some("secrets"));
        snapshot.shipped_by_others.extend(shipped.map(|name| (ReleaseId::new("ops", "a"), id_of(name, &Value::Null))));
        let request = Request { namespace: self.namespace.as_deref(), began: NOW.parse().unwrap(), cluster_flags: &[] };
        scan(&snapshot, &wiring, &request)
    }
}

fn title(finding: &Finding) -> String {
    format!("{} {}", finding.rule.name(), finding.object.uid)
}

fn describe(Finding { operator, severity, reason, remedy, .. }: &Finding) -> String {
    let destroys = remedy.destroys.as_deref().unwrap_or("nothing");
    format!("left by {operator}; {}; {reason}; {}; destroys {destroys}", severity.word(), remedy.command)
}

#[test]
fn each_case_gives_its_findings_and_no_others() {
    let mut faults = Vec::new();
    for case in cases() {
        let scan = case.scan(None);
        let found: BTreeMap<_, _> = scan.findings.iter().map(|it| (title(it), describe(it))).collect();
        let says = |(title, words): (&String, &Vec<String>)| words.iter().all(|word| found[title].contains(word));
        let undecided: Vec<_> = scan.undecided.iter().map(|crd| crd.name.clone()).collect();
        let order: Vec<_> = scan.findings.iter().map(|finding| finding.object.uid.clone()).collect();
        let is_right = found.keys().eq(case.expect.keys())
            && case.expect.iter().all(says)
            && undecided == case.undecided
            && (case.order.is_empty() || order == case.order);
        if !is_right {
            faults.push(format!("{}: {found:#?}\nundecided {undecided:?}\norder {order:?}", case.name));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn a_kind_that_cannot_be_listed_adds_no_finding_and_no_deletion() {
    for case in cases() {
        let all = case.scan(None).findings;
        let destructive: BTreeSet<_> = all.iter().filter(|it| it.remedy.destroys.is_some()).map(title).collect();
        for hidden in case.kinds().iter().map(Kind::resource) {
            for finding in case.scan(Some(&hidden)).findings {
                let is_known = all.iter().any(|known| known.object.uid == finding.object.uid);
                let is_safe = finding.remedy.destroys.is_none() || destructive.contains(&title(&finding));
                assert!(is_known && is_safe, "{}, without {hidden}: {}", case.name, describe(&finding));
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn a_shell_reads_any_name_in_a_remedy_as_one_word() {
    for name in ["a b", "it's", "$(false)`false`", "--all", "x; exit 1", "!!*", "a\nb\u{1b}[0m\n", "é\"\\"] {
        let body = json!({"subjects": [{"kind": "ServiceAccount", "namespace": "ops", "name": "gone"}]});
        let case = Case { objects: [(format!("ClusterRoleBinding {name}"), body)].into(), ..Case::default() };
        let command = case.scan(None).findings.remove(0).remedy.command;
        assert!(!command.contains(char::is_control), "{command:?}");
        let script = format!("kubectl() {{ printf '%s|' \"$@\"; }}; {command}");
        let words = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        let expected = format!("delete|--wait=false|clusterrolebinding.rbac.authorization.k8s.io/{name}|");
        assert_eq!(String::from_utf8(words).unwrap(), expected);
    }
}
