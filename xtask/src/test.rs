//! Runs the tests on clusters that live for as long as they do.

use std::ffi::OsString;

use anyhow::{Result, anyhow};

use crate::{
    cluster::{Choice, Cluster},
    process::{self, Run},
};

/// These tests each need a whole cluster and mostly wait, so each group gets one of its own.
const LANES: [&[&str]; 2] = [&["conformance::", "gitops::"], &["corpus_cluster::", "olm::"]];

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
        return test(&Cluster::for_tests(choice)?, &[], arguments.to_vec());
    }
    // These need no cluster. They go first, so that the output ends with a lane's failures.
    for targets in ["--lib", "--doc"] {
        process::command(process::cargo_path()).args(["test", "--workspace", "--offline", "--quiet", targets]).run()?;
    }
    let rest = LANES.concat().into_iter().flat_map(|group| ["--skip", group]).collect();
    let lanes = LANES.map(<[_]>::to_vec).into_iter().chain([rest]);
    let lanes = lanes.map(|filters| Ok((Cluster::for_tests(choice)?, filters))).collect::<Result<Vec<_>>>()?;
    std::thread::scope(|scope| {
        let running: Vec<_> = lanes
            .into_iter()
            .map(|(cluster, filters)| {
                scope.spawn(move || test(&cluster, &["--test", "all"], filters.into_iter().map(Into::into).collect()))
            })
            .collect();
        let results: Vec<_> =
            running.into_iter().map(|lane| lane.join().unwrap_or_else(|_| Err(anyhow!("a lane panicked")))).collect();
        results.into_iter().collect()
    })
}
