//! The wait for deletions to take effect, and the stripping of finalizers that hold them up.

use std::{
    collections::{BTreeMap, HashSet},
    time::Instant,
};

use anyhow::Result;
use serde_json::json;

use super::{
    Removal,
    site::{Pace, Site},
};
use crate::{
    cluster::{ApiError, Progress, ProgressDeadline, concurrently},
    object::{kinds::some_of, meta::Meta},
    ownership::why_stuck,
};

/// Kubernetes's own, which guard data and dependents, and are never stripped.
fn is_protective(finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or(finalizer);
    ["orphan", "foregroundDeletion"].contains(&finalizer)
        || domain.ends_with("kubernetes.io")
        // Other projects have domains under k8s.io too.
        || ["customresourcecleanup.apiextensions.k8s.io", "networking.k8s.io"].contains(&domain)
}

impl<S: Site> Removal<S> {
    /// Which of these very objects are not known to be gone, and why any could not be looked up.
    async fn still_there(&self, objects: &[Meta]) -> (Vec<Meta>, Option<ApiError>) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            groups.entry((object.id.group(), &object.id.kind, object.id.namespace())).or_default().push(object);
        }
        let look_up = async |group: &Vec<&Meta>| {
            let id = &group[0].id;
            // Only a list tries each version, as a custom resource needs while its conversion webhook is dead.
            let is_custom = self.snapshot.crd_of(&self.plan.inventory, id.group(), &id.kind).is_some();
            if group.len() > 1 || is_custom {
                return self.site.list(id).await;
            }
            Ok(self.site.get(id).await?.iter().map(Meta::of).collect())
        };
        let (mut left, mut failure) = (Vec::new(), None);
        for (group, reply) in groups.values().zip(concurrently(groups.values().map(&look_up)).await) {
            let uids: HashSet<_> = group.iter().map(|object| &object.uid).collect();
            match reply {
                Ok(live) => left.extend(live.into_iter().filter(|object| uids.contains(&object.uid))),
                Err(error) => {
                    left.extend(group.iter().copied().cloned());
                    failure = Some(error);
                }
            }
        }
        (left, failure)
    }

    /// Waits for as long as there is progress. Says whether all have gone.
    pub(super) async fn await_gone(&mut self, objects: &[Meta]) -> Result<bool> {
        let Pace { timeout, quiet } = self.site.pace();
        let mut left: Vec<_> = objects.iter().filter(|it| !self.failures.contains_key(&it.uid)).cloned().collect();
        let none_refused = left.len() == objects.len();
        let (mut deadline, mut may_strip) = (ProgressDeadline::new(timeout), self.strips_finalizers);
        let mut next_look = Instant::now() + quiet;
        loop {
            let failure;
            (left, failure) = self.still_there(&left).await;
            let progress = Progress::Counted { done: objects.len() - left.len(), total: objects.len() };
            if left.is_empty() {
                self.site.tell(progress, "All are gone");
                return Ok(none_refused);
            }
            self.site.tell(progress, &waiting_message(&left, failure.as_ref()));
            let is_stalled = deadline.stalled_for() >= quiet;
            let is_hopeless = is_stalled && !self.operator_runs();
            let is_finalizing = left.iter().any(|object| !object.finalizers.iter().all(|name| is_protective(name)));
            if is_finalizing {
                deadline.wake_by(next_look);
            }
            let is_in_time = deadline.wait(left.len()).await;
            if may_strip && failure.is_none() && (is_hopeless || !is_in_time) {
                self.strip_finalizers(&left).await;
                may_strip = is_in_time && left.iter().any(|object| !object.deleting);
                deadline = ProgressDeadline::new(timeout);
            } else if !is_in_time {
                self.given_up.extend(left.into_iter().map(|object| object.uid));
                return Ok(false);
            }
            // A finalizer may make a last snapshot, which garbage collection would take once its owner is gone.
            if is_finalizing && Instant::now() >= next_look {
                let began = Instant::now();
                self.look().await?;
                self.safeguard().await?;
                next_look = Instant::now() + (began.elapsed() * 2).max(quiet);
            }
        }
    }

    async fn strip_finalizers(&mut self, objects: &[Meta]) {
        let is_held = |object: &&Meta| object.deleting && !object.finalizers.iter().all(|name| is_protective(name));
        let held: Vec<_> = objects.iter().filter(is_held).cloned().collect();
        if !held.is_empty() {
            self.announce("Stripping the finalizers of", &held);
        }
        let strip = async |object: &Meta| {
            let protective: Vec<_> = object.finalizers.iter().filter(|name| is_protective(name)).collect();
            self.patch(object, json!({"metadata": {"finalizers": protective}})).await
        };
        let replies = concurrently(held.iter().map(&strip)).await;
        for (object, reply) in held.into_iter().zip(replies) {
            if let Err(error) = reply {
                self.failures.insert(object.uid, format!("its finalizers cannot be stripped: {error:#}"));
            }
        }
    }
}

fn waiting_message(left: &[Meta], failure: Option<&ApiError>) -> String {
    let first = left.iter().find(|object| !object.finalizers.is_empty()).or(left.first());
    let cause = match (failure, first.filter(|first| first.deleting)) {
        (Some(error), _) => format!("; cannot tell whether it has: {error}"),
        (None, Some(first)) => format!("; {}", why_stuck(first)),
        (None, None) => String::new(),
    };
    format!("Waiting for {} to go{cause}", some_of(left.iter().map(|object| &object.id)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_control_planes_finalizers_are_never_stripped() {
        for own in [
            "foregroundDeletion",
            "kubernetes.io/pvc-protection",
            "batch.kubernetes.io/job-tracking",
            "customresourcecleanup.apiextensions.k8s.io",
            "networking.k8s.io/service-cidr-finalizer",
        ] {
            assert!(is_protective(own), "{own}");
        }
        for other in ["example.com/cleanup", "gateway-exists-finalizer.gateway.networking.k8s.io"] {
            assert!(!is_protective(other), "{other}");
        }
    }
}
