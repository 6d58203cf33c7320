//! `--track`: has the API server stamp what a release creates. The uninstall removes the policy last.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, ProgressDeadline, Reply, Session, concurrently},
    object::{
        api_kind::Kind,
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        rbac::{Account, Rbac},
        release::ReleaseId,
        tracking,
        tracking::{BINDING, GROUP, POLICY, Scope},
        workload::Workload,
    },
};

/// The API server compiles policies once a second.
const RELOAD: Duration = Duration::from_secs(2);
/// It reads new schemas every five seconds.
const LONGEST_SCHEMA_DELAY: Duration = Duration::from_secs(15);
/// The kinds at the top of whatever runs pods.
const RUNNERS: [(&str, &str); 6] = [
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
    ("", "Pod"),
];

/// A policy that is to be created or widened.
pub struct Tracker {
    release: ReleaseId,
    objects: [Value; 2],
    is_new: bool,
}

/// The binding and the policy, if the cluster serves them.
fn ids(cluster: &Cluster, release: &ReleaseId) -> Option<[ObjectId; 2]> {
    let kind = cluster.kind(GROUP, POLICY)?;
    let api_version = kind.api_version(kind.version());
    Some([BINDING, POLICY].map(|kind| ObjectId::new(&api_version, kind, None, &tracking::name(release))))
}

impl Tracker {
    /// Changes nothing. `objects` are about to be applied. A release that is tracked stays so without being asked.
    pub async fn prepare(
        cluster: &Cluster,
        release: &ReleaseId,
        objects: &[Value],
        is_asked: bool,
    ) -> Result<Option<Self>> {
        let Some([binding, policy]) = ids(cluster, release) else {
            ensure!(
                !is_asked,
                "--track needs {POLICY}, which this cluster does not serve. Kubernetes \
                 serves it from 1.36, and from 1.34 with the feature gate of that name. Turn it on, or leave --track out"
            );
            return Ok(None);
        };
        let live = match cluster.get(&policy).await {
            Err(error) if error.is_forbidden() && !is_asked => None,
            reply => reply.with_context(|| format!("cannot read the {policy}"))?,
        };
        if live.is_none() && !is_asked {
            return Ok(None);
        }
        let earlier = live.as_ref().map(Scope::of);
        let mut scope = earlier.clone().unwrap_or_default();
        scope.accounts = own_accounts(cluster, release, scope.accounts).await?;
        let scope = widen(cluster, scope, objects, is_asked).await?;
        if is_asked {
            refuse_shared_accounts(cluster, release, &scope, objects).await?;
        } else if earlier.as_ref() == Some(&scope) && !matches!(cluster.get(&binding).await, Ok(None)) {
            return Ok(None);
        }
        let objects = scope.objects(release, &policy.api_version);
        for object in &objects {
            let tried = cluster.apply(object, "dunnage", true).await;
            tried.with_context(|| format!("cannot apply the {}", ObjectId::of(object)))?;
        }
        Ok(Some(Self { release: release.clone(), objects, is_new: live.is_none() }))
    }

    /// Ends once the policy is in force. The release's namespace must exist.
    pub async fn apply(&self, session: &Session) -> Result<()> {
        session.say(format!("Tracking what {} creates", self.release));
        for object in &self.objects {
            let applied = session.cluster.apply(object, "dunnage", false).await;
            applied.with_context(|| format!("cannot apply the {}", ObjectId::of(object)))?;
        }
        if !self.is_new {
            // The earlier policy would pass the probe too.
            tokio::time::sleep(RELOAD).await;
        }
        until_in_force(&session.cluster, &self.release).await
    }
}

/// An object with a forged stamp. A dry run of it shows the policy at work, without acting as the operator.
fn forged(release: &ReleaseId, id: &ObjectId) -> Value {
    let annotations = json!({key::MADE_BY: tracking::stamp(release, id, &id.name)});
    let metadata = json!({"name": id.name, "namespace": id.namespace, "annotations": annotations});
    json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": metadata})
}

/// The policy fails the operator's creates of a new kind with a 503, until it has read that kind's schema. Not every
/// operator gets over that, so users must not give it work sooner. Nothing here fails, since the release is in place.
pub async fn until_kinds_are_read(cluster: &Cluster, release: &ReleaseId, crds: &[&Value]) {
    let Some([_, policy]) = ids(cluster, release).filter(|_| !crds.is_empty()) else { return };
    let Ok(Some(policy)) = cluster.get(&policy).await else { return };
    let (scope, mut deadline) = (Scope::of(&policy), ProgressDeadline::new(LONGEST_SCHEMA_DELAY));
    for kind in crds.iter().copied().map(Kind::of_crd).filter(|kind| scope.covers(&kind.group, &kind.plural)) {
        let namespace = Some(release.namespace.as_str()).filter(|_| kind.namespaced);
        let probe =
            forged(release, &ObjectId::new(&kind.api_version(kind.version()), &kind.name, namespace, tracking::PROBE));
        cluster.learn(kind);
        while cluster.create(&probe, true).await.is_err_and(|error| error.code == 503) && deadline.wait(1).await {}
    }
}

/// A policy in force takes a forged stamp off.
pub async fn until_in_force(cluster: &Cluster, release: &ReleaseId) -> Result<()> {
    let probe = forged(release, &ObjectId::core("ConfigMap", &release.namespace, tracking::PROBE));
    let mut deadline = ProgressDeadline::new(cluster.access.timeout.min(Duration::from_secs(30)));
    loop {
        let reply = cluster.create(&probe, true).await;
        if reply.as_ref().is_ok_and(|created| Meta::of(created).annotation(key::MADE_BY).is_none()) {
            return Ok(());
        }
        if !deadline.wait(1).await {
            reply.context("cannot tell whether the tracking policy is in force")?;
            bail!("the tracking policy has no effect: turn on the admission plugin {POLICY}, or leave --track out");
        }
    }
}

