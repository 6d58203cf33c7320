//! Signatures, by the tools that users verify with.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Options, archive::PackedChart};
use crate::object::{digest, yaml};

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    // It may ask for a passphrase.
    let output = command
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {program}: install it, or publish unsigned"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({}): fix what it says above, and run this again",
        output.status
    );
    Ok(output.stdout)
}

/// What `helm verify` reads. `helm package --sign` would pack the chart anew, with other bytes.
pub fn provenance(chart: &PackedChart, key: &str) -> Result<Vec<u8>> {
    let files = json!({"files": {chart.file_name(): format!("sha256:{}", digest::sha256(&chart.bytes))}});
    let message = tempfile::NamedTempFile::new()?;
    std::fs::write(&message, format!("{}\n...\n{}", yaml::write(&chart.metadata)?, yaml::write(&files)?))?;
    run(Command::new("gpg")
        .args(["--clearsign", "--digest-algo=SHA512", "--output=-"])
        .arg(format!("--local-user={key}"))
        .arg(message.path()))
}

/// Whether an argument of `cosign sign` asks for a transparency log.
fn asks_for_a_log(argument: &str) -> bool {
    let (flag, value) = argument.split_once('=').unwrap_or((argument, "true"));
    matches!(flag, "--rekor-url" | "--signing-config")
        || (matches!(flag, "--tlog-upload" | "--use-signing-config") && value == "true")
}

/// In one run, so that a password is asked for once.
pub fn cosign(images: &[String], key: &str, options: &Options) -> Result<()> {
    let mut command = Command::new("cosign");
    command.arg("sign").arg(format!("--key={key}")).args(options.plain_http.then_some("--allow-http-registry"));
    if options.cosign_arg.iter().any(|argument| asks_for_a_log(argument)) {
        command.arg("--yes");
    } else {
        // The log is public and permanent. The second setting is a variable, since cosign 2 refuses the flag.
        command.arg("--tlog-upload=false").env("COSIGN_USE_SIGNING_CONFIG", "false");
    }
    command.args(options.ca_file.iter().map(|file| format!("--registry-cacert={}", file.display())));
    run(command.args(&options.cosign_arg).args(images)).map(drop)
}
