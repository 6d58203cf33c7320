//! A copy of what an uninstall deletes, or of what a change to a CRD may cut.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;

use super::state;
use crate::{
    cluster::{Cluster, MOST_BY_NAME, Reply, Session, concurrently},
    object::{
        common::Object,
        json::Json,
        kinds,
        kinds::ObjectId,
        meta::{Manager, Meta},
        release::ReleaseId,
    },
    ownership,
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

/// What an uninstall is about to delete.
#[derive(Default)]
pub struct Wanted {
    /// What makes up the release itself.
    pub installed: Vec<Meta>,
    pub others: Vec<Meta>,
    pub phase: Phase,
}

/// How far the uninstall has come, which says whose work a change may be.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    #[default]
    Untouched,
    /// Finalizers may be at work.
    Deleting,
    /// The installer has begun, and its hooks often write with kubectl, as a person does.
    Hooks,
}

fn is_data(object: &Meta) -> bool {
    ["Secret", "ConfigMap"].iter().any(|kind| object.id.is("", kind)) && object.record_of().is_none()
}

fn note_name(release: &ReleaseId) -> String {
    format!("{}.{}.backup-path", release.namespace, release.name)
}

/// Has the next uninstall start a file of its own. After a restore, what this one holds is out of date.
pub fn close(cluster: &Cluster, release: &ReleaseId) {
    // Mostly there is no note.
    let _ = state::folder(cluster).map(|folder| std::fs::remove_file(folder.join(note_name(release))));
}

/// What a restore brings back of it, apart from its metadata.
fn content(object: &Value) -> BTreeMap<&String, &Value> {
    object.entries().filter(|(field, _)| !["metadata", "status"].contains(&field.as_str())).collect()
}

/// These very objects, whole, as far as they still exist. Resources of `crds` come in the version that is stored.
async fn read(cluster: &Cluster, objects: &[&Meta], crds: &[&str]) -> Result<Vec<Value>> {
    let uids: HashSet<_> = objects.iter().map(|object| object.uid.as_str()).collect();
    let pick = |object: Value| uids.contains(object.uid()).then_some(object);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for Meta { id, .. } in objects {
        groups.entry((id.group(), id.kind.as_str(), id.namespace())).or_default().push(id);
    }
    let read_group = async |((group, kind, namespace), ids): (&(&str, &str, Option<&str>), &Vec<&ObjectId>)| {
        let is_custom = cluster.kind(group, kind).is_some_and(|kind| crds.contains(&kind.resource().as_str()));
        if is_custom || (ids.len() > MOST_BY_NAME && *kind != kinds::CRD) {
            return cluster.list_as(group, kind, *namespace, None, pick).await;
        }
        let replies = concurrently(ids.iter().map(|id| cluster.get(id))).await;
        replies.into_iter().map(|reply| Ok(reply?.and_then(pick))).collect::<Reply<Vec<_>>>()
    };
    let mut found = Vec::new();
    for reply in concurrently(groups.iter().map(&read_group)).await {
        found.extend(reply?.into_iter().flatten());
    }
    Ok(found)
}

/// One file, which grows as more is about to be deleted.
pub struct Backup {
    pub contents: StoredBackup,
    wanted_path: Option<PathBuf>,
    /// Set once the file exists.
    pub path: Option<PathBuf>,
    /// By UID: the resourceVersion that is in the file.
    saved: HashMap<String, Option<u64>>,
    /// The UIDs of what has appeared since deletions began.
    late: HashSet<String>,
    /// How far an earlier run had come, if it deleted what its plan had no room for.
    least_phase: Phase,
    /// Whether this run has told where the file is.
    is_announced: bool,
}

impl Backup {
    /// Without a path, it goes to the state folder.
    pub fn new(release: &ReleaseId, path: Option<PathBuf>) -> Self {
        Self {
            contents: StoredBackup::new(release),
            wanted_path: path,
            path: None,
            saved: HashMap::new(),
            late: HashSet::new(),
            least_phase: Phase::Untouched,
            is_announced: false,
        }
    }

