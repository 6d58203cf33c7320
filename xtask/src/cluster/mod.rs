//! A real one-node cluster in private namespaces, or a disposable one that the user names. The ambient kubeconfig
//! is never read.

mod config;
pub mod node;

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{
    images,
    process::{self, Run, target},
    tools,
};

const STARTUP: Duration = Duration::from_secs(120);
const REMEDY: &str = "use a disposable cluster: --kubeconfig FILE --load-image 'kind load image-archive'";

type Variables = Vec<(&'static str, OsString)>;

#[derive(Default, clap::Args)]
pub struct Choice {
    /// Use this disposable cluster, such as kind's. The tests change and delete things in it
    #[arg(long, value_name = "FILE", requires = "load_image")]
    kubeconfig: Option<PathBuf>,
    /// The command that loads an image archive into it, such as "kind load image-archive"
    #[arg(long, value_name = "COMMAND")]
    load_image: Option<String>,
    #[arg(skip)]
    has_many_kinds: bool,
}

pub struct Cluster {
    /// `unshare`. The node ends when the pipe to it closes, so also if this process is killed.
    node: Option<Child>,
    variables: Variables,
    /// The words of `--load-image`.
    loader: Option<Vec<String>>,
    kubectl: PathBuf,
    pub folder: TempDir,
}

pub fn wait_for(what: &str, mut attempt: impl FnMut() -> Result<String>) -> Result<()> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < STARTUP => std::thread::sleep(Duration::from_millis(250)),
            result => {
                return result.map(drop).with_context(|| format!("{what} is not ready after {} s", STARTUP.as_secs()));
            }
        }
    }
}

fn ensure_pods_can_run() -> Result<()> {
    let is_root = || Command::new("id").arg("-u").read().is_ok_and(|id| id.trim() == "0");
    ensure!(cfg!(target_os = "linux") && is_root(), "pods run only on Linux and as root. Elsewhere, {REMEDY}");
    Ok(())
}

impl Cluster {
    pub fn start(choice: &Choice) -> Result<Self> {
        Self::start_with(choice, Vec::new(), Vec::new())
    }

