//! Waits for objects to be ready, and stops early with the real reason when they never will be.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use futures::StreamExt;
use serde_json::Value;

use crate::{
    cluster::{Cluster, Session, concurrently, readiness, readiness::Readiness},
    object::{
        common::Object,
        event::Event,
        json,
        json::Json,
        kinds,
        kinds::{ObjectId, some_of},
        pod::Workload,
        status::{Condition, Status},
    },
};

const LOG_LINES: usize = 10;
/// A refusal to create pods may end by itself within this time, as old pods leave a quota.
const SETTLING: Duration = Duration::from_secs(3);

pub struct Waiter<'a> {
    session: &'a Session,
    /// The troubles of pods from before a change are not the change's.
    earlier_pods: HashSet<String>,
}

pub async fn until_ready(session: &Session, ids: &[ObjectId]) -> Result<()> {
    Waiter { session, earlier_pods: HashSet::new() }.until_ready(ids).await
}

/// The pods of a workload or a Job, as far as they can be listed: they only add detail to a failure.
pub async fn pods_of(cluster: &Cluster, workload: &Value) -> Vec<Value> {
    let selector = json::selector(&Workload(workload).match_labels().labels());
    match (workload.kind(), selector.is_empty()) {
        ("Pod", _) => vec![workload.clone()],
        (_, true) => Vec::new(),
        _ => cluster.list("", "Pod", kinds::namespace_of(workload), Some(&selector)).await.unwrap_or_default(),
    }
}

/// Why its controller cannot create its pods, if it cannot.
pub async fn refusal(cluster: &Cluster, workload: &Value) -> Option<String> {
    if workload.kind() == "Deployment" {
        return Status::of(workload).condition("ReplicaFailure", "True").map(Condition::explain);
    }
    let events = cluster.list("", "Event", kinds::namespace_of(workload), None).await.ok()?;
    let own = events.iter().map(Event).filter(|event| event.subject() == Object(workload).uid());
    let last = own.max_by_key(|event| (event.last_seen(), event.reason() != "FailedCreate"))?;
    (last.reason() == "FailedCreate").then(|| last.explain())
}

fn has_ended(job: &Value) -> bool {
    Status::of(job).conditions().iter().any(|condition| matches!(condition.name(), "Failed" | "Complete"))
}

impl<'a> Waiter<'a> {
    /// Call it before the change.
    pub async fn new(session: &'a Session, ids: &[ObjectId]) -> Self {
        let mut earlier_pods = HashSet::new();
        for namespace in ids
            .iter()
            .filter(|id| kinds::WORKLOADS.contains(&id.kind.as_str()))
            .map(ObjectId::namespace)
            .collect::<BTreeSet<_>>()
        {
            earlier_pods.extend(
                session
                    .cluster
                    .list_as("", "Pod", namespace, None, |pod| pod.uid().to_owned())
                    .await
                    .unwrap_or_default(),
            );
        }
        Self { session, earlier_pods }
    }

    pub async fn until_ready(&self, ids: &[ObjectId]) -> Result<()> {
        let cluster = &self.session.cluster;
        let (deadline, mut refused) = (Instant::now() + cluster.access.timeout, HashMap::new());
        let mut pending: Vec<_> = ids.iter().collect();
        let mut changes = None;
        loop {
            let mut waiting = Vec::new();
            for (id, reply) in pending.iter().zip(concurrently(pending.iter().map(|id| cluster.get(id))).await) {
                let Some(object) = reply? else {
                    // A Job may be cleaned up as soon as it ends.
                    waiting.extend((id.kind != "Job").then(|| (*id, "it does not exist".to_owned(), Value::Null)));
                    continue;
                };
                match readiness::of(&object) {
                    Readiness::Ready => {}
                    Readiness::Failed(cause) => bail!("the {id} failed: {cause}"),
                    Readiness::Waiting(state) => {
                        self.fail_if_hopeless(&object, &mut refused).await?;
                        waiting.push((*id, state, object));
                    }
                }
            }
            let Some((first, state, object)) = waiting.first() else {
                self.session.counted(ids.len(), ids.len(), "All are ready");
                return Ok(());
            };
            if Instant::now() >= deadline {
                let (names, seconds) = (some_of(waiting.iter().map(|(id, ..)| id)), cluster.access.timeout.as_secs());
                bail!(
                    "after {seconds} s, {names} is not ready: {state}{}. Fix that, or raise --timeout",
                    self.hint(object).await
                );
            }
            self.session.counted(ids.len() - waiting.len(), ids.len(), format!("Waiting for the {first}: {state}"));
            pending = waiting.iter().map(|(id, ..)| *id).collect();
            let watched = pending.iter().flat_map(|id| {
                [
                    Some((id.group(), id.kind.as_str(), id.namespace())),
                    (id.group() == "apps").then_some(("", "Pod", id.namespace())),
                ]
            });
            changes.get_or_insert_with(|| cluster.changes(watched.flatten().collect::<BTreeSet<_>>())).next().await;
        }
    }

