//! A chart, through Helm. It is rendered under marked names, so that each use of them becomes a placeholder.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, Reading, escape_placeholders};
use crate::{
    model::placeholder::NAMESPACE,
    object::{
        chart::ChartMetadata,
        common::{Object, take_namespace},
        json::{Json, merge, object, visit_texts},
        kinds,
        kinds::ObjectId,
    },
};

/// Names of a release and its namespace that no chart holds. Short, so that no name is cut for their length.
const MARKS: [(&str, &str); 2] = [("zqrl", "zqns"), ("zxre", "zxna")];
/// The namespace that [`read`] expects its objects to have been rendered for.
pub const NAMESPACE_MARK: &str = MARKS[0].1;
const FULLNAME: &str = "${dunnage.fullname}";

/// What is known of a chart without rendering it.
pub struct Source<'a> {
    pub metadata: ChartMetadata<'a>,
    /// Whether it has `crds/`.
    pub has_crd_folder: bool,
    /// How many its `values.yaml` has.
    pub values: usize,
}

/// `render` gives the objects of a release, by its name and namespace. `pinned` is a release name to keep as it is.
pub async fn import(
    chart: Source<'_>,
    render: impl AsyncFn(&str, &str) -> Result<Vec<Value>>,
    pinned: Option<&str>,
    identity: &Identity,
) -> Result<Imported> {
    let name = chart.metadata.name();
    let render = async |(release, namespace): (&str, &str)| {
        let mut objects = render(release, namespace).await?;
        objects.retain(|object| Object(object).metadata().is_object());
        anyhow::Ok(objects)
    };
    let [first, second] = MARKS.map(|(release, namespace)| (pinned.unwrap_or(release), namespace));
    let (mut objects, mut again, mut other, as_itself) =
        futures::try_join!(render(first), render(first), render(second), render((name, first.1)))?;
    let mut draft = Draft::default();
    draft.identify(identity, Some(name), chart.metadata.version());
    // Ours is made from the package's name.
    let fullname_of = Some(name).filter(|name| draft.view().name() == *name);
    for (objects, marks) in [(&mut objects, MARKS[0]), (&mut again, MARKS[0]), (&mut other, MARKS[1])] {
        for (index, object) in objects.iter_mut().enumerate() {
            unmark(object, marks, fullname_of, as_itself.get(index).unwrap_or(&Value::Null));
        }
    }
    draft.compare_renderings(&mut objects, &again, &other, first);
    draft.describe_chart(chart.metadata);
    draft.say_what_is_lost(&chart);
    draft.absorb(without_repeated_crds(objects))?;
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
        objects.iter_mut().for_each(|object| unmark(object, MARKS[0], None, &Value::Null));
    }
    let same = objects.clone();
    draft.compare_renderings(&mut objects, &again, &same, MARKS[0]);
    draft.describe_chart(metadata);
    let first_notes = draft.notes.keys().map(|(_, what)| what.clone()).collect();
    draft.absorb(without_repeated_crds(objects))?;
    draft.into_reading(&first_notes)
}

/// Subcharts may each bring the same CRD.
fn without_repeated_crds(mut objects: Vec<Value>) -> Vec<Value> {
    let mut seen = std::collections::BTreeSet::new();
    objects.retain(|object| object.kind() != kinds::CRD || seen.insert(ObjectId::of(object)));
    objects
}

impl Draft {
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
            if object.name().contains(FULLNAME) {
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

    fn say_what_is_lost(&mut self, chart: &Source) {
        self.decide(format!(
            "The chart was rendered once, with the values given. Its {} values and its conditions are not carried \
             over, so its users' values files stop working. To keep them all, import with --keep-chart. Or bring back \
             those that users need under `values`.",
            chart.values
        ));
        if chart.has_crd_folder {
            self.decide("Releases of the old chart do not own the CRDs of its crds/. They upgrade once with --set crds.policy=adopt.");
        }
        if let Some(range) = chart.metadata.kube_version() {
            self.decide(format!("The chart needed Kubernetes {range}: set listing.minKubeVersion."));
        }
    }
}

/// The part of an object that reaches the spec.
fn carried(object: &Value) -> &Value {
    if kinds::is_secret(object) { Object(object).metadata() } else { object }
}

/// Turns the marks into placeholders. `as_itself` is the same object in a release that has the chart's name.
fn unmark(object: &mut Value, (release, namespace): (&str, &str), chart: Option<&str>, as_itself: &Value) {
    escape_placeholders(object);
    if Object(object).namespace() == Some(namespace) {
        take_namespace(object);
    }
    visit_texts(object, "", &mut |text, pointer| {
        // The usual helper does not repeat the chart's name, and ours does not either.
        let repeats = |chart: &&str| as_itself.pointer(pointer).is_some_and(|own| *own == text.replace(release, chart));
        if let Some(chart) = chart.filter(|chart| !repeats(chart)) {
            *text = text.replace(&format!("{release}-{chart}"), FULLNAME);
        }
        *text = text.replace(release, "${dunnage.release}").replace(namespace, NAMESPACE);
    });
}
