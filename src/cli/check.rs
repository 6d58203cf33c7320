//! `check`.

use std::{path::Path, sync::Arc};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    Context, Exit, Format,
    arguments::{SPEC_FILE, SpecFile},
    check_text::{sarif, text},
    flags::ValueFlags,
    terminal::count,
};
use crate::{
    Spec, Target,
    check::{
        Findings,
        package::{Package, RenderedChart},
        rules,
        rules::Severity,
    },
    input::{
        Input, Located,
        collection::{Collection, Member, parse_version},
    },
    installer::{
        Location, Values,
        helm::{Helm, chart::Charts},
    },
    object::{json::Json, kinds, release::ReleaseId},
    problem::{Place, Source, suggest},
};

/// Find packaging faults offline, in a spec, manifests, a chart or a bundle
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage check ./bundle\n  dunnage check --against ./released/chart\n  dunnage check install.yaml -o sarif > dunnage.sarif"
)]
pub struct Check {
    /// A spec, a file or folder of manifests, - for stdin, a chart, a bundle, or a generated or published folder [default: the spec]
    #[arg(conflicts_with = "file")]
    path: Option<String>,
    #[command(flatten)]
    spec: SpecFile,
    /// An earlier version, of any of those kinds, to find breaking changes to CRDs
    #[arg(long, value_name = "PATH")]
    against: Option<String>,
    /// Allow a rule, with the reason
    #[arg(long, value_name = "RULE=REASON", value_parser = allowance)]
    allow: Vec<(String, String)>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print the rules in Markdown
    #[arg(long, exclusive = true)]
    rules: bool,
    #[command(flatten)]
    values: ValueFlags,
}

fn allowance(text: &str) -> Result<(String, String)> {
    let (rule, reason) = text.split_once('=').unwrap_or((text, ""));
    checked_allowance(rule, reason)
}

fn checked_allowance(rule: &str, reason: &str) -> Result<(String, String)> {
    let names = || rules::ALL.iter().map(|rule| rule.name);
    ensure!(names().any(|name| name == rule), "there is no rule `{rule}`. {}", suggest(rule, names()));
    ensure!(!reason.trim().is_empty(), "give the reason for which `{rule}` is allowed");
    Ok((rule.into(), reason.into()))
}

async fn render(reference: &str, values: &Values) -> Result<RenderedChart> {
    let helm = Helm::find().await?;
    let package = Charts::fetch(&Location::at(reference)).await?;
    let (first, second, arguments) =
        (ReleaseId::new("first", "one"), ReleaseId::new("second", "two"), values.arguments());
    let (mut rendering, other) = futures::try_join!(
        package.main.render(&helm, &first, None, &arguments),
        package.main.render(&helm, &second, None, &arguments)
    )?;
    // A rendered line says nothing of the template's, so a place is only a file.
    let place = |file: &str| {
        Place::new(
            &Arc::new(Source { name: format!("{}/{file}", reference.trim_end_matches('/')), text: String::new() }),
            0,
            "",
        )
    };
    let record_size = package.main.record_size(&rendering)?;
    for companion in &package.companions {
        let mut crds = companion.render(&helm, &first, None, &[]).await?.objects;
        crds.retain(|object| object.kind() == kinds::CRD);
        rendering.sources.extend(crds.iter().map(|_| "Chart.yaml".to_owned()));
        rendering.objects.extend(crds);
    }
    let mut sources = rendering.sources.iter();
    let mut locate = |objects: Vec<Value>| {
        objects
            .into_iter()
            .zip(sources.by_ref())
            .map(|(object, source)| Located { object, place: place(source) })
            .collect()
    };
    Ok(RenderedChart {
        metadata: package.main.metadata.clone(),
        folder_crds: locate(rendering.folder_crds),
        templated: locate(rendering.objects),
        other_release: other.objects,
        record_size,
        place: place("Chart.yaml"),
    })
}

