//! Input past a limit is refused by that limit's name, within 1 GiB, and leaves nothing behind. Streams that
//! cannot be written or would never end get an error too.

// These need `prlimit` and `/dev/full`.
#![cfg(target_os = "linux")]

use std::{fs, io::Read, process::Stdio};

use flate2::{Compression, write::GzEncoder};

use crate::support::{Output, Workspace};

const SIZE: &str = "past the limit of 100 MiB for the whole input";
const NODES: &str = "past the limit of 3000000 YAML nodes for the whole input";

#[track_caller]
fn assert_refused(workspace: &Workspace, line: &str, limit: &str) -> Output {
    let temporary = workspace.path("tmp");
    fs::create_dir_all(&temporary).unwrap();
    let capped = format!("prlimit --data={} {} {line}", 1 << 30, env!("CARGO_BIN_EXE_dunnage"));
    let output = Output::of(workspace.command(&capped).env("TMPDIR", &temporary)).refuses(limit);
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0, "`{line}` left temporary files");
    assert!(!workspace.path("out").exists(), "`{line}` wrote output");
    output
}

fn write_zeros(workspace: &Workspace, path: &str, mebibytes: u64) {
    fs::File::create(workspace.path(path)).unwrap().set_len(mebibytes << 20).unwrap();
}

/// Under 8 kB, and just under the limit on one file's aliases.
fn expanding(name: &str) -> String {
    let (row, rows) = ("{a: {b: c}},".repeat(100), "*row,".repeat(1300));
    format!("apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: {name}}}\nrow: &row [{row}]\nrows: [{rows}]\n")
}

#[test]
fn a_chart_archive_is_refused_as_it_expands() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let packed = GzEncoder::new(fs::File::create(workspace.path("big.tgz")).unwrap(), Compression::fast());
    let mut archive = tar::Builder::new(packed);
    for number in 0..30 {
        let mut header = tar::Header::new_gnu();
        header.set_size(4 << 20);
        archive.append_data(&mut header, format!("big/files/{number}"), std::io::repeat(0).take(4 << 20)).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap();
    assert_refused(&workspace, "check big.tgz", SIZE).says("big.tgz");
    assert_refused(&workspace, "import big.tgz --out out", SIZE);
}

#[test]
fn a_sparse_file_in_an_archive_counts_in_full() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.write("big/Chart.yaml", "{apiVersion: v2, name: big, version: 1.0.0}");
    write_zeros(&workspace, "big/values.yaml", 4000);
    workspace.ok("tar --create --sparse --gzip --file big.tgz big");
    assert_refused(&workspace, "check big.tgz", SIZE);
}

#[test]
fn a_chart_in_a_folder_has_the_limit_too_but_for_what_helm_ignores() {
    let Some(workspace) = Workspace::with_helm() else { return };
    crate::support::charts::chart(&workspace, "big", &[("templates/a.yaml", &crate::support::charts::secret("a", ""))]);
    fs::create_dir(workspace.path("big/data")).unwrap();
    (0..30).for_each(|number| write_zeros(&workspace, &format!("big/data/{number}"), 4));
    assert_refused(&workspace, "check big", SIZE).says("the chart in");
    workspace.write("big/.helmignore", "# Not shipped\r\ndata/\r\n");
    workspace.run("dunnage check big").never_says(SIZE);
}

#[test]
fn the_files_of_a_folder_share_one_limit() {
    let workspace = Workspace::new();
    (0..60).for_each(|number| workspace.write(&format!("all/{number:02}.yaml"), expanding(&format!("t{number}"))));
    assert_refused(&workspace, "check all", NODES).says("all/04.yaml:");
}

#[test]
fn the_files_that_a_spec_names_share_one_limit_which_is_reported_once() {
    let workspace = Workspace::new();
    write_zeros(&workspace, "large.png", 60);
    workspace.spec("dunnage", "chart: {files: {files/a: large.png, files/b: large.png, files/c: large.png}}");
    let output = assert_refused(&workspace, "generate --out out", SIZE);
    assert_eq!(output.stderr.matches(SIZE).count(), 1, "{}", output.stderr);
    workspace.spec("dunnage", "{chart: {files: {files/a: large.png}}, listing: {icon: large.png}}");
    assert_refused(&workspace, "generate --out out", SIZE).says("listing.icon");
    workspace.spec("dunnage", "chart: {files: {files/a: /dev/zero}}");
    assert_refused(&workspace, "generate --out out", SIZE);
}

#[test]
fn files_of_values_share_one_limit() {
    let workspace = Workspace::new();
    workspace.spec("dunnage", "");
    write_zeros(&workspace, "values.yaml", 60);
    assert_refused(&workspace, "check --values values.yaml --values values.yaml", SIZE).says("values.yaml");
}

#[test]
fn a_full_or_closed_standard_output_is_an_error() {
    let workspace = Workspace::new();
    workspace.spec("dunnage", "");
    let full = || Stdio::from(fs::File::create("/dev/full").unwrap());
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for line in ["schema", "manual", "completions bash", "check --rules", "images", "images -o json"] {
        for stdout in [full(), closed()] {
            let mut command = workspace.command(&format!("dunnage {line}"));
            Output::of(command.stdout(stdout)).refuses("cannot be written to standard output");
        }
    }
    Output::of(workspace.command("dunnage check absent.yaml").stderr(full())).exits(1);
}

#[test]
fn a_named_pipe_in_a_folder_is_named_and_not_waited_for() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("a", "");
    workspace.ok("mkfifo a/chart/templates/pipe.yaml");
    for line in ["generate -f a.yaml --out a --check", "check a.yaml --against a/chart"] {
        let bounded = format!("timeout 60 {} {line}", env!("CARGO_BIN_EXE_dunnage"));
        workspace.run(&bounded).refuses("pipe.yaml");
    }
}
