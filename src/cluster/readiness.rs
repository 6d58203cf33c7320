//! Whether an object is ready, by the rules of kstatus, and whether a pod can still become so.

use serde_json::Value;

use crate::object::{json::Json, kinds, kinds::group_of};

#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    Failed(String),
}

use Readiness::{Failed, Ready, Waiting};

pub fn condition<'a>(object: &'a Value, name: &str, status: &str) -> Option<&'a Value> {
    object["status"]["conditions"]
        .list()
        .iter()
        .find(|condition| condition["type"] == name && condition["status"] == status)
}

pub fn explain(condition: &Value) -> String {
    let text = [&condition["reason"], &condition["message"]].map(Json::text).join(": ");
    crate::object::redact::message(text.trim_matches([':', ' ']))
}

fn ready_if(holds: bool, otherwise: impl Into<String>) -> Readiness {
    if holds { Ready } else { Waiting(otherwise.into()) }
}

pub fn of(object: &Value) -> Readiness {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |field: &str| status[field].as_u64().unwrap_or(0);
    let wanted = spec["replicas"].as_u64().unwrap_or(1);
    let pods = |ready: u64, wanted: u64| format!("{ready} of {wanted} pods are up to date and ready");
    let observed = status["observedGeneration"].as_u64();
    let is_workload = group_of(object["apiVersion"].text()) == "apps" && kinds::WORKLOADS.contains(&object.kind());
    if !object["metadata"]["deletionTimestamp"].is_null() {
        return Waiting("it is being deleted".into());
    }
    if (is_workload || observed.is_some()) && observed < object["metadata"]["generation"].as_u64() {
        return Waiting("its controller has not seen it yet".into());
    }
    match (group_of(object["apiVersion"].text()), object.kind()) {
        ("apps", "Deployment") => {
            let overdue = condition(object, "Progressing", "False")
                .filter(|condition| condition["reason"] == "ProgressDeadlineExceeded");
            let done = ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|field| count(field) == wanted);
            let ready =
                count("availableReplicas").saturating_sub(count("replicas").saturating_sub(count("updatedReplicas")));
            overdue.map_or_else(
                || ready_if(done || spec["paused"] == true, pods(ready, wanted)),
                |condition| Failed(explain(condition)),
            )
        }
        ("apps", "StatefulSet") => {
            let held_back = spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or(0);
            let updated =
                spec["updateStrategy"]["type"] == "OnDelete" || count("updatedReplicas") + held_back >= wanted;
            ready_if(
                updated && count("readyReplicas") == wanted && count("replicas") == wanted,
                pods(count("readyReplicas"), wanted),
            )
        }
        ("apps", "DaemonSet") => {
            let wanted = count("desiredNumberScheduled");
            let updated = spec["updateStrategy"]["type"] == "OnDelete" || count("updatedNumberScheduled") >= wanted;
            ready_if(updated && count("numberAvailable") >= wanted, pods(count("numberAvailable"), wanted))
        }
        ("batch", "Job") => match condition(object, "Failed", "True") {
            Some(failed) => Failed(explain(failed)),
            None => ready_if(!status["startTime"].is_null() || spec["suspend"] == true, "it has not started"),
        },
        ("", "Pod") if status["phase"] == "Failed" => Failed("it failed".into()),
        ("", "Pod") => {
            ready_if(status["phase"] == "Succeeded" || condition(object, "Ready", "True").is_some(), "it is not ready")
        }
        ("", kinds::CLAIM) => ready_if(status["phase"] == "Bound", "it is not bound"),
        ("", "Service") => {
            ready_if(spec["type"] != "LoadBalancer" || !spec["clusterIP"].is_blank(), "it has no address")
        }
        (_, kinds::CRD) => match condition(object, "NamesAccepted", "False") {
            Some(refused) => Failed(explain(refused)),
            None => ready_if(condition(object, "Established", "True").is_some(), "it is not established"),
        },
        _ => {
            let pending = condition(object, "Reconciling", "True")
                .or(condition(object, "Ready", "False"))
                .or(condition(object, "Ready", "Unknown"));
            condition(object, "Stalled", "True")
                .map(|stalled| Failed(explain(stalled)))
                .or(pending.map(|pending| Waiting(explain(pending))))
                .unwrap_or(Ready)
        }
    }
}

/// Why a pod will not come up by itself.
pub struct Trouble<'a> {
    pub container: &'a str,
    pub cause: String,
    pub crashed: bool,
}

pub fn trouble(pod: &Value) -> Option<Trouble<'_>> {
    let statuses =
        ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|field| pod["status"][field].list());
    statuses.into_iter().find_map(|status| {
        let (container, waiting) = (status["name"].text(), &status["state"]["waiting"]);
        let exit = [&status["state"], &status["lastState"]]
            .into_iter()
            .map(|state| &state["terminated"])
            .find(|exit| exit.is_object());
        match (waiting["reason"].text(), exit) {
            ("ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull", _) => {
                Some(Trouble { container, cause: explain(waiting), crashed: false })
            }
            // A missing Secret may be on its way.
            ("CreateContainerConfigError", _) if !waiting["message"].text().contains("not found") => {
                Some(Trouble { container, cause: explain(waiting), crashed: false })
            }
            // One crash may be a race with something that starts beside it.
            (_, Some(exit))
                if status["restartCount"].as_u64() >= Some(2)
                    && status["ready"] != true
                    && status["state"]["running"].is_null() =>
            {
                let cause = format!("it keeps crashing, last with exit code {} ({})", exit["exitCode"], explain(exit));
                Some(Trouble { container, cause, crashed: true })
            }
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_deployment_is_not_ready_on_the_status_of_its_last_generation() {
        let deployment = |observed: u64, replicas: u64| {
            let status = json!({
                "observedGeneration": observed,
                "replicas": replicas,
                "updatedReplicas": 1,
                "availableReplicas": 1,
            });
            of(&json!({
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"generation": 2},
                "spec": {},
                "status": status,
            }))
        };
        assert_eq!(deployment(2, 1), Ready);
        assert!(matches!(deployment(1, 1), Waiting(_)));
        assert_eq!(deployment(2, 2), Waiting("0 of 1 pods are up to date and ready".into()));
    }
}