/// A policy that was just deleted still takes the stamps off what is created.
pub async fn outlast_deleted_policy() {
    tokio::time::sleep(RELOAD).await;
}

/// The binding that the release's policy needs, if there is such a policy.
pub async fn binding_of_live_policy(cluster: &Cluster, release: &ReleaseId) -> Reply<Option<Value>> {
    let Some([_, policy]) = ids(cluster, release) else { return Ok(None) };
    let Some(live) = cluster.get(&policy).await? else { return Ok(None) };
    let [_, binding] = Scope::of(&live).objects(release, &policy.api_version);
    Ok(Some(binding))
}

pub async fn delete_part(cluster: &Cluster, id: &ObjectId) -> Reply<()> {
    match cluster.get(id).await? {
        Some(live) => cluster.delete(id, live.uid(), false).await,
        None => Ok(()),
    }
}

/// Ends the tracking. The stamps stay.
pub async fn stop(cluster: &Cluster, release: &ReleaseId) -> Result<()> {
    for id in ids(cluster, release).into_iter().flatten() {
        delete_part(cluster, &id).await?;
    }
    Ok(())
}

/// Those that the release made, and that a rollback may bring back. One that it only borrowed goes on to serve others.
async fn own_accounts(
    cluster: &Cluster,
    release: &ReleaseId,
    accounts: BTreeSet<Account>,
) -> Result<BTreeSet<Account>> {
    let mut own = BTreeSet::new();
    for account in accounts {
        let id = ObjectId::core("ServiceAccount", &account.namespace, &account.name);
        let live = cluster.get(&id).await.with_context(|| format!("cannot read the {id}"))?;
        if live.is_some_and(|live| Meta::of(&live).release().as_ref() == Some(release)) {
            own.insert(account);
        }
    }
    Ok(own)
}

/// Adds the ServiceAccounts of these objects' pods, and only the kinds that they may create: each slows its writes.
async fn widen(cluster: &Cluster, mut scope: Scope, objects: &[Value], is_asked: bool) -> Result<Scope> {
    let accounts: Vec<_> = objects.iter().filter_map(Workload::of).map(|workload| workload.account).collect();
    let rbac = rbac(cluster, objects, &accounts).await.context("cannot read what the release may create")?;
    for account in accounts {
        let mut rules = rbac.grants(&account).into_iter().map(|grant| grant.rule).collect::<Vec<_>>();
        rules.retain(|rule| rule.verbs.iter().any(|verb| verb == "create" || verb == "*"));
        if account.name == "default" {
            ensure!(
                rules.is_empty() || !is_asked,
                "the release runs as the ServiceAccount {}/default, and the work of any \
                 other pod there would count as its own. Give it one of its own, or leave --track out",
                account.namespace
            );
            continue;
        }
        for rule in rules {
            rule.api_groups.iter().for_each(|group| rule.resources.iter().for_each(|plural| scope.add(group, plural)));
        }
        scope.accounts.insert(account);
    }
    ensure!(!scope.accounts.is_empty(), "the release has no ServiceAccount of its own to track: leave --track out");
    Ok(scope)
}

/// A chart may leave its bindings to the user, or bind a role that the cluster has.
async fn rbac(cluster: &Cluster, objects: &[Value], accounts: &[Account]) -> Result<Rbac> {
    let mut rbac = Rbac::default();
    for kind in ["RoleBinding", "ClusterRoleBinding"] {
        cluster.list(kinds::RBAC, kind, None, None).await?.iter().for_each(|binding| rbac.add(binding));
    }
    for object in objects {
        rbac.add(object);
        if object.kind() == "ClusterRole" && !object["aggregationRule"].is_blank() {
            // What it will gather is not known yet.
            let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["create"]}]);
            rbac.add(&json!({"kind": "ClusterRole", "metadata": {"name": object.name()}, "rules": rules}));
        }
    }
    let missing: Vec<_> = accounts.iter().flat_map(|account| rbac.missing_roles(account)).cloned().collect();
    for role in concurrently(missing.iter().map(|id| cluster.get(id))).await {
        role?.iter().for_each(|role| rbac.add(role));
    }
    Ok(rbac)
}

async fn refuse_shared_accounts(
    cluster: &Cluster,
    release: &ReleaseId,
    scope: &Scope,
    objects: &[Value],
) -> Result<()> {
    let is_anothers = |live: &Value| {
        let meta = Meta::of(live);
        meta.owners.is_empty()
            && meta.release().as_ref() != Some(release)
            && !tracking::is_stamped(&meta, release)
            && !objects.iter().any(|object| ObjectId::of(object).key() == meta.id.key())
    };
    let mut namespaces: Vec<_> = scope.accounts.iter().map(|account| account.namespace.as_str()).collect();
    namespaces.dedup();
    let lists =
        namespaces.iter().flat_map(|place| RUNNERS.map(|(group, kind)| cluster.list(group, kind, Some(place), None)));
    for listed in concurrently(lists).await {
        let listed = listed.context("cannot tell who else uses the release's ServiceAccounts")?;
        let mut others = listed.iter().filter(|live| is_anothers(live)).filter_map(Workload::of);
        if let Some(Workload { id, account, .. }) = others.find(|other| scope.accounts.contains(&other.account)) {
            bail!(
                "the {id} runs as the ServiceAccount {} too, and its work would count as \
                 the release's. Give the release one of its own, or leave --track out",
                account.name
            );
        }
    }
    Ok(())
}
