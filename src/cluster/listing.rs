//! Paged lists, and a snapshot of every kind that says what it could not see.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
use http::Method;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{ApiError, Cluster, Kind, Meta, Reply, absent_as_none, concurrently, meta::Wire, query};
use crate::object::{kinds, kinds::ObjectId};

const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const NARROWED: &str = "listing is allowed only in";
const FRESH: Duration = Duration::from_millis(200);
const PAGE: &str = "500";

/// Something that could not be listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct BlindSpot {
    /// A resource such as `secrets`, or an API group version.
    pub what: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Snapshot {
    pub objects: Vec<Meta>,
    pub kinds: Vec<Kind>,
    pub blind_spots: Vec<BlindSpot>,
    /// The namespaces that were listed, if the caller may not list the whole cluster.
    pub scope: Option<Vec<String>>,
    /// Objects in a blind spot that could not be read by name either.
    pub unreadable: Vec<ObjectId>,
}

impl Snapshot {
    /// Whether every object of the resource in this namespace was seen.
    pub fn covers_in(&self, resource: &str, namespace: &str) -> bool {
        let is_in_scope = self.scope.iter().flatten().any(|listed| listed == namespace);
        self.blind_spots.iter().all(|spot| spot.what != resource || (is_in_scope && spot.cause.starts_with(NARROWED)))
    }

    /// Whether every object of the resource was seen.
    pub fn covers(&self, resource: &str) -> bool {
        !self.blind_spots.iter().any(|spot| spot.what == resource)
    }
}

#[derive(Deserialize)]
struct Page<T> {
    items: Option<Vec<T>>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Item {
    metadata: Wire,
}

impl Cluster {
    async fn pages<T: DeserializeOwned, U>(
        &self,
        path: &str,
        accept: &str,
        selector: &str,
        keep: impl Fn(T) -> U,
    ) -> Reply<Vec<U>> {
        let (mut items, mut token, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            // If continue tokens keep expiring, one unpaged request needs none.
            let limit = if restarts < 2 { PAGE } else { "" };
            let path =
                format!("{path}?{}", query(&[("limit", limit), ("continue", &token), ("labelSelector", selector)]));
            match self.typed::<Page<T>>(Method::GET, &path, accept, None).await {
                Err(error) if error.code == 410 && !token.is_empty() => {
                    (items, token, restarts) = (Vec::new(), String::new(), restarts + 1)
                }
                Err(error) => return Err(error),
                Ok(page) => {
                    items.extend(page.items.into_iter().flatten().map(&keep));
                    token = page.metadata["continue"].as_str().unwrap_or_default().to_owned();
                    if token.is_empty() {
                        return Ok(items);
                    }
                }
            }
        }
    }

    /// Whole objects, in a namespace or in all. A kind that is not served has none.
    pub async fn list(&self, group: &str, kind: &str, namespace: &str, selector: &str) -> Reply<Vec<Value>> {
        self.list_as(group, kind, namespace, selector, |object| object).await
    }

    /// As [`list`](Self::list), keeping only what `keep` makes of each object.
    pub async fn list_as<T>(
        &self,
        group: &str,
        kind: &str,
        namespace: &str,
        selector: &str,
        keep: impl Fn(Value) -> T,
    ) -> Reply<Vec<T>> {
        let Some(kind) = self.kind(group, kind) else { return Ok(Vec::new()) };
        let typed = |item: Value| {
            let mut object = json!({"apiVersion": kind.api_version(kind.version()), "kind": kind.name});
            if let (Some(object), Value::Object(fields)) = (object.as_object_mut(), item) {
                object.extend(fields);
            }
            keep(object)
        };
        let path = kind.path_in(kind.version(), namespace);
        Ok(absent_as_none(self.pages(&path, "application/json", selector, typed).await)?.unwrap_or_default())
    }

