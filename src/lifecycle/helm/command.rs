//! Runs `helm`. Arguments are passed as they are, never through a shell.

use std::{ffi::OsString, process::Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use semver::Version;
use tokio::process::Command;

use crate::{cluster::Access, lifecycle::ReleaseId};

/// Names the binary, if it is not the `helm` on the path.
const PROGRAM_VARIABLE: &str = "DUNNAGE_HELM";
const OLDEST: Version = Version::new(3, 17, 0);

pub struct Helm {
    program: OsString,
    pub major: u64,
}

impl Helm {
    pub async fn find() -> Result<Self> {
        let driver = std::env::var("HELM_DRIVER").unwrap_or_default();
        ensure!(
            ["", "secret", "secrets"].contains(&driver.as_str()),
            "dunnage reads releases from Secrets only, and HELM_DRIVER is {driver}: unset it"
        );
        let helm = Self { program: std::env::var_os(PROGRAM_VARIABLE).unwrap_or("helm".into()), major: 0 };
        let printed = helm.run(["version", "--short"]).await?;
        let remedy = format!("install Helm {OLDEST} or later, or name it in {PROGRAM_VARIABLE}");
        let version =
            printed.split(['+', ' ', '\n']).find_map(|word| Version::parse(word.trim_start_matches('v')).ok());
        let version =
            version.ok_or_else(|| anyhow!("{} does not tell its version: {remedy}", helm.program.display()))?;
        ensure!((version.major, version.minor) >= (OLDEST.major, OLDEST.minor), "Helm {version} is too old: {remedy}");
        Ok(Self { major: version.major, ..helm })
    }

    /// Gives what it printed. Dropping the future ends the process.
    pub async fn run(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<String> {
        let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        let mut command = Command::new(&self.program);
        // These would send Helm to another cluster than the one that we check.
        for variable in [
            "HELM_KUBECONTEXT",
            "HELM_KUBEAPISERVER",
            "HELM_KUBETOKEN",
            "HELM_KUBEASUSER",
            "HELM_KUBEASGROUPS",
            "HELM_DEBUG",
        ] {
            command.env_remove(variable);
        }
        let output = command.args(&arguments).stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(|error| {
            anyhow!(
                "cannot run {} ({error}): install Helm {OLDEST} or later, or name it in {PROGRAM_VARIABLE}",
                self.program.display()
            )
        })?;
        if !output.status.success() {
            let printed = String::from_utf8_lossy(&output.stderr);
            let cause = printed.replace("Use --debug flag to render out invalid YAML", "").replacen("Error: ", "", 1);
            bail!(
                "helm {} failed: {}",
                arguments.first().map(|verb| verb.to_string_lossy()).unwrap_or_default(),
                cause.trim()
            );
        }
        String::from_utf8(output.stdout).context("helm printed something that is not UTF-8")
    }

    /// The start of a command on a release.
    pub fn on(verb: &str, release: &ReleaseId, access: &Access) -> Vec<OsString> {
        let mut arguments: Vec<OsString> =
            [verb, &release.name, "--namespace", &release.namespace].map(Into::into).into();
        arguments.push(format!("--timeout={}ms", access.timeout.as_millis()).into());
        arguments.extend(access.kubeconfig.iter().flat_map(|path| ["--kubeconfig".into(), path.into()]));
        arguments.extend(access.context.iter().map(|context| format!("--kube-context={context}").into()));
        arguments
    }
}
