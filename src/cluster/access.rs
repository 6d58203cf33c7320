//! The cluster of a run. It is resolved once, so that a later change to a kubeconfig moves neither us nor Helm.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use kube::{Config, config::Kubeconfig};
use serde_json::{Value, json};

use super::{kubeconfig, memory_file::MemoryFile};

/// What the user asked for.
#[derive(Clone, Debug)]
pub struct Choice {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub timeout: Duration,
}

/// Which cluster that is, and how long to wait for it.
#[derive(Clone)]
pub struct Access {
    /// `None` for the ServiceAccount of the pod that we run in.
    pub context: Option<String>,
    pub server: String,
    pub tls_server_name: Option<String>,
    pub timeout: Duration,
    source: Source,
}

/// Where another program finds the context.
#[derive(Clone)]
enum Source {
    Copy(Arc<MemoryFile>),
    /// The user's own files, with what they said. A copy on a disk would outlive a killed process.
    Original {
        file: Option<PathBuf>,
        destination: Value,
    },
}

/// What decides where a request goes, and under which name. Credentials may be renewed meanwhile.
fn destination(kubeconfig: &Kubeconfig) -> Value {
    json!([kubeconfig.contexts, kubeconfig.clusters])
}

impl Access {
    pub(super) fn resolve(choice: Choice) -> Result<(Self, Config)> {
        let explain = |error: anyhow::Error| {
            anyhow!("no cluster is set up: {error}. Name one with --kubeconfig, --context or KUBECONFIG")
        };
        let selected = kubeconfig::select(choice.kubeconfig.as_deref(), choice.context.as_deref()).map_err(explain)?;
        let config = selected.config().map_err(explain)?;
        let source = match MemoryFile::new(&serde_json::to_vec(&selected.kubeconfig)?) {
            // Under an `auth-provider`, Helm writes renewed tokens back to its kubeconfig, and fails if it cannot.
            Some(copy) if config.auth_info.auth_provider.is_none() => Source::Copy(Arc::new(copy)),
            _ => Source::Original { file: choice.kubeconfig, destination: destination(&selected.kubeconfig) },
        };
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let tls_server_name = config.tls_server_name.clone();
        Ok((Self { context: selected.context, server, tls_server_name, timeout: choice.timeout, source }, config))
    }

    /// The kubeconfig for another program, if it is not the usual one.
    pub fn kubeconfig(&self) -> Option<&Path> {
        match &self.source {
            Source::Copy(copy) => Some(&copy.path),
            Source::Original { file, .. } => file.as_deref(),
        }
    }

    /// Fails if that kubeconfig no longer leads to this cluster.
    pub fn ensure_unchanged(&self) -> Result<()> {
        let Source::Original { file, destination: before } = &self.source else { return Ok(()) };
        let now = kubeconfig::select(file.as_deref(), self.context.as_deref());
        ensure!(
            now.is_ok_and(|now| destination(&now.kubeconfig) == *before),
            "the kubeconfig has changed since this command connected to {}: check its context, and run this again",
            self.server
        );
        Ok(())
    }
}
