//! A chart and its subcharts, at any depth.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use crate::{
    files::Files,
    object::{json::Json, yaml},
};

pub struct Member {
    /// Empty for the chart itself, and else with a slash at its end.
    pub folder: String,
    pub metadata: Value,
    requirements: Value,
    /// The keys of `.Subcharts` that lead to it, for each time that it is included.
    pub routes: Vec<Vec<String>>,
}

/// The chart itself comes first.
pub fn members(files: &Files) -> Result<Vec<Member>> {
    let mut members = vec![Member::open(files, String::new(), vec![Vec::new()])?];
    let mut next = 0;
    while let Some(parent) = members.get(next) {
        let inside = parent.files(files, "charts/").filter_map(|(path, _)| path.strip_suffix("/Chart.yaml"));
        let folders: BTreeSet<_> = inside.filter(|folder| folder.matches('/').count() == 1).collect();
        let mut children = Vec::new();
        for folder in folders {
            let mut child = Member::open(files, format!("{}{folder}/", parent.folder), Vec::new())?;
            for key in parent.keys_of(child.metadata["name"].text()) {
                child
                    .routes
                    .extend(parent.routes.iter().map(|route| [route.as_slice(), std::slice::from_ref(&key)].concat()));
            }
            children.push(child);
        }
        members.extend(children);
        next += 1;
    }
    Ok(members)
}

impl Member {
    fn open(files: &Files, folder: String, routes: Vec<Vec<String>>) -> Result<Self> {
        let read = |name: &str| {
            let path = format!("{folder}{name}");
            let text = String::from_utf8_lossy(files.get(&path).unwrap_or_default());
            anyhow::Ok(yaml::parse(&text, &path)?.pop().unwrap_or_default())
        };
        Ok(Self { metadata: read("Chart.yaml")?, requirements: read("requirements.yaml")?, folder, routes })
    }

    pub fn dependencies(&self) -> &[Value] {
        self.requirements.get("dependencies").unwrap_or(&self.metadata["dependencies"]).list()
    }

    /// Its aliases, or else its name.
    fn keys_of(&self, name: &str) -> BTreeSet<String> {
        let entries = self.dependencies().iter().filter(|dependency| dependency["name"] == name);
        let keys: BTreeSet<_> = entries.map(|entry| entry["alias"].as_str().unwrap_or(name).to_owned()).collect();
        if keys.is_empty() { [name.to_owned()].into() } else { keys }
    }

    /// Those whose path within this chart starts so, by that path.
    pub fn files<'a>(&'a self, files: &'a Files, start: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        let own = files.iter().filter_map(|(path, content)| Some((path.strip_prefix(&self.folder)?, content)));
        own.filter(move |(path, _)| path.starts_with(start))
    }

    pub fn templates<'a>(&'a self, files: &'a Files) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.files(files, "templates/").filter_map(|(path, content)| Some((path, str::from_utf8(content).ok()?)))
    }
}
