//! A release's archive is where `cargo binstall` looks for it.
#![cfg(target_os = "linux")]

use crate::support::{Output, Workspace, project};

#[test]
fn the_archive_has_the_name_and_layout_that_the_manifest_promises_binstall() {
    let workspace = Workspace::new();
    let manifest: toml_edit::DocumentMut = std::fs::read_to_string(project("Cargo.toml")).unwrap().parse().unwrap();
    let target = Output::of(std::process::Command::new("rustc").args(["--print", "host-tuple"])).ok().stdout;
    let variables = [
        ("repo", "repository"),
        ("name", "dunnage"),
        ("bin", "dunnage"),
        ("binary-ext", ""),
        ("version", env!("CARGO_PKG_VERSION")),
        ("target", target.trim()),
    ];
    let expand = |key: &str| {
        let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap().to_owned();
        variables.iter().fold(template, |text, (name, value)| text.replace(&format!("{{ {name} }}"), value))
    };
    // Packing a debug build takes long, so a script stands in that passes its arguments on.
    workspace.write_exactly("built", format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_dunnage")));
    workspace.ok("chmod +x built");
    let release = workspace.path(concat!("repository/releases/download/v", env!("CARGO_PKG_VERSION")));
    Output::of(std::process::Command::new(project(".ci/dist")).arg(&release).arg(workspace.path("built"))).ok();

    let archive = expand("pkg-url");
    workspace.ok(&format!("tar -xzf {archive}"));
    assert_eq!(workspace.read(&expand("bin-dir")), workspace.read("built"));
    workspace.ok(&format!("test -x {}", expand("bin-dir")));
    workspace.ok(&format!("tar -tzf {archive}")).says("/LICENSE").says("/man/dunnage-uninstall.1");
    let checksums = workspace.path(&format!("{archive}.sha256"));
    Output::of(workspace.command("sha256sum --check").arg(checksums).current_dir(release)).ok().says("OK");
}