    /// Tries each version, because only the stored one can be read while a conversion webhook is dead.
    pub async fn list_metadata(&self, kind: &Kind, namespace: &str, selector: &str) -> Reply<Vec<Meta>> {
        let mut failure = kind.versions.is_empty().then(|| ApiError::new(503, "its CRD serves no version"));
        for version in &kind.versions {
            let api_version = kind.api_version(version);
            let path = kind.path_in(version, namespace);
            match self
                .pages(&path, METADATA, selector, |item: Item| item.metadata.into_meta(&api_version, &kind.name))
                .await
            {
                Err(error) if error.code == 404 => {}
                Err(error) if error.code >= 429 => failure = Some(error),
                reply => return reply,
            }
        }
        failure.map_or(Ok(Vec::new()), Err)
    }

    /// Every stored object but Events. Where the caller may not list the whole cluster, `namespaces` are listed.
    pub async fn snapshot(&self, namespaces: &[String]) -> Result<Snapshot> {
        // The one from connecting serves a snapshot that follows at once.
        if self.discovery().unused_since.take().is_none_or(|since| since.elapsed() > FRESH) {
            self.rediscover().await?;
        }
        let discovery = self.discovery().clone();
        let stale =
            discovery.stale.into_iter().map(|what| BlindSpot { what, cause: "its API server does not answer".into() });
        let mut snapshot = Snapshot { blind_spots: stale.collect(), ..Snapshot::default() };
        let is_event = |kind: &Kind| kind.plural == "events" && ["", "events.k8s.io"].contains(&kind.group.as_str());
        self.add_kinds(
            &mut snapshot,
            discovery.kinds.into_iter().filter(|kind| kind.stored && !is_event(kind)).collect(),
            namespaces,
        )
        .await;
        // Discovery lags behind new CRDs, and omits one that serves no version.
        let listed: BTreeSet<_> = snapshot.kinds.iter().map(Kind::resource).collect();
        let unlisted = snapshot
            .objects
            .iter()
            .filter(|crd| crd.id.is("apiextensions.k8s.io", kinds::CRD) && !listed.contains(&crd.id.name));
        let mut late = Vec::new();
        for name in unlisted.map(|crd| crd.id.name.clone()).collect::<Vec<_>>() {
            match self.get(&ObjectId::crd(&name)).await {
                Ok(crd) => late.extend(crd.as_ref().map(Kind::of_crd)),
                Err(error) => snapshot.blind_spots.push(BlindSpot { what: name, cause: error.message }),
            }
        }
        late.iter().for_each(|kind| self.learn(kind.clone()));
        self.add_kinds(&mut snapshot, late, namespaces).await;
        Ok(snapshot)
    }

    async fn add_kinds(&self, snapshot: &mut Snapshot, kinds: Vec<Kind>, namespaces: &[String]) {
        let list = async |kind: &Kind| {
            let cause = |error: ApiError| {
                Some(if error.is_forbidden() { "listing is forbidden".to_owned() } else { error.message })
            };
            match self.list_metadata(kind, "", "").await {
                Ok(objects) => return (objects, None, false),
                Err(error) if error.is_forbidden() && kind.namespaced && !namespaces.is_empty() => {}
                Err(error) => return (Vec::new(), cause(error), false),
            }
            let mut objects = Vec::new();
            for namespace in namespaces {
                match self.list_metadata(kind, namespace, "").await {
                    Ok(found) => objects.extend(found),
                    Err(error) => return (objects, cause(error), false),
                }
            }
            (objects, Some(format!("{NARROWED} {}", namespaces.join(", "))), true)
        };
        for (kind, (objects, cause, narrowed)) in kinds.iter().zip(concurrently(kinds.iter().map(&list)).await) {
            snapshot.objects.extend(objects);
            snapshot.blind_spots.extend(cause.map(|cause| BlindSpot { what: kind.resource(), cause }));
            if narrowed {
                snapshot.scope = Some(namespaces.to_vec());
            }
        }
        snapshot.kinds.extend(kinds);
    }
}
