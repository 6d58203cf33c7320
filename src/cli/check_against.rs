//! `check --against`: finds the earlier version, on disk, in git or in a registry.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::{
    arguments::{OUTPUT_FOLDER, SPEC_FILE},
    check_earlier::Earlier,
    check_input::open_chart,
    terminal::Terminal,
};
use crate::{
    check::{Findings, package::Package},
    files::{Files, scratch::Scratch},
    input::{collection::parse_version, revision::Revision},
    installer::{Location, Values},
    publish,
    publish::Access,
};

#[derive(clap::Args)]
pub struct Against {
    /// An earlier version, to find what an upgrade from it breaks: a path of any of those kinds, a git revision,
    /// REVISION:PATH, or oci://HOST/PATH
    #[arg(long, value_name = "EARLIER")]
    against: Option<String>,
    /// Reach the earlier version's registry without TLS
    #[arg(long, requires = "against")]
    plain_http: bool,
    /// Also trust this certificate authority there
    #[arg(long, value_name = "PEM", requires = "against")]
    ca_file: Option<PathBuf>,
}

/// Whatever else it names is a git revision.
fn is_path(reference: &str) -> bool {
    let is_archive = [".tgz", ".tar.gz"].iter().any(|end| reference.ends_with(end)) && !reference.contains(':');
    reference == "-"
        || reference.starts_with(['.', '/'])
        || reference.contains("://")
        || is_archive
        || Path::new(reference).exists()
}

/// A temporary folder is gone by the time that anyone reads of it, so it is shown by what it was made from.
fn relabel(result: Result<()>, findings: &mut Findings, folder: &Path, label: &str) -> Result<()> {
    let folder = folder.join("").display().to_string();
    for file in findings.list.iter_mut().filter_map(|finding| finding.file.as_mut()) {
        *file = file.replace(&folder, label);
    }
    result.map_err(|error| anyhow!("{}", format!("{error:#}").replace(&folder, label)))
}

impl Against {
    /// `path` is where `packages` were read from. A spec in Rust has none.
    pub async fn compare(
        &self,
        packages: &[Package],
        path: Option<&str>,
        values: &Values,
        terminal: &Terminal,
        findings: &mut Findings,
    ) -> Result<()> {
        let Some(reference) = &self.against else { return Ok(()) };
        let earlier = Earlier { values, terminal };
        if let Some(path) = reference.strip_prefix("oci://") {
            for package in packages {
                self.compare_published(path.trim_end_matches('/'), package, &earlier, findings).await?;
            }
            Ok(())
        } else if is_path(reference) {
            earlier.compare_all(reference, packages, findings).await
        } else {
            compare_revision(reference, path, packages, &earlier, findings).await
        }
    }

    async fn compare_published(
        &self,
        path: &str,
        package: &Package,
        earlier: &Earlier<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        let (name, version) = package.identity();
        let names_version = path.split_once('/').is_some_and(|(_, rest)| rest.contains([':', '@']));
        let mut failure = None;
        if let Some(name) = name.filter(|_| !names_version) {
            let version = version.and_then(parse_version);
            let access = Access { plain_http: self.plain_http, ca_file: self.ca_file.as_deref() };
            match publish::fetch_predecessor(path, (name, version.as_ref()), access).await {
                Ok(Some(files)) => {
                    let scratch = Scratch::new()?;
                    files.write(scratch.path())?;
                    let result = earlier.compare(&scratch.path().display().to_string(), package, findings).await;
                    return relabel(result, findings, scratch.path(), &format!("oci://{path}:"));
                }
                Ok(None) => {
                    let remedy = "name where it was published, or the earlier chart with its tag";
                    failure = Some(anyhow!("oci://{path} has no version of {name} up to this one: {remedy}"));
                }
                Err(error) => failure = Some(error),
            }
            // Helm would take the newest version there, which is a later one.
            if path.ends_with(&format!("/{name}")) || path.contains('@') {
                return failure.map_or(Ok(()), Err);
            }
        }
        // One chart, which may have another name.
        let location = Location { plain_http: self.plain_http, ..Location::at(format!("oci://{path}")) };
        let chart = open_chart(&location, earlier.values).await.map_err(|error| failure.unwrap_or(error))?;
        earlier.compare_package(&chart, package, findings).await
    }
}

async fn compare_revision(
    reference: &str,
    checked: Option<&str>,
    packages: &[Package],
    earlier: &Earlier<'_>,
    findings: &mut Findings,
) -> Result<()> {
    let (name, given) =
        reference.split_once(':').map_or((reference, None), |(name, path)| (name, Some(Path::new(path))));
    // A spec in Rust would have to be built, so what it generated then stands in for it.
    let own =
        Some(checked.unwrap_or(OUTPUT_FOLDER)).filter(|path| *path != "-" && !path.contains("://")).map(Path::new);
    let revision = Revision::find(name, own.unwrap_or(Path::new(".")))?;
    let path = match given {
        // As git reads it.
        Some(path) if path.starts_with(".") || path.starts_with("..") => revision.locate(path)?,
        Some(path) => path.to_owned(),
        None => {
            revision.locate(own.with_context(|| format!("what is checked has no path in git: write {name}:PATH"))?)?
        }
    };
    let is_inside = path.components().all(|step| matches!(step, Component::Normal(_)));
    ensure!(is_inside, "{} is not a path in the repository: write it from the top, without `..`", path.display());
    let scratch = Scratch::new()?;
    let tree = revision.export(scratch.path())?;
    let mut then = tree.join(&path);
    if given.is_none() && own.is_some_and(|own| own.join(SPEC_FILE).is_file()) {
        // Its folder may be older than the spec.
        then.push(SPEC_FILE);
    }
    if !then.exists() {
        let missing = then.strip_prefix(&tree)?.display();
        earlier.terminal.warn(format!(
            "{name} has no {missing}, so there is nothing to compare with. If it was elsewhere, write {name}:PATH."
        ));
        return Ok(());
    }
    if let [Package::Spec(spec)] = packages
        && let Some(base) = &spec.chart.base
        && let Ok(inside) = revision.locate(&spec.origin.folder.join(&base.path))
    {
        let today = spec.origin.folder.join(&base.path);
        for archive in lend_dependencies(&today.join("charts"), &tree.join(inside))? {
            earlier
                .terminal
                .warn(format!("{name} does not hold the chart's dependencies, so today's {archive} stands in."));
        }
    }
    let result = earlier.compare_all(&then.display().to_string(), packages, findings).await;
    relabel(result, findings, &tree, &format!("{name}:"))
}

/// `helm dependency build` puts archives into `charts/`, and they are seldom committed. Gives those that it copied.
fn lend_dependencies(today: &Path, earlier_chart: &Path) -> Result<Vec<String>> {
    let then = earlier_chart.join("charts");
    let archives = |folder: &Path| match folder.is_dir() {
        true => Files::read_top(folder, |name| name.ends_with(".tgz")),
        false => Ok(Files::default()),
    };
    if !earlier_chart.is_dir() || archives(&then)?.iter().next().is_some() {
        return Ok(Vec::new());
    }
    let lent = archives(today)?;
    lent.write_new(&then, false)?;
    Ok(lent.iter().map(|(name, _)| name.to_owned()).collect())
}
