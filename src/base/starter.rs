//! `import --keep-chart`: the first spec over an author's chart.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{copy::Copy, rendering::Renderer, secret_values};
use crate::{
    files::{Files, paths, scratch::Scratch},
    import::{IF_BUNDLED, Identity, Imported, Need, Note, Reading},
    installer::{
        Location, Values,
        helm::{Helm, chart::Charts, rendering::Rendering},
    },
    object::{
        chart::{ChartMetadata, leaves_of},
        json::{Json, merge, object},
        kinds,
        kinds::some_of,
        release::ReleaseId,
    },
    problem::{InvalidSpec, Severity},
    render,
    spec::{API_VERSION, Spec, Target},
};

/// Where a chart that is not a folder is unpacked, beside the spec.
const UNPACKED: &str = "chart";

/// `out` is the folder that the spec is for.
pub async fn import(reference: &str, out: &Path, values: &Values, identity: &Identity) -> Result<Imported> {
    let fetched = Charts::fetch(&Location::at(reference)).await?;
    let (folder, copy) = (&fetched.main.folder, Copy::of(&fetched.main.folder).await?);
    let values = as_document(values).await?;
    let renderer = Renderer::for_spec(&copy.files, &Spec::default(), &values).await?;
    let mut starter = Starter { renderer, values, notes: Vec::new() };
    let name = ChartMetadata(&copy.metadata).name();
    let rendering = starter.switch_crds_on(name, &copy.defaults).await?;
    starter.notes.extend(secret_values::withhold(&mut starter.values, &rendering.objects));
    let (reading, _) = starter.renderer.read(&starter.values).await?;
    let mut spec = json!({
        "apiVersion": API_VERSION,
        "name": identity.name.clone().map_or(reading.spec["name"].clone(), Value::from),
        "version": identity.package_version.clone().unwrap_or_default(),
        "watch": {"namespaces": reading.spec["watch"]["namespaces"], "all": reading.spec["watch"]["all"]},
        "chart": {"base": {"path": folder, "values": starter.values, "chartOnly": chart_only(&reading)}},
    });
    starter.prove(&mut spec, &reading)?;
    starter.advise(&copy.defaults);
    let mut files = Files::default();
    spec["chart"]["base"]["path"] = if Path::new(reference).is_dir() {
        let (existing, rest) = paths::split_at_folder(out)?;
        json!(paths::with_slashes(&paths::relative(&existing.join(rest), &folder.canonicalize()?)))
    } else {
        files.add_folder(UNPACKED, Files::read_top(folder, |_| true)?);
        starter.note(Need::Changed, format!("The chart is unpacked into {UNPACKED}/, for you to edit."));
        json!(UNPACKED)
    };
    spec["chart"]["base"] = spec["chart"]["base"].take().without_blanks();
    files.add("dunnage.yaml", serde_json::from_value::<Spec>(spec)?.to_yaml()?)?;
    Imported::new(files, starter.notes)
}

/// As Helm reads the flags: a chart that has no values of its own prints them.
async fn as_document(values: &Values) -> Result<Value> {
    if values.arguments().is_empty() {
        return Ok(json!({}));
    }
    let (scratch, mut echo) = (Scratch::new()?, Files::default());
    echo.add("Chart.yaml", "{apiVersion: v2, name: values, version: 1.0.0}")?;
    echo.add("templates/values.yaml", "{apiVersion: v1, kind: Values, given: {{ toJson .Values }} }")?;
    echo.write_new(scratch.path(), false)?;
    let chart = Charts::fetch(&Location::at(scratch.path().to_string_lossy())).await?;
    let release = ReleaseId::new("default", "values");
    let rendering = chart.main.render(&Helm::find().await?, &release, None, &values.arguments()).await?;
    Ok(rendering.objects.first().context("Helm printed no values")?["given"].clone())
}

fn chart_only(reading: &Reading) -> Vec<String> {
    let entry = |(object, _): &(String, String)| match object.split_once('/') {
        Some((kind, _)) if reading.unsteady.contains(object) => format!("{kind}/*"),
        _ => object.clone(),
    };
    Vec::from_iter(reading.lacking.iter().map(entry).collect::<BTreeSet<_>>())
}

/// Without places and remedies, which are those of a spec that the author has not written.
fn causes(error: &anyhow::Error) -> String {
    let Some(invalid) = error.downcast_ref::<InvalidSpec>() else { return format!("{error:#}") };
    let errors = invalid.findings().into_iter().filter(|finding| finding.severity == Severity::Error);
    Vec::from_iter(errors.map(|finding| finding.cause).collect::<BTreeSet<_>>()).join("; ")
}

