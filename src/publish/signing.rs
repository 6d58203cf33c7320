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
        .output()
        .with_context(|| format!("cannot run {program}: install it, or publish unsigned"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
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

pub fn cosign(image: &str, key: &str, options: &Options) -> Result<()> {
    let mut command = Command::new("cosign");
    command
        .args(["sign", "--yes"])
        .arg(format!("--key={key}"))
        .args(options.plain_http.then_some("--allow-http-registry"));
    command.args(options.ca_file.iter().map(|file| format!("--registry-cacert={}", file.display())));
    run(command.args(&options.cosign_arg).arg(image)).map(drop)
}
