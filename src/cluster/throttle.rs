//! How many requests are in flight. A server that rejects some gets fewer, since it answers each further burst of
//! rejections with a longer wait.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::CONCURRENCY;

/// One more is allowed again after this many were taken.
const RECOVERY: usize = 500;

pub struct Throttle {
    slots: Semaphore,
    limit: AtomicUsize,
    taken: AtomicUsize,
}

pub struct Slot<'a>(&'a Throttle, Option<SemaphorePermit<'a>>);

impl Default for Throttle {
    fn default() -> Self {
        Self { slots: Semaphore::new(CONCURRENCY), limit: CONCURRENCY.into(), taken: 0.into() }
    }
}

impl Throttle {
    pub async fn slot(&self, path: &str) -> Slot<'_> {
        // A lock must be renewed in time, however slow the other requests are.
        if path.contains("/leases/") {
            return Slot(self, None);
        }
        if self.taken.fetch_add(1, Relaxed) >= RECOVERY && self.limit.load(Relaxed) < CONCURRENCY {
            self.taken.store(0, Relaxed);
            self.limit.fetch_add(1, Relaxed);
            self.slots.add_permits(1);
        }
        Slot(self, self.slots.acquire().await.ok())
    }
}

impl Slot<'_> {
    /// Gives the slot up for good, unless it is the last.
    pub fn was_rejected(self) {
        let Self(throttle, Some(permit)) = self else { return };
        throttle.taken.store(0, Relaxed);
        if throttle.limit.load(Relaxed) > 1 {
            throttle.limit.fetch_sub(1, Relaxed);
            permit.forget();
        }
    }
}
