//! A chart repository in a folder, and beside it the layout of community-operators, a catalog and plain manifests.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use super::{
    Artifact, Options, archive,
    archive::PackedChart,
    breaking,
    breaking::Published,
    folder_catalog, folder_graph,
    folder_graph::ANNOTATIONS,
    image::digest_of,
    index,
    index::Index,
    locked_folder::{LockedFolder, refuse_links},
    manifests_of, names_in, parse_version, refuse_change, signing,
};
use crate::{
    Target,
    files::Files,
    model::Model,
    object::{chart::ChartMetadata, digest, manifests::KUSTOMIZATION, yaml},
    render::bundle,
};

/// The folder, and what this run adds to it.
struct Repository<'a> {
    folder: &'a Path,
    /// `operators/NAME`.
    bundles: String,
    /// `manifests/NAME`.
    manifests: String,
    /// Only a package with a chart reads it.
    index: Option<Index<'a>>,
    new_archives: Files,
    new_bundle_files: Files,
    new_manifests: Files,
    new_catalog: Files,
}

pub async fn publish(
    mut model: Model,
    folder: &Path,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Result<Vec<Artifact>> {
    let charts = PackedChart::all(&model)?;
    // Before anything is read, or two runs would each drop the other's entry from the index.
    let locked = if options.dry_run { None } else { Some(LockedFolder::open(folder, progress)?) };
    let mut repository = Repository {
        folder,
        bundles: format!("operators/{}", model.spec.name),
        manifests: format!("manifests/{}", model.spec.name),
        index: None,
        new_archives: Files::default(),
        new_bundle_files: Files::default(),
        new_manifests: Files::default(),
        new_catalog: Files::default(),
    };
    let mut artifacts = Vec::new();
    if !charts.is_empty() {
        let mut index = Index::read(folder, options.url.as_deref(), progress)?;
        for chart in &charts {
            artifacts.push(repository.add_chart(chart, &mut index, options)?);
        }
        repository.index = Some(index);
        if !options.allow_breaking && artifacts.iter().any(|chart| chart.new) {
            breaking::check_charts(&model, &charts, &repository, progress).await?;
        }
    }
    if model.spec.has_target(Target::Manifests) {
        let files = manifests_of(&model)?;
        let artifact = repository.add_manifests(&model, &files)?;
        if !options.allow_breaking && artifact.new {
            breaking::check_manifests(&model, &files, &repository, progress).await?;
        }
        artifacts.push(artifact);
    }
    if model.spec.has_target(Target::Olm) {
        // community-operators takes the package's default channel from its newest bundle.
        if let Some(current) = repository.default_channel(&model)? {
            model.spec.olm.default_channel = Some(bundle::catalog::default_channel(&model, Some(&current)));
        }
        let replaced = folder_graph::replaced(&model, &folder.join(&repository.bundles), progress)?;
        let bundle = bundle::render_replacing(&model, replaced)?;
        let mut artifact = repository.add_bundle(&model, &bundle)?;
        if !options.allow_breaking && artifact.new {
            breaking::check_bundle(&model, &bundle, &repository, progress).await?;
        }
        artifact.new |= repository.add_to_catalog(&model, progress)?;
        artifacts.push(artifact);
    }
    if let Some(locked) = locked {
        repository.write(&locked)?;
    }
    Ok(artifacts)
}

impl Repository<'_> {
    fn read(&self, file: &str) -> Result<Option<Vec<u8>>> {
        let path = self.folder.join(file);
        match fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    fn add_chart(&mut self, chart: &PackedChart, index: &mut Index, options: &Options) -> Result<Artifact> {
        let file = chart.file_name();
        let present = self.read(&file)?;
        let is_present = present.is_some();
        ensure!(present.as_ref().is_none_or(|bytes| chart.is_same_as(bytes)), refuse_change(&file));
        let chart =
            PackedChart { bytes: present.unwrap_or_else(|| chart.bytes.clone()), metadata: chart.metadata.clone() };
        if !is_present {
            self.new_archives.add(&file, chart.bytes.clone())?;
        }
        let version = ChartMetadata(&chart.metadata).version();
        let listed = index.entries(chart.name()).iter().map(ChartMetadata).find(|entry| entry.version() == version);
        let is_listed = listed.is_some();
        ensure!(listed.is_none_or(|entry| entry.digest() == Some(&digest::sha256(&chart.bytes))), refuse_change(&file));
        if !is_listed {
            index.add(&chart.metadata, &file, &chart.bytes)?;
        }
        let provenance = format!("{file}.prov");
        if let Some(key) = &options.gpg_key
            && self.read(&provenance)?.is_none()
        {
            self.new_archives.add(provenance, signing::provenance(&chart, key)?)?;
        }
        Ok(Artifact {
            kind: "chart",
            reference: self.folder.join(file).display().to_string(),
            digest: digest_of(&chart.bytes),
            new: !is_present || !is_listed,
        })
    }

    /// What the newest bundle names. A version that is there already goes by its own, so that it stays the same.
    fn default_channel(&self, model: &Model) -> Result<Option<String>> {
        let mut versions = names_in(&self.folder.join(&self.bundles))?;
        versions.retain(|name| parse_version(name).is_some());
        versions.sort_by_cached_key(|name| (*name == model.spec.version, parse_version(name)));
        for version in versions.iter().rev() {
            let file = format!("{}/{version}/{ANNOTATIONS}", self.bundles);
            let Some(bytes) = self.read(&file)? else { continue };
            let content = yaml::parse(&String::from_utf8_lossy(&bytes), &file)?.pop().unwrap_or_default();
            if let Some(channel) =
                content["annotations"][format!("{}channel.default.v1", crate::object::olm::ANNOTATION)].as_str()
            {
                return Ok(Some(channel.to_owned()));
            }
        }
        Ok(None)
    }

    fn add_bundle(&mut self, model: &Model, bundle: &Files) -> Result<Artifact> {
        let version = format!("{}/{}", self.bundles, model.spec.version);
        let path = self.folder.join(&version);
        let present = if path.exists() { Files::read_top(&path, |_| true)? } else { Files::default() };
        // An interrupted run may have written only some of the files.
        let is_whole = present.get(ANNOTATIONS).is_some();
        let wanted: Vec<_> = bundle.iter().filter(|(path, _)| *path != "Dockerfile").collect();
        ensure!(present.iter().all(|file| wanted.contains(&file) || !file.0.contains('/')), refuse_change(&version));
        let missing: Vec<_> = wanted.iter().filter(|(path, _)| present.get(path).is_none()).collect();
        ensure!(!is_whole || missing.iter().all(|(path, _)| path.starts_with("tests/")), refuse_change(&version));
        for (path, content) in &missing {
            self.new_bundle_files.add(format!("{version}/{path}"), *content)?;
        }
        let settings = format!("{}/{}", self.bundles, folder_graph::SETTINGS);
        if self.read(&settings)?.is_none() {
            self.new_bundle_files.add(settings, folder_graph::first_settings(model))?;
        }
        Ok(Artifact {
            kind: "bundle",
            reference: path.display().to_string(),
            digest: digest_of(&archive::tar(bundle, "", false)?),
            new: !missing.is_empty(),
        })
    }

    fn add_manifests(&mut self, model: &Model, files: &Files) -> Result<Artifact> {
        let version = format!("{}/{}", self.manifests, model.spec.version);
        // It is written last, so without it an interrupted run wrote only some of the files.
        let is_whole = self.read(&format!("{version}/{KUSTOMIZATION}"))?.is_some();
        for (file, content) in files.iter() {
            let path = format!("{version}/{file}");
            match self.read(&path)? {
                Some(present) if present == content => {}
                None if !is_whole => self.new_manifests.add(path, content)?,
                _ => return Err(refuse_change(&version)),
            }
        }
        Ok(Artifact {
            kind: "manifests",
            reference: self.folder.join(version).display().to_string(),
            digest: digest_of(&archive::tar(files, "", false)?),
            new: !is_whole,
        })
    }

    /// Says whether the catalog changes.
    fn add_to_catalog(&mut self, model: &Model, progress: &dyn Fn(&str)) -> Result<bool> {
        let (path, versions) = (folder_catalog::path(model), names_in(&self.folder.join(&self.bundles))?);
        let present = self.read(&path)?;
        let Some(text) = folder_catalog::with_version(model, present.as_deref(), &versions, progress)? else {
            return Ok(false);
        };
        self.new_catalog.add(path, text)?;
        Ok(true)
    }

    fn write(&self, locked: &LockedFolder) -> Result<()> {
        // Whoever reads the index needs the archives too, whatever this run's umask.
        let shared = fs::metadata(self.folder.join(index::FILE)).ok().map(|index| index.permissions());
        let index = self.index.as_ref().and_then(Index::changed_text).map(|text| (index::FILE, text.as_bytes()));
        let mut files: Vec<_> =
            self.new_bundle_files.iter().chain(self.new_manifests.iter()).map(|file| (file, None)).collect();
        files.sort_by_key(|((path, _), _)| path.ends_with(ANNOTATIONS) || path.ends_with(KUSTOMIZATION));
        let pointers = self.new_catalog.iter().chain(index);
        files.extend(self.new_archives.iter().chain(pointers).map(|file| (file, shared.as_ref())));
        for ((path, _), _) in &files {
            refuse_links(self.folder, path)?;
        }
        files.into_iter().try_for_each(|((path, content), permissions)| locked.write(path, content, permissions))
    }
}

impl Published for Repository<'_> {
    async fn chart_versions(&self, name: &str) -> Result<Vec<String>> {
        let entries = self.index.iter().flat_map(|index| index.entries(name));
        Ok(entries.filter_map(|entry| ChartMetadata(entry).version()).map(str::to_owned).collect())
    }

    async fn chart(&self, name: &str, version: &str) -> Result<Option<Files>> {
        let file = format!("{name}-{version}.tgz");
        let missing = || format!("{} is missing: put it back", self.folder.join(&file).display());
        archive::unpack_chart(&self.read(&file)?.with_context(missing)?).map(Some)
    }

    async fn bundle_versions(&self) -> Result<Vec<String>> {
        names_in(&self.folder.join(&self.bundles))
    }

    async fn bundle(&self, version: &str) -> Result<Option<Files>> {
        let version = format!("{}/{version}", self.bundles);
        if self.read(&format!("{version}/{ANNOTATIONS}"))?.is_none() {
            return Ok(None);
        }
        Files::read_top(&self.folder.join(version), |top| top == "manifests").map(Some)
    }

    async fn manifests_versions(&self) -> Result<Vec<String>> {
        names_in(&self.folder.join(&self.manifests))
    }

    async fn manifests(&self, version: &str) -> Result<Option<Files>> {
        let path = self.folder.join(&self.manifests).join(version);
        if !path.join(KUSTOMIZATION).is_file() {
            return Ok(None);
        }
        Files::read_top(&path, |_| true).map(Some)
    }
}
