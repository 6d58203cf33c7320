//! The main job, from the spec to a verified uninstall.

use anyhow::Result;
use serde_json::json;

use crate::{
    cluster::{Choice, Cluster},
    process::{self, Run},
};

pub fn run(choice: &Choice) -> Result<()> {
    process::build(&[])?;
    let cluster = Cluster::start(choice)?;
    let folder = cluster.folder.path().join("demo");
    std::fs::create_dir(&folder)?;
    let spec = widget_operator::spec();
    std::fs::write(folder.join("dunnage.yaml"), spec.to_yaml()?)?;
    std::fs::write(
        folder.join("next.yaml"),
        spec.version("0.2.0").to_yaml()?.replace("widget-operator:0.1.0", "widget-operator:0.2.0"),
    )?;
    let limits = json!({"limits": [{"type": "Container", "default": {"cpu": "20m", "memory": "32Mi"}}]});
    std::fs::write(
        folder.join("limits.json"),
        json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "low"}, "spec": limits}).to_string(),
    )?;
    let widget = json!({
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "hello"},
        "spec": {"replicas": 1, "message": "hello"},
    });
    std::fs::write(folder.join("widget.json"), widget.to_string())?;
    for line in [
        "dunnage generate --out dist",
        "kubectl create namespace demo",
        "kubectl create -n demo -f limits.json",
        "dunnage install widgets -n demo",
        "kubectl create -n demo -f widget.json",
        "kubectl wait -n demo widget/hello --for=condition=Ready --timeout=60s",
        "kubectl rollout status -n demo deployment/hello --timeout=60s",
        "dunnage upgrade widgets -n demo -f next.yaml --yes",
        "dunnage status widgets -n demo",
        "dunnage uninstall widgets -n demo --yes",
    ] {
        println!("\n$ {line}");
        let words: Vec<_> = line.split(' ').collect();
        cluster.command(words[0]).args(&words[1..]).current_dir(&folder).run()?;
    }
    if choice.is_given() {
        cluster.command("kubectl").args(["delete", "namespace", "demo"]).run()?;
    }
    Ok(())
}
