//! Paged lists, and a listing of every kind that says what it could not see.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Result;
use http::Method;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    ApiError, Cluster, Follower, Reply, absent_as_none, concurrently,
    discovery::collection_path,
    listed::{Item, Listed},
    query,
};
use crate::object::{
    api_kind::Kind,
    kinds,
    kinds::ObjectId,
    listing::{BlindSpot, Hidden, Listing},
    meta::Meta,
};

const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const FRESH: Duration = Duration::from_millis(200);
const PAGE: &str = "500";

#[derive(Deserialize)]
struct Page<T> {
    items: Option<Vec<T>>,
    #[serde(default)]
    metadata: Value,
}

/// Which kinds of a listing are listed, and which are taken from a watch.
#[derive(Clone, Copy)]
struct Sources<'a> {
    namespaces: &'a [String],
    follower: &'a Follower,
    is_always_listed: &'a dyn Fn(&Kind) -> bool,
}

impl Cluster {
    /// Also gives the list's resourceVersion.
    async fn pages<T: DeserializeOwned, U>(
        &self,
        path: &str,
        accept: &str,
        selector: Option<&str>,
        keep: impl Fn(T) -> U,
    ) -> Reply<(Vec<U>, Option<String>)> {
        let (mut items, mut token, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            // If continue tokens keep expiring, one unpaged request needs none.
            let limit = if restarts < 2 { PAGE } else { "" };
            let path = format!(
                "{path}?{}",
                query(&[("limit", limit), ("continue", &token), ("labelSelector", selector.unwrap_or_default())])
            );
            match self.typed::<Page<T>>(Method::GET, &path, accept, None).await {
                Err(error) if error.code == 410 && !token.is_empty() => {
                    (items, token, restarts) = (Vec::new(), String::new(), restarts + 1)
                }
                Err(error) => return Err(error),
                Ok(page) => {
                    items.extend(page.items.into_iter().flatten().map(&keep));
                    token = page.metadata["continue"].as_str().unwrap_or_default().to_owned();
                    if token.is_empty() {
                        let version = page.metadata["resourceVersion"].as_str().filter(|version| !version.is_empty());
                        return Ok((items, version.map(str::to_owned)));
                    }
                }
            }
        }
    }

    /// Whole objects, in a namespace or in all. A kind that is not served has none.
    pub async fn list(
        &self,
        group: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: Option<&str>,
    ) -> Reply<Vec<Value>> {
        self.list_as(group, kind, namespace, selector, |object| object).await
    }

    /// As [`list`](Self::list), keeping only what `keep` makes of each object.
    pub async fn list_as<T>(
        &self,
        group: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: Option<&str>,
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
        let path = collection_path(&kind, kind.version(), namespace);
        Ok(absent_as_none(self.pages(&path, "application/json", selector, typed).await)?.unwrap_or_default().0)
    }

    /// Every object of the kind as a `T`, so that the fields which that lacks are never built.
    pub async fn list_parts<T: DeserializeOwned>(&self, group: &str, kind: &str) -> Reply<Vec<T>> {
        let Some(kind) = self.kind(group, kind) else { return Ok(Vec::new()) };
        Ok(self.pages(&collection_path(&kind, kind.version(), None), "application/json", None, |item| item).await?.0)
    }

    pub async fn list_metadata(
        &self,
        kind: &Kind,
        namespace: Option<&str>,
        selector: Option<&str>,
    ) -> Reply<Vec<Meta>> {
        Ok(self.list_shared(kind, namespace, selector).await?.objects.into_iter().map(Arc::unwrap_or_clone).collect())
    }

    /// Tries each version, because only the stored one can be read while a conversion webhook is dead.
    async fn list_shared(&self, kind: &Kind, namespace: Option<&str>, selector: Option<&str>) -> Reply<Listed> {
        let mut failure = kind.versions.is_empty().then(|| ApiError::new(503, "its CRD serves no version"));
        for version in &kind.versions {
            let api_version = kind.api_version(version);
            let path = collection_path(kind, version, namespace);
            let previous = RefCell::new(Arc::<Meta>::default());
            let keep = |item: Item| {
                let mut object = item.metadata.of_kind(&api_version, &kind.name);
                object.share_labels_with(&previous.borrow());
                previous.replace(Arc::new(object));
                previous.borrow().clone()
            };
            match self.pages(&path, METADATA, selector, keep).await {
                Err(error) if error.code == 404 => {}
                Err(error) if error.code >= 429 => failure = Some(error),
                Err(error) => return Err(error),
                Ok((objects, at)) => return Ok(Listed { objects, position: at.map(|at| (version.clone(), at)) }),
            }
        }
        failure.map_or(Ok(Listed::default()), Err)
    }

