//! What controllers report of an object.

use serde_json::Value;

use super::{redact, view::view};

view! {
    /// An object's `status`, with the fields of each kind that dunnage waits for.
    Status<'a> {
        observed_generation: Option<u64> = "observedGeneration";
        conditions: Vec<Condition<'a>> = "conditions";
        phase: Option<&'a str> = "phase";
        start_time: Option<&'a str> = "startTime";
        replicas: u64 = "replicas";
        updated_replicas: u64 = "updatedReplicas";
        ready_replicas: u64 = "readyReplicas";
        available_replicas: u64 = "availableReplicas";
        desired_number_scheduled: u64 = "desiredNumberScheduled";
        updated_number_scheduled: u64 = "updatedNumberScheduled";
        number_ready: u64 = "numberReady";
        number_available: u64 = "numberAvailable";
        init_containers: Vec<ContainerStatus<'a>> = "initContainerStatuses";
        containers: Vec<ContainerStatus<'a>> = "containerStatuses";
    }

    Condition<'a> {
        name: &'a str = "type";
        status: &'a str = "status";
        reason: Option<&'a str> = "reason";
    }

    ContainerStatus<'a> {
        name: &'a str = "name";
        is_ready: bool = "ready";
        restarts: u64 = "restartCount";
        running: &'a Value = "state" / "running";
        waiting: Cause<'a> = "state" / "waiting";
        terminated: Cause<'a> = "state" / "terminated";
        last_terminated: Cause<'a> = "lastState" / "terminated";
    }

    /// What a condition, an Event and a container's state have in common.
    Cause<'a> {
        reason: Option<&'a str> = "reason";
        message: Option<&'a str> = "message";
        /// Only of a container that has ended.
        exit_code: &'a Value = "exitCode";
    }
}

impl<'a> Status<'a> {
    pub fn of(object: &'a Value) -> Self {
        Self(&object["status"])
    }

    pub fn condition(self, name: &str, status: &str) -> Option<Condition<'a>> {
        self.conditions().into_iter().find(|condition| condition.name() == name && condition.status() == status)
    }
}

impl Condition<'_> {
    pub fn explain(self) -> String {
        Cause(self.0).explain()
    }
}

impl<'a> ContainerStatus<'a> {
    /// How it last ended, if it ever has.
    pub fn exit(self) -> Option<Cause<'a>> {
        [self.terminated(), self.last_terminated()].into_iter().find(|exit| exit.0.is_object())
    }
}

impl Cause<'_> {
    /// Safe to print: the values that the message quotes are hidden.
    pub fn explain(self) -> String {
        let parts: Vec<_> = self.reason().into_iter().chain(self.message()).collect();
        redact::message(parts.join(": ").trim_matches([':', ' ']))
    }
}
