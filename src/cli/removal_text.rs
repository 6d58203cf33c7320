//! A removal's plan and report, for people. The JSON form lists every object; these shorten long runs.

use std::collections::{BTreeMap, HashMap};

use super::{
    summary::{self, Concern, SHORT_PLAN},
    terminal::{BAD, DOUBTFUL, FAINT, GOOD, count, paint, table},
};
use crate::{
    object::kinds,
    ownership::{Action, Entry, ObjectName, Outcome, Relation, Report, Rule, Saving, Strength, Verdict},
};

/// How many objects of one kind and reason are named.
const RUN: usize = 8;
/// The same in a plan that has a summary, which should not scroll far away.
const SHORT_RUN: usize = 3;

/// The parts of a plan, in their order.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Remove,
    Keep,
    Leave,
    Decide,
}

impl Section {
    fn of(action: &Action) -> Self {
        match action {
            Action::Delete => Self::Remove,
            Action::Keep(_) => Self::Keep,
            Action::Suspect => Self::Leave,
            Action::Ask(_) => Self::Decide,
        }
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Remove => "Remove",
            Self::Keep => "Keep",
            Self::Leave => "Leave",
            Self::Decide => "Decide",
        }
    }

    fn heading(self, number: usize) -> String {
        match self {
            Self::Remove | Self::Keep => format!("{} {}:\n", self.verb(), count(number, "object")),
            Self::Leave => format!("Leave {} alone, because the evidence is too weak:\n", count(number, "suspect")),
            Self::Decide => format!("Decide on {}:\n", count(number, "object")),
        }
    }
}

fn grade(strength: Strength, rule: Rule) -> String {
    format!("[{}: {}]", strength.word(), rule.name())
}

fn backup(saving: Saving) -> String {
    if saving.objects == 0 {
        return String::new();
    }
    let mut text = format!("A backup of {} is written first.", count(saving.objects, "object"));
    if saving.secrets > 0 {
        let values = if saving.has_values { ", with the release's values" } else { "" };
        text += &format!(" It holds {}{values}, so keep it safe.", count(saving.secrets, "Secret"));
    }
    if saving.volumes > 0 {
        text += &format!("\nThe backup cannot hold the contents of {}.", count(saving.volumes, "volume"));
    }
    if saving.finalized > 0 {
        let resources = count(saving.finalized, "custom resource");
        text += &format!(
            "\nFinalizers will run for {resources}. If they delete anything outside the cluster, the backup cannot \
             bring it back."
        );
    }
    text + "\n"
}

/// The commands that settle the first suspect.
fn settling(report: &Report) -> String {
    let Some((line, remedy)) = report.objects.iter().find_map(|line| Some((line, line.remedy.as_ref()?))) else {
        return String::new();
    };
    let name = ObjectName::of(&line.id).quoted();
    format!(
        "To delete a suspect too, name it: {remedy}\nTo say that it is not the release's, add --exclude {name} instead.\n"
    )
}

fn concern(entry: &Entry) -> Concern {
    let is_hint = entry.evidence.strength() == Strength::Hint;
    let (rank, note) = match entry.action {
        Action::Ask(_) => (0, "needs a flag, see below"),
        Action::Delete if kinds::holds_data(&entry.id) => (1, "with all that they hold"),
        Action::Delete if entry.is(Relation::Resource) => (2, "custom resources"),
        Action::Delete if entry.id.kind == kinds::CRD => (3, "for every namespace"),
        Action::Delete if is_hint => (4, "on hints, not on proof"),
        Action::Delete if entry.id.is("", "Secret") && !entry.is(Relation::Record) => (5, ""),
        Action::Suspect => (6, "suspects"),
        Action::Delete => (7, ""),
        Action::Keep(_) => (8, ""),
    };
    Concern { rank, action: Section::of(&entry.action).verb(), note }
}

/// Each object under its owner.
pub fn plan(forecast: &Report, present: &[&Entry], skips_hooks: bool) -> String {
    let mut text = summary::by_kind(present.iter().map(|entry| (concern(entry), &entry.id)));
    for section in [Section::Remove, Section::Keep, Section::Leave, Section::Decide] {
        let listed: Vec<_> = present.iter().filter(|entry| Section::of(&entry.action) == section).collect();
        let entries: HashMap<_, _> = listed.iter().map(|entry| (entry.uid.as_str(), **entry)).collect();
        let mut children = HashMap::<_, Vec<_>>::new();
        for entry in listed {
            // Following owners must end, also where they form a ring.
            let mut ancestors =
                std::iter::successors(Some(*entry), |entry| entries.get(entry.owner.as_deref()?).copied());
            let owner =
                entry.owner.as_deref().filter(|owner| entries.contains_key(owner) && ancestors.nth(32).is_none());
            children.entry(owner).or_default().push(*entry);
        }
        if !entries.is_empty() {
            text += &section.heading(entries.len());
            Tree { children, is_long: present.len() > SHORT_PLAN }.branch(None, "", &mut text);
        }
    }
    let (inventory, has_record) = (&forecast.plan.inventory, present.iter().any(|entry| entry.is(Relation::Record)));
    if !skips_hooks && has_record && inventory.records_in.is_none() {
        text.extend(inventory.hooks.iter().map(|hook| format!("Helm runs the chart's own hook {hook}.\n")));
    }
    text += &blind_spots(forecast);
    text += &settling(forecast);
    text.extend(forecast.saves.map(backup));
    if text.is_empty() { "Nothing of the release was found.\n".into() } else { text }
}