    /// Goes on with the file of an interrupted uninstall, so that one file holds all. `uids` are those of its plan.
    pub fn resume(&mut self, cluster: &Cluster, uids: &HashSet<&str>) {
        let release = self.contents.release();
        // It is a note on this machine, since whoever may edit a stored plan must not choose where Secrets go.
        let noted =
            state::folder(cluster).ok().and_then(|it| std::fs::read_to_string(it.join(note_name(&release))).ok());
        let Some((noted, earlier)) =
            noted.map(PathBuf::from).and_then(|it| Some((it.clone(), StoredBackup::read(&it).ok()?)))
        else {
            return;
        };
        let wanted = self.wanted_path.as_ref().and_then(|path| std::path::absolute(path).ok());
        let is_wanted = wanted.is_none_or(|wanted| noted == wanted || noted.with_extension("") == wanted);
        if is_wanted && earlier.installed.iter().chain(&earlier.items).any(|object| uids.contains(object.uid())) {
            // The uninstall has marked the records since. People may have changed all else, so that is read again.
            let records = earlier.installed.iter().map(Meta::of).filter(|object| object.record_of().is_some());
            self.saved = records.map(|record| (record.uid, record.version)).collect();
            if earlier.items.iter().any(|object| !uids.contains(object.uid())) {
                self.least_phase = Phase::Deleting;
            }
            let is_late = |object: &Meta| earlier.saved_at.is_some_and(|begun| object.created > begun);
            self.late = earlier.items.iter().map(Meta::of).filter(is_late).map(|object| object.uid).collect();
            (self.contents, self.path) = (earlier, Some(noted));
        }
    }

    /// Saves those of these objects that are not saved yet, and the CRDs among `crds` that define them.
    pub async fn add(&mut self, session: &Session, wanted: &Wanted, crds: &[&str]) -> Result<()> {
        let cluster = &session.cluster;
        if wanted.phase > Phase::Untouched && self.is_announced {
            let is_new = |it: &&Meta| !self.saved.contains_key(&it.uid) && self.was_begun_by(it.created);
            let late: Vec<_> = wanted.others.iter().filter(is_new).map(|object| object.uid.clone()).collect();
            self.late.extend(late);
        }
        if let Some(earlier) = self.path.as_ref().filter(|_| !self.is_announced) {
            session.say(format!("Continuing the backup in {}", earlier.display()));
            self.is_announced = true;
        }
        if wanted.installed.iter().any(|it| it.record_of().is_some() && !self.saved.contains_key(&it.uid)) {
            // A new revision has changed the status of the earlier ones.
            let outdated = self.contents.installed.extract_if(.., |object| Meta::of(object).record_of().is_some());
            for record in outdated {
                self.saved.remove(record.uid());
            }
        }
        let unsaved: Vec<_> = wanted.installed.iter().chain(&wanted.others).filter(|it| self.lacks(it)).collect();
        let mut objects = read(cluster, &unsaved, crds).await?;
        if objects.is_empty() {
            return Ok(());
        }
        let kinds: BTreeSet<_> = unsaved.iter().map(|Meta { id, .. }| (id.group(), id.kind.as_str())).collect();
        for name in kinds.into_iter().filter_map(|(group, kind)| Some(cluster.kind(group, kind)?.resource())) {
            let is_it = |crd: &Value| crd.kind() == kinds::CRD && crd.name() == name;
            if crds.contains(&name.as_str()) && !self.contents.crds.iter().chain(&objects).any(is_it) {
                match cluster.get(&ObjectId::crd(&name)).await {
                    // Whoever may not read a CRD cannot delete it either.
                    Err(error) if error.is_forbidden() => {}
                    reply => objects.extend(reply?),
                }
            }
        }
        self.file(objects, wanted);
        let is_new = self.path.is_none();
        self.write(session).await?;
        if is_new && let Err(error) = self.note_path(cluster) {
            session.warn(format!("a rerun will write a second backup: {error:#}"));
        }
        Ok(())
    }

