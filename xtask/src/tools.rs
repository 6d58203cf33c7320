//! The programs that the tests drive, at pinned versions. Missing ones are installed.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::process::{Run, is_on_path, target};

/// A folder under `target/tools`, and its packages from conda-forge.
pub struct Tool(&'static str, &'static [&'static str]);

pub const KUBERNETES: Tool =
    Tool("kubernetes-1.34.3", &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"]);
pub const KUBECTL: Tool = Tool("kubectl-1.34.3", &["kubernetes-client=1.34.3"]);
pub const HELM_3: Tool = Tool("helm-3.19.0", &["kubernetes-helm=3.19.0"]);
pub const HELM_4: Tool = Tool("helm-4.2.0", &["kubernetes-helm=4.2.0"]);
pub const KUSTOMIZE: Tool = Tool("kustomize-1", &["kustomize"]);
pub const CHECKERS: Tool = Tool("checkers-1", &["actionlint", "crane", "cosign", "shellcheck"]);

/// Debian's packages, each with a file that shows that it is there.
const RUNTIME: [(&str, &str); 11] = [
    ("containerd", "/usr/bin/containerd"),
    ("runc", "/usr/sbin/runc"),
    ("containernetworking-plugins", "/usr/lib/cni/bridge"),
    ("busybox-static", "/usr/share/doc/busybox-static"),
    ("iptables", "/usr/sbin/iptables"),
    ("iproute2", "/bin/ip"),
    ("docker-registry", "/usr/bin/docker-registry"),
    ("gnupg", "/usr/bin/gpg-agent"),
    ("time", "/usr/bin/time"),
    ("curl", "/usr/bin/curl"),
    ("openssl", "/usr/bin/openssl"),
];

impl Tool {
    /// The folder of its programs.
    pub fn bin(&self) -> Result<PathBuf> {
        let folder = target()?.join("tools").join(self.0);
        if !folder.join("bin").exists() {
            ensure!(
                is_on_path("micromamba"),
                "{} is installed with micromamba: put that on the PATH",
                self.1.join(" ")
            );
            eprintln!("Installing {}", self.1.join(" "));
            Command::new("micromamba")
                .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
                .arg(&folder)
                .args(self.1)
                .read()?;
        }
        Ok(folder.join("bin"))
    }
}

pub fn install_runtime() -> Result<()> {
    let is_there = |file: &str| {
        Path::new(file).exists() || Path::new(file).file_name().is_some_and(|name| is_on_path(&name.to_string_lossy()))
    };
    let missing: Vec<_> = RUNTIME.iter().filter(|(_, file)| !is_there(file)).map(|(package, _)| *package).collect();
    if !missing.is_empty() {
        ensure!(
            is_on_path("apt-get"),
            "the cluster needs Debian's {}: install them, or use --kubeconfig",
            missing.join(", ")
        );
        eprintln!("Installing {}", missing.join(" "));
        Command::new("apt-get").args(["update", "-qq"]).read()?;
        Command::new("apt-get")
            .args(["install", "-qq", "--yes", "--no-install-recommends"])
            .args(missing)
            .env("DEBIAN_FRONTEND", "noninteractive")
            .read()?;
    }
    Ok(())
}
