//! Images made from this machine's programs, so that the cluster needs no registry.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::process::Run;

pub const PAUSE: &str = "localhost/pause:1";
/// The chart's hook names these two. As in the real ones, BusyBox is static and kubectl has no shell.
const BUSYBOX: &str = "docker.io/library/busybox:1.37.0-musl";
const KUBECTL: &str = "registry.k8s.io/kubectl:v1.34.3";
const OPERATOR: [&str; 2] = ["registry.example/widget-operator:0.1.0", "registry.example/widget-operator:0.2.0"];

pub type Layer = tar::Builder<Vec<u8>>;

pub fn add(archive: &mut tar::Builder<impl std::io::Write>, path: &str, content: &[u8]) -> Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o755);
    Ok(archive.append_data(&mut header, path.trim_start_matches('/'), content)?)
}

fn save(path: PathBuf, names: &[&str], layer: Layer) -> Result<PathBuf> {
    save_with(path, names, layer, json!({"Cmd": ["/bin/sleep", "2147483647"]}))
}

/// `process` says what a container runs, and as whom.
pub fn save_with(path: PathBuf, names: &[&str], layer: Layer, mut process: Value) -> Result<PathBuf> {
    process["Env"] = json!(["PATH=/usr/local/bin:/bin"]);
    let layer = layer.into_inner()?;
    let digest: String = Sha256::digest(&layer).iter().map(|byte| format!("{byte:02x}")).collect();
    let config = json!({
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "os": "linux",
        "config": process,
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

/// The paths of the libraries that these files link.
pub fn libraries(files: &[impl AsRef<OsStr>]) -> Result<BTreeSet<String>> {
    // ldd fails on a static program. It also omits the loader of one that links nothing else, as kubectl does, so the
    // shell's are added.
    let output = Command::new("ldd").arg("/bin/sh").args(files).output().context("cannot run ldd")?;
    let linked = String::from_utf8(output.stdout)?;
    Ok(linked.split_whitespace().filter(|word| word.starts_with('/') && !word.ends_with(':')).map(Into::into).collect())
}

/// A program at `place`, with the libraries that it links.
pub fn program_layer(path: &Path, place: &str) -> Result<Layer> {
    let mut layer = Layer::new(Vec::new());
    add(&mut layer, place, &std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)?;
    for library in libraries(&[path])?.iter().filter(|library| !library.contains("..")) {
        add(&mut layer, library, &std::fs::read(library)?)?;
    }
    Ok(layer)
}

fn program(folder: &Path, path: &Path, name: &str, references: &[&str]) -> Result<PathBuf> {
    save(folder.join(format!("{name}.tar")), references, program_layer(path, &format!("usr/local/bin/{name}"))?)
}

pub fn kubectl(folder: &Path, path: &Path) -> Result<PathBuf> {
    program(folder, path, "kubectl", &[KUBECTL])
}

pub fn operator(folder: &Path) -> Result<PathBuf> {
    program(folder, &crate::process::target()?.join("debug/widget-operator"), "widget-operator", &OPERATOR)
}
