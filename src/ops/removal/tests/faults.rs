//! The steps, against a cluster that fails on cue.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    case::{Case, named},
    fake::{FakeCluster, merge_patch},
};
use crate::{
    cluster::ApiError,
    object::{json::Json, kinds::ObjectId},
    ownership::{Outcome, Relation, Report, Rule, State, Strength, Verdict},
    stored::marker,
};

const WITH_DATA: &str = "a kept claim keeps the Secrets beside it";
const WIDGET: &str = "Widget ops/one";
const OPERATOR: &str = "Deployment ops/widget-operator";
const CRD: &str = "CustomResourceDefinition widgets.example.com";

async fn uninstall(case: &Case, cluster: &FakeCluster) -> Result<Report> {
    cluster.removal(case.empty_plan()).await?.run().await
}

fn has_called(cluster: &FakeCluster, call: &str) -> bool {
    cluster.calls.borrow().iter().any(|made| made == call)
}

#[tokio::test]
async fn whichever_call_fails_nothing_else_is_lost_and_a_rerun_finishes() {
    let case = named(WITH_DATA);
    let healthy = case.cluster();
    uninstall(&case, &healthy).await.unwrap();
    let (staying, calls) = (healthy.uids(), healthy.calls.borrow().clone());
    assert!(calls.len() > 20 && staying.len() > 1, "{calls:?} {staying:?}");
    for (index, call) in calls.iter().enumerate() {
        for failing in [index..index + 1, index..usize::MAX] {
            let (mut cluster, place) = (case.cluster(), format!("{call}, {failing:?}"));
            cluster.cue = Box::new(move |cluster, _| {
                let fails = failing.contains(&(cluster.calls.borrow().len() - 1));
                if fails { Err(ApiError::new(500, "on cue")) } else { Ok(()) }
            });
            let is_clean = uninstall(&case, &cluster).await.is_ok_and(|report| report.verdict == Verdict::Clean);
            let left = cluster.uids();
            assert!(left.is_superset(&staying), "{place}: {left:?}");
            assert!(!is_clean || left == staying, "{place}: {left:?}");
            assert!(left.contains(WIDGET) || cluster.backed_up.borrow().contains(WIDGET), "{place}");
            assert!(!left.contains(WIDGET) || left.contains(OPERATOR), "{place}: the operator went first");
            cluster.cue = Box::new(|_, _| Ok(()));
            assert_eq!(uninstall(&case, &cluster).await.unwrap().verdict, Verdict::Clean, "{place}");
            assert_eq!(cluster.uids(), staying, "{place}");
        }
    }
}

#[tokio::test]
async fn whichever_kind_can_no_longer_be_listed_midway_nothing_else_is_lost_and_it_is_not_clean() {
    let case = named(WITH_DATA);
    let healthy = case.cluster();
    uninstall(&case, &healthy).await.unwrap();
    let last_look = healthy.calls.borrow().iter().rposition(|call| call == "look").unwrap();
    for resource in healthy.kinds.iter().map(|kind| kind.resource()) {
        for from in (1..=last_look).step_by(3) {
            let (mut cluster, hidden) = (case.cluster(), resource.clone());
            cluster.cue = Box::new(move |cluster, _| {
                cluster.hidden.borrow_mut().extend((cluster.calls.borrow().len() > from).then(|| hidden.clone()));
                Ok(())
            });
            let verdict = uninstall(&case, &cluster).await.map(|report| report.verdict).ok();
            assert_ne!(verdict, Some(Verdict::Clean), "{resource} from call {from}");
            assert!(cluster.uids().is_superset(&healthy.uids()), "{resource} from call {from}: {:?}", cluster.uids());
        }
    }
}

#[tokio::test]
async fn a_stuck_resource_keeps_its_operator() {
    let case = named(WITH_DATA);
    let cluster = case.cluster();
    for widget in cluster.objects.borrow_mut().iter_mut().filter(|object| object.uid() == WIDGET) {
        widget["metadata"]["finalizers"] = json!(["example.com/cleanup"]);
    }
    assert_eq!(uninstall(&case, &cluster).await.unwrap().verdict, Verdict::Leaked);
    assert!(cluster.uids().is_superset(&BTreeSet::from([WIDGET, OPERATOR, CRD].map(str::to_owned))));
    assert!(cluster.stored_plan.borrow().is_some() && !has_called(&cluster, "run the installer"));
}

#[tokio::test]
async fn a_resource_that_someone_creates_meanwhile_keeps_its_crd() {
    let case = named(WITH_DATA);
    let mut cluster = case.cluster();
    cluster.cue = Box::new(|cluster, call| {
        let metadata =
            json!({"name": "late", "namespace": "team", "uid": "late", "creationTimestamp": "2026-02-01T00:00:00Z"});
        let late = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata});
        cluster.objects.borrow_mut().extend((call == "run the installer").then_some(late));
        Ok(())
    });
    uninstall(&case, &cluster).await.unwrap();
    assert!(cluster.uids().contains("late") && !has_called(&cluster, &format!("delete {CRD}")));
}

