//! A copy of what an uninstall deletes, or of what a change to a CRD may cut.

use std::{
    collections::{BTreeSet, HashSet},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ReleaseId, Session, state};
use crate::{
    cluster::{Cluster, Meta, concurrently},
    object::{
        json::{Json, strip_server_fields},
        kinds::ObjectId,
        yaml,
    },
    spec::API_VERSION,
};

const KIND: &str = "Backup";

/// The file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    api_version: String,
    kind: String,
    pub release: ReleaseId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Origin>,
    pub crds: Vec<Value>,
    /// If it was saved before a change to `crds`: what they were about to become.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced_by: Vec<Value>,
    pub items: Vec<Value>,
}

/// The cluster that a backup is from.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub server: String,
    /// That of the namespace `kube-system`, which outlasts a change of address, and tells clusters behind one apart.
    uid: Option<String>,
}

impl Origin {
    pub async fn of(cluster: &Cluster) -> Self {
        // Not everyone may read it, and then the address must do.
        let system = cluster.get(&ObjectId::new("v1", "Namespace", "", "kube-system")).await.ok().flatten();
        Self { server: cluster.server.clone(), uid: system.map(|namespace| Meta::of(&namespace).uid) }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.uid, &other.uid) {
            (Some(uid), Some(other)) => uid == other,
            _ => self.server == other.server,
        }
    }
}

impl Contents {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let file = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let document = match serde_json::from_slice::<Value>(&file) {
            Ok(document) => document,
            // Someone may have edited it as YAML.
            Err(_) => yaml::parse(&yaml::read_text(path)?, &name.to_string())?.pop().unwrap_or_default(),
        };
        ensure!(document.kind() == KIND, "{name} is not a backup that dunnage wrote");
        let format = &document["apiVersion"];
        ensure!(
            format == API_VERSION,
            "{name} has the format {format}, and this dunnage reads {API_VERSION}: upgrade dunnage"
        );
        // Its own message could quote a Secret.
        serde_json::from_value(document)
            .ok()
            .with_context(|| format!("{name} is damaged: it needs `release`, and the lists `crds` and `items`"))
    }
}

/// One file, which grows as more is about to be deleted.
pub struct Backup {
    pub contents: Contents,
    wanted_path: Option<PathBuf>,
    /// Set once the file exists.
    pub path: Option<PathBuf>,
    saved: HashSet<String>,
}

impl Backup {
    /// Without a path, it goes to the state folder.
    pub fn new(release: &ReleaseId, path: Option<PathBuf>) -> Self {
        let contents = Contents {
            api_version: API_VERSION.into(),
            kind: KIND.into(),
            release: release.clone(),
            cluster: None,
            crds: Vec::new(),
            replaced_by: Vec::new(),
            items: Vec::new(),
        };
        Self { contents, wanted_path: path, path: None, saved: HashSet::new() }
    }

    /// Saves those of these objects that are not saved yet, and the CRDs among `crds` that define them.
    pub async fn add(&mut self, session: &Session, objects: &[Meta], crds: &[&str]) -> Result<()> {
        let cluster = &session.cluster;
        let unsaved: Vec<_> = objects.iter().filter(|object| !self.saved.contains(&object.uid)).collect();
        let uids: HashSet<_> = unsaved.iter().map(|object| object.uid.as_str()).collect();
        let lists: BTreeSet<_> =
            unsaved.iter().map(|Meta { id, .. }| (id.group(), id.kind.as_str(), id.namespace.as_str())).collect();
        let pick = |mut object: Value| {
            object["metadata"].take_key("managedFields");
            uids.contains(object["metadata"]["uid"].text()).then_some(object)
        };
        let list = |(group, kind, namespace): &(&str, &str, &str)| {
            let (group, kind, namespace) = (group.to_string(), kind.to_string(), namespace.to_string());
            async move { cluster.list_as(&group, &kind, &namespace, "", pick).await }
        };
        let mut items = Vec::new();
        for reply in concurrently(lists.iter().map(list)).await {
            items.extend(reply?.into_iter().flatten());
        }
        if items.is_empty() {
            return Ok(());
        }
        let defining: BTreeSet<_> =
            lists.iter().filter_map(|(group, kind, _)| Some(cluster.kind(group, kind)?.resource())).collect();
        for name in defining.iter().filter(|name| crds.contains(&name.as_str())) {
            if !self.contents.crds.iter().any(|crd| crd.name() == name) {
                // Whoever may not read a CRD cannot delete it either.
                self.contents.crds.extend(cluster.get(&ObjectId::crd(name)).await.ok().flatten());
            }
        }
        self.saved.extend(items.iter().map(|item| Meta::of(item).uid));
        self.contents.items.extend(items);
        self.write(session).await
    }

    /// The file is readable by its owner alone, is always whole, and never replaces another.
    pub async fn write(&mut self, session: &Session) -> Result<()> {
        self.contents.crds.iter_mut().for_each(strip_server_fields);
        if self.contents.cluster.is_none() {
            self.contents.cluster = Some(Origin::of(&session.cluster).await);
        }
        let path = match self.path.as_ref().or(self.wanted_path.as_ref()) {
            Some(path) => path.clone(),
            None => {
                let ReleaseId { namespace, name } = &self.contents.release;
                let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
                state::create_folder(&session.cluster)?.join(format!("dunnage-backup-{namespace}-{name}-{now}.json"))
            }
        };
        let folder = path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&[&serde_json::to_vec_pretty(&self.contents)?[..], b"\n"].concat())?;
        file.as_file().sync_all()?;
        if self.path.is_some() {
            return file.persist(&path).map(drop).with_context(|| path.display().to_string());
        }
        let numbered = (1..1000).map(|number| path.with_added_extension(number.to_string()));
        let free = [path.clone()].into_iter().chain(numbered).find(|candidate| !candidate.exists()).unwrap_or(path);
        file.persist_noclobber(&free).with_context(|| free.display().to_string())?;
        session.say(format!("Saved a backup to {}", free.display()));
        self.path = Some(free);
        Ok(())
    }
}
