//! Which cluster is meant: kubeconfig files read as kubectl reads them, and cut down to one context.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use kube::{
    Config,
    config::{Kubeconfig, KubeconfigError},
};
use serde_json::json;

use super::settings;

/// One context with its cluster and its user, and nothing else.
pub struct Selected {
    /// `None` for the ServiceAccount of the pod that we run in.
    pub context: Option<String>,
    pub kubeconfig: Kubeconfig,
}

pub fn select(file: Option<&Path>, context: Option<&str>) -> Result<Selected> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mut paths: Vec<PathBuf> = match file {
        Some(file) => vec![file.to_owned()],
        None => std::env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()).collect(),
    };
    // Whoever names a file or a context does not mean the pod's own cluster.
    let is_named = !paths.is_empty() || context.is_some();
    if paths.is_empty() {
        paths.extend(std::env::home_dir().map(|home| home.join(".kube").join("config")));
    }
    let mut merged: Option<Kubeconfig> = None;
    for path in &paths {
        let Some(next) = read(path)? else { continue };
        merged = Some(merged.unwrap_or_default().merge(next)?);
    }
    if !is_named
        && merged.as_ref().is_none_or(|merged| merged.contexts.is_empty())
        && let Ok(pod) = Config::incluster()
    {
        return of_pod(&pod);
    }
    let names = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" or ");
    cut_down(merged.with_context(|| format!("there is no kubeconfig at {names}"))?, context, &names)
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<Kubeconfig>> {
    // Absolute, so that the paths inside it become so, and hold in a copy.
    let mut kubeconfig = match Kubeconfig::read_from(std::path::absolute(path)?) {
        Ok(kubeconfig) => kubeconfig,
        Err(KubeconfigError::ReadConfig(error, _)) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        // The parser's own message shows the lines around the fault, with their tokens and keys.
        Err(KubeconfigError::Parse(error)) => {
            let line = error.location().map_or(1, |location| location.line());
            bail!("{}:{line}: this is not a valid kubeconfig", path.display())
        }
        Err(error) => bail!("{error}"),
    };
    let names = [
        kubeconfig.clusters.iter().map(|named| &named.name).collect::<Vec<_>>(),
        kubeconfig.auth_infos.iter().map(|named| &named.name).collect(),
        kubeconfig.contexts.iter().map(|named| &named.name).collect(),
    ];
    for names in names {
        let mut seen = HashSet::new();
        if let Some(name) = names.into_iter().find(|name| !seen.insert(*name)) {
            bail!("{} has two entries named {name}, so it is unclear which is meant", path.display());
        }
    }
    // kubectl writes an empty one, which must not hide that of a later file.
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(Some(kubeconfig))
}

fn cut_down(mut kubeconfig: Kubeconfig, context: Option<&str>, files: &str) -> Result<Selected> {
    let name = context.map(str::to_owned).or(kubeconfig.current_context);
    let name = name.with_context(|| format!("no context is current in {files}"))?;
    kubeconfig.contexts.retain(|context| context.name == name);
    let context = kubeconfig.contexts.first().and_then(|named| named.context.as_ref());
    let context = context.ok_or_else(|| anyhow!("there is no context {name} in {files}"))?;
    kubeconfig.clusters.retain(|cluster| cluster.name == context.cluster);
    kubeconfig.auth_infos.retain(|user| Some(&user.name) == context.user.as_ref());
    kubeconfig.current_context = Some(name.clone());
    Ok(Selected { context: Some(name), kubeconfig: settings::without_empty_ones(&kubeconfig)? })
}

fn of_pod(pod: &Config) -> Result<Selected> {
    let cluster = json!({"server": pod.cluster_url.to_string(), "certificate-authority": pod.root_cert_file});
    let kubeconfig = serde_json::from_value(json!({
        "current-context": "pod",
        "contexts": [{"name": "pod", "context": {"cluster": "pod", "user": "pod", "namespace": pod.default_namespace}}],
        "clusters": [{"name": "pod", "cluster": cluster}],
        "users": [{"name": "pod", "user": pod.auth_info}],
    }))?;
    Ok(Selected { context: None, kubeconfig })
}

impl Selected {
    pub fn config(&self) -> Result<Config> {
        if self.context.is_none() {
            return Ok(Config::incluster()?);
        }
        settings::of(&self.kubeconfig)
    }
}
