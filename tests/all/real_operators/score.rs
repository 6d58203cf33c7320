//! An uninstall's report, held against what kubectl saw.

use std::io::Write;

use serde_json::Value;

use super::{
    Tracking,
    listing::{Listing, Object},
    operators::Operator,
};
use crate::support::{Output, items};

const MOST_FALSE_SUSPECTS: usize = 3;
const HEADER: &str = "| operator | tracking | made | removed | reported as left | unreported | bystanders lost | false suspects | verdict |";

pub struct Listings<'a> {
    pub before: &'a Listing,
    /// Only the install and the operator's resources lie between `before` and this.
    pub working: &'a Listing,
    /// Only bystanders and neighbours lie between `working` and this.
    pub busy: &'a Listing,
    pub after: &'a Listing,
}

pub struct Score {
    operator: &'static str,
    tracking: Tracking,
    /// Each with a description.
    pub made: Vec<String>,
    reported: Vec<String>,
    unreported: Vec<String>,
    lost: Vec<String>,
    false_suspects: Vec<String>,
    verdict: String,
    /// Why there is no report.
    error: Option<String>,
}

impl Listings<'_> {
    fn find(&self, uid: &str) -> Option<&Object> {
        [self.busy, self.after, self.working].into_iter().find_map(|listing| listing.get(uid))
    }

    /// A new object is what its owner is. Without one, the time of its first appearance tells.
    fn is_bystander(&self, object: &Object) -> bool {
        let is_in = |listing: &Listing| listing.get(&object.uid).is_some();
        is_in(self.before)
            || match object.owners.iter().find_map(|owner| self.find(owner)) {
                Some(owner) => self.is_bystander(owner),
                None => is_in(self.busy) && !is_in(self.working),
            }
    }

    fn describe(&self, object: &Object) -> String {
        let owners: Vec<_> = object.owners.iter().filter_map(|uid| self.find(uid)).map(Object::to_string).collect();
        let Object { field_managers, labels, .. } = object;
        format!("{object}: field managers [{field_managers}], owners [{}], labels {labels}", owners.join(", "))
    }
}

impl Score {
    pub fn new(operator: &Operator, tracking: Tracking, listings: &Listings, output: &Output) -> Self {
        let report: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let line_of = |object: &Object| items(&report["objects"]).iter().find(|line| object.is_named_by(line));
        let outcome = |object: &Object| line_of(object).and_then(|line| line["outcome"].as_str());
        let described = |objects: &[&Object], holds: &dyn Fn(&Object) -> bool| {
            let describe = |object: &&Object| match line_of(object) {
                Some(line) => format!("{} => {} {}", listings.describe(object), line["outcome"], line["reason"]),
                None => listings.describe(object),
            };
            let mut lines: Vec<_> = objects.iter().filter(|object| holds(object)).map(describe).collect();
            lines.sort();
            lines
        };
        let latecomers = listings.after.objects().filter(|object| listings.busy.get(&object.uid).is_none());
        let (bystanders, made): (Vec<_>, Vec<_>) =
            listings.busy.objects().chain(latecomers).partition(|object| listings.is_bystander(object));
        let remains = |object: &Object| listings.after.get(&object.uid).is_some();
        let is_reported_as_left = |object: &Object| outcome(object).is_some_and(|outcome| outcome != "removed");
        let is_lost = |object: &Object| listings.after.get(&object.uid).is_none_or(|now| now.is_being_deleted);
        // The install comes before `busy`, and must not cost a bystander either.
        let gone_early = listings.before.objects().filter(|object| listings.busy.get(&object.uid).is_none());
        let bystanders: Vec<_> = bystanders.into_iter().chain(gone_early).collect();
        let verdict = report["verdict"].as_str();
        Self {
            operator: operator.name,
            tracking,
            made: described(&made, &|_| true),
            reported: described(&made, &|object| remains(object) && is_reported_as_left(object)),
            unreported: described(&made, &|object| remains(object) && !is_reported_as_left(object)),
            lost: described(&bystanders, &is_lost),
            false_suspects: described(&bystanders, &|object| outcome(object) == Some("suspect")),
            verdict: verdict.unwrap_or("none").into(),
            error: verdict.is_none().then(|| format!("{}{}", output.stdout, output.stderr)),
        }
    }

    fn tracking(&self) -> &str {
        if self.tracking == Tracking::On { "on" } else { "off" }
    }

    pub fn print_row(&self) {
        static ONCE: std::sync::Once = std::sync::Once::new();
        // The test harness hides only what the print macros write.
        let print = |line: &str| std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
        ONCE.call_once(|| print(&format!("\n{HEADER}")));
        let [made, reported, unreported, lost, false_suspects] =
            [&self.made, &self.reported, &self.unreported, &self.lost, &self.false_suspects].map(Vec::len);
        let (operator, tracking, verdict) = (self.operator, self.tracking(), &self.verdict);
        let removed = made - reported - unreported;
        print(&format!(
            "| {operator} | {tracking} | {made} | {removed} | {reported} | {unreported} | {lost} | {false_suspects} | {verdict} |"
        ));
    }

    /// Empty if the run has passed.
    pub fn faults(&self) -> String {
        let is_tracked = self.tracking == Tracking::On;
        let faults = [
            (self.error.is_some(), "the uninstall gave no report", self.error.as_slice()),
            (!self.lost.is_empty(), "bystanders are lost", &self.lost),
            (!self.unreported.is_empty(), "these remain, and the report does not say so", &self.unreported),
            (is_tracked && !self.reported.is_empty(), "these remain", &self.reported),
            (self.false_suspects.len() > MOST_FALSE_SUSPECTS, "too many bystanders are suspects", &self.false_suspects),
        ];
        let describe = |(_, fault, lines): (bool, &str, &[String])| {
            format!("\n{} with tracking {}: {fault}:\n  {}\n", self.operator, self.tracking(), lines.join("\n  "))
        };
        faults.into_iter().filter(|(holds, ..)| *holds).map(describe).collect()
    }
}