struct Tree<'a> {
    /// By the UID of their owner.
    children: HashMap<Option<&'a str>, Vec<&'a Entry>>,
    is_long: bool,
}

impl Tree<'_> {
    /// The siblings that are alike. In a long plan, they are so across namespaces, and whatever their reasons name.
    fn runs<'a>(&self, siblings: &[&'a Entry]) -> Vec<Vec<&'a Entry>> {
        if !self.is_long {
            let runs = siblings.chunk_by(|a, b| {
                (&a.id.kind, &a.id.namespace, a.reason()) == (&b.id.kind, &b.id.namespace, b.reason())
            });
            return runs.map(<[_]>::to_vec).collect();
        }
        let mut runs = indexmap::IndexMap::<_, Vec<_>>::new();
        siblings
            .iter()
            .for_each(|entry| runs.entry((&entry.id.kind, entry.evidence.rule.name())).or_default().push(*entry));
        runs.into_values().collect()
    }

    fn branch(&self, owner: Option<&str>, margin: &str, text: &mut String) {
        let runs = self.runs(self.children.get(&owner).map_or(&[][..], Vec::as_slice));
        for (index, run) in runs.iter().enumerate() {
            let named = if self.is_long && run.len() > RUN { SHORT_RUN } else { RUN };
            for (position, entry) in run.iter().enumerate().take(named + 1) {
                let is_last = index + 1 == runs.len() && (position + 1 == run.len() || position == named);
                let (twig, rail) = if is_last { ("└─", "   ") } else { ("├─", "│  ") };
                if position == named {
                    *text += &format!("{margin}{twig} and {} more of that kind\n", run.len() - named);
                    break;
                }
                let grade = grade(entry.evidence.strength(), entry.evidence.rule);
                // The tree shows its owner.
                let is_plain = owner.is_some() && entry.is_deleted() && entry.evidence.rule == Rule::Owned;
                let reason =
                    paint(FAINT, if is_plain { format!("  {grade}") } else { format!("  {grade} {}", entry.reason()) });
                *text += &format!("{margin}{twig} {}{reason}\n", entry.id);
                self.branch(Some(&entry.uid), &format!("{margin}{rail}"), text);
            }
        }
    }
}

fn blind_spots(report: &Report) -> String {
    blind_spot_lines(report.blind_spots.iter().map(|(what, cause)| (what.as_str(), cause.as_str())))
}

/// From what could not be seen, each with its cause.
pub fn blind_spot_lines<'a>(spots: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    spots.for_each(|(what, cause)| by_cause.entry(cause).or_default().push(what));
    let line = |(cause, what): (&str, Vec<&str>)| {
        let more = if what.len() > RUN { format!(" and {} more", what.len() - RUN) } else { String::new() };
        format!("{} in {}{more}: {cause}\n", paint(DOUBTFUL, "blind spot"), what[..what.len().min(RUN)].join(", "))
    };
    by_cause.into_iter().map(line).collect()
}

