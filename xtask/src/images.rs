//! Images made from this machine's programs, so that the cluster needs no registry.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::process::Run;

pub const PAUSE: &str = "localhost/pause:1";
/// The chart's hook names these two. As in the real ones, BusyBox is static and kubectl has no shell.
const BUSYBOX: &str = "docker.io/library/busybox:1.37.0-musl";
const KUBECTL: &str = "registry.k8s.io/kubectl:v1.34.3";
const OPERATOR: [&str; 2] = ["registry.example/widget-operator:0.1.0", "registry.example/widget-operator:0.2.0"];

type Layer = tar::Builder<Vec<u8>>;

fn add(archive: &mut tar::Builder<impl std::io::Write>, path: &str, content: &[u8]) -> Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o755);
    Ok(archive.append_data(&mut header, path.trim_start_matches('/'), content)?)
}

fn save(path: PathBuf, names: &[&str], layer: Layer) -> Result<PathBuf> {
    let layer = layer.into_inner()?;
    let digest: String = Sha256::digest(&layer).iter().map(|byte| format!("{byte:02x}")).collect();
    let config = json!({
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin:/bin"], "Cmd": ["/bin/sleep", "2147483647"]},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
    });
    let mut archive = tar::Builder::new(File::create(&path)?);
    add(&mut archive, "layer.tar", &layer)?;
    add(&mut archive, "config.json", config.to_string().as_bytes())?;
    add(
        &mut archive,
        "manifest.json",
        json!([{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]).to_string().as_bytes(),
    )?;
    archive.finish()?;
    Ok(path)
}

pub fn busybox(folder: &Path) -> Result<PathBuf> {
    let mut layer = Layer::new(Vec::new());
    add(&mut layer, "bin/busybox", &std::fs::read("/bin/busybox")?)?;
    for applet in Command::new("/bin/busybox").arg("--list").read()?.lines().filter(|applet| *applet != "busybox") {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        header.set_mode(0o777);
        layer.append_link(&mut header, format!("bin/{applet}"), "busybox")?;
    }
    save(folder.join("busybox.tar"), &[PAUSE, BUSYBOX], layer)
}

/// A program in `/usr/local/bin`, with the libraries that it links.
fn program(folder: &Path, path: &Path, name: &str, references: &[&str]) -> Result<PathBuf> {
    let mut layer = Layer::new(Vec::new());
    add(&mut layer, &format!("usr/local/bin/{name}"), &std::fs::read(path)?)?;
    // ldd omits the loader of a program that links nothing else, as kubectl does, so the shell's are added.
    let linked =
        Command::new("ldd").arg(path).read().unwrap_or_default() + &Command::new("ldd").arg("/bin/sh").read()?;
    for library in linked.split_whitespace().filter(|word| word.starts_with('/') && !word.contains("..")) {
        add(&mut layer, library, &std::fs::read(library)?)?;
    }
    save(folder.join(format!("{name}.tar")), references, layer)
}

pub fn kubectl(folder: &Path, path: &Path) -> Result<PathBuf> {
    program(folder, path, "kubectl", &[KUBECTL])
}

pub fn operator(folder: &Path) -> Result<PathBuf> {
    program(folder, &crate::process::target()?.join("debug/widget-operator"), "widget-operator", &OPERATOR)
}
