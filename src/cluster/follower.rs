//! Keeps the objects of kinds current by watches, so that a later listing need not list them again.
//!
//! A watch is believed only after a request on its own connection has been answered. That shows that the connection is
//! alive, and that all which the server wrote before has arrived. It needs HTTP/2, where watches share a connection.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    net::SocketAddr,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use hyper::body::Body as _;
use hyper_util::client::legacy::connect::HttpInfo;
use kube::client::Body;
use serde::Deserialize;

use super::{
    CONNECT_TIMEOUT, Cluster,
    client::{LANE_WINDOW, Lane},
    concurrently,
    discovery::collection_path,
    listed::{Item, Listed},
    query,
};
use crate::object::{api_kind::Kind, meta::Meta};

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// An API server allows 100 streams on a connection.
const WATCHES_PER_LANE: usize = 90;
/// With more than this unread, the server may have been waiting for us, and may have more to say.
const MOST_UNREAD: usize = LANE_WINDOW as usize / 4;

#[derive(Default)]
pub struct Follower {
    /// By resource.
    watches: RefCell<HashMap<String, Watch>>,
    opened: Cell<usize>,
    is_on: Cell<bool>,
}

struct Watch {
    lane: Lane,
    /// Tells the lane's connection from one that has replaced it.
    address: SocketAddr,
    events: Body,
    api_version: String,
    kind: String,
    objects: Vec<Arc<Meta>>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    change: Change,
    object: Item,
}

/// An event of any other type, such as `ERROR`, ends the watch.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
}

impl Follower {
    /// Forgets all, so that the next listing lists every kind. `follows` is whether another will come after that.
    pub fn reset(&mut self, follows: bool) {
        *self = Self { is_on: follows.into(), ..Self::default() };
    }

    /// As of the last [`catch_up`](Self::catch_up), if the kind's watch is whole.
    pub(super) fn objects(&self, kind: &Kind) -> Option<Vec<Arc<Meta>>> {
        self.watches.borrow().get(&kind.resource()).map(|watch| watch.objects.clone())
    }

    pub(super) fn forget(&self, kind: &Kind) {
        self.watches.borrow_mut().remove(&kind.resource());
    }

    /// A kind that cannot be watched is listed each time, so a failure here is none.
    pub(super) async fn follow(&self, cluster: &Cluster, kind: &Kind, listed: &Listed) {
        let Some((version, since)) = listed.position.as_ref() else { return };
        if !self.is_on.get() || !cluster.server.starts_with("https://") {
            return;
        }
        let lane = Lane(self.opened.replace(self.opened.get() + 1) / WATCHES_PER_LANE);
        let options = query(&[("watch", "true"), ("resourceVersion", since)]);
        match send(cluster, lane, &format!("{}?{options}", collection_path(kind, version, None))).await {
            Some((address, reply)) if reply.status().is_success() => {
                let (api_version, objects) = (kind.api_version(version), listed.objects.clone());
                let watch =
                    Watch { lane, address, events: reply.into_body(), api_version, kind: kind.name.clone(), objects };
                self.watches.borrow_mut().insert(kind.resource(), watch);
            }
            Some(_) => {}
            // Something on the way has no HTTP/2, or allows fewer streams.
            None => self.is_on.set(false),
        }
    }

    /// Applies what the watches have told, and drops each that may have missed something.
    pub(super) async fn catch_up(&self, cluster: &Cluster) {
        let lanes: BTreeSet<_> = self.watches.borrow().values().map(|watch| watch.lane).collect();
        let sound = async |lane: &Lane| {
            let (address, reply) = send(cluster, *lane, "/version").await?;
            tokio::time::timeout(CONNECT_TIMEOUT, reply.into_body().collect_bytes()).await.ok()?.ok()?;
            Some((address, 0))
        };
        let mut unread: HashMap<_, _> = concurrently(lanes.iter().map(sound)).await.into_iter().flatten().collect();
        let mut watches = self.watches.borrow_mut();
        watches.retain(|_, watch| {
            let Some(unread) = unread.get_mut(&watch.address) else { return false };
            let (events, is_open) = watch.take_events();
            *unread += events.len();
            is_open && watch.apply(&events).is_ok()
        });
        watches.retain(|_, watch| unread[&watch.address] <= MOST_UNREAD);
    }
}

/// Gives our end of the connection, and the head of the reply.
async fn send(cluster: &Cluster, lane: Lane, path: &str) -> Option<(SocketAddr, http::Response<Body>)> {
    let accept = if path == "/version" { "application/json" } else { METADATA };
    let request = super::request::head(&http::Method::GET, path, accept).extension(lane).body(Body::empty()).ok()?;
    let reply = tokio::time::timeout(CONNECT_TIMEOUT, cluster.client.send(request)).await.ok()?.ok()?;
    Some((reply.extensions().get::<HttpInfo>()?.local_addr(), reply))
}

impl Watch {
    /// What has arrived, and whether more may come.
    fn take_events(&mut self) -> (Vec<u8>, bool) {
        let mut events = Vec::new();
        loop {
            match Pin::new(&mut self.events).poll_frame(&mut Context::from_waker(Waker::noop())) {
                Poll::Pending => return (events, true),
                Poll::Ready(Some(Ok(frame))) => events.extend(frame.into_data().unwrap_or_default()),
                Poll::Ready(Some(Err(_)) | None) => return (events, false),
            }
        }
    }

    /// Fails too if the last event has arrived only in part.
    fn apply(&mut self, events: &[u8]) -> serde_json::Result<()> {
        let mut changed = HashMap::new();
        for event in serde_json::Deserializer::from_slice(events).into_iter() {
            let Event { change, object } = event?;
            let object = object.metadata.of_kind(&self.api_version, &self.kind);
            changed.insert(object.uid.clone(), (change != Change::Deleted).then(|| Arc::new(object)));
        }
        if !changed.is_empty() {
            self.objects.retain(|object| !changed.contains_key(&object.uid));
            self.objects.extend(changed.into_values().flatten());
        }
        Ok(())
    }
}