async fn open(reference: &str, values: &Values) -> Result<Package> {
    Ok(match Input::read(reference)? {
        Input::Spec(path) => Package::Spec(crate::base::read(Spec::load_leniently(&path)?)?.into()),
        Input::Manifests(objects) => Package::Manifests(objects),
        Input::Bundle(bundle) => Package::Bundle(bundle),
        Input::Chart(reference) => Package::Chart(render(&reference, values).await?),
    })
}

async fn open_member(member: &Member, values: &Values) -> Result<Package> {
    let path = member.path.display().to_string();
    ensure!(member.path.exists(), "{path} is in the folder's index.yaml, and is missing: put it back");
    open(&path, values).await
}

/// One package, or the newest of each in a generated or published folder.
async fn open_all(reference: &str, values: &Values) -> Result<Vec<Package>> {
    let Some(collection) = Collection::open(Path::new(reference))? else {
        return Ok(vec![open(reference, values).await?]);
    };
    let mut packages = Vec::new();
    for member in collection.newest() {
        packages.push(open_member(member, values).await?);
    }
    Ok(packages)
}

/// What `--against` names, or the part of that folder which `package` follows.
async fn open_earlier(reference: &str, package: &Package, values: &Values) -> Result<Package> {
    let Some(collection) = Collection::open(Path::new(reference))? else { return open(reference, values).await };
    let (name, version) = package.identity();
    let members = collection.predecessor(name, version.and_then(parse_version).as_ref())?;
    // A bundle is read without Helm, and needs no values.
    let preferred = if matches!(package, Package::Chart(_)) { Target::Helm } else { Target::Olm };
    open_member(members.iter().find(|member| member.target == preferred).unwrap_or(&members[0]), values).await
}

impl Check {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        if self.rules {
            let rules: String = rules::ALL
                .iter()
                .map(|rule| format!("\n## {}\n\n{:?}. {} {}\n", rule.name, rule.severity, rule.about, rule.remedy))
                .collect();
            anstream::print!("# Rules of `dunnage check`\n\nGenerated by `dunnage check --rules`.\n{rules}");
            return Ok(Exit::Success);
        }
        let path = self.path.clone().or(self.spec.file.as_ref().map(|file| file.display().to_string()));
        let values = self.values.values();
        let packages = match (path, &context.spec) {
            (None, Some(spec)) => vec![Package::Spec(crate::base::read(spec.clone())?.into())],
            (path, _) => open_all(path.as_deref().unwrap_or(SPEC_FILE), &values).await?,
        };
        let mut findings = Findings::default();
        if let [Package::Spec(spec)] = &packages[..] {
            findings.allow =
                spec.allow.iter().map(|(rule, reason)| checked_allowance(rule, reason)).collect::<Result<_>>()?;
        }
        findings.allow.extend(self.allow);
        for package in &packages {
            package.check(&mut findings)?;
            if let Some(earlier) = &self.against {
                package.compare(&open_earlier(earlier, package, &values).await?, &mut findings)?;
            }
        }
        let list = findings.list;
        let open =
            |severity| list.iter().filter(|finding| finding.severity == severity && finding.allowed.is_none()).count();
        let (errors, warnings) = (open(Severity::Error), open(Severity::Warning));
        let document = if context.terminal.format == Format::Sarif {
            sarif(&list)
        } else {
            json!({"findings": list, "errors": errors, "warnings": warnings})
        };
        context.terminal.result(&document, || {
            let allowed = list.iter().filter(|finding| finding.allowed.is_some()).count();
            format!(
                "{}{}, {}, {}, {allowed} allowed.\n",
                text(&list),
                count(errors, "error"),
                count(warnings, "warning"),
                count(open(Severity::Note), "note")
            )
        })?;
        Ok(if errors > 0 || (self.strict && warnings > 0) { Exit::Failed } else { Exit::Success })
    }
}