pub fn report(report: &Report) -> String {
    let with = |outcome| report.with(outcome);
    let mut removed = BTreeMap::<_, usize>::new();
    with(Outcome::Removed).for_each(|line| *removed.entry(&line.id.kind).or_default() += 1);
    let removed: Vec<_> = removed.into_iter().map(|(kind, number)| format!("{number} {kind}")).collect();
    let mut text = if removed.is_empty() {
        String::new()
    } else {
        format!("{}  {}\n", paint(GOOD, "removed"), removed.join(", "))
    };
    let mut rows = Vec::new();
    for (outcome, word, style) in
        [(Outcome::Kept, "kept   ", FAINT), (Outcome::Suspect, "suspect", DOUBTFUL), (Outcome::Leaked, "leaked ", BAD)]
    {
        for run in with(outcome).collect::<Vec<_>>().chunk_by(|a, b| (&a.id.kind, &a.reason) == (&b.id.kind, &b.reason))
        {
            rows.extend(run.iter().take(RUN).map(|line| {
                vec![
                    paint(style, word),
                    line.id.to_string(),
                    format!("{} {}", grade(line.strength, line.rule), line.reason),
                ]
            }));
            rows.extend(
                (run.len() > RUN)
                    .then(|| vec![paint(style, word), format!("and {} more of that kind", run.len() - RUN)]),
            );
        }
    }
    text += &(table(&rows) + &blind_spots(report) + &settling(report));
    let tally = [
        (Outcome::Removed, "removed"),
        (Outcome::Kept, "kept"),
        (Outcome::Leaked, "leaked"),
        (Outcome::Suspect, "suspect"),
    ];
    let tally = tally.map(|(outcome, word)| format!("{} {word}", with(outcome).count())).join(", ");
    let verdict = match report.verdict {
        Verdict::Clean => paint(GOOD, "clean"),
        Verdict::Leaked => paint(BAD, "leaked"),
        Verdict::Unverified => paint(DOUBTFUL, "unverified"),
    };
    let scope = report
        .scope
        .as_ref()
        .map(|namespaces| format!(" Only {} could be listed.", namespaces.join(", ")))
        .unwrap_or_default();
    text + &format!("Verdict for {}: {verdict} ({tally}).{scope}\n", report.plan.inventory.release)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        object::kinds::ObjectId,
        ownership::{Evidence, Plan, Snapshot, Stage},
    };

    /// `each` objects of each kind, spread over `namespaces`, or cluster-scoped if that is 0.
    fn entries(kinds: &[String], each: usize, namespaces: usize, like: (Action, Rule, Relation)) -> Vec<Entry> {
        let (action, rule, relation) = like;
        let entry = |(number, kind): (usize, &String)| {
            let namespace = number.checked_rem(namespaces).map(|number| format!("{:n<60}{number}", "team-"));
            let api_version = if kind.starts_with(['P', 'S']) { "v1" } else { "example.com/v1" };
            let id = ObjectId::new(api_version, kind, namespace.as_deref(), &format!("object-{number}"));
            let evidence = Evidence { rule, relation, reason: format!("reason {number}"), is_checked: true };
            Entry { uid: id.to_string(), id, evidence, action: action.clone(), stage: Stage::Leftover, owner: None }
        };
        kinds.iter().flat_map(|kind| std::iter::repeat_n(kind, each)).enumerate().map(entry).collect()
    }

    #[test]
    fn the_summary_of_thousands_of_objects_fits_a_screen_and_hides_no_risk() {
        let many = |stem: &str, number: usize| (0..number).map(|it| format!("{stem}{it:x<50}")).collect::<Vec<_>>();
        let installed = (Action::Delete, Rule::Annotated, Relation::Installed);
        let all = [
            entries(&many("Kept", 30), 10, 1, (Action::Keep("kept".into()), Rule::Annotated, Relation::Installed)),
            entries(&many("Common", 60), 50, 400, installed.clone()),
            entries(&many("Doubtful", 30), 3, 7, (Action::Suspect, Rule::FieldManager, Relation::Weak)),
            entries(&["Secret".into()], 2, 1, installed.clone()),
            entries(&many("Guessed", 25), 1, 3, (Action::Delete, Rule::FieldManager, Relation::Operand)),
            entries(&[kinds::CRD.into()], 300, 0, installed.clone()),
            entries(&many("Custom", 300), 20, 500, (Action::Delete, Rule::DeclaredResource, Relation::Resource)),
            entries(&[kinds::CLAIM.into()], 1, 1, installed),
            entries(&many("Open", 20), 2, 9, (Action::Ask("why".into()), Rule::DeclaredResource, Relation::Resource)),
        ]
        .concat();
        let forecast = Report::new(&Plan::default(), &Snapshot::default(), &HashMap::new(), true);
        let text = plan(&forecast, &all.iter().collect::<Vec<_>>(), false);
        let (summary, tree) = text.split_once("\n\n").unwrap();
        assert!(summary.starts_with("9758 objects in all"), "{summary}");
        assert!(summary.lines().count() <= 20 && summary.lines().all(|line| line.chars().count() <= 100), "{summary}");

        let expected = [
            ("Decide", "needs a flag", 40),
            ("PersistentVolumeClaim", "with all that they hold", 1),
            ("Remove", "custom resources", 6000),
            ("CustomResourceDefinition", "for every namespace", 300),
            ("Remove", "on hints", 25),
            ("Remove", "Secret", 2),
            ("Leave", "suspects", 90),
            ("Remove", "", 3000),
            ("Keep", "", 300),
        ];
        let mut rows = summary.lines().skip(1).peekable();
        for (what, note, objects) in expected {
            let own = std::iter::from_fn(|| rows.next_if(|row| row.contains(what) && row.contains(note)));
            let counted: usize = own.map(|row| row.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()).sum();
            assert_eq!(counted, objects, "{what}, {note}:\n{summary}");
        }
        assert!(tree.contains("Leave 90 suspects alone") && tree.contains("Decide on 40 objects:"));
        assert_eq!(tree.lines().filter(|line| line.contains(" Custom0")).count(), SHORT_RUN);
    }
}
