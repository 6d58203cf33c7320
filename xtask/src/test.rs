//! Runs the tests on clusters that live for as long as they do.

use std::ffi::OsString;

use anyhow::{Result, anyhow};

use crate::{
    cluster::{Choice, Cluster},
    process::{self, Run},
    real_operators,
};

/// Many of these tests need a whole cluster and mostly wait, so each group gets one of its own.
const LANES: [&[&str]; 2] =
    [&["conformance::", "gitops::"], &["corpus_cluster::", "olm::", "removal_faults::", "scan::pasting"]];
/// These compare the whole cluster, and need further images. They get a new one once the shortest lane has ended.
const REAL_OPERATORS: &str = "real_operators::";
const SHORTEST_LANE: usize = 1;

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
        let run_lane = move |index: usize, cluster: Cluster, filters: Vec<&str>| {
            let result = test(&cluster, &["--test", "all"], filters.into_iter().map(Into::into).collect());
            drop(cluster);
            if index != SHORTEST_LANE {
                return result;
            }
            let mut cluster = Cluster::for_tests(choice)?;
            real_operators::load(&mut cluster)?;
            result.and(test(&cluster, &["--test", "all"], vec![REAL_OPERATORS.into()]))
        };
        let lanes = lanes.into_iter().enumerate();
        let running: Vec<_> =
            lanes.map(|(index, (cluster, filters))| scope.spawn(move || run_lane(index, cluster, filters))).collect();
        let results: Vec<_> =
            running.into_iter().map(|lane| lane.join().unwrap_or_else(|_| Err(anyhow!("a lane panicked")))).collect();
        results.into_iter().collect()
    })
}

/// Runs seeded tests for more rounds than CI has time for.
pub fn repeat(choice: &Choice, tests: &str, rounds: usize) -> Result<()> {
    process::build(&["--all-targets"])?;
    let cluster = Cluster::for_tests(choice)?;
    let mut cargo = cluster.command(process::cargo_path());
    cargo.args(["test", "--workspace", "--offline", "--test", "all", "--", "--nocapture", tests]);
    cargo.env("DUNNAGE_TEST_ROUNDS", rounds.to_string()).run()
}
