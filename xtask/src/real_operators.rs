//! Gives a cluster the images of other people's operators, under the names that their charts use.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    cluster::Cluster,
    images::{self, Layer},
    tools,
};

const FOLDER: &str = "DUNNAGE_TEST_OPERATORS";
/// Charts ask for a user that is not root.
const USER: &str = "65532";

/// The operator's folder, the image, and the program's place in it. Its name stays, since it can be the field manager.
const GO_PROGRAMS: [(&str, &str, &str); 6] = [
    ("prometheus", "quay.io/prometheus-operator/prometheus-operator:v0.87.1", "/bin/operator"),
    ("keda", "ghcr.io/kedacore/keda:2.20.0", "/keda"),
    ("keda", "ghcr.io/kedacore/keda-metrics-apiserver:2.20.0", "/keda-adapter"),
    ("keda", "ghcr.io/kedacore/keda-admission-webhooks:2.20.0", "/keda-admission-webhooks"),
    ("gatekeeper", "docker.io/openpolicyagent/gatekeeper:v3.21.0", "/manager"),
    ("secondary-scheduler", "quay.io/openshift/secondary-scheduler-operator:4.17", "/bin/secondary-scheduler-operator"),
];
const GATEKEEPER_HOOKS: &str = "docker.io/openpolicyagent/gatekeeper-crds:v3.21.0";
const DASK: &str = "ghcr.io/dask/dask-kubernetes-operator:2026.3.0";
const DASK_COMMAND: [&str; 6] = ["python", "-m", "kopf", "run", "-m", "dask_kubernetes.operator.controller"];
const PYTHON_LIBRARY: &str = "lib/python3.12";
const DASK_CHART: &str = "site-packages/dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator";

/// The folder of programs and charts, if the user names one.
pub fn folder() -> Result<Option<PathBuf>> {
    let folder = std::env::var_os(FOLDER).map(std::path::absolute).transpose()?;
    ensure!(folder.as_ref().is_none_or(|folder| folder.is_dir()), "{FOLDER} does not name a folder");
    Ok(folder)
}

pub fn load(cluster: &mut Cluster) -> Result<()> {
    let python = tools::dask_operator()?;
    load_image(cluster, DASK, python_layer(&python)?, &DASK_COMMAND)?;
    cluster.set_variable("DUNNAGE_TEST_DASK_CHART", python.join(PYTHON_LIBRARY).join(DASK_CHART));
    let Some(folder) = folder()? else { return Ok(()) };
    let has = |operator: &str| folder.join(operator).join("chart").is_dir();
    for (operator, image, place) in GO_PROGRAMS.into_iter().filter(|(operator, ..)| has(operator)) {
        let program = folder.join(operator).join("bin").join(place.rsplit('/').next().unwrap_or(place));
        load_image(cluster, image, images::program_layer(&program, place)?, &[place])?;
    }
    if has("gatekeeper") {
        let mut layer = images::program_layer(cluster.kubectl_path(), "/kubectl")?;
        layer.append_dir_all("crds", folder.join("gatekeeper/chart/crds"))?;
        load_image(cluster, GATEKEEPER_HOOKS, layer, &["/kubectl"])?;
    }
    cluster.set_variable(FOLDER, folder);
    Ok(())
}

fn load_image(cluster: &Cluster, name: &str, layer: Layer, entrypoint: &[&str]) -> Result<()> {
    let process = json!({"Entrypoint": entrypoint, "User": USER});
    cluster.load_image(&images::save_with(cluster.folder.path().join("image.tar"), &[name], layer, process)?)
}

/// The Python at `prefix` with its packages, in `/usr/local`.
fn python_layer(prefix: &Path) -> Result<Layer> {
    let mut layer = Layer::new(Vec::new());
    let mut programs = vec![prefix.join("bin/python")];
    images::add(&mut layer, "usr/local/bin/python", &fs::read(&programs[0])?)?;
    // kopf asks for its user's name.
    images::add(&mut layer, "etc/passwd", b"dask:x:1000:1000::/:/bin/false\n")?;
    // This keeps the files' times, without which Python takes its compiled modules for stale.
    layer.append_dir_all(Path::new("usr/local").join(PYTHON_LIBRARY), prefix.join(PYTHON_LIBRARY))?;
    find_extensions(&prefix.join(PYTHON_LIBRARY), &mut programs)?;
    let mut added = BTreeSet::new();
    for library in images::libraries(&programs)? {
        // The prefix's own are found by paths such as `bin/../lib`.
        let place = match (Path::new(&library).starts_with(prefix), library.rsplit('/').next()) {
            (true, Some(name)) => format!("usr/local/lib/{name}"),
            _ => library.clone(),
        };
        if added.insert(place.clone()) {
            images::add(&mut layer, &place, &fs::read(&library)?)?;
        }
    }
    Ok(layer)
}

fn find_extensions(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_extensions(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "so") {
            found.push(path);
        }
    }
    Ok(())
}
