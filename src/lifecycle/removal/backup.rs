//! A copy of the custom resources that an uninstall deletes.

use std::{
    collections::{BTreeSet, HashSet},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Fate, Plan, Stage};
use crate::{
    cluster::{Cluster, concurrently},
    data::{
        json::{Json, strip_server_fields},
        kinds::ObjectId,
    },
    spec::API_VERSION,
};

pub const KIND: &str = "Backup";

/// Writes the file, readable by its owner alone, unless there is nothing to save. It never overwrites one.
pub async fn write(cluster: &Cluster, plan: &Plan, path: Option<&Path>) -> Result<Option<PathBuf>> {
    let going = || plan.with(Fate::Remove).filter(|entry| entry.stage == Stage::Resource);
    let uids: HashSet<_> = going().map(|entry| entry.uid.as_str()).collect();
    let kinds = going().filter_map(|entry| Some((cluster.kind(entry.id.group(), &entry.id.kind)?, &entry.id)));
    let kinds = kinds.filter(|(kind, _)| plan.footprint.crds.iter().any(|crd| crd.name == kind.resource()));
    let lists: BTreeSet<_> = kinds.map(|(kind, id)| (kind.resource(), id.group(), &id.kind, &id.namespace)).collect();
    let slim = |mut object: Value| {
        object["metadata"].take_key("managedFields");
        uids.contains(object["metadata"]["uid"].text()).then_some(object)
    };
    let mut items = Vec::new();
    for reply in
        concurrently(lists.iter().map(|(_, group, kind, namespace)| cluster.list_as(group, kind, namespace, "", slim)))
            .await
    {
        items.extend(reply?.into_iter().flatten());
    }
    if items.is_empty() {
        return Ok(None);
    }
    let mut crds = Vec::new();
    for name in lists.iter().map(|(name, ..)| name).collect::<BTreeSet<_>>() {
        crds.extend(cluster.get(&ObjectId::crd(name)).await.ok().flatten());
    }
    crds.iter_mut().for_each(strip_server_fields);
    let release = &plan.footprint.release;
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let path = path.map_or_else(
        || format!("dunnage-backup-{}-{}-{now}.json", release.namespace, release.name).into(),
        Path::to_owned,
    );
    // A temporary file has the mode 0600, and gets its name only when it is whole.
    let mut file =
        tempfile::NamedTempFile::new_in(path.parent().filter(|parent| *parent != "").unwrap_or(Path::new(".")))?;
    let backup = json!({"apiVersion": API_VERSION, "kind": KIND, "release": release, "crds": crds, "items": items});
    file.write_all(format!("{backup:#}\n").as_bytes())?;
    file.as_file().sync_all()?;
    let numbered = (1..1000).map(|number| path.with_added_extension(number.to_string()));
    let free = [path.clone()].into_iter().chain(numbered).find(|candidate| !candidate.exists()).unwrap_or(path);
    file.persist_noclobber(&free).with_context(|| free.display().to_string())?;
    Ok(Some(free))
}
