//! The steps, against a cluster that fails on cue.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::{
    case::{Case, named},
    fake::FakeCluster,
};
use crate::{
    cluster::ApiError,
    object::json::Json,
    ownership::{Report, Verdict},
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