    fn start_with(choice: &Choice, programs: Vec<PathBuf>, mut variables: Variables) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("dunnage-cluster").tempdir()?;
        if !choice.is_given() {
            ensure_pods_can_run()?;
        }
        let kubernetes = if choice.kubeconfig.is_some() { tools::KUBECTL } else { tools::KUBERNETES }.bin()?;
        let kubeconfig =
            choice.kubeconfig.as_ref().map_or(Ok(folder.path().join("kubeconfig")), std::path::absolute)?;
        let ours = [target()?.join("debug"), kubernetes.clone(), tools::HELM_4.bin()?];
        let path = std::env::join_paths(
            ours.into_iter()
                .chain(programs)
                .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())),
        )?;
        variables.extend([
            ("PATH", path),
            ("KUBECONFIG", kubeconfig.clone().into()),
            ("KUBECACHEDIR", folder.path().join("cache").into()),
            ("XDG_STATE_HOME", folder.path().join("state").into()),
            ("NO_PROXY", "*".into()),
            ("DUNNAGE_TEST_KUBECONFIG", kubeconfig.into()),
        ]);
        let loader = choice.load_image.as_ref().filter(|_| choice.is_given());
        let loader = loader.map(|line| line.split_whitespace().map(Into::into).collect());
        let mut cluster = Self { node: None, variables, loader, kubectl: kubernetes.join("kubectl"), folder };
        match cluster.loader {
            Some(_) => cluster.load_image(&images::operator(cluster.folder.path())?)?,
            None => cluster.start_node(choice.has_many_kinds).with_context(|| {
                format!("{}the cluster did not start. Where pods cannot run, {REMEDY}", cluster.log_ends())
            })?,
        }
        Ok(cluster)
    }

    /// As [`start`](Self::start), with the further programs that the tests drive.
    pub fn for_tests(choice: &Choice) -> Result<Self> {
        let mut variables = vec![
            ("DUNNAGE_TEST_HELM3", tools::HELM_3.bin()?.join("helm").into()),
            ("DUNNAGE_TEST_HELM4", tools::HELM_4.bin()?.join("helm").into()),
        ];
        if !choice.is_given() {
            ensure_pods_can_run()?;
            tools::install_test_programs()?;
            variables.push(("DUNNAGE_TEST_REGISTRY", "docker-registry".into()));
            variables.push(("DUNNAGE_TEST_FLUX", tools::FLUX.bin()?.join("flux").into()));
            variables.push(("DUNNAGE_TEST_ARGOCD", tools::ARGO_CD.bin()?.into()));
        }
        Self::start_with(choice, vec![tools::CHECKERS.bin()?], variables)
    }

    fn start_node(&mut self, has_many_kinds: bool) -> Result<()> {
        tools::install_runtime()?;
        eprintln!("Starting a cluster");
        let folder = self.folder.path().to_owned();
        config::write(&folder)?;
        let archives =
            [images::busybox(&folder)?, images::kubectl(&folder, &self.kubectl)?, images::operator(&folder)?];
        let mut unshare = Command::new("unshare");
        unshare.args(["--net", "--mount", "--uts", "--cgroup", "--pid", "--fork", "--mount-proc", "--kill-child"]);
        // The first process must reap orphans, which a shell does while it waits.
        unshare.args(["sh", "-c", "\"$@\"; exit", "sh"]);
        unshare
            .arg(target()?.join("debug/xtask"))
            .arg("node")
            .arg(&folder)
            // etcd reports progress for each kind. Tests gain by 1 s, and 2,000 kinds need kubeadm's 5 s.
            .arg(if has_many_kinds { "5s" } else { "1s" })
            .envs(self.variables.clone())
            .stdin(Stdio::piped());
        let node = self.node.insert(unshare.spawn().context("cannot run unshare")?);
        let mut ended = false;
        wait_for("the node", || {
            ended = node.try_wait()?.is_some();
            ensure!(ended || folder.join(node::STARTED).exists(), "it has not started");
            Ok(String::new())
        })?;
        ensure!(!ended, "its first process ended");
        self.variables.push(("DUNNAGE_TEST_RESTART", folder.join(node::RESTART).into()));
        self.variables.push(("DUNNAGE_TEST_CLUSTER_FILES", folder.clone().into()));
        for archive in archives {
            self.load_image(&archive)?;
        }
        wait_for("the node", || {
            self.command("kubectl").args(["wait", "--for=condition=Ready", "node/node", "--timeout=1s"]).read()
        })?;
        wait_for("the controller manager", || {
            self.command("kubectl").args(["get", "serviceaccount", "default"]).read()
        })?;
        self.try_a_pod()
    }

    /// Also removes the archive.
    pub fn load_image(&self, archive: &Path) -> Result<()> {
        match &self.loader {
            Some(words) => {
                let (program, arguments) = words.split_first().context("--load-image is empty")?;
                Command::new(program).args(arguments).arg(archive).run()?;
            }
            None => {
                Command::new("ctr")
                    .arg("--address")
                    .arg(self.folder.path().join("containerd.sock"))
                    .args(["--namespace", "k8s.io", "images", "import"])
                    .arg(archive)
                    .read()?;
            }
        }
        Ok(fs::remove_file(archive)?)
    }

    pub fn kubectl_path(&self) -> &Path {
        &self.kubectl
    }

    /// For every later [`command`](Self::command).
    pub fn set_variable(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// A node is ready even if it can start no pod, and each install would then wait for its timeout.
    fn try_a_pod(&self) -> Result<()> {
        let kubectl = |line: &str| self.command("kubectl").args(line.split(' ')).read();
        kubectl(&format!("run probe --image={} --restart=Never --command -- /bin/true", images::PAUSE))?;
        // A volume may fail to mount once while the node's caches fill.
        let warnings = "get events --field-selector=involvedObject.name=probe,type=Warning,source=kubelet,\
                        reason!=FailedMount --no-headers --output=custom-columns=M:.message";
        let mut failure = String::new();
        wait_for("a first pod", || {
            let phase = kubectl("get pod probe --output=jsonpath={.status.phase}")?;
            if phase != "Succeeded" {
                failure = kubectl(warnings)?;
                ensure!(!failure.is_empty(), "it is {phase}");
            }
            Ok(phase)
        })?;
        ensure!(failure.is_empty(), "pods cannot start: {}", failure.lines().next().unwrap_or_default());
        kubectl("delete pod probe").map(drop)
    }

    fn log_ends(&self) -> String {
        let logs = fs::read_dir(self.folder.path().join("log")).into_iter().flatten().flatten();
        let end = |log: fs::DirEntry| {
            Some(format!("{}: {}\n", log.file_name().display(), fs::read_to_string(log.path()).ok()?.lines().last()?))
        };
        logs.filter_map(end).collect()
    }

    /// A command in the cluster's network, with its kubeconfig, Helm, kubectl and dunnage.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = process::command(if self.node.is_some() { "nsenter".as_ref() } else { program.as_ref() });
        if let Some(node) = &self.node {
            command.arg(format!("--net=/proc/{}/ns/net", node.id())).arg(&program);
            // The network has no way out, and a proxy would take the requests to the cluster.
            for variable in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
                command.env_remove(variable);
            }
        }
        command.envs(self.variables.clone());
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let Some(mut node) = self.node.take() else { return };
        drop(node.stdin.take());
        let _ = node.wait();
        // The containers' cgroups outlive them. One that another cluster still uses refuses to go.
        for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
            if let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] {
                remove_empty(
                    &Path::new("/sys/fs/cgroup")
                        .join(controllers.trim_start_matches("name="))
                        .join(group.trim_start_matches('/'))
                        .join("k8s.io"),
                );
            }
        }
    }
}

fn remove_empty(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir()) {
        remove_empty(&entry.path());
    }
    let _ = fs::remove_dir(folder);
}

impl Choice {
    pub fn for_many_kinds() -> Self {
        Self { has_many_kinds: true, ..Self::default() }
    }

    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some()
    }
}
