//! The programs that the tests drive, at pinned versions. Missing ones are installed.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail, ensure};

use crate::process::{Run, is_on_path, root, target};

/// A folder under `target/tools`, and its packages from conda-forge.
pub struct Tool(&'static str, &'static [&'static str]);

pub const KUBERNETES: Tool =
    Tool("kubernetes-1.34.3", &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"]);
pub const KUBECTL: Tool = Tool("kubectl-1.34.3", &["kubernetes-client=1.34.3"]);
pub const HELM_3: Tool = Tool("helm-3.19.0", &["kubernetes-helm=3.19.0"]);
pub const HELM_4: Tool = Tool("helm-4.2.0", &["kubernetes-helm=4.2.0"]);
pub const KUSTOMIZE: Tool = Tool("kustomize-1", &["kustomize"]);
pub const CHECKERS: Tool = Tool("checkers-1", &["actionlint", "crane", "cosign", "shellcheck"]);
pub const ARGO_CD: Tool = Tool("argocd-3.4.3", &["argocd-cli=3.4.3", "redis-server"]);
pub const FLUX: Tool = Tool("flux-2.8.8", &["flux=2.8.8"]);
const PYTHON: Tool = Tool("python-3.12", &["python=3.12", "pip"]);

/// How to tell that a package's part is there. A program's name counts only if no other package has one like it.
enum Sign {
    Program(&'static str),
    File(&'static str),
    /// Images hold no libraries for it.
    StaticProgram(&'static str),
}

/// Debian's packages that a cluster needs.
const RUNTIME: &[(&str, Sign)] = &[
    ("containerd", Sign::Program("containerd")),
    ("containerd", Sign::Program("ctr")),
    ("runc", Sign::Program("runc")),
    ("containernetworking-plugins", Sign::File("/usr/lib/cni/bridge")),
    ("containernetworking-plugins", Sign::File("/usr/lib/cni/host-local")),
    ("containernetworking-plugins", Sign::File("/usr/lib/cni/loopback")),
    ("busybox-static", Sign::StaticProgram("/bin/busybox")),
    ("iptables", Sign::Program("iptables")),
    ("iproute2", Sign::Program("ip")),
    ("mount", Sign::Program("mount")),
    ("util-linux", Sign::Program("unshare")),
    ("util-linux", Sign::Program("nsenter")),
];

/// Those that the tests and the benchmarks need besides.
const TEST_PROGRAMS: &[(&str, Sign)] = &[
    ("docker-registry", Sign::Program("docker-registry")),
    ("gpg", Sign::Program("gpg")),
    ("gpg-agent", Sign::Program("gpg-agent")),
    ("git", Sign::Program("git")),
    ("time", Sign::File("/usr/bin/time")),
    ("curl", Sign::Program("curl")),
    ("openssl", Sign::Program("openssl")),
];

impl Sign {
    fn holds(&self) -> bool {
        match self {
            Self::Program(name) => is_on_path(name),
            Self::File(path) => Path::new(path).is_file(),
            Self::StaticProgram(path) => {
                Path::new(path).is_file() && !Command::new("ldd").arg(path).read().is_ok_and(|out| out.contains("=>"))
            }
        }
    }

    fn name(&self) -> &str {
        let (Self::Program(name) | Self::File(name) | Self::StaticProgram(name)) = self;
        name
    }
}

impl Tool {
    /// The folder of its programs.
    pub fn bin(&self) -> Result<PathBuf> {
        let folder = target()?.join("tools").join(self.0);
        // Written last, so that an interrupted install is not taken for a whole one.
        let (receipt, packages) = (folder.join("installed"), self.1.join(" "));
        if !fs::read_to_string(&receipt).is_ok_and(|installed| installed == packages) {
            ensure!(is_on_path("micromamba"), "{packages} is installed with micromamba: put that on the PATH");
            eprintln!("Installing {packages}");
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            Command::new("micromamba")
                .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
                .arg(&folder)
                .args(self.1)
                .read()?;
            fs::write(receipt, packages)?;
        }
        Ok(folder.join("bin"))
    }
}

/// The prefix of a Python that has dask-kubernetes's operator, which conda-forge lacks.
pub fn dask_operator() -> Result<PathBuf> {
    let bin = PYTHON.bin()?;
    let prefix = bin.parent().unwrap_or(&bin).to_owned();
    let (requirements, receipt) = (include_str!("dask-requirements.txt"), prefix.join("installed-requirements"));
    if !fs::read_to_string(&receipt).is_ok_and(|installed| installed == requirements) {
        eprintln!("Installing dask-kubernetes");
        Command::new(bin.join("python"))
            .args(["-I", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--requirement"])
            .arg(root().join("xtask/src/dask-requirements.txt"))
            .read()?;
        // This compiles just what the operator needs. Its pod cannot write, and would do so at every start.
        Command::new(bin.join("python"))
            .args(["-I", "-c", "import kopf.cli, dask_kubernetes.operator.controller"])
            .read()?;
        fs::write(receipt, requirements)?;
    }
    Ok(prefix)
}

pub fn install_runtime() -> Result<()> {
    install(RUNTIME)
}

pub fn install_test_programs() -> Result<()> {
    install(TEST_PROGRAMS)
}

fn install(needs: &[(&str, Sign)]) -> Result<()> {
    let unmet = || needs.iter().filter(|(_, sign)| !sign.holds());
    let missing = Vec::from_iter(unmet().map(|(package, _)| *package).collect::<BTreeSet<_>>());
    if missing.is_empty() {
        return Ok(());
    }
    ensure!(is_on_path("apt-get"), "this needs Debian's {}: install them, or use --kubeconfig", missing.join(", "));
    eprintln!("Installing {}", missing.join(" "));
    Command::new("apt-get").args(["update", "-qq"]).read()?;
    Command::new("apt-get")
        .args(["install", "-qq", "--yes", "--no-install-recommends", "--reinstall"])
        .args(missing)
        .env("DEBIAN_FRONTEND", "noninteractive")
        .read()?;
    match unmet().next() {
        Some((package, sign)) => {
            bail!("{package} is installed, yet {} is not found: add /usr/sbin to the PATH", sign.name())
        }
        None => Ok(()),
    }
}
