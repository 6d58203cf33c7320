//! Other people's operators, really running on a busy cluster. `docs/testing.md` says what each run asserts.

mod bystanders;
mod listing;
mod operators;
mod record;
mod score;

use self::{
    bystanders::Wave,
    listing::{Listing, Restorer},
    operators::Operator,
    record::Record,
    score::{Listings, Score},
};
use crate::support::{Helm, Sandbox, next_second};

#[derive(Clone, Copy, PartialEq)]
enum Tracking {
    Off,
    On,
}

#[test]
fn dask() {
    check(&operators::DASK);
}

#[test]
fn prometheus() {
    check(&operators::PROMETHEUS);
}

#[test]
fn keda() {
    check(&operators::KEDA);
}

#[test]
fn gatekeeper() {
    check(&operators::GATEKEEPER);
}

#[test]
fn secondary_scheduler() {
    check(&operators::SECONDARY_SCHEDULER);
}

fn check(operator: &Operator) {
    if !operator.is_given() {
        return;
    }
    let Some(sandbox) = Sandbox::alone(Helm::Four) else { return };
    let _restorer = Restorer::new(&sandbox);
    let neighbours = operator.neighbours();
    bystanders::create_namespaces(&sandbox);
    neighbours.iter().chain([&operator]).for_each(|each| each.prepare(&sandbox));
    bystanders::plant(&sandbox, operator, Wave::Old);
    if let Some(older) = neighbours.first() {
        older.install_with_helm(&sandbox);
    }
    let faults = [Tracking::Off, Tracking::On].map(|tracking| run(&sandbox, operator, &neighbours, tracking).faults());
    assert!(faults.iter().all(String::is_empty), "{}", faults.concat());
}

fn run(sandbox: &Sandbox, operator: &Operator, neighbours: &[&Operator], tracking: Tracking) -> Score {
    let record = Record::new(operator, tracking);
    let restorer = Restorer::new(sandbox);
    record.cluster(sandbox, "before");
    next_second();

    operator.install(sandbox, tracking);
    operator.put_to_work(sandbox);
    let working = Listing::settled(sandbox);

    // What is younger than the release cannot be told from its own objects by age.
    bystanders::plant(sandbox, operator, Wave::Young);
    bystanders::copy(sandbox, operator.object_to_copy);
    if let Some(younger) = neighbours.get(1) {
        younger.install_with_helm(sandbox);
    }
    neighbours.iter().for_each(|neighbour| neighbour.put_to_work(sandbox));
    let busy = Listing::settled(sandbox);
    record.cluster(sandbox, "running");

    let output = operator.uninstall(sandbox);
    let after = Listing::of(sandbox);
    record.cluster(sandbox, "after");

    let listings = Listings { before: &restorer.listing, working: &working, busy: &busy, after: &after };
    let score = Score::new(operator, tracking, &listings, &output);
    record.results(&output, &score);
    score.print_row();
    score
}
