//! The shape of `src/`: imports point one way, `ownership` is pure, and clap stays in `cli`.

mod imports;
mod modules;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
    sync::LazyLock,
};

use self::imports::{Import, Origin};

const IMPURE_CRATES: [&str; 4] = ["kube", "k8s_openapi", "tokio", "clap"];
const IMPURE_MODULES: [&str; 5] = ["cluster", "installer", "ops", "stored", "cli"];

/// Between the direct children of one folder: from, to, and an import that shows it.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, String>>;

static IMPORTS: LazyLock<BTreeSet<Import>> = LazyLock::new(|| imports::under(&sources()));

fn sources() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

#[test]
fn imports_run_in_no_circle() {
    let found = circles(&IMPORTS);
    assert!(found.is_empty(), "move what both sides need below them:\n{}", found.join("\n"));
}

#[test]
fn ownership_is_pure() {
    assert!(sources().join("ownership/mod.rs").is_file(), "src/ownership is missing, so this test would prove nothing");
    let found = impurities(&IMPORTS);
    assert!(found.is_empty(), "ownership takes data and gives data:\n{}", found.join("\n"));
}

#[test]
fn clap_stays_in_cli() {
    let found = stray_clap(&IMPORTS);
    assert!(
        found.is_empty(),
        "declare the arguments in cli, and convert them to a plain struct:\n{}",
        found.join("\n")
    );
}

/// Whether the file is that top-level module, or a part of it.
fn is_in(file: &str, module: &str) -> bool {
    file.strip_prefix(module).is_some_and(|rest| rest == ".rs" || rest.starts_with('/'))
}

fn impurities(imports: &BTreeSet<Import>) -> Vec<String> {
    let mut found = BTreeSet::new();
    for Import { file, origin } in imports.iter().filter(|import| is_in(&import.file, "ownership")) {
        let (name, is_impure) = match origin {
            Origin::Crate(name) => (name, IMPURE_CRATES.contains(&name.as_str())),
            Origin::File(path) | Origin::Through(path) => {
                (path, IMPURE_MODULES.iter().any(|module| is_in(path, module)))
            }
        };
        if is_impure {
            found.insert(format!("{file} uses {name}"));
        }
    }
    found.into_iter().collect()
}

fn stray_clap(imports: &BTreeSet<Import>) -> Vec<String> {
    let mut found = Vec::new();
    for Import { file, origin } in imports.iter().filter(|import| !is_in(&import.file, "cli")) {
        if let Origin::Crate(name) = origin
            && ["clap", "clap_complete", "clap_mangen"].contains(&name.as_str())
        {
            found.push(format!("{file} uses {name}"));
        }
    }
    found
}

/// The shortest circle through each child of each folder, once.
fn circles(imports: &BTreeSet<Import>) -> Vec<String> {
    let mut found = Vec::new();
    for graph in graphs(imports).values() {
        let mut reported = BTreeSet::new();
        for circle in graph.keys().filter_map(|start| shortest_circle(graph, start)) {
            if reported.insert(BTreeSet::from_iter(circle.clone())) {
                let steps: Vec<_> = circle.windows(2).map(|pair| graph[pair[0]][pair[1]].as_str()).collect();
                found.push(steps.join(", "));
            }
        }
    }
    found
}

/// By folder. An import is an edge in the deepest folder that holds both of its files.
fn graphs(imports: &BTreeSet<Import>) -> BTreeMap<Vec<&str>, Graph<'_>> {
    let mut graphs = BTreeMap::<_, Graph>::new();
    for Import { file, origin } in imports {
        let Origin::File(target) = origin else { continue };
        let (from, to): (Vec<_>, Vec<_>) = (file.split('/').collect(), target.split('/').collect());
        let Some(depth) = from.iter().zip(&to).position(|(ours, theirs)| ours != theirs) else { continue };
        if ["mod.rs", "lib.rs"].contains(&to[depth]) {
            continue;
        }
        // `name.rs` and the folder `name` are one module.
        let [from_child, to_child] = [from[depth], to[depth]].map(|child| child.trim_end_matches(".rs"));
        if from_child != to_child {
            let edges = graphs.entry(from[..depth].to_vec()).or_default().entry(from_child).or_default();
            edges.entry(to_child).or_insert_with(|| format!("{file} uses {target}"));
        }
    }
    graphs
}

/// It begins and ends with `start`.
fn shortest_circle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut paths, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(path) = paths.pop_front() {
        for &next in graph.get(path[path.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&path[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                paths.push_back(longer);
            }
        }
    }
    None
}

fn imports_of(tree: &[(&str, &str)]) -> BTreeSet<Import> {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in tree {
        let path = folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    imports::under(folder.path())
}

#[test]
fn circles_are_found_through_reexports_globs_and_macros() {
    let imports = imports_of(&[
        ("lib.rs", "mod a; mod b; mod c; pub use self::b::Thing as Renamed;"),
        ("a.rs", "use crate::Renamed; pub fn name() {}"),
        ("b/mod.rs", "mod inner; pub use inner::*;"),
        ("b/inner.rs", r#"pub struct Thing; fn show() { println!("{}", [crate::a::name()]); }"#),
        ("c/mod.rs", "mod x; mod y; mod z; use self::z::Z;"),
        ("c/x.rs", "use super::{y::{self}}; pub struct X;"),
        ("c/y.rs", "fn make() -> super::Z { loop {} }"),
        ("c/z.rs", "pub struct Z; mod inline { use super::super::x::X; }"),
    ]);
    let expected =
        ["a.rs uses b/inner.rs, b/inner.rs uses a.rs", "c/x.rs uses c/y.rs, c/y.rs uses c/z.rs, c/z.rs uses c/x.rs"];
    assert_eq!(circles(&imports), expected);
}

#[test]
fn an_enclosing_folder_a_test_and_a_string_make_no_circle() {
    let imports = imports_of(&[
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "mod child; pub struct Shared; use self::child::Child; use crate::b::B;"),
        ("a/child.rs", "pub struct Child(super::Shared);"),
        (
            "b/mod.rs",
            r#"pub struct B; fn f() { panic!("crate::a"); } #[cfg(test)] mod t { use crate::a; } #[cfg(test)] mod u;"#,
        ),
        ("b/u.rs", "use crate::a::Shared;"),
    ]);
    assert_eq!(circles(&imports), [""; 0]);
}

#[test]
fn forbidden_uses_are_found_however_they_are_written() {
    let imports = imports_of(&[
        ("lib.rs", "mod cli; mod cluster; mod data; mod ownership; pub use cli::run;"),
        ("cli.rs", "use clap::Parser; pub fn run() {}"),
        ("cluster.rs", "pub use crate::data::Id;"),
        ("data.rs", "pub use kube::Api; #[derive(Clone, clap::Args)] pub struct Id;"),
        ("ownership/mod.rs", "use crate::{cluster::Id, data::Api}; #[tokio::main] async fn f() { crate::run() }"),
    ]);
    let expected = ["cli.rs", "cluster.rs", "kube", "tokio"].map(|name| format!("ownership/mod.rs uses {name}"));
    assert_eq!(impurities(&imports), expected);
    assert_eq!(stray_clap(&imports), ["data.rs uses clap"]);
}