    /// The API server's times have whole seconds.
    fn was_begun_by(&self, time: jiff::Timestamp) -> bool {
        self.contents.saved_at.is_some_and(|begun| begun.as_second() <= time.as_second())
    }

    /// Data is saved again if it has changed. Other kinds change as the operator takes them down, so only a person's
    /// edit counts.
    fn lacks(&self, object: &Meta) -> bool {
        let is_edit = |manager: &Manager| {
            manager.fields.content && ownership::is_tool(&manager.name) && self.was_begun_by(manager.time)
        };
        let matters = || is_data(object) || (object.record_of().is_none() && object.managers.iter().any(is_edit));
        self.saved.get(&object.uid).is_none_or(|saved| !object.deleting && object.version > *saved && matters())
    }

    /// Once a finalizer or a hook may be at work, no copy is replaced by one with other content.
    fn file(&mut self, objects: Vec<Value>, wanted: &Wanted) {
        let (contents, phase) = (&mut self.contents, wanted.phase.max(self.least_phase));
        self.saved.extend(objects.iter().map(Meta::of).map(|object| (object.uid, object.version)));
        let filed = contents.crds.iter().chain(&contents.items).chain(&contents.installed);
        let last_copies: HashMap<_, _> = filed.map(|object| (object.uid(), object)).collect();
        let identity = |copy: &Value| (copy.uid().to_owned(), Object(copy).resource_version().map(str::to_owned));
        // Such as a last snapshot. What a late resource owns is as open to its finalizer as anything older.
        let is_made_by_removal =
            |it: &Meta| self.late.contains(&it.uid) && !it.owners.iter().any(|owner| self.late.contains(&owner.uid));
        let (mut replaced, mut current) = (HashSet::new(), Vec::new());
        for object in objects {
            let meta = Meta::of(&object);
            match last_copies.get(object.uid()).copied() {
                None => {}
                Some(_) if meta.deleting => continue,
                Some(last) if phase == Phase::Untouched || content(&object) == content(last) => {
                    replaced.insert(identity(last));
                }
                Some(last) if is_made_by_removal(&meta) => {
                    replaced.insert(identity(last));
                    contents.set_aside.push(last.clone());
                }
                Some(_) if phase == Phase::Hooks => {
                    contents.set_aside.push(object);
                    continue;
                }
                // It follows the last one, and a restore tells whose edit it is.
                Some(_) => {}
            }
            current.push(object);
        }
        for list in [&mut contents.crds, &mut contents.items, &mut contents.installed] {
            list.retain(|object| !replaced.contains(&identity(object)));
        }
        let installed: HashSet<_> = wanted.installed.iter().map(|object| object.uid.as_str()).collect();
        for object in current {
            match object.kind() {
                kinds::CRD => contents.crds.push(object),
                _ if installed.contains(object.uid()) => contents.installed.push(object),
                _ => contents.items.push(object),
            }
        }
    }

    fn note_path(&self, cluster: &Cluster) -> Result<()> {
        let path = std::path::absolute(self.path.as_ref().context("nothing was saved")?)?;
        let note = state::create_folder(cluster)?.join(note_name(&self.contents.release()));
        Ok(std::fs::write(note, path.to_str().context("its path is not UTF-8")?)?)
    }

    /// The file is readable by its owner alone, is always whole, and never replaces another.
    pub async fn write(&mut self, session: &Session) -> Result<()> {
        if self.contents.cluster.is_none() {
            self.contents.cluster = Some(origin(&session.cluster).await);
            self.contents.saved_at = Some(session.cluster.now());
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
        (self.path, self.is_announced) = (Some(free), true);
        Ok(())
    }
}
