//! Reads back from a registry the version that a package follows, for `check --against`.

use anyhow::{Result, ensure};
use semver::Version;

use super::{
    Access, breaking,
    breaking::Published,
    destination::{Destination, has_credentials},
    parse_version,
    registry::Registry,
    repositories::Repositories,
};
use crate::{Target, files::Files};

/// In the layout that `generate` writes: the highest version up to `own`, so that a backport meets its own line.
/// `path` is the `HOST/PATH` that it was published to, with or without the package's name after it.
pub async fn fetch_predecessor(
    path: &str,
    (package, own): (&str, Option<&Version>),
    access: Access<'_>,
) -> Result<Option<Files>> {
    ensure!(
        !has_credentials(&format!("oci://{path}")),
        "--against holds a user or a password: remove it, and run `docker login` or `helm registry login`"
    );
    let registry = Registry::new(Destination::registry(path)?, access)?;
    let mut failure = None;
    for path in path.strip_suffix(&format!("/{package}")).into_iter().chain([path]) {
        // Some registries deny that a repository is absent, so the other reading may still work.
        match fetch(&Repositories { registry: &registry, path, package }, own).await {
            Ok(Some(files)) => return Ok(Some(files)),
            Ok(None) => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    failure.map_or(Ok(None), Err)
}

async fn fetch(published: &Repositories<'_>, own: Option<&Version>) -> Result<Option<Files>> {
    let (mut tags, mut failure) = (Vec::new(), None);
    for target in [Target::Helm, Target::Olm, Target::Manifests] {
        let listed = match target {
            Target::Helm => published.chart_versions(published.package).await,
            Target::Olm => published.bundle_versions().await,
            Target::Manifests => published.manifests_versions().await,
        };
        match listed {
            Ok(listed) => tags.extend(listed.into_iter().filter_map(|tag| Some((parse_version(&tag)?, target, tag)))),
            // It may be a kind of package that was never published.
            Err(error) => failure = Some(error),
        }
    }
    tags.retain(|(version, ..)| own.is_none_or(|own| version <= own));
    tags.sort_by(|(one, ..), (other, ..)| other.cmp(one));
    for same_version in tags.chunk_by(|(one, ..), (other, ..)| one == other) {
        let mut files = Files::default();
        for (_, target, tag) in same_version {
            add(&mut files, published, *target, tag).await?;
        }
        // The operator's image may share the chart's repository, and have versions of its own.
        if files.iter().next().is_some() {
            return Ok(Some(files));
        }
    }
    failure.map_or(Ok(None), Err)
}

async fn add(files: &mut Files, published: &Repositories<'_>, target: Target, tag: &str) -> Result<()> {
    match target {
        Target::Helm => {
            let Some(chart) = published.chart(published.package, tag).await? else { return Ok(()) };
            for (number, companion) in (1..).zip(breaking::companions(&chart, tag, published).await?) {
                files.add_folder(&format!("chart-crds-{number}"), companion);
            }
            files.add_folder("chart", chart);
        }
        Target::Olm => files.add_folder("bundle", published.bundle(tag).await?.unwrap_or_default()),
        Target::Manifests => files.add_folder("manifests", published.manifests(tag).await?.unwrap_or_default()),
    }
    Ok(())
}