    /// Ends only if one of these hooks can never run. Helm would wait for it until its timeout.
    pub async fn hook_failure(&self, hooks: &[ObjectId]) -> anyhow::Error {
        let (mut refused, mut failures) = (HashMap::new(), HashSet::new());
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            for id in hooks.iter().filter(|id| matches!(id.kind.as_str(), "Job" | "Pod")) {
                // One that an earlier release left is about to be replaced.
                let live = self.session.cluster.get(id).await.ok().flatten();
                let Some(hook) = live.filter(|hook| !has_ended(hook)) else { continue };
                if hook.kind() == "Job" {
                    self.session.waiting_for(format_args!("the hook {id}"));
                }
                // Only a failure that a second look shows again counts.
                if let Err(error) = self.fail_if_hopeless(&hook, &mut refused).await
                    && !failures.insert((hook.uid().to_owned(), format!("{error:#}")))
                {
                    return error;
                }
            }
        }
    }

    pub async fn fail_if_hopeless(&self, object: &Value, refused: &mut HashMap<String, Instant>) -> Result<()> {
        let (cluster, id) = (&self.session.cluster, ObjectId::of(object));
        if kinds::pod_template(object).is_none() {
            return Ok(());
        }
        // What is missing or not answering may be part of the same release, and on its way.
        let may_pass = |cause: &String| {
            ["not found", "failed calling webhook", "was found"].iter().any(|words| cause.contains(words))
        };
        match refusal(cluster, object).await.filter(|cause| !may_pass(cause)) {
            Some(cause) if refused.entry(id.to_string()).or_insert_with(Instant::now).elapsed() >= SETTLING => {
                bail!("the {id} cannot create its pods: {cause}")
            }
            Some(_) => {}
            None => drop(refused.remove(&id.to_string())),
        }
        for pod in pods_of(cluster, object).await.iter().filter(|pod| !self.earlier_pods.contains(pod.uid())) {
            if let Some(trouble) = readiness::trouble(pod).filter(|_| Object(pod).deleted_at().is_none()) {
                let log = if trouble.crashed {
                    cluster.log(pod, trouble.container, LOG_LINES).await.unwrap_or_default()
                } else {
                    String::new()
                };
                let log: String = log.lines().map(|line| format!("\n    {line}")).collect();
                bail!("the container {} of the {id} cannot run: {}{log}", trouble.container, trouble.cause);
            }
        }
        Ok(())
    }

    /// The last warning about a pod that is not ready, such as a failing probe or no node that fits.
    async fn hint(&self, object: &Value) -> String {
        let cluster = &self.session.cluster;
        if let Some(cause) = refusal(cluster, object).await {
            return format!(" ({cause})");
        }
        let mut pods = pods_of(cluster, object).await;
        pods.retain(|pod| Object(pod).deleted_at().is_none() && readiness::of(pod) != Readiness::Ready);
        pods.sort_by_key(|pod| self.earlier_pods.contains(pod.uid()));
        let events = cluster.list("", "Event", kinds::namespace_of(object), None).await.unwrap_or_default();
        let last_warning = |subject: &Value| {
            let own = events.iter().map(Event).filter(|event| event.subject() == Object(subject).uid());
            own.filter(|event| event.severity() == "Warning").max_by_key(|event| event.last_seen()).map(Event::explain)
        };
        let of_pod = |pod: &Value| {
            // Events expire, and not everyone may list them.
            let unscheduled = Status::of(pod).condition("PodScheduled", "False").map(Condition::explain);
            Some(format!("the pod {}: {}", pod.name(), last_warning(pod).or(unscheduled)?))
        };
        pods.iter().find_map(of_pod).or(last_warning(object)).map(|cause| format!(" ({cause})")).unwrap_or_default()
    }
}