fn count_crds(rendering: &Rendering) -> usize {
    rendering.folder_crds.iter().chain(&rendering.objects).filter(|object| object.kind() == kinds::CRD).count()
}

struct Starter {
    renderer: Renderer,
    values: Value,
    notes: Vec<Note>,
}

impl Starter {
    fn note(&mut self, kind: Need, what: impl Into<String>) {
        self.notes.push(Note { kind, what: what.into(), objects: Vec::new() });
    }

    /// Many charts leave their CRDs out by default, and a package must know them. Gives the resulting rendering.
    async fn switch_crds_on(&mut self, release: &str, defaults: &Value) -> Result<Rendering> {
        let rendering = self.renderer.render(release, "default", &self.values).await;
        let mut rendering = rendering.context("give the values that the chart needs with --set or --values")?;
        let mut switches = leaves_of(defaults);
        switches.retain(|(path, default)| {
            let is_given = !path.iter().fold(&self.values, |holder, step| &holder[step]).is_null();
            **default == false && !is_given && path.iter().any(|step| step.to_lowercase().contains("crd"))
        });
        // Of `crds.enabled` and `installCRDs`, the second is usually the deprecated one.
        switches.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        for (path, _) in switches {
            let mut values = self.values.clone();
            merge(&mut values, &path.iter().rev().fold(json!(true), |inner, step| object([(*step, inner)])));
            // A chart may refuse two switches that mean the same.
            let Ok(tried) = self.renderer.render(release, "default", &values).await else { continue };
            if count_crds(&tried) > count_crds(&rendering) {
                (self.values, rendering) = (values, tried);
                let name = path.join(".");
                self.note(
                    Need::Changed,
                    format!("The chart is read with {name}=true, which gives its CRDs. Its default stays."),
                );
            }
        }
        ensure!(
            !rendering.objects.is_empty(),
            "the chart gives no object: turn its operator on with --set or --values"
        );
        Ok(rendering)
    }

    /// Fails unless the spec gives a chart, and takes the bundle from its targets unless it gives a whole one.
    fn prove(&mut self, spec: &mut Value, reading: &Reading) -> Result<()> {
        let generate = |spec: &Value| render::all(&super::resolve(&serde_json::from_value(spec.clone())?)?);
        let obstacle = generate(spec).err();
        let is_helm_only = obstacle.is_some() || !reading.lacking.is_empty();
        let outcome = match obstacle {
            None => "if the operator works without them, remove `targets` to get a bundle",
            Some(_) => "a bundle would do without them",
        };
        if is_helm_only {
            spec["targets"] = json!([Target::Helm]);
        }
        if let Some(obstacle) = obstacle {
            generate(spec).context("the chart cannot be kept")?;
            let what = format!(
                "The spec is for Helm only, because {}. To get a bundle, change that in the chart or in \
                 `chart.base.values`, and remove `targets`.",
                causes(&obstacle)
            );
            self.note(Need::Decide, what);
        }
        for (object, cause) in &reading.lacking {
            let what = format!("The spec is for Helm only, because {cause}. These are under `chartOnly`: {outcome}.");
            match self.notes.iter_mut().find(|note| note.what == what) {
                Some(note) => note.objects.push(object.clone()),
                None => self.notes.push(Note { kind: Need::Decide, what, objects: vec![object.clone()] }),
            }
        }
        let opening = if is_helm_only { IF_BUNDLED } else { "In the bundle:" };
        let opened = |note: &Note| Note { what: format!("{opening} {}", note.what), ..note.clone() };
        self.notes.extend(reading.bundle_notes.iter().map(opened));
        Ok(())
    }

    fn advise(&mut self, defaults: &Value) {
        self.note(
            Need::Changed,
            "The generated chart is a copy of yours, with a marker ConfigMap and the values under `dunnage`. Its CRDs \
             get dunnage's package label, and are left as they are where someone else has installed them.",
        );
        self.note(
            Need::Decide,
            "The delete hook is off until a user sets dunnage.uninstall.enabled=true. Declare under `operands` what \
             the operator creates, so that the hook removes it.",
        );
        let names = leaves_of(defaults).into_iter().map(|(path, _)| path.join("."));
        let is_likely = |name: &String| {
            let name = name.to_lowercase();
            name.contains("watch") || name.ends_with("namespaces") || name.contains("clusterwide")
        };
        let likely: Vec<_> = names.filter(is_likely).collect();
        let hint = if likely.is_empty() { String::new() } else { format!(" These may be such: {}.", some_of(likely)) };
        self.note(
            Need::Decide,
            format!(
                "The hook keeps to the release's namespace until `chart.base.watch` names the values that say what \
                 the operator watches.{hint}"
            ),
        );
    }
}
