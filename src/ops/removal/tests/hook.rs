//! The delete hook's planner on the same cases as the command's. It may do less, and never more.

use std::{collections::BTreeSet, process::Command};

use serde_json::{Value, json};

use super::{
    case::{ALL, INSTALLED},
    fake::{FakeCluster, resource_of},
};
use crate::{
    model::OperandScope,
    object::{json::Json, kinds, kinds::key, meta::Meta},
    ownership::{Plan, State},
    stored::marker::Marker,
};

/// With any of these the hook stops before it deletes anything.
const REFUSALS: [&str; 6] = ["block", "elsewhere", "stranded", "claim", "holder", "unseen"];

fn escape(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// As the template `OBJECTS` of inventory.sh prints it.
fn row(prefix: &str, object: &Meta) -> String {
    let list = |items: Vec<String>| items.iter().fold("-".to_owned(), |list, item| format!("{list},{item}"));
    let owners = object.owners.iter().map(|it| [&it.api_version, &it.kind, &it.uid].map(|text| escape(text)).join("|"));
    let annotation = |key| escape(object.annotation(key).unwrap_or("-"));
    let fields = [
        prefix.to_owned(),
        object.id.api_version.to_string(),
        object.id.namespace().unwrap_or("-").to_owned(),
        escape(&object.id.name),
        escape(&object.uid),
        object.created.to_string(),
        "live".to_owned(),
        list(object.finalizers.to_vec()),
        list(owners.collect()),
        object.label(key::INSTANCE).unwrap_or("-").to_owned(),
        format!("{}/{}", annotation(key::RELEASE_NAMESPACE), annotation(key::RELEASE_NAME)),
        object.annotation(key::GOES_WITH_RELEASE).map_or(annotation(key::RESOURCE_POLICY), |_| ":shipped".to_owned()),
    ];
    fields.join(" ") + "\n"
}

/// The files that inventory.sh gives plan.awk. `keys` are the Secrets that `find_keys` would name.
fn files(cluster: &FakeCluster, plan: &Plan, marker: &Value, keys: &[&Meta]) -> [(&'static str, String); 4] {
    let (inventory, objects) = (&plan.inventory, Vec::from_iter(cluster.objects.borrow().iter().map(Meta::of)));
    let watched = || objects.iter().filter(|it| inventory.watched.covers(it.id.namespace()));
    let (mut resources, mut rows) = (String::new(), String::new());
    for line in marker["data"]["resources"].text().lines() {
        let [crd, kind, scope, _, rule, order, finalizers] = line.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let live = objects.iter().find(|it| it.id.name == crd && it.label(key::PACKAGE).is_some());
        let whose = if live.is_some() { "new" } else { "foreign" };
        resources += &format!("{crd} {kind} {scope} {whose} {rule} {order} {finalizers}\n");
        let prefix = format!("resources {crd} {order} {rule} {whose} {finalizers}");
        rows.extend(watched().filter(|it| resource_of(&it.id) == crd).map(|it| row(&prefix, it)));
    }
    for object in watched() {
        let resource = resource_of(&object.id);
        let mut operands = inventory.operands.iter().filter(|operand| operand.scope == OperandScope::Watched);
        if operands.any(|operand| operand.plural == resource && object.matches(&operand.labels)) {
            rows += &row(&format!("operands {resource} 0 watched - -"), object);
        }
        let role = match object.id.kind.as_str() {
            kinds::CLAIM => "claim",
            "Namespace" | "PersistentVolume" | kinds::CRD => "holder",
            _ if keys.iter().any(|key| key.uid == object.uid) => "key",
            "Secret" | "ConfigMap" | "Service" | "StatefulSet" => "dependent",
            "Deployment" | "ReplicaSet" | "Pod" => "link",
            _ => continue,
        };
        rows += &row(&format!("{role} {resource} 0 - - -"), object);
    }
    let mut others = String::new();
    for other in cluster.objects.borrow().iter().filter(|object| object.uid() != marker.uid()) {
        let Some(usage) = Marker::of(other).map(|marker| marker.usage()) else { continue };
        let state = if usage.state == State::Active { "active" } else { "leaving" };
        let (release, watch, uses) = (usage.release, other["data"]["watch"].text(), usage.uses.join(","));
        others += &format!("{} {} {} {state} {watch} {uses} -\n", release.namespace, release.name, usage.package);
    }
    [("resources", resources), ("others", others), ("unreadable", String::new()), ("inventory", rows)]
}

fn verdicts(cluster: &FakeCluster, plan: &Plan) -> Vec<(String, String)> {
    let objects = cluster.objects.borrow().clone();
    let marker = objects.iter().find(|object| object.uid() == "ConfigMap ops/dunnage-a").unwrap();
    let is_key = |it: &Meta| plan.kept().any(|kept| kept.uid == it.uid && kept.reason().starts_with("pods read it"));
    let keys: Vec<_> = objects.iter().map(Meta::of).filter(is_key).collect();
    let files = files(cluster, plan, marker, &Vec::from_iter(&keys));
    let setting = |name: &str| format!("{name}={}", marker["data"][name].text());
    let keys: Vec<_> = keys.iter().map(|key| format!("{}/{}", key.id.namespace().unwrap(), key.id.name)).collect();
    let mut settings = ["older", "volumes", "stranded", "elsewhere"].map(setting).to_vec();
    settings.push(format!("keys={}", keys.join(",")));
    run_planner(files, settings)
}

/// Each verdict of plan.awk, with the UID that it is about.
fn run_planner(files: [(&str, String); 4], settings: Vec<String>) -> Vec<(String, String)> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let fixed = ["undoing=false", "package=widget-operator", "release=a", "home=ops", "me=ops/a"].map(str::to_owned);
    let settings = settings.into_iter().chain(fixed).chain([format!("installed_at={INSTALLED}")]);
    let output = Command::new("awk")
        .args(settings.flat_map(|setting| ["-v".to_owned(), setting]))
        .args(["-f", concat!(env!("CARGO_MANIFEST_DIR"), "/templates/chart/files/plan.awk")])
        .args(files.map(|(name, _)| name))
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let verdict = |line: &str| {
        let fields: Vec<_> = line.split(' ').collect();
        let uid = form_urlencoded::parse(fields[10].as_bytes()).next().unwrap().0;
        (fields[0].to_owned(), uid.into_owned())
    };
    String::from_utf8(output.stdout).unwrap().lines().map(verdict).collect()
}

/// What is gone once the hook has acted, and garbage collection after it.
fn lost_to_hook(cluster: &FakeCluster, plan: &Plan) -> BTreeSet<String> {
    let (before, verdicts) = (cluster.uids(), verdicts(cluster, plan));
    let with = |wanted: &'static str| verdicts.iter().filter(move |(verdict, _)| verdict == wanted).map(|(_, uid)| uid);
    if REFUSALS.iter().any(|refusal| with(refusal).next().is_some()) {
        return BTreeSet::new();
    }
    for object in cluster.objects.borrow_mut().iter_mut() {
        object["metadata"].take_key("finalizers");
        if with("detach").any(|uid| uid == object.uid()) {
            object["metadata"].take_key("ownerReferences");
        }
    }
    with("take").for_each(|uid| cluster.remove(uid, false));
    before.difference(&cluster.uids()).cloned().collect()
}

#[tokio::test]
async fn the_hook_deletes_nothing_that_the_command_would_not() {
    let values = [
        json!({}),
        json!({"elsewhere": "keep", "volumes": "keep", "stranded": "keep"}),
        json!({"elsewhere": "delete", "volumes": "delete", "stranded": "delete"}),
        json!({"elsewhere": "delete", "volumes": "keep", "older": "delete"}),
    ];
    let (mut faults, mut deletions) = (Vec::new(), 0);
    // The hook cannot see what tracking shows, and deletes on the package's word.
    for case in ALL.iter().filter(|case| case.hidden.is_empty() && !case.name.contains("tracking")) {
        for values in &values {
            let case = case.under_our_chart(values);
            let cluster = case.cluster();
            let plan = cluster.removal(case.empty_plan()).await.unwrap().plan;
            let lost = lost_to_hook(&cluster, &plan);
            deletions += lost.len();
            let more: Vec<_> = lost.iter().filter(|uid| !plan.deleted().any(|entry| entry.uid == **uid)).collect();
            faults.extend((!more.is_empty()).then(|| format!("{}, with {values}: {more:?}", case.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(deletions > 100, "the hook deleted only {deletions} objects, so its input may be wrong");
}

#[test]
fn without_helms_annotations_only_a_shipped_resource_of_the_markers_second_goes() {
    let verdict = |created: &str, annotations: Value| {
        let metadata = json!({
            "name": "w", "namespace": "ops", "uid": "w", "creationTimestamp": created, "annotations": annotations,
        });
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata});
        let files = [
            ("resources", "widgets.example.com Widget Namespaced ours delete 0 -\n".to_owned()),
            ("others", String::new()),
            ("unreadable", String::new()),
            ("inventory", row("resources widgets.example.com 0 delete ours -", &Meta::of(&widget))),
        ];
        run_planner(files, Vec::new()).remove(0).0
    };
    let shipped = || json!({key::GOES_WITH_RELEASE: "true", key::RESOURCE_POLICY: "keep"});
    assert_eq!(verdict(INSTALLED, shipped()), "take");
    assert_eq!(verdict("2026-01-01T23:59:59Z", shipped()), "keep");
    assert_eq!(verdict(INSTALLED, json!({})), "keep");
    assert_eq!(verdict(INSTALLED, json!({key::RESOURCE_POLICY: ":shipped"})), "keep");
}
