//! Other people's operators, really running on a busy cluster. `docs/testing.md` says what each run asserts.

mod bystanders;
mod listing;
mod operators;
mod record;
mod restore;
mod scan;
mod score;

use self::{
    bystanders::Wave,
    listing::Listing,
    operators::Operator,
    record::Record,
    restore::{Restorer, restore},
    score::{Listings, Score},
};
use crate::support::{Helm, Sandbox, next_second};

#[derive(Clone, Copy, PartialEq)]
enum Tracking {
    Off,
    On,
}

impl Tracking {
    fn chosen() -> Vec<Self> {
        match std::env::var("DUNNAGE_TEST_TRACKING").as_deref() {
            Ok("off") => vec![Self::Off],
            Ok("on") => vec![Self::On],
            Ok(other) => panic!("DUNNAGE_TEST_TRACKING is `{other}`, not `on` or `off`"),
            Err(_) => vec![Self::Off, Self::On],
        }
    }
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
    let mut has_passed = true;
    let mut runs = Tracking::chosen().into_iter().peekable();
    while let Some(tracking) = runs.next() {
        let before = Listing::settled(&sandbox);
        let faults = run(&sandbox, operator, &neighbours, tracking, &before).faults();
        print!("{faults}");
        has_passed &= faults.is_empty();
        if runs.peek().is_some() {
            restore(&sandbox, &before);
        }
    }
    assert!(has_passed, "the faults are above");
}

fn run(
    sandbox: &Sandbox,
    operator: &Operator,
    neighbours: &[&Operator],
    tracking: Tracking,
    before: &Listing,
) -> Score {
    let record = Record::new(operator, tracking);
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
    scan::assert_quiet(sandbox);

    let output = operator.uninstall(sandbox);
    let after = Listing::of(sandbox);
    record.cluster(sandbox, "after");

    let listings = Listings { before, working: &working, busy: &busy, after: &after };
    let score = Score::new(operator, tracking, &listings, &output);
    record.results(&output, &score);
    score.print_row();
    score
}
