//! Kubernetes access: requests, discovery, listing, waiting and locking. Nothing here knows what a release owns.

mod access;
mod client;
mod clock;
mod discovery;
mod error;
mod follower;
mod kubeconfig;
mod listed;
mod listing;
mod lock;
mod memory_file;
mod openapi;
mod proxy;
pub mod readiness;
mod request;
mod session;
mod settings;
mod throttle;
mod traced;
mod waiting;

use std::{sync::Mutex, time::Duration};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use self::request::query;
pub use self::{
    access::{Access, Choice},
    discovery::Discovery,
    error::{ApiError, Refusal, Reply, absent_as_none},
    follower::Follower,
    lock::Lock,
    session::{Listener, Progress, Session},
    waiting::ProgressDeadline,
};
use crate::object::{json::Json, kinds, kinds::ObjectId};

/// Requests in flight at once: enough to hide latency, and few enough for a busy API server.
const CONCURRENCY: usize = 12;
/// Up to this many objects of a kind are read by name, since a list may be long, or forbidden.
pub const MOST_BY_NAME: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Cluster {
    client: kube::Client,
    pub access: Access,
    pub server: String,
    pub default_namespace: String,
    /// Such as `v1.34.3`.
    pub version: String,
    discovery: Mutex<Discovery>,
    clock: clock::Clock,
    throttle: throttle::Throttle,
}

/// Runs the futures a few at a time, and gives their results in order.
pub async fn concurrently<T>(futures: impl IntoIterator<Item = impl Future<Output = T>>) -> Vec<T> {
    let numbered = futures.into_iter().enumerate().map(|(index, future)| async move { (index, future.await) });
    let mut results: Vec<_> = stream::iter(numbered).buffer_unordered(CONCURRENCY).collect().await;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

impl Cluster {
    pub async fn connect(choice: Choice) -> Result<Self> {
        let (access, config) = Access::resolve(choice)?;
        let client = client::new(&config).map_err(|error| {
            anyhow!("cannot connect to {}: {}. Check the kubeconfig", access.server, client::cause(&error))
        })?;
        let mut cluster = Self {
            server: access.server.clone(),
            default_namespace: config.default_namespace,
            client,
            access,
            version: String::new(),
            discovery: Mutex::default(),
            clock: clock::Clock::default(),
            throttle: throttle::Throttle::default(),
        };
        cluster.version = cluster.greet().await?["gitVersion"].text().to_owned();
        cluster.rediscover().await?;
        cluster.discovery().unused_since = Some(std::time::Instant::now());
        Ok(cluster)
    }

    /// Such as `the context prod (https://prod.example.com)`.
    pub fn description(&self) -> String {
        match &self.access.context {
            Some(context) => format!("the context {context} ({})", self.server),
            None => format!("this pod's cluster ({})", self.server),
        }
    }

    /// The API server's time, or ours if no reply had a `Date`. That has whole seconds, so this is up to one behind.
    pub fn now(&self) -> jiff::Timestamp {
        self.clock.now()
    }

    /// The path of an object; a kind that is not served has no objects, so it is `NotFound`.
    pub fn path(&self, id: &ObjectId) -> Reply<String> {
        let kind = self.kind(id.group(), &id.kind).ok_or_else(|| ApiError::unknown_kind(&id.kind))?;
        let version =
            id.api_version.rsplit('/').next().filter(|version| kind.versions.iter().any(|served| served == version));
        let collection = discovery::collection_path(&kind, version.unwrap_or(kind.version()), id.namespace());
        Ok(format!("{collection}/{}", request::escape(&id.name)))
    }

    pub async fn get(&self, id: &ObjectId) -> Reply<Option<Value>> {
        absent_as_none(async { self.json(Method::GET, &self.path(id)?, None).await }.await)
    }

    pub async fn create(&self, object: &Value, dry_run: bool) -> Reply<Value> {
        let path = self.path(&ObjectId::of(object))?;
        let collection = path.rsplit_once('/').map_or("", |(collection, _)| collection);
        self.json(
            Method::POST,
            &format!("{collection}?{}", write_options("dunnage", dry_run)),
            Some(("application/json", object)),
        )
        .await
    }

    /// Fails with a conflict if the object changed since its `resourceVersion`.
    pub async fn replace(&self, object: &Value) -> Reply<Value> {
        let path = format!("{}?fieldManager=dunnage", self.path(&ObjectId::of(object))?);
        self.json(Method::PUT, &path, Some(("application/json", object))).await
    }

    /// Server-side apply, taking the fields from any other manager.
    pub async fn apply(&self, object: &Value, manager: &str, dry_run: bool) -> Reply<Value> {
        let path = format!("{}?force=true&{}", self.path(&ObjectId::of(object))?, write_options(manager, dry_run));
        self.json(Method::PATCH, &path, Some(("application/apply-patch+yaml", object))).await
    }

    pub async fn patch(&self, id: &ObjectId, patch: &Value) -> Reply<Value> {
        self.patch_at(id, "?fieldManager=dunnage", patch).await
    }

    /// A merge patch; `suffix` is a subresource, options or both.
    pub async fn patch_at(&self, id: &ObjectId, suffix: &str, patch: &Value) -> Reply<Value> {
        self.json(Method::PATCH, &format!("{}{suffix}", self.path(id)?), Some(("application/merge-patch+json", patch)))
            .await
    }

    /// Deletes that very object. If the name is now another object's, the one meant is gone, which is success.
    pub async fn delete(&self, id: &ObjectId, uid: &str, orphan_dependents: bool) -> Reply<()> {
        let options = json!({
            "preconditions": {"uid": uid},
            "propagationPolicy": if orphan_dependents { "Orphan" } else { "Background" },
        });
        match async { self.json(Method::DELETE, &self.path(id)?, Some(("application/json", &options))).await }.await {
            Err(error) if !matches!(error.code, 404 | 409) => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether the caller may do this in a namespace, or with `None` everywhere.
    pub async fn allows(&self, verb: &str, group: &str, resource: &str, namespace: Option<&str>) -> Reply<bool> {
        let attributes = json!({"verb": verb, "group": group, "resource": resource, "namespace": namespace});
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        });
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        Ok(self.json(Method::POST, path, Some(("application/json", &review))).await?["status"]["allowed"] == true)
    }

    /// The end of a container's log, which is empty if that has not started or is gone.
    pub async fn log(&self, pod: &Value, container: &str, lines: usize) -> Reply<String> {
        let options = query(&[("container", container), ("tailLines", &lines.to_string())]);
        let path = format!(
            "/api/v1/namespaces/{}/pods/{}/log?{options}",
            kinds::namespace_of(pod).unwrap_or_default(),
            pod.name()
        );
        match self.bytes(Method::GET, &path, "*/*", None).await {
            Err(error) if matches!(error.code, 400 | 404) => Ok(String::new()),
            reply => reply.map(|log| String::from_utf8_lossy(&log).into_owned()),
        }
    }
}

fn write_options(manager: &str, dry_run: bool) -> String {
    format!("fieldManager={manager}{}", if dry_run { "&dryRun=All&fieldValidation=Strict" } else { "" })
}
