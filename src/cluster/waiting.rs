//! Waiting: woken by watches, and ended by a lack of progress.

use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt, stream};

use super::{Cluster, discovery::collection_path};

/// Runs out when the count of what is left has not fallen for the timeout: the operator sets the pace.
pub struct ProgressDeadline {
    timeout: Duration,
    fewest: usize,
    since: Instant,
    pause: Duration,
}

impl ProgressDeadline {
    const FIRST_PAUSE: Duration = Duration::from_millis(50);

    pub fn new(timeout: Duration) -> Self {
        Self { timeout, fewest: usize::MAX, since: Instant::now(), pause: Self::FIRST_PAUSE }
    }

    pub fn stalled_for(&self) -> Duration {
        self.since.elapsed()
    }

    /// Has the next pause end by then.
    pub fn wake_by(&mut self, then: Instant) {
        self.pause = self.pause.min(then.saturating_duration_since(Instant::now()).max(Self::FIRST_PAUSE));
    }

    /// Pauses, and says whether to look again.
    pub async fn wait(&mut self, left: usize) -> bool {
        if left < self.fewest {
            (self.fewest, self.since) = (left, Instant::now());
        }
        if self.since.elapsed() >= self.timeout {
            return false;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 3 / 2)
            .min(Duration::from_millis(500))
            .max(self.since.elapsed().min(Duration::from_secs(30)) / 10);
        true
    }
}

impl Cluster {
    /// An item soon after any object changes among `watched` (group, kind, namespace). One also comes every
    /// second or two, so that a watch that is forbidden or has ended only slows the waiter.
    pub fn changes<'a>(
        &'a self,
        watched: impl IntoIterator<Item = (&'a str, &'a str, Option<&'a str>)>,
    ) -> stream::LocalBoxStream<'a, ()> {
        let watch = |path: String| {
            let open = async move {
                let request = http::Request::get(path)
                    .header("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
                Some(self.client.request_stream(request.body(Vec::new()).ok()?).await.ok()?.lines())
            };
            stream::once(open)
                .flat_map(stream::iter)
                .flatten()
                .take_while(|line| std::future::ready(line.is_ok()))
                .map(drop)
                .boxed_local()
        };
        let paths = watched.into_iter().filter_map(|(group, kind, namespace)| {
            self.kind(group, kind).map(|kind| collection_path(&kind, kind.version(), namespace) + "?watch=true")
        });
        let ticks = stream::unfold((), async |()| Some((tokio::time::sleep(Duration::from_millis(1500)).await, ())));
        stream::select_all(paths.map(watch).chain([ticks.boxed_local()])).ready_chunks(10_000).map(drop).boxed_local()
    }
}