fn object(kind: &str, name: &str, manager: &str) -> Value {
    let (uid, created) = (format!("{kind} ops/{name}"), "2026-02-01T00:00:00Z");
    let managers = json!([{"manager": manager, "time": created}]);
    let metadata =
        json!({"name": name, "namespace": "ops", "uid": uid, "creationTimestamp": created, "managedFields": managers});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
}

/// The case's cluster, with the plan of an uninstall that stopped before its first deletion.
async fn interrupted(case: &Case) -> FakeCluster {
    let mut cluster = case.cluster();
    cluster.cue = Box::new(|cluster, _| match cluster.stored_plan.borrow().is_some() {
        true => Err(ApiError::new(500, "on cue")),
        false => Ok(()),
    });
    let advice = uninstall(case, &cluster).await.err().unwrap().to_string();
    assert!(advice.contains(&format!("`{}`", case.empty_plan().command())), "{advice}");
    cluster.cue = Box::new(|_, _| Ok(()));
    cluster
}

#[tokio::test]
async fn consent_in_a_stored_plan_must_be_given_again_and_a_keep_binds() {
    const CLAIM: &str = "PersistentVolumeClaim ops/data-db-0";
    for name in ["with consent, a claim is deleted with the Secrets beside it", WITH_DATA] {
        let mut case = named(name);
        let cluster = interrupted(&case).await;
        case.flags.clear();
        assert_eq!(uninstall(&case, &cluster).await.unwrap().verdict, Verdict::Clean);
        assert!(cluster.uids().contains(CLAIM) && !cluster.uids().contains(WIDGET), "{name}");
    }
}

#[tokio::test]
async fn an_entry_written_into_a_stored_plan_is_shown_as_remembered_and_saved_and_spares_what_is_older() {
    let case = named(WITH_DATA);
    for relation in [Relation::Record, Relation::Installed, Relation::Owned, Relation::Resource, Relation::Crd] {
        let cluster = interrupted(&case).await;
        let (young, mut old) = (object("Secret", "young", "kubectl"), object("Secret", "old", "kubectl"));
        old["metadata"]["creationTimestamp"] = json!("2025-01-01T00:00:00Z");
        for added in [young, old] {
            let mut stored = cluster.stored_plan.borrow_mut();
            let entries = &mut stored.as_mut().unwrap().entries;
            let mut entry = entries.iter().find(|entry| entry.uid == OPERATOR).unwrap().clone();
            (entry.id, entry.uid, entry.evidence.relation) = (ObjectId::of(&added), added.uid().into(), relation);
            entries.push(entry);
            cluster.objects.borrow_mut().push(added);
        }
        let report = uninstall(&case, &cluster).await.unwrap();
        let young = report.objects.iter().find(|line| line.id.name == "young").unwrap();
        assert_eq!((young.rule, young.strength), (Rule::Remembered, Strength::Hint), "{relation:?}");
        assert!(cluster.backed_up.borrow().contains("Secret ops/young") && cluster.uids().contains("Secret ops/old"));
    }
}

#[tokio::test]
async fn objects_that_keep_coming_under_new_names_end_as_a_leak_that_names_their_maker() {
    let case = named(WITH_DATA);
    let mut cluster = case.cluster();
    cluster.cue = Box::new(|cluster, call| {
        let number = cluster.calls.borrow().len();
        assert!(number < 1000, "the sweep does not end");
        let made = object("Service", &format!("run-{number}"), "widget-operator");
        cluster.objects.borrow_mut().extend((call == "look").then_some(made));
        Ok(())
    });
    let report = uninstall(&case, &cluster).await.unwrap();
    assert!(report.with(Outcome::Leaked).any(|line| line.reason.contains("`widget-operator` keeps creating")));
}

#[tokio::test]
async fn of_two_releases_that_leave_at_once_the_last_takes_what_both_watch() {
    let case = named("resources and declared operands stay where another release watches too");
    let cluster = case.cluster();
    let mut removal = cluster.removal(case.empty_plan()).await.unwrap();
    for marker in cluster.objects.borrow_mut().iter_mut().filter(|object| object.name() == "dunnage-b") {
        merge_patch(marker, &marker::state_patch(State::Leaving));
    }
    removal.run().await.unwrap();
    for shared in ["Widget team/two", "ConfigMap team/two"] {
        assert!(!cluster.uids().contains(shared) && cluster.backed_up.borrow().contains(shared), "{shared}");
    }
}

#[tokio::test]
async fn a_name_that_fits_no_object_is_refused() {
    let mut case = named(WITH_DATA);
    case.flags.insert("exclude".into(), "Secret/ops/pasword".into());
    let error = uninstall(&case, &case.cluster()).await.err().unwrap();
    assert!(error.to_string().contains("there is no Secret/ops/pasword"), "{error}");
}
