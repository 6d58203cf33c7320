//! Runs the tests on clusters that live for as long as they do.

use std::ffi::OsString;

use anyhow::{Result, anyhow};

use crate::{
    cluster::{Choice, Cluster},
    process::{self, Run},
    real_operators,
};

/// These tests each need a whole cluster and mostly wait, so each group gets one of its own.
const LANES: [&[&str]; 2] = [&["conformance::", "gitops::"], &["corpus_cluster::", "olm::"]];
/// These compare the whole cluster, so they too have one of their own, which alone gets their images.
const REAL_OPERATORS: &str = "real_operators::";

pub fn run(choice: &Choice, full: bool, arguments: &[OsString]) -> Result<()> {
    process::build(&["--all-targets"])?;
    let test = |cluster: &Cluster, targets: &[&str], arguments: Vec<OsString>| {
        let mut cargo = cluster.command(process::cargo_path());
        cargo
            .args(["test", "--workspace", "--offline", "--no-fail-fast"])
            .args(targets)
            .arg("--")
            .args(arguments)
            .env("RUST_TEST_THREADS", "4")
            .envs(full.then_some(("DUNNAGE_TEST_FULL", "1")))
            .run()
    };
    if choice.is_given() || !arguments.is_empty() {
        let mut cluster = Cluster::for_tests(choice)?;
        if arguments.is_empty() || arguments.iter().any(|word| word.to_string_lossy().contains("real_operators")) {
            real_operators::load(&mut cluster)?;
        }
        return test(&cluster, &[], arguments.to_vec());
    }
    // These need no cluster. They go first, so that the output ends with a lane's failures.
    for targets in ["--lib", "--doc"] {
        process::command(process::cargo_path()).args(["test", "--workspace", "--offline", "--quiet", targets]).run()?;
    }
    let rest = LANES.concat().into_iter().chain([REAL_OPERATORS]).flat_map(|group| ["--skip", group]).collect();
    let lanes = LANES.map(<[_]>::to_vec).into_iter().chain([rest]);
    let lanes = lanes.map(|filters| Ok((Cluster::for_tests(choice)?, filters))).collect::<Result<Vec<_>>>()?;
    std::thread::scope(|scope| {
        let mut running: Vec<_> = lanes
            .into_iter()
            .map(|(cluster, filters)| {
                scope.spawn(move || test(&cluster, &["--test", "all"], filters.into_iter().map(Into::into).collect()))
            })
            .collect();
        // It is the shortest lane, so the others do not wait for its cluster and its images.
        running.push(scope.spawn(|| {
            let mut cluster = Cluster::for_tests(choice)?;
            real_operators::load(&mut cluster)?;
            test(&cluster, &["--test", "all"], vec![REAL_OPERATORS.into()])
        }));
        let results: Vec<_> =
            running.into_iter().map(|lane| lane.join().unwrap_or_else(|_| Err(anyhow!("a lane panicked")))).collect();
        results.into_iter().collect()
    })
}

pub fn interrupt(choice: &Choice, rounds: usize) -> Result<()> {
    process::build(&["--all-targets"])?;
    let cluster = Cluster::for_tests(choice)?;
    let mut cargo = cluster.command(process::cargo_path());
    cargo.args(["test", "--workspace", "--offline", "--test", "all", "--", "--nocapture", "removal_interruptions::"]);
    cargo.env("DUNNAGE_TEST_ROUNDS", rounds.to_string()).run()
}
