//! A folder to run commands in.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Output, documents, given, is_full_run, overlay, project, yaml};

#[derive(Clone, Copy, Debug)]
pub enum Helm {
    Three,
    Four,
}

impl Helm {
    pub const BOTH: [Self; 2] = [Self::Three, Self::Four];

    /// For a slow test: both in a full run.
    pub fn or_both(self) -> Vec<Self> {
        if is_full_run() { Self::BOTH.to_vec() } else { vec![self] }
    }

    /// With this, a failed install or upgrade is undone.
    pub fn rollback_flag(self) -> &'static str {
        if matches!(self, Self::Three) { "--atomic" } else { "--rollback-on-failure" }
    }

    pub fn path(self) -> Option<PathBuf> {
        given(if matches!(self, Self::Three) { "DUNNAGE_TEST_HELM3" } else { "DUNNAGE_TEST_HELM4" })
    }
}

pub struct Workspace {
    folder: TempDir,
    pub helm: Helm,
    pub kubeconfig: PathBuf,
    /// Stands for `@` in command lines and files.
    pub tag: String,
}

impl Workspace {
    /// Without a cluster: the kubeconfig does not exist, so the ambient one is never used.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { kubeconfig: folder.path().join("no-kubeconfig"), folder, helm: Helm::Four, tag: "@".into() }
    }

    pub fn with_helm() -> Option<Self> {
        Helm::Four.path().map(|_| Self::new())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace('@', &self.tag)
    }

    pub fn write(&self, path: &str, text: impl AsRef<str>) {
        self.write_exactly(path, self.fill(text.as_ref()));
    }

    pub fn write_exactly(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Words are split at spaces. `dunnage` and `helm` are the ones under test.
    pub fn command(&self, line: &str) -> Command {
        let line = self.fill(line);
        let mut words = line.split_whitespace();
        let helm = std::env::var_os("DUNNAGE_TEST_HELM4").and_then(|_| self.helm.path()).unwrap_or("no-helm".into());
        let mut command = Command::new(match words.next().unwrap() {
            "dunnage" => env!("CARGO_BIN_EXE_dunnage").into(),
            "helm" => helm.clone(),
            other => PathBuf::from(other),
        });
        command
            .args(words)
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env("KUBECONFIG", &self.kubeconfig)
            .env("DUNNAGE_HELM", helm);
        for variable in ["HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DOCKER_CONFIG", "KUBECACHEDIR"]
        {
            command.env(variable, self.path(".home"));
        }
        command
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Output {
        self.run(line).ok()
    }

    /// Writes the example operator's spec as `NAME.yaml`, with `changes` laid over it. In a sandbox, the package
    /// and its API group carry the tag.
    pub fn spec(&self, name: &str, changes: &str) {
        self.spec_from("examples/widget-operator/dunnage.yaml", name, changes);
    }

    /// The same for another version of that spec.
    pub fn spec_from(&self, source: &str, name: &str, changes: &str) {
        let mut text = fs::read_to_string(project(source)).unwrap();
        if self.tag != "@" {
            text = text
                .replace("example.com", "@.test")
                .replace("@.test/cleanup", "example.com/cleanup")
                .replace("\nname: widget-operator", "\nname: @");
        }
        let mut spec = yaml(&self.fill(&text));
        documents(&self.fill(changes)).iter().for_each(|patch| overlay(&mut spec, patch));
        self.write_exactly(&format!("{name}.yaml"), spec.to_string());
    }

    /// As [`spec`](Self::spec), and generates it into the folder `NAME`.
    #[track_caller]
    pub fn package(&self, name: &str, changes: &str) {
        self.spec(name, changes);
        self.ok(&format!("dunnage generate -f {name}.yaml --out {name}"));
    }

    #[track_caller]
    pub fn template(&self, arguments: &str) -> Vec<Value> {
        documents(&self.ok(&format!("helm template {arguments}")).stdout)
    }
}
