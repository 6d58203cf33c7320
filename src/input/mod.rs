//! What `import` and `check` read: a spec, manifests, a chart or a bundle, told apart by what is there.

pub mod applied;
pub mod collection;
pub mod revision;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use self::collection::{Collection, is_bundle, is_manifests};
use crate::{
    object::{
        catalog::Entry,
        common::Object,
        csv::{Csv, Property},
        install_mode::Mode,
        json::{Json, child_pointer},
        kinds::some_of,
        limits::Allowance,
        manifests, olm,
        olm::{ANNOTATION, CSV},
        yaml,
    },
    problem::{Place, Source},
};

/// An object, and where it stands.
#[derive(Clone)]
pub struct Located {
    pub object: Value,
    pub place: Place,
}

pub struct Bundle {
    /// The CSV first.
    pub objects: Vec<Located>,
    /// `metadata/annotations.yaml`'s, if there is that file.
    pub annotations: Option<Located>,
    /// With the properties, some of which are dependencies too.
    pub dependencies: Vec<Value>,
}

pub enum Input {
    Spec(PathBuf),
    Manifests(Vec<Located>),
    /// A reference for Helm.
    Chart(String),
    Bundle(Bundle),
}

fn objects_in(name: String, text: String, allowance: &Allowance) -> Result<Vec<Located>> {
    let source = Source::new(name, text);
    let documents = yaml::parse_within(&source.text, &source.name, allowance)?;
    let is_catalog = documents.first().and_then(|first| Entry(first).schema()).is_some_and(|it| it.starts_with("olm."));
    let found = match yaml::objects_among(documents, &source.text, &source.name) {
        Err(_) if is_catalog => {
            bail!("{} is an OLM catalog: name a bundle, or the folder that holds both", source.name)
        }
        found => found?,
    };
    Ok(found
        .into_iter()
        .map(|found| Located { place: Place::new(&source, found.document, &found.pointer), object: found.object })
        .collect())
}

pub fn objects_of_file(path: &Path, allowance: &Allowance) -> Result<Vec<Located>> {
    objects_in(path.display().to_string(), yaml::read_text_within(path, allowance)?, allowance)
}

fn objects_under(folder: &Path, allowance: &Allowance) -> Result<Vec<Located>> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut objects = Vec::new();
    for entry in
        walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        let path = entry.with_context(|| format!("cannot read {}", folder.display()))?.into_path();
        let is = |names: &[&str], part: Option<&std::ffi::OsStr>| {
            names.iter().any(|name| part.is_some_and(|part| part.eq_ignore_ascii_case(name)))
        };
        if is(&["kustomization.yaml", "kustomization.yml", "Chart.yaml"], path.file_name()) {
            let home = path.parent().unwrap_or(folder).display();
            bail!(
                "{} is not a manifest: name the chart {home} itself, or pipe in `kubectl kustomize {home}` and name \
                 `-`",
                path.display()
            );
        }
        if path.is_file() && is(&["yaml", "yml", "json"], path.extension()) {
            objects.extend(objects_of_file(&path, allowance)?);
        }
    }
    Ok(objects)
}

fn document(path: &Path, allowance: &Allowance) -> Result<Option<Located>> {
    if !path.exists() {
        return Ok(None);
    }
    let source = Source::new(path.display().to_string(), yaml::read_text_within(path, allowance)?);
    Ok(yaml::parse_within(&source.text, &source.name, allowance)?
        .pop()
        .map(|object| Located { object, place: Place::new(&source, 0, "") }))
}

/// Its kustomization adds nothing to these files, and `crds.yaml` repeats a part of them.
fn generated_manifests(folder: &Path, allowance: &Allowance) -> Result<Vec<Located>> {
    let mut objects = Vec::new();
    for file in [manifests::INSTALL, manifests::RESOURCES].map(|file| folder.join(file)) {
        if file.exists() {
            objects.extend(objects_of_file(&file, allowance)?);
        }
    }
    Ok(objects)
}

fn is_chart(reference: &str) -> bool {
    Path::new(reference).join("Chart.yaml").is_file()
        || reference.starts_with("oci://")
        || reference.ends_with(".tgz")
        || reference.ends_with(".tar.gz")
}

