//! A Lease that says "a dunnage is changing this release now". It outlives a killed process by seconds.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::pin,
    task::Poll,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{ApiError, Cluster, session::Progress};
use crate::object::{
    common::Object,
    json::Json,
    kinds::{ObjectId, key},
};

const RENEWAL: Duration = Duration::from_secs(1);
const EXPIRY: Duration = Duration::from_secs(8);
/// For how long a renewal is trusted. The rest of `EXPIRY` is for the time that its answer took.
const TRUSTED: Duration = Duration::from_secs(5);
/// More than one, because a server that has just restarted refuses until it has read its roles.
const MAX_REFUSALS: usize = 5;
const TAKEN_OVER: &str = "was taken over by another dunnage";

pub struct Lock<'a> {
    cluster: &'a Cluster,
    id: ObjectId,
    holder: String,
    /// `None` where the caller may not have a Lease, or the namespace is gone.
    uid: Option<String>,
    say: &'a dyn Fn(Progress, &str),
}

enum Renewal {
    Renewed,
    /// A dead webhook or the end of the namespace stands in the way, of every other process too.
    Blocked(ApiError),
    Failed(ApiError),
    Lost(&'static str),
}

impl<'a> Lock<'a> {
    pub fn id(namespace: &str, release: &str) -> ObjectId {
        ObjectId::new("coordination.k8s.io/v1", "Lease", Some(namespace), &format!("dunnage.lock.{release}"))
    }

    /// Waits for a holder that still renews. Expiry is judged by our own clock, so that no skew matters.
    pub async fn acquire(
        cluster: &'a Cluster,
        namespace: &str,
        release: &str,
        say: &'a dyn Fn(Progress, &str),
    ) -> Result<Self> {
        let holder = format!("dunnage-{}-{}", std::process::id(), Timestamp::now().as_microsecond());
        let mut lock = Self { cluster, id: Self::id(namespace, release), holder, uid: None, say };
        let mut lease = lock.lease();
        lease["metadata"]["labels"] = json!({key::BOOKKEEPING: release});
        let (started, mut seen) = (Instant::now(), (None::<String>, Instant::now()));
        loop {
            let reply = match cluster.get(&lock.id).await {
                Ok(None) => {
                    lease["metadata"].take_key("resourceVersion");
                    cluster.create(&lease, false).await
                }
                // Our own create, whose answer was lost.
                Ok(Some(held)) if lock.is_ours(&held) => Ok(held),
                Ok(Some(held))
                    if Object(&held).resource_version() == seen.0.as_deref() && seen.1.elapsed() >= EXPIRY =>
                {
                    lease["metadata"]["resourceVersion"] = json!(seen.0);
                    cluster.replace(&lease).await
                }
                Ok(Some(held)) => {
                    if Object(&held).resource_version() != seen.0.as_deref() {
                        if started.elapsed() > cluster.access.timeout.max(EXPIRY) {
                            bail!("another dunnage is changing the release {release}: try again when it has ended");
                        }
                        seen = (Object(&held).resource_version().map(str::to_owned), Instant::now());
                    }
                    say(Progress::Waiting, "Waiting for another dunnage that is, or just was, changing this release");
                    sleep(RENEWAL / 4).await;
                    continue;
                }
                Err(error) => Err(error),
            };
            match reply {
                Ok(held) => lock.uid = Some(held.uid().to_owned()),
                Err(error) if error.code == 409 => continue,
                // A namespace that is gone has no release to guard.
                Err(error) if error.code == 404 => {}
                Err(error) if error.is_forbidden() || error.dead_webhook().is_some() => lock.warn_unlocked(&error),
                Err(error) => return Err(error).with_context(|| format!("cannot take the {}", lock.id)),
            }
            return Ok(lock);
        }
    }

    fn lease(&self) -> Value {
        json!({
            "apiVersion": self.id.api_version,
            "kind": self.id.kind,
            "metadata": {"name": self.id.name, "namespace": self.id.namespace},
            "spec": {"holderIdentity": self.holder, "leaseDurationSeconds": EXPIRY.as_secs()},
        })
    }

    fn warn_unlocked(&self, error: &ApiError) {
        (self.say)(
            Progress::Warning,
            &format!(
                "going on without the lock, so start no other change to this release. Cannot write the {}: {error}",
                self.id
            ),
        );
    }

