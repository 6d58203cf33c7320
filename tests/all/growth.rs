//! No command scans all of an input for each part of it. `cargo xtask bench growth` has the exact figures.

#[path = "../../xtask/src/bench/axes.rs"]
mod axes;

use self::axes::{AXES, Axis};
use crate::support::{Workspace, is_left_to_full_run};

/// CPU time, which a busy machine changes little.
fn seconds(axis: &Axis, count: usize, line: &str) -> f64 {
    let workspace = Workspace::new();
    (axis.files)(count).into_iter().for_each(|(path, text)| workspace.write_exactly(&path, text));
    workspace.ok(&format!("/usr/bin/time --format=%U --output=time {} {line}", env!("CARGO_BIN_EXE_dunnage")));
    workspace.read("time").trim().parse().unwrap()
}

#[test]
fn ten_times_the_input_costs_far_less_than_a_hundred_times_the_time() {
    if is_left_to_full_run() {
        return;
    }
    let mut steep = Vec::new();
    for (axis, line) in AXES.iter().flat_map(|axis| axis.commands.iter().map(move |line| (axis, line))) {
        let [small, large] = [axis.count, 10 * axis.count].map(|count| seconds(axis, count, line));
        if large > 20.0 * small.max(0.05) {
            steep.push(format!("`{line}` of {}: {small} s, and then {large} s", axis.name));
        }
    }
    assert!(steep.is_empty(), "{}", steep.join("\n"));
}
