//! A Lease that says "a dunnage is changing this release now". It outlives a killed process by seconds.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Cluster;
use crate::data::{
    json::Json,
    kinds::{ObjectId, key},
};

const RENEWAL: Duration = Duration::from_secs(1);
const EXPIRY: Duration = Duration::from_secs(8);

pub struct Lock<'a> {
    cluster: &'a Cluster,
    id: ObjectId,
    holder: String,
    /// `None` where the caller may not have a Lease, or the namespace is gone.
    uid: Option<String>,
}

impl<'a> Lock<'a> {
    pub fn id(namespace: &str, release: &str) -> ObjectId {
        ObjectId::new("coordination.k8s.io/v1", "Lease", namespace, &format!("dunnage.lock.{release}"))
    }

    /// Waits for a holder that still renews. Expiry is judged by our own clock, so that no skew matters.
    pub async fn acquire(cluster: &'a Cluster, namespace: &str, release: &str, waiting: impl Fn(&str)) -> Result<Self> {
        let holder = format!("dunnage-{}-{}", std::process::id(), Timestamp::now().as_microsecond());
        let mut lock = Self { cluster, id: Self::id(namespace, release), holder, uid: None };
        let mut lease = json!({
            "apiVersion": lock.id.api_version,
            "kind": lock.id.kind,
            "metadata": {"name": lock.id.name, "namespace": namespace, "labels": {key::BOOKKEEPING: release}},
            "spec": {"holderIdentity": lock.holder, "leaseDurationSeconds": EXPIRY.as_secs()},
        });
        let (started, mut seen) = (Instant::now(), (Value::Null, Instant::now()));
        loop {
            let reply = match cluster.get(&lock.id).await {
                Ok(None) => {
                    lease["metadata"].take_key("resourceVersion");
                    cluster.create(&lease, false).await
                }
                // Our own create, whose answer was lost.
                Ok(Some(held)) if held["spec"]["holderIdentity"] == lock.holder => Ok(held),
                Ok(Some(held)) if held["metadata"]["resourceVersion"] == seen.0 && seen.1.elapsed() >= EXPIRY => {
                    lease["metadata"]["resourceVersion"] = seen.0.clone();
                    cluster.replace(&lease).await
                }
                Ok(Some(held)) => {
                    if held["metadata"]["resourceVersion"] != seen.0 {
                        if started.elapsed() > cluster.access.timeout.max(EXPIRY) {
                            bail!("another dunnage is changing the release {release}: try again when it has ended");
                        }
                        seen = (held["metadata"]["resourceVersion"].clone(), Instant::now());
                    }
                    waiting("Waiting for another dunnage that is, or just was, changing this release");
                    sleep(RENEWAL / 4).await;
                    continue;
                }
                Err(error) => Err(error),
            };
            match reply {
                Ok(held) => lock.uid = Some(held["metadata"]["uid"].text().to_owned()),
                Err(error) if error.code == 409 => continue,
                Err(error) if matches!(error.code, 403 | 404) || error.dead_webhook().is_some() => {}
                Err(error) => return Err(error).with_context(|| format!("cannot take the {}", lock.id)),
            }
            return Ok(lock);
        }
    }

    /// Does the work, renewing meanwhile, and releases. If another process takes over, the work stops.
    pub async fn during<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(uid) = &self.uid else { return work.await };
        let renew = async {
            loop {
                sleep(RENEWAL).await;
                let patch = json!({"spec": {"renewTime": format!("{:.6}", Timestamp::now())}});
                if self
                    .cluster
                    .patch(&self.id, &patch)
                    .await
                    .is_ok_and(|lease| lease["spec"]["holderIdentity"] != self.holder)
                {
                    return;
                }
            }
        };
        let result = tokio::select! {
            result = work => result,
            () = renew => bail!("another dunnage took over this release while this one was stalled: run `dunnage status`"),
        };
        let released = self.cluster.delete(&self.id, uid, false).await;
        let value = result?;
        released.with_context(|| format!("cannot remove the {}", self.id))?;
        Ok(value)
    }
}
