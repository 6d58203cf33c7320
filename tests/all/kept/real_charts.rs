//! Other people's charts, from the folder that `DUNNAGE_TEST_CHARTS` names. Their images cannot be pulled.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::assert_renders_alike;
use crate::support::{Helm, Sandbox, Workspace, items, next_second, skip};

fn sorted(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

fn charts() -> Vec<PathBuf> {
    let Some(folder) = std::env::var_os("DUNNAGE_TEST_CHARTS") else {
        skip("DUNNAGE_TEST_CHARTS is not set");
        return Vec::new();
    };
    let charts = sorted(folder.as_ref());
    assert!(!charts.is_empty(), "DUNNAGE_TEST_CHARTS names an empty folder");
    charts
}

fn keep(workspace: &Workspace, chart: &Path) {
    workspace.ok(&format!("dunnage import {} --keep-chart --out package", chart.display()));
    workspace.ok("dunnage generate -f package --out out");
}

/// The flags that turn its CRDs on, as the import found them.
fn found_values(workspace: &Workspace) -> &'static str {
    let values = &crate::support::yaml(&workspace.read("package/dunnage.yaml"))["chart"]["base"]["values"];
    workspace.write_exactly("found.json", if values.is_null() { "{}".into() } else { values.to_string() });
    "-f found.json"
}

#[test]
fn each_renders_as_before_under_its_defaults_and_its_ci_values() {
    for chart in charts() {
        let Some(mut workspace) = Workspace::with_helm() else { return };
        keep(&workspace, &chart);
        let is_values = |path: &PathBuf| path.to_string_lossy().ends_with("values.yaml");
        let beside = sorted(&chart).into_iter().filter(|path| !path.ends_with("values.yaml"));
        let files = sorted(&chart.join("ci")).into_iter().chain(beside).filter(is_values);
        let mut cases = vec![String::new(), found_values(&workspace).to_owned()];
        cases.extend(files.map(|path| format!("-f {}", path.display())));
        for helm in Helm::BOTH {
            workspace.helm = helm;
            workspace.ok("dunnage generate -f package --out out --check");
            cases
                .iter()
                .for_each(|values| assert_renders_alike(&workspace, &chart.to_string_lossy(), "out/chart", values));
        }
        println!("{}: {} sets of values", chart.display(), cases.len());
    }
}

/// A chart takes part if it has a file `live.yaml`: values with which it installs while none of its pods can run. It must
/// then have `resources.yaml` too, with data to create.
#[test]
fn each_upgrades_live_and_back() {
    for (chart, helm) in charts().iter().flat_map(|chart| Helm::BOTH.map(|helm| (chart, helm))) {
        if !chart.join("live.yaml").exists() {
            continue;
        }
        let Some(sandbox) = Sandbox::alone(helm) else { return };
        keep(&sandbox, chart);
        let (theirs, before) = (chart.display(), sandbox.listing());
        let values = format!("-n @ {} -f {theirs}/live.yaml", found_values(&sandbox));
        sandbox.ok(&format!("helm install a {theirs} {values}"));
        next_second();
        sandbox.ok(&format!("kubectl apply -n @ -f {theirs}/resources.yaml"));
        sandbox.write_exactly("manifest.yaml", sandbox.ok("helm get manifest a -n @").stdout);
        // kubectl takes no -n beside a manifest that names other namespaces.
        sandbox.write_exactly("home.kubeconfig", sandbox.ok("kubectl config view --raw --flatten").stdout);
        sandbox.ok("kubectl config set-context --current --namespace @ --kubeconfig home.kubeconfig");
        let uids = || {
            let mut objects = items(&sandbox.get("crds")["items"]).to_vec();
            let shipped = format!("--kubeconfig home.kubeconfig -f manifest.yaml -f {theirs}/resources.yaml");
            objects.extend(items(&sandbox.get(&shipped)["items"]).to_vec());
            objects.iter().map(|object| object["metadata"]["uid"].to_string()).collect::<BTreeSet<_>>()
        };
        let data = uids();
        let (ours, back) = (format!("upgrade a out/chart {values}"), format!("upgrade a {theirs} {values}"));
        for step in [&ours, &back, &ours, "rollback a 1 -n @"] {
            sandbox.ok(&format!("helm {step}"));
            assert_eq!(uids(), data, "{step}");
        }
        sandbox.ok(&format!("helm {ours} --set dunnage.uninstall.enabled=true"));
        sandbox.ok("helm uninstall a -n @");
        sandbox.assert_settles(&before, &[]);
        println!("{theirs} with {helm:?}: {} objects kept their UIDs", data.len());
    }
}
