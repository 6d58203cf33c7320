//! A chart, from what Helm renders of it.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Draft, Identity, Imported, Need, Reading,
    marks::{self, Counterparts, MARKS, OTHER_MARKS, unmark},
    variants::Usual,
};
pub use super::{
    chart_losses::Source,
    variants::{Release, Variant},
};
use crate::object::{
    chart::ChartMetadata,
    common::Object,
    json::{Json, merge, object},
    kinds,
};

/// The namespace that [`read`] expects its objects to have been rendered for.
pub const NAMESPACE_MARK: &str = MARKS.1;

/// Of the [`releases`].
pub struct Renderings {
    pub first: Release,
    /// The first once more.
    pub again: Release,
    pub other: Release,
    pub as_itself: Release,
    /// `None` if the chart refuses that name.
    pub longest: Option<Release>,
    pub variants: Vec<Variant>,
}

/// The name and namespace of `first`, `other`, `as_itself` and `longest`. `pinned` is a name to keep as it is.
pub fn releases(chart: &str, pinned: Option<&str>) -> [(String, &'static str); 4] {
    let named = |mark: &str| pinned.unwrap_or(mark).to_owned();
    [
        (named(MARKS.0), MARKS.1),
        (named(OTHER_MARKS.0), OTHER_MARKS.1),
        (chart.to_owned(), MARKS.1),
        (named(&marks::longest_release()), MARKS.1),
    ]
}

pub fn import(chart: Source, renderings: Renderings, pinned: Option<&str>, identity: &Identity) -> Result<Imported> {
    let Renderings { first, again, other, as_itself, longest, variants } = renderings;
    let (name, mut draft) = (chart.metadata.name(), Draft::default());
    draft.identify(identity, Some(name), chart.metadata.version());
    let usual = Usual { first: &first.install, again: &again.install };
    variants.iter().for_each(|variant| draft.compare_variant(usual, variant));
    let hooks = first.upgrade.as_ref().map(|upgrade| draft.compare_upgrade(usual, upgrade.as_deref()));
    let whole = |release: Release| release.with_upgrade_hooks(hooks.as_deref().unwrap_or_default());
    let [mut objects, mut again, mut other, as_itself] = [first, again, other, as_itself].map(whole);
    if longest.is_none() {
        draft.decide("The chart refuses a release name of 53 characters, and the new one does not.");
    }
    let longest = longest.map(whole).unwrap_or_default();
    // Ours is made from the package's name.
    let fullname_of = Some(name).filter(|name| draft.view().name() == *name);
    let counterparts = |index: usize| Counterparts {
        as_itself: as_itself.get(index).unwrap_or(&Value::Null),
        longest: longest.get(index).unwrap_or(&Value::Null),
    };
    for (index, object) in objects.iter_mut().enumerate() {
        if unmark(object, MARKS, fullname_of, counterparts(index)) {
            let what = "For a long release name, the chart shortens a name in these in a way that no placeholder can. \
                        For such a release, import with --release.";
            draft.note(Need::Decide, what, Some(object));
        }
    }
    for (objects, marks) in [(&mut again, MARKS), (&mut other, OTHER_MARKS)] {
        for (index, object) in objects.iter_mut().enumerate() {
            unmark(object, marks, fullname_of, counterparts(index));
        }
    }
    draft.compare_renderings(&mut objects, &again, &other, (pinned.unwrap_or(MARKS.0), MARKS.1));
    draft.describe_chart(chart.metadata);
    draft.say_what_is_lost(&chart, &objects);
    draft.drop_repeated_crds(&mut objects);
    draft.absorb(objects)?;
    draft.finish()
}

/// A chart that stays its author's. `objects` and `again` are two renderings of one release.
pub fn read(metadata: ChartMetadata, mut objects: Vec<Value>, mut again: Vec<Value>) -> Result<Reading> {
    let mut draft = Draft { is_kept: true, ..Draft::default() };
    let version = metadata.version().unwrap_or_default();
    anyhow::ensure!(
        semver::Version::parse(version.trim_start_matches('v')).is_ok(),
        "its version {version} is not full semver: write it like 1.2.0, there or as the spec's `version`"
    );
    draft.identify(&Identity::default(), Some(metadata.name()), Some(version));
    for objects in [&mut objects, &mut again] {
        objects.retain(|object| Object(object).metadata().is_object());
        for object in objects {
            unmark(object, MARKS, None, Counterparts::NONE);
        }
    }
    let same = objects.clone();
    draft.compare_renderings(&mut objects, &again, &same, MARKS);
    draft.describe_chart(metadata);
    let first_notes = draft.notes.keys().map(|(_, what)| what.clone()).collect();
    draft.drop_repeated_crds(&mut objects);
    draft.absorb(objects)?;
    draft.into_reading(&first_notes)
}

impl Draft {
    /// Subcharts may each bring the same CRD, and Helm installs the first.
    fn drop_repeated_crds(&mut self, objects: &mut Vec<Value>) {
        let mut first_of = HashMap::new();
        let mut is_kept = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let first =
                if object.kind() == kinds::CRD { *first_of.entry(object.name()).or_insert(index) } else { index };
            if first != index && Object(&objects[first]).spec() != Object(object).spec() {
                self.changed("The chart has two versions of these, and the first is kept.", object);
            }
            is_kept.push(first == index);
        }
        let mut is_kept = is_kept.into_iter();
        objects.retain(|_| is_kept.next() == Some(true));
    }

    /// `again` is the same release rendered once more, and `other` is a release of other names.
    fn compare_renderings(
        &mut self,
        objects: &mut [Value],
        again: &[Value],
        other: &[Value],
        (release, namespace): (&str, &str),
    ) {
        let as_rendered = objects.to_vec();
        let pairs = || as_rendered.iter().zip(again);
        let random_names: Vec<_> =
            pairs().filter(|(first, second)| first.name() != second.name()).map(|(first, _)| first.name()).collect();
        self.withhold_secrets(objects);
        for (index, (object, pair)) in objects.iter_mut().zip(pairs()).enumerate() {
            if pair.0 != pair.1 {
                self.withhold_random(object, pair, &random_names);
            } else if other.get(index).is_none_or(|other| carried(other) != carried(pair.0)) {
                let what = format!(
                    "These use the release's name or namespace in a way that no placeholder can: in a key, hashed, \
                     encoded or in capitals. They now hold what the release {release} in {namespace} would have: \
                     fix them before any upgrade."
                );
                self.note(Need::Decide, what, Some(object));
            }
            if object.name().contains("${dunnage.fullname") {
                let what = "The names of these are cut where the release's and the chart's together pass 40 \
                            characters. For such a release, import with --release.";
                self.note(Need::Changed, what, Some(object));
            }
        }
    }

    fn describe_chart(&mut self, metadata: ChartMetadata) {
        let maintainers = metadata.maintainers().into_iter().filter(|one| !one.email().is_blank());
        let listing = json!({
            "keywords": metadata.keywords(),
            "repository": metadata.sources()[0],
            "maintainers": object(maintainers.map(|one| (one.name(), one.email().clone()))),
            "links": json!({"Home": metadata.home()}).without_blanks(),
        });
        let description = json!({
            "description": metadata.description().map(str::trim),
            "appVersion": metadata.app_version(),
            "listing": listing.without_blanks(),
        });
        merge(&mut self.spec, &description.without_blanks());
    }
}

/// The part of an object that reaches the spec.
fn carried(object: &Value) -> &Value {
    if kinds::is_secret(object) { Object(object).metadata() } else { object }
}