fn is_spec(text: &str, name: &str) -> Result<bool> {
    // Large manifests are not parsed twice.
    if !text.contains("dunnage/v") {
        return Ok(false);
    }
    Ok(yaml::parse(text, name)?.first().is_some_and(|first| Object(first).api_version().starts_with("dunnage/")))
}

impl Input {
    /// `-` is stdin.
    pub fn read(reference: &str) -> Result<Self> {
        let (path, allowance) = (Path::new(reference), &Allowance::default());
        let objects = if reference == "-" {
            objects_in("stdin".into(), yaml::read_stdin()?, allowance)?
        } else if path.join("dunnage.yaml").is_file() {
            return Ok(Self::Spec(path.join("dunnage.yaml")));
        } else if is_chart(reference) {
            return Ok(Self::Chart(reference.into()));
        } else if is_bundle(path) {
            objects_under(&path.join("manifests"), allowance)?
        } else if is_manifests(path) {
            generated_manifests(path, allowance)?
        } else if let Some(collection) = Collection::open(path)? {
            let members = collection.newest().into_iter().map(|member| member.path.display());
            bail!("{reference} is a folder of packages: name one of them, such as {}", some_of(members));
        } else if path.is_dir() {
            objects_under(path, allowance)?
        } else {
            let text = yaml::read_text(path)?;
            if is_spec(&text, reference)? {
                return Ok(Self::Spec(path.into()));
            }
            objects_in(reference.into(), text, allowance)?
        };
        ensure!(
            !objects.is_empty(),
            "{reference} holds no Kubernetes object: name manifests, a chart, a bundle or a spec"
        );
        Self::of_objects(objects, path, allowance)
    }

    /// They are a bundle if one is a ClusterServiceVersion.
    fn of_objects(mut objects: Vec<Located>, path: &Path, allowance: &Allowance) -> Result<Self> {
        objects.sort_by_key(|located| located.object.kind() != CSV);
        if objects.first().is_none_or(|first| first.object.kind() != CSV) {
            return Ok(Self::Manifests(objects));
        }
        if let Some(second) = objects.get(1).filter(|second| second.object.kind() == CSV) {
            bail!("{}: a second ClusterServiceVersion. Name one bundle at a time", second.place);
        }
        Bundle::with_metadata(objects, &path.join("metadata"), allowance).map(Self::Bundle)
    }
}

impl Bundle {
    fn with_metadata(objects: Vec<Located>, folder: &Path, allowance: &Allowance) -> Result<Self> {
        let mut dependencies = Vec::new();
        for name in ["dependencies", "properties"] {
            let file = document(&folder.join(format!("{name}.yaml")), allowance)?;
            // As properties, these say what the bundle provides.
            let is_own =
                |entry: &&Value| name == "properties" && ["olm.package", "olm.gvk"].contains(&Property(entry).name());
            dependencies
                .extend(file.iter().flat_map(|file| file.object[name].list()).filter(|entry| !is_own(entry)).cloned());
        }
        let annotations = document(&folder.join("annotations.yaml"), allowance)?;
        if let Some(Located { object, place }) = &annotations
            && let Some((key, _)) = object["annotations"].entries().find(|(key, value)| {
                [ANNOTATION, olm::OPENSHIFT_VERSIONS].iter().any(|ours| key.starts_with(ours))
                    && (value.is_number() || value.is_boolean())
            })
        {
            let place = place.at(child_pointer("annotations", key));
            bail!("{place}: expected text. YAML retypes words such as `on` and `4.10`: put it in quotes");
        }
        Ok(Self { objects, annotations, dependencies })
    }

    pub fn csv(&self) -> &Value {
        &self.objects[0].object
    }

    /// Such as `package` or `channels`.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.raw_annotation(&format!("{ANNOTATION}{name}.v1"))?.as_str().filter(|text| !text.is_empty())
    }

    /// By its whole key.
    pub fn raw_annotation(&self, key: &str) -> Option<&Value> {
        self.annotations.as_ref()?.object["annotations"].get(key)
    }

    pub fn modes(&self) -> Vec<Mode> {
        Csv(self.csv()).modes()
    }

    /// Whether any pod reads what its OperatorGroup targets.
    pub fn reads_targets(&self) -> bool {
        olm::pods(self.csv())
            .map(|pod| pod.0.to_string())
            .any(|pod| pod.contains(olm::TARGETS) || pod.contains(r#""fieldPath":"metadata.annotations""#))
    }
}