    /// Every stored object but Events. Where the caller may not list the whole cluster, `namespaces` are listed.
    pub async fn list_everything(&self, namespaces: &[String]) -> Result<Listing> {
        self.list_or_follow(namespaces, &Follower::default(), &|_| true).await
    }

    /// The same, but a kind that `follower` has kept current is not listed again, unless `is_always_listed`.
    pub async fn list_or_follow(
        &self,
        namespaces: &[String],
        follower: &Follower,
        is_always_listed: &dyn Fn(&Kind) -> bool,
    ) -> Result<Listing> {
        let sources = Sources { namespaces, follower, is_always_listed };
        // The one from connecting serves a listing that follows at once.
        if self.discovery().unused_since.take().is_none_or(|since| since.elapsed() > FRESH) {
            self.rediscover().await?;
        }
        let discovery = self.discovery().clone();
        let stale = discovery.stale.into_iter().map(|what| BlindSpot {
            hidden: Hidden::GroupVersion(what),
            cause: "its API server does not answer".into(),
        });
        let mut listing = Listing { blind_spots: stale.collect(), ..Listing::default() };
        let is_event = |kind: &Kind| kind.plural == "events" && ["", "events.k8s.io"].contains(&kind.group.as_str());
        let kinds = discovery.kinds.into_iter().filter(|kind| kind.stored && !is_event(kind)).collect();
        self.add_kinds(&mut listing, kinds, sources).await;
        // Discovery lags behind new CRDs, and omits one that serves no version.
        let listed: BTreeSet<_> = listing.kinds.iter().map(Kind::resource).collect();
        let unlisted = listing
            .objects
            .iter()
            .filter(|crd| crd.id.is("apiextensions.k8s.io", kinds::CRD) && !listed.contains(crd.id.name.as_str()));
        let mut late = Vec::new();
        for name in unlisted.map(|crd| crd.id.name.clone()).collect::<Vec<_>>() {
            match self.get(&ObjectId::crd(&name)).await {
                Ok(crd) => late.extend(crd.as_ref().map(Kind::of_crd)),
                Err(error) => {
                    listing.blind_spots.push(BlindSpot { hidden: Hidden::Resource(name.into()), cause: error.message })
                }
            }
        }
        late.iter().for_each(|kind| self.learn(kind.clone()));
        self.add_kinds(&mut listing, late, sources).await;
        Ok(listing)
    }

    async fn add_kinds(&self, listing: &mut Listing, kinds: Vec<Kind>, sources: Sources<'_>) {
        if kinds.is_empty() {
            return;
        }
        sources.follower.catch_up(self).await;
        for (objects, spot) in concurrently(kinds.iter().map(|kind| self.list_what_we_may(kind, sources))).await {
            listing.objects.extend(objects);
            if spot.as_ref().is_some_and(|spot| matches!(spot.hidden, Hidden::OutsideScope(_))) {
                listing.scope = Some(sources.namespaces.to_vec());
            }
            listing.blind_spots.extend(spot);
        }
        listing.kinds.extend(kinds);
    }

    async fn list_what_we_may(&self, kind: &Kind, sources: Sources<'_>) -> (Vec<Arc<Meta>>, Option<BlindSpot>) {
        let Sources { namespaces, follower, is_always_listed } = sources;
        let is_always_listed = is_always_listed(kind);
        if is_always_listed {
            follower.forget(kind);
        } else if let Some(objects) = follower.objects(kind) {
            return (objects, None);
        }
        let hidden_by = |error: ApiError| {
            Some(match error.is_forbidden() {
                true => BlindSpot { hidden: Hidden::Forbidden(kind.resource()), cause: "listing is forbidden".into() },
                false => BlindSpot { hidden: Hidden::Resource(kind.resource()), cause: error.message },
            })
        };
        match self.list_shared(kind, None, None).await {
            Ok(listed) => {
                if !is_always_listed {
                    follower.follow(self, kind, &listed).await;
                }
                return (listed.objects, None);
            }
            Err(error) if error.is_forbidden() && kind.namespaced && !namespaces.is_empty() => {}
            Err(error) => return (Vec::new(), hidden_by(error)),
        }
        let mut objects = Vec::new();
        for namespace in namespaces {
            match self.list_shared(kind, Some(namespace), None).await {
                Ok(found) => objects.extend(found.objects),
                Err(error) => return (objects, hidden_by(error)),
            }
        }
        let cause = format!("listing is allowed only in {}", namespaces.join(", "));
        (objects, Some(BlindSpot { hidden: Hidden::OutsideScope(kind.resource()), cause }))
    }
}
