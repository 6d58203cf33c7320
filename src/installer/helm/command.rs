//! Runs `helm`. Arguments are passed as they are, never through a shell.

use std::{ffi::OsString, process::Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use semver::Version;
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    cluster::Access,
    object::{redact, release::ReleaseId},
    trace,
};

/// Names the binary, if it is not the `helm` on the path.
const PROGRAM_VARIABLE: &str = "DUNNAGE_HELM";
const OLDEST: Version = Version::new(3, 17, 0);

#[derive(Clone)]
pub struct Helm {
    program: OsString,
    stdin: String,
}

impl Helm {
    /// One whose version is known to do.
    pub async fn find() -> Result<Self> {
        Self::major().await.map(|_| Self::unchecked())
    }

    /// For work that changes nothing, and need not wait for [`find`](Self::find).
    pub(super) fn unchecked() -> Self {
        Self { program: std::env::var_os(PROGRAM_VARIABLE).unwrap_or("helm".into()), stdin: String::new() }
    }

    /// Its major version, for which it is asked once a process.
    pub(super) async fn major() -> Result<u64> {
        static MAJOR: tokio::sync::OnceCell<u64> = tokio::sync::OnceCell::const_new();
        MAJOR.get_or_try_init(Self::probe).await.copied()
    }

    async fn probe() -> Result<u64> {
        let driver = std::env::var("HELM_DRIVER").unwrap_or_default();
        ensure!(
            ["", "secret", "secrets"].contains(&driver.as_str()),
            "dunnage reads releases from Secrets only, and HELM_DRIVER is {driver}: unset it"
        );
        let helm = Self::unchecked();
        let printed = helm.run(["version", "--short"]).await?;
        let remedy = format!("install Helm {OLDEST} or later, or name it in {PROGRAM_VARIABLE}");
        let version =
            printed.split(['+', ' ', '\n']).find_map(|word| Version::parse(word.trim_start_matches('v')).ok());
        let version =
            version.ok_or_else(|| anyhow!("{} does not tell its version: {remedy}", helm.program.display()))?;
        ensure!((version.major, version.minor) >= (OLDEST.major, OLDEST.minor), "Helm {version} is too old: {remedy}");
        Ok(version.major)
    }

    /// A Helm that reads this text wherever an argument names the file `-`. So it is never on a disk.
    pub fn with_stdin(&self, text: String) -> Self {
        Self { stdin: text, ..self.clone() }
    }

    /// Gives what it printed. Dropping the future ends the process.
    pub async fn run(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<String> {
        let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        let mut command = Command::new(&self.program);
        // These would send Helm to another cluster than the one that we check, or make it print what it renders.
        for (variable, _) in std::env::vars_os() {
            let name = variable.to_string_lossy();
            if name.starts_with("HELM_KUBE") || name == "HELM_NAMESPACE" || name == "HELM_DEBUG" {
                command.env_remove(&variable);
            }
        }
        command.args(&arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        tracing::debug!("{} {}", self.program.display(), shown(&arguments));
        let verb = arguments.first().map(|verb| verb.to_string_lossy()).unwrap_or_default();
        let traced = trace::Exchange::start(|| format!("helm {verb}:"));
        let mut child = command.kill_on_drop(true).spawn().map_err(|error| {
            anyhow!(
                "cannot run {} ({error}): install Helm {OLDEST} or later, or name it in {PROGRAM_VARIABLE}",
                self.program.display()
            )
        })?;
        let stdin = child.stdin.take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // If Helm ends before it has read this, its own error says why.
                let _ = stdin.write_all(self.stdin.as_bytes()).await;
            }
        };
        let ((), output) = tokio::join!(feed, child.wait_with_output());
        let output = output.context("cannot read what helm printed")?;
        traced.end(output.status);
        if !output.status.success() {
            bail!("helm {verb} failed: {}", cause(&String::from_utf8_lossy(&output.stderr)));
        }
        String::from_utf8(output.stdout).context("helm printed something that is not UTF-8")
    }

    /// The start of a command on a release.
    pub fn on(verb: &str, release: &ReleaseId, access: &Access) -> Vec<OsString> {
        let mut arguments: Vec<OsString> =
            [verb, &release.name, "--namespace", &release.namespace].map(Into::into).into();
        arguments.push(format!("--timeout={}ms", access.timeout.as_millis()).into());
        arguments.extend(access.kubeconfig().into_iter().flat_map(|path| ["--kubeconfig".into(), path.into()]));
        arguments.extend(access.context.iter().map(|context| format!("--kube-context={context}").into()));
        arguments.push(format!("--kube-apiserver={}", access.server).into());
        // That flag makes Helm forget the kubeconfig's own.
        arguments.extend(access.tls_server_name.iter().map(|name| format!("--kube-tls-server-name={name}").into()));
        arguments
    }
}

/// The arguments without values or credentials. A key is hidden too, since a stray comma makes one of a value's end.
fn shown(arguments: &[OsString]) -> String {
    let words = arguments.iter().map(|word| word.to_string_lossy());
    let (apis, words): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with("--api-versions="));
    let hide = |word: &str| match word.split_once('=') {
        Some((flag, _)) if flag.starts_with("--set") => format!("{flag}={}", redact::HIDDEN),
        _ => trace::without_credentials(word),
    };
    let mut words: Vec<_> = words.iter().map(|word| hide(word)).collect();
    if !apis.is_empty() {
        words.push(format!("--api-versions=({} kinds)", apis.len()));
    }
    words.join(" ")
}

/// Helm's error, without values or credentials. The warnings before it are left out: they quote values in ways
/// of their own.
fn cause(stderr: &str) -> String {
    let stderr = format!("\n{stderr}");
    let error = stderr.split_once("\nError: ").map_or(stderr.as_str(), |(_, error)| error);
    let error = redact::message(error.replace("Use --debug flag to render out invalid YAML", "").trim());
    let hide = |spaced: &str| {
        let word = spaced.trim_end();
        trace::without_credentials(word) + &spaced[word.len()..]
    };
    error.split_inclusive(char::is_whitespace).map(hide).collect()
}
