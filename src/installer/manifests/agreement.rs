//! Whether a live object is the one that was applied. Its name alone does not show that.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    gitops::Controller,
    object::{
        gitops,
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        rbac::subjects_of,
        release::ReleaseId,
        webhook::ClientConfig,
    },
    ownership::{Dispute, is_tool, writers_of},
};

/// The labels that say whose an object is, and stay the same from one version to the next.
const IDENTITY: [&str; 5] = [key::INSTANCE, "app.kubernetes.io/name", "app.kubernetes.io/part-of", "app", "release"];

pub struct Expectation<'a> {
    release: &'a ReleaseId,
    ids: &'a [ObjectId],
    controller: Option<&'a Controller>,
    /// The controllers whose marks are the release's own.
    appliers: Vec<ObjectId>,
    /// The field managers of all its objects but namespaces.
    writers: BTreeSet<String>,
}

impl<'a> Expectation<'a> {
    pub fn new(
        release: &'a ReleaseId,
        ids: &'a [ObjectId],
        live: &BTreeMap<ObjectId, Value>,
        controller: Option<&'a Controller>,
    ) -> Self {
        let objects: Vec<_> = live.values().map(Meta::of).filter(|object| !object.id.is("", "Namespace")).collect();
        let is_anchor = |it: &&Meta| kinds::WORKLOADS.contains(&it.id.kind.as_str()) || it.label(key::MARKER).is_some();
        let appliers = match controller {
            Some(controller) => vec![controller.meta.id.clone()],
            None => objects.iter().filter(is_anchor).filter_map(gitops::applier).collect(),
        };
        let writers = objects.iter().flat_map(writers_of).map(str::to_owned).collect();
        Self { release, ids, controller, appliers, writers }
    }

    /// `written` is the object as the user's files have it.
    pub fn dispute(&self, live: &Value, written: Option<&Value>) -> Option<Dispute> {
        let object = Meta::of(live);
        let anothers = self.other_installer(&object).or_else(|| self.other_install(live, written));
        if let Some(reason) = anothers.or_else(|| self.earlier_namespace(&object)) {
            return Some(Dispute { reason, is_anothers: true });
        }
        let doubt = match written {
            Some(written) => difference(live, written).or_else(|| other_writer(&object)),
            None => self.missing_mark(&object),
        };
        doubt.map(|reason| Dispute { reason, is_anothers: false })
    }

    fn other_installer(&self, object: &Meta) -> Option<String> {
        // A dunnage chart's hook gives its CRDs Helm's annotations under any installer.
        if let Some(release) = object.release().filter(|release| release != self.release) {
            return Some(format!("it belongs to the Helm release {release}"));
        }
        if let Some(other) =
            gitops::applier(object).filter(|id| !self.appliers.iter().any(|it| gitops::is_same(it, id)))
        {
            return Some(format!("it belongs to the {other}"));
        }
        let is_olms =
            |(key, _): (&str, &str)| ["olm.managed", "olm.owner", "olm.operatorframework.io/owner-name"].contains(&key);
        object.labels().any(is_olms).then(|| "it belongs to an operator that OLM installed".into())
    }

    /// The same manifests, applied to a second namespace, take over the bindings and webhooks of the first.
    fn other_install(&self, live: &Value, written: Option<&Value>) -> Option<String> {
        let is_listed = |id: &ObjectId| self.ids.iter().any(|listed| listed.key() == id.key());
        let is_other = |id: &ObjectId| match written {
            Some(written) => !is_listed(id) && !targets(written).contains(id),
            None => !is_listed(id) && self.ids.iter().any(|listed| listed.kind == id.kind && listed.name == id.name),
        };
        targets(live).into_iter().find(is_other).map(|id| format!("it serves the {id}, which is not the release's"))
    }

    fn earlier_namespace(&self, object: &Meta) -> Option<String> {
        let name = &object.id.name;
        let is_built_in = name == "default" || name.starts_with("kube-");
        let is_anothers = is_built_in || writers_of(object).any(|writer| !self.writers.contains(writer));
        (object.id.is("", "Namespace") && is_anothers)
            .then(|| "something else created or changed this namespace".into())
    }

    /// For an object of which only the name is known, from a list that anyone in its namespace might have edited.
    fn missing_mark(&self, object: &Meta) -> Option<String> {
        if gitops::applier(object).is_some() {
            return None;
        }
        let is_crd = object.id.kind == kinds::CRD;
        let Some(controller) = self.controller else {
            let is_labelled = object.label(key::INSTANCE) == Some(&self.release.name)
                || (is_crd && object.label(key::PACKAGE).is_some());
            return other_writer(object).or_else(|| (!is_labelled).then(|| "it lacks the release's label".into()));
        };
        // Argo CD does not mark CRDs.
        let is_its_crd = is_crd && (gitops::is_written_by_argo_cd(object) || object.label(key::PACKAGE).is_some());
        let id = &controller.meta.id;
        (!is_its_crd && !gitops::has_tracking_label(object, id)).then(|| format!("it lacks the mark of the {id}"))
    }
}

/// An object without fields, such as a bare ServiceAccount, has no field manager at all.
fn other_writer(object: &Meta) -> Option<String> {
    let program = writers_of(object).next().filter(|_| !writers_of(object).any(is_tool))?;
    Some(format!("`{program}` wrote it, and no tool that applies manifests"))
}

/// The ServiceAccounts and Services that a binding, a webhook configuration or an APIService points at.
fn targets(object: &Value) -> Vec<ObjectId> {
    let accounts = subjects_of(object).into_iter().flatten().flatten();
    let accounts = accounts.map(|account| ObjectId::core("ServiceAccount", &account.namespace, &account.name));
    let webhooks = object["webhooks"].list().iter().map(|webhook| &webhook["clientConfig"]);
    let clients = webhooks.chain(Some(&object["spec"]).filter(|_| object.kind() == "APIService"));
    accounts.chain(clients.filter_map(|client| ObjectId::of_backend(ClientConfig(client)))).collect()
}

/// One that no other version of the same manifests would explain.
fn difference(live: &Value, written: &Value) -> Option<String> {
    let (is, was) = (Meta::of(live), Meta::of(written));
    if let Some(key) = IDENTITY.iter().find(|key| was.label(key).is_some_and(|value| is.label(key) != Some(value))) {
        return Some(format!("its label {key} is not as in the manifests"));
    }
    let selector = |object: &Value| object["spec"]["selector"]["matchLabels"].labels();
    if kinds::WORKLOADS.contains(&live.kind()) && selector(live) != selector(written) {
        return Some("its selector is not as in the manifests".into());
    }
    let keys = |object: &Value| {
        let entries = ["data", "stringData", "binaryData"].into_iter().flat_map(|field| object[field].entries());
        entries.map(|(key, _)| key.clone()).collect::<BTreeSet<_>>()
    };
    let wanted = keys(written);
    (!wanted.is_empty() && wanted.is_disjoint(&keys(live)))
        .then(|| "it has none of the keys that the manifests give it".into())
}
