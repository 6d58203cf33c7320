//! Each case's plan, and what must hold of every plan.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{
    case::{ALL, Case},
    fake::FakeCluster,
};
use crate::{
    object::api_kind::Kind,
    ownership::{Action, Entry, Rule, Verdict},
};

/// By object, such as `keep: it holds data`.
async fn plan(case: &Case, cluster: &FakeCluster) -> BTreeMap<String, String> {
    let describe = |entry: &Entry| {
        let action = match entry.action {
            Action::Delete => "delete",
            Action::Keep(_) => "keep",
            Action::Suspect => "suspect",
            Action::Ask(_) => "ask",
        };
        (entry.id.to_string(), format!("{action}: {}", entry.reason()))
    };
    cluster.removal(case.empty_plan()).await.unwrap().plan.entries.iter().map(describe).collect()
}

async fn deletions(case: &Case) -> BTreeSet<String> {
    let plan = plan(case, &case.cluster()).await;
    plan.into_iter().filter(|(_, action)| action.starts_with("delete")).map(|(object, _)| object).collect()
}

#[tokio::test]
async fn each_case_gets_its_plan() {
    assert!(ALL.len() > 50, "only {} cases were read", ALL.len());
    let mut differences = Vec::new();
    for case in ALL.iter() {
        let (planned, expected) = (plan(case, &case.cluster()).await, case.expected());
        for object in planned.keys().chain(expected.keys()).collect::<BTreeSet<_>>() {
            let [planned, expected] = [&planned, &expected].map(|plan| plan.get(object).map_or("none", String::as_str));
            let (action, reason) = expected.split_once(": ").unwrap_or((expected, ""));
            if !planned.starts_with(action) || !planned.contains(reason) {
                differences.push(format!("{}: {object} is `{planned}`, not `{expected}`", case.name));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_docs_have_each_rule_with_its_strength() {
    let docs = include_str!("../../../../docs/removal.md");
    for rule in Rule::ALL {
        let row = format!("| `{}` | {} |", rule.name(), rule.strength().word());
        assert!(docs.contains(&row), "docs/removal.md lacks {row}");
    }
}

#[tokio::test]
async fn hiding_kinds_never_adds_a_deletion_and_never_gives_clean() {
    let (mut random, mut faults) = (fastrand::Rng::with_seed(1), Vec::new());
    // `--exclude` refuses a name that it cannot see.
    for case in ALL.iter().filter(|case| !case.flags.contains_key("exclude")) {
        let (seeing, resources) =
            (deletions(case).await, Vec::from_iter(case.cluster().kinds.iter().map(Kind::resource)));
        let several = (0..2).map(|_| random.choose_multiple(&resources, 3));
        for hidden in resources.iter().map(|one| vec![one]).chain(several) {
            let mut blind = case.clone();
            blind.hidden.extend(hidden.iter().copied().cloned());
            let added: Vec<_> = deletions(&blind).await.difference(&seeing).cloned().collect();
            faults.extend((!added.is_empty()).then(|| format!("{}: hiding {hidden:?} deletes {added:?}", case.name)));
            let cluster = blind.cluster();
            cluster.objects.borrow_mut().clear();
            let verdict = cluster.removal(blind.empty_plan()).await.unwrap().verify().verdict;
            assert_eq!(verdict, Verdict::Unverified, "{}: {hidden:?}", case.name);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn the_order_of_objects_does_not_matter() {
    let mut random = fastrand::Rng::with_seed(2);
    for case in ALL.iter() {
        let cluster = case.cluster();
        let first = plan(case, &cluster).await;
        for _ in 0..5 {
            random.shuffle(&mut cluster.objects.borrow_mut());
            assert_eq!(plan(case, &cluster).await, first, "{}", case.name);
        }
    }
}

#[tokio::test]
async fn an_unrelated_object_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    for case in ALL.iter() {
        let cluster = case.cluster();
        let alone = plan(case, &cluster).await;
        for number in 0..5 {
            // Another team's, under a name that the release uses too.
            let kind = random.choice(["Secret", "ConfigMap", "Service", "ServiceAccount", "PersistentVolumeClaim"]);
            let metadata = json!({
                "name": random.choice(["widget-operator", "a", "a-widget-operator", "token"]),
                "namespace": format!("unrelated-{number}"),
                "uid": format!("unrelated-{number}"),
                "creationTimestamp": random.choice(["2025-01-01T00:00:00Z", "2026-01-02T00:00:00Z", "2026-06-01T00:00:00Z"]),
                "managedFields": [{"manager": random.choice(["kubectl-create", "helm", "backup-tool"])}],
            });
            cluster.objects.borrow_mut().push(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}));
            assert_eq!(plan(case, &cluster).await, alone, "{}: {kind:?} {metadata}", case.name);
        }
    }
}

#[tokio::test]
async fn carrying_a_plan_out_deletes_exactly_what_it_says() {
    for case in ALL.iter().filter(|case| case.hidden.is_empty()) {
        let (cluster, planned) = (case.cluster(), deletions(case).await);
        let before = cluster.uids();
        let report = cluster.removal(case.empty_plan()).await.unwrap().run().await;
        let gone: BTreeSet<_> = before.difference(&cluster.uids()).cloned().collect();
        let has = |action| case.expected().values().any(|expected| expected.starts_with(action));
        if has("ask") {
            assert!(report.is_err() && gone.is_empty(), "{}: {gone:?}", case.name);
        } else {
            assert_eq!(gone, planned, "{}", case.name);
            let is_made_again = |uid: &&String| {
                ["Pod ", "Job ", "Lease ", "PersistentVolume ", "ConfigMap ops/dunnage-a-"]
                    .iter()
                    .any(|it| uid.starts_with(it))
            };
            let unsaved: Vec<_> = gone.difference(&cluster.backed_up.borrow()).cloned().collect();
            assert!(unsaved.iter().all(|uid| is_made_again(&uid)), "{}: {unsaved:?} is not saved", case.name);
            assert_eq!(report.unwrap().verdict == Verdict::Clean, !has("suspect"), "{}", case.name);
        }
    }
}
