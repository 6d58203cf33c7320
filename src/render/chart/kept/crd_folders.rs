//! The `crds/` folders. Helm never upgrades what is there, and Helm 4 applies it over anyone's CRD. So their CRDs move
//! to where our helpers decide on them, unless the chart needs them before its templates are rendered.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{super::crds::CRD_BUDGET, tree::Member};
use crate::{
    files::Files,
    object::{common::Object, crd::Crd, digest, json::Json, kinds, yaml},
    spec::{BaseChart, ReadChart},
};

struct Manifest<'a> {
    member: &'a Member,
    path: &'a str,
    content: &'a [u8],
    objects: Vec<Value>,
}

/// Gives a source for each file.
pub fn take(
    chart: &mut Files,
    library: &mut Files,
    members: &[Member],
    base: &BaseChart,
    read: &ReadChart,
) -> Result<Vec<Value>> {
    let manifests = manifests(members, &read.files)?;
    let is_left_to_helm =
        base.leave_crd_folders || are_needed_early(&manifests, members, read) || !fit(&manifests, read)?;
    let mut sources = Vec::new();
    for Manifest { member, path, content, objects } in &manifests {
        let whole = format!("{}{path}", member.folder);
        let mut source = json!({"fromFolder": true});
        if is_left_to_helm {
            let crds = objects.iter().filter(|object| object.kind() == kinds::CRD);
            let row = |crd: &Value| json!({"name": crd.name(), "kind": Crd(crd).kind(), "scope": Crd(crd).scope()});
            source["crds"] = crds.map(row).collect();
        } else {
            // Helm would take a folder `crds` or `charts` in ours for its own.
            let moved = format!("definitions/{}", whole.replace("charts/", "").replace("crds/", ""));
            library.add(&moved, *content)?;
            chart.retain(|other| other != whole);
            source["file"] = moved.into();
        }
        for route in &member.routes {
            source["route"] = json!(route);
            sources.push(source.clone());
        }
    }
    Ok(sources)
}

fn manifests<'a>(members: &'a [Member], files: &'a Files) -> Result<Vec<Manifest<'a>>> {
    let is_manifest = |path: &str| [".yaml", ".yml", ".json"].iter().any(|end| path.to_lowercase().ends_with(end));
    let mut found = Vec::new();
    for member in members {
        for (path, content) in member.files(files, "crds/").filter(|(path, _)| is_manifest(path)) {
            let objects = yaml::parse_rendered(&String::from_utf8_lossy(content))?;
            found.push(Manifest { member, path, content, objects });
        }
    }
    Ok(found)
}

/// Whether a template reads those files, names their API, or is a hook that runs before the manifest and may use or
/// create them. Or the files hold what our helpers would pass over.
fn are_needed_early(manifests: &[Manifest], members: &[Member], read: &ReadChart) -> bool {
    let objects = || manifests.iter().flat_map(|manifest| &manifest.objects);
    let is_plain = |object: &Value| {
        object.kind() == kinds::CRD && Object(object).api_version() == kinds::CRD_API && !kinds::is_hook(object)
    };
    let is_list = |manifest: &Manifest| String::from_utf8_lossy(manifest.content).contains("\nitems:");
    let groups: Vec<_> = objects().map(|crd| format!("{}/v", Crd(crd).group())).collect();
    let needs = |text: &str| {
        let names_api = |group: &String| text.split(group).skip(1).any(|rest| rest.starts_with(char::is_numeric));
        let reads_folder = text.contains(".Files") && text.contains("\"crds");
        groups.iter().any(names_api) || text.contains("pre-install") || reads_folder
    };
    let mut templates = members.iter().flat_map(|member| member.templates(&read.files));
    !objects().all(is_plain)
        || manifests.iter().any(is_list)
        || objects().any(|crd| read.groups.contains(Crd(crd).group()))
        || templates.any(|(path, text)| !path.ends_with("NOTES.txt") && needs(text))
}

/// Helm's record omits a subchart's files, but not what is rendered from them.
fn fit(manifests: &[Manifest], read: &ReadChart) -> Result<bool> {
    if manifests.iter().all(|manifest| manifest.member.folder.is_empty()) {
        return Ok(true);
    }
    let stored = read.files.iter().filter(|(path, _)| !path.starts_with("charts/") && !path.starts_with("crds/"));
    let mut record: Vec<u8> = stored.flat_map(|(_, content)| BASE64_STANDARD.encode(content).into_bytes()).collect();
    record.extend(manifests.iter().flat_map(|manifest| manifest.content));
    // Rounded, since random text makes the size vary.
    Ok(digest::gzip(&record)?.len() + read.rendered_size.next_multiple_of(32 * 1024) <= CRD_BUDGET)
}