    /// Does the work, renewing meanwhile, and releases. The work pauses while the lock is in doubt, and stops if it
    /// is lost.
    pub async fn during<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(uid) = &self.uid else { return work.await };
        let confirmed = Cell::new(Instant::now());
        // Better now than halfway through the work.
        if let Renewal::Failed(error) = self.renew().await
            && error.is_forbidden()
        {
            // If this fails too, the Lease expires.
            let _ = self.release(uid).await;
            bail!("cannot renew the lock, the {}: {error}. Ask a cluster admin for the right to patch it", self.id);
        }
        let mut work = pin!(work);
        let while_confirmed =
            poll_fn(
                |context| if confirmed.get().elapsed() < TRUSTED { work.as_mut().poll(context) } else { Poll::Pending },
            );
        let result = tokio::select! {
            // In this order, paused work goes on as soon as a renewal succeeds.
            biased;
            cause = self.renew_until_lost(&confirmed) => return Err(self.lost(&cause)),
            result = while_confirmed => result,
        };
        let released = self.release(uid).await;
        let value = result?;
        released.map(|()| value)
    }

    fn lost(&self, cause: &str) -> anyhow::Error {
        anyhow!(
            "stopped, because the lock is lost: the {} {cause}. Run `dunnage status` to see where the release stands",
            self.id
        )
    }

    /// Gives what became of the Lease.
    async fn renew_until_lost(&self, confirmed: &Cell<Instant>) -> String {
        let (mut refusals, mut has_warned) = (0, false);
        loop {
            sleep(RENEWAL).await;
            match self.renew().await {
                Renewal::Lost(cause) => return cause.to_owned(),
                Renewal::Failed(error) => {
                    let is_refusal = (400..500).contains(&error.code) && error.code != 429;
                    refusals += usize::from(is_refusal);
                    if refusals >= MAX_REFUSALS || confirmed.get().elapsed() > self.cluster.access.timeout.max(EXPIRY) {
                        return format!("could not be renewed ({error})");
                    }
                    if !std::mem::replace(&mut has_warned, true) {
                        (self.say)(
                            Progress::Warning,
                            &format!("cannot renew the lock, the {}: {error}. Trying again", self.id),
                        );
                    }
                    continue;
                }
                Renewal::Blocked(error) => {
                    if error.dead_webhook().is_some() && !std::mem::replace(&mut has_warned, true) {
                        self.warn_unlocked(&error);
                    }
                }
                Renewal::Renewed => has_warned = false,
            }
            refusals = 0;
            confirmed.set(Instant::now());
        }
    }

    async fn renew(&self) -> Renewal {
        let patch = json!({"spec": {"renewTime": format!("{:.6}", self.cluster.now())}});
        match timeout(EXPIRY, self.cluster.patch(&self.id, &patch)).await {
            Ok(Ok(lease)) if self.is_ours(&lease) => Renewal::Renewed,
            Ok(Ok(_)) => Renewal::Lost(TAKEN_OVER),
            Ok(Err(error)) if error.code == 404 => self.explain_absence().await,
            Ok(Err(error)) if error.dead_webhook().is_some() => Renewal::Blocked(error),
            Ok(Err(error)) => Renewal::Failed(error),
            Err(_) => Renewal::Failed(ApiError::new(504, format!("no success within {} s", EXPIRY.as_secs()))),
        }
    }

    /// An uninstall may delete the namespace, and the Lease with it. A dry run tells, with no further rights.
    async fn explain_absence(&self) -> Renewal {
        match self.cluster.create(&self.lease(), true).await {
            Ok(_) => Renewal::Lost("was deleted"),
            Err(error) if error.code == 409 => Renewal::Lost(TAKEN_OVER),
            // Rights that were granted in the namespace end with it.
            Err(error) if matches!(error.code, 403 | 404) || error.dead_webhook().is_some() => Renewal::Blocked(error),
            Err(error) => Renewal::Failed(error),
        }
    }

    fn is_ours(&self, lease: &Value) -> bool {
        lease["spec"]["holderIdentity"] == self.holder
    }

    async fn release(&self, uid: &str) -> Result<()> {
        let context = || format!("cannot remove the {}", self.id);
        match self.cluster.get(&self.id).await.with_context(context)? {
            // A takeover keeps the UID, so that alone would not spare the new holder's lock.
            Some(lease) if !self.is_ours(&lease) => Err(self.lost(TAKEN_OVER)),
            Some(_) => self.cluster.delete(&self.id, uid, false).await.with_context(context),
            None => Ok(()),
        }
    }
}
