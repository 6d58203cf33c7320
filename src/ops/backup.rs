//! A copy of what an uninstall deletes, or of what a change to a CRD may cut.

use std::{
    collections::{BTreeSet, HashSet},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;

use super::state;
use crate::{
    cluster::{Cluster, Session, concurrently},
    object::{
        json::{Json, strip_server_fields},
        kinds::ObjectId,
        meta::Meta,
        release::ReleaseId,
    },
    stored::backup::{Origin, StoredBackup},
};

/// Not everyone may read the namespace `kube-system`, and then the address must do.
pub async fn origin(cluster: &Cluster) -> Origin {
    let uid = match cluster.get(&ObjectId::of_namespace("kube-system")).await {
        Ok(Some(namespace)) => Some(Meta::of(&namespace).uid),
        Ok(None) | Err(_) => None,
    };
    Origin { server: cluster.server.clone(), uid }
}

/// One file, which grows as more is about to be deleted.
pub struct Backup {
    pub contents: StoredBackup,
    wanted_path: Option<PathBuf>,
    /// Set once the file exists.
    pub path: Option<PathBuf>,
    saved: HashSet<String>,
}

impl Backup {
    /// Without a path, it goes to the state folder.
    pub fn new(release: &ReleaseId, path: Option<PathBuf>) -> Self {
        Self { contents: StoredBackup::new(release), wanted_path: path, path: None, saved: HashSet::new() }
    }

    /// Saves those of these objects that are not saved yet, and the CRDs among `crds` that define them.
    pub async fn add(&mut self, session: &Session, objects: &[Meta], crds: &[&str]) -> Result<()> {
        let cluster = &session.cluster;
        let unsaved: Vec<_> = objects.iter().filter(|object| !self.saved.contains(&object.uid)).collect();
        let uids: HashSet<_> = unsaved.iter().map(|object| object.uid.as_str()).collect();
        let lists: BTreeSet<_> =
            unsaved.iter().map(|Meta { id, .. }| (id.group(), id.kind.as_str(), id.namespace())).collect();
        let pick = |mut object: Value| {
            object["metadata"].take_key("managedFields");
            uids.contains(object.uid()).then_some(object)
        };
        let list = lists.iter().map(|(group, kind, namespace)| cluster.list_as(group, kind, *namespace, None, pick));
        let mut items = Vec::new();
        for reply in concurrently(list).await {
            items.extend(reply?.into_iter().flatten());
        }
        if items.is_empty() {
            return Ok(());
        }
        let defining: BTreeSet<_> =
            lists.iter().filter_map(|(group, kind, _)| Some(cluster.kind(group, kind)?.resource())).collect();
        for name in defining.iter().filter(|name| crds.contains(&name.as_str())) {
            if !self.contents.crds.iter().any(|crd| crd.name() == name) {
                match cluster.get(&ObjectId::crd(name)).await {
                    // Whoever may not read a CRD cannot delete it either.
                    Err(error) if error.is_forbidden() => {}
                    reply => self.contents.crds.extend(reply?),
                }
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
            self.contents.cluster = Some(origin(&session.cluster).await);
        }
        let path = match self.path.as_ref().or(self.wanted_path.as_ref()) {
            Some(path) => path.clone(),
            None => {
                let ReleaseId { namespace, name } = self.contents.release();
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
