//! Whether an object is ready, by the rules of kstatus, and whether a pod can still become so.

use serde_json::Value;

use crate::object::{
    common::Object,
    json::Json,
    kinds,
    kinds::group_of,
    pod::Workload,
    status::{Cause, ContainerStatus, Status},
    view::view,
    webhook::Service,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    Failed(String),
}

use Readiness::{Failed, Ready, Waiting};

view! {
    Job<'a> {
        is_suspended: bool = "spec" / "suspend";
    }
}

pub fn condition<'a>(object: &'a Value, name: &str, status: &str) -> Option<&'a Value> {
    Status::of(object).condition(name, status).map(|condition| condition.0)
}

pub fn explain(condition: &Value) -> String {
    Cause(condition).explain()
}

fn ready_if(holds: bool, otherwise: impl Into<String>) -> Readiness {
    if holds { Ready } else { Waiting(otherwise.into()) }
}

pub fn of(object: &Value) -> Readiness {
    let (common, status) = (Object(object), Status::of(object));
    let (group, observed) = (group_of(common.api_version()), status.observed_generation());
    let is_workload = group == "apps" && kinds::WORKLOADS.contains(&object.kind());
    if common.deleted_at().is_some() {
        return Waiting("it is being deleted".into());
    }
    if (is_workload || observed.is_some()) && observed < common.generation() {
        return Waiting("its controller has not seen it yet".into());
    }
    match (group, object.kind()) {
        ("apps", "Deployment") => deployment(Workload(object), status),
        ("apps", "StatefulSet") => stateful_set(Workload(object), status),
        ("apps", "DaemonSet") => daemon_set(Workload(object), status),
        ("batch", "Job") => match status.condition("Failed", "True") {
            Some(failed) => Failed(failed.explain()),
            None => ready_if(status.start_time().is_some() || Job(object).is_suspended(), "it has not started"),
        },
        ("", "Pod") => match status.phase() {
            Some("Failed") => Failed("it failed".into()),
            Some("Succeeded") => Ready,
            _ => ready_if(status.condition("Ready", "True").is_some(), "it is not ready"),
        },
        ("", kinds::CLAIM) => ready_if(status.phase() == Some("Bound"), "it is not bound"),
        ("", "Service") => {
            let service = Service(object);
            ready_if(service.exposure() != Some("LoadBalancer") || service.cluster_ip().is_some(), "it has no address")
        }
        (_, kinds::CRD) => match status.condition("NamesAccepted", "False") {
            Some(refused) => Failed(refused.explain()),
            None => ready_if(status.condition("Established", "True").is_some(), "it is not established"),
        },
        _ => by_conditions(status),
    }
}

fn pods(ready: u64, wanted: u64) -> String {
    format!("{ready} of {wanted} pods are up to date and ready")
}

fn deployment(workload: Workload, status: Status) -> Readiness {
    if let Some(stuck) = status.condition("Progressing", "False")
        && stuck.reason() == Some("ProgressDeadlineExceeded")
    {
        return Failed(stuck.explain());
    }
    let wanted = workload.replicas().unwrap_or(1);
    let is_done = [status.replicas(), status.updated_replicas(), status.available_replicas()] == [wanted; 3];
    let outdated = status.replicas().saturating_sub(status.updated_replicas());
    ready_if(is_done || workload.is_paused(), pods(status.available_replicas().saturating_sub(outdated), wanted))
}

fn stateful_set(workload: Workload, status: Status) -> Readiness {
    let (wanted, held_back) = (workload.replicas().unwrap_or(1), workload.partition().unwrap_or(0));
    let is_updated = workload.update_strategy() == Some("OnDelete") || status.updated_replicas() + held_back >= wanted;
    let ready = status.ready_replicas();
    ready_if(is_updated && ready == wanted && status.replicas() == wanted, pods(ready, wanted))
}

fn daemon_set(workload: Workload, status: Status) -> Readiness {
    let (wanted, ready) = (status.desired_number_scheduled(), status.number_available());
    let is_updated = workload.update_strategy() == Some("OnDelete") || status.updated_number_scheduled() >= wanted;
    ready_if(is_updated && ready >= wanted, pods(ready, wanted))
}

fn by_conditions(status: Status) -> Readiness {
    if let Some(stalled) = status.condition("Stalled", "True") {
        return Failed(stalled.explain());
    }
    let pending = [("Reconciling", "True"), ("Ready", "False"), ("Ready", "Unknown")];
    let pending = pending.into_iter().find_map(|(name, value)| status.condition(name, value));
    pending.map_or(Ready, |condition| Waiting(condition.explain()))
}

/// Why a pod will not come up by itself.
pub struct Trouble<'a> {
    pub container: &'a str,
    pub cause: String,
    pub crashed: bool,
}

pub fn trouble(pod: &Value) -> Option<Trouble<'_>> {
    let status = Status::of(pod);
    status.init_containers().into_iter().chain(status.containers()).find_map(container_trouble)
}

fn container_trouble(status: ContainerStatus<'_>) -> Option<Trouble<'_>> {
    let (container, waiting) = (status.name(), status.waiting());
    let cannot_start = match waiting.reason() {
        Some("ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull") => true,
        // A missing Secret may be on its way.
        Some("CreateContainerConfigError") => !waiting.message().is_some_and(|text| text.contains("not found")),
        _ => false,
    };
    if cannot_start {
        return Some(Trouble { container, cause: waiting.explain(), crashed: false });
    }
    // One crash may be a race with something that starts beside it.
    if status.restarts() < 2 || status.is_ready() || !status.running().is_null() {
        return None;
    }
    let exit = status.exit()?;
    let cause = format!("it keeps crashing, last with exit code {} ({})", exit.exit_code(), exit.explain());
    Some(Trouble { container, cause, crashed: true })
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
