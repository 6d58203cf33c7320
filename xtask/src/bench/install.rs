//! `install` beside Helm, and what `--track` costs other people.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Bench, in_turns, mean, median, print};

const CREATES: usize = 300;
/// The API server compiles policies once a second.
const RELOAD: Duration = Duration::from_secs(2);

impl Bench {
    pub(super) fn install(&self) -> Result<()> {
        self.read("kubectl create namespace install")?;
        let cycle = |line: &str, run: u32| {
            // The kubelet reports once a second, so the starts are spread over one.
            std::thread::sleep(Duration::from_secs(1) * run / self.runs());
            let cost = if run == 0 { self.counted(|| self.measure(line, 0)) } else { self.measure(line, 0) }?;
            self.read("dunnage uninstall a -n install --yes").map(|_| cost)
        };
        // Otherwise Helm would also wait for a pod that applies the CRD, and dunnage would not.
        let flags = "-n install --set hooks.enabled=false";
        let ours = format!("dunnage install a --chart {} {flags}", self.chart());
        let peer = format!("helm install a {} {flags} --wait", self.chart());
        let costs = in_turns(self.runs(), &[&|run| cycle(&ours, run), &|run| cycle(&peer, run)])?;
        let peer = ("helm install --wait", mean(&costs[1]));
        print("`install` of the example, with preflight", mean(&costs[0]), Some(peer));
        Ok(())
    }

    /// The example's operator may create Secrets, and no PodTemplates.
    pub(super) fn tracking(&self) -> Result<()> {
        self.read("kubectl create namespace tracked")?;
        self.read("kubectl create namespace others")?;
        self.read(&format!("dunnage install a --chart {} -n tracked --track --set replicas=0", self.chart()))?;
        let pod = json!({"spec": {"containers": [{"name": "main", "image": "none"}]}});
        let kinds = [("PodTemplate", "podtemplates", "may not"), ("Secret", "secrets", "may")];
        for (kind, plural, _) in kinds {
            let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"generateName": "other-"}});
            if kind == "PodTemplate" {
                object["template"] = pod.clone();
            }
            let url = format!("https://127.0.0.1:6443/api/v1/namespaces/others/{plural}?n=[1-{CREATES}]");
            self.write(&format!("{plural}.sh"), format!("{} --json '{object}' '{url}'", self.curl()))?;
        }
        let policy = "mutatingadmissionpolicy,mutatingadmissionpolicybinding dunnage-track.tracked.a";
        self.write("policy.json", self.read(&format!("kubectl get {policy} -o json"))?)?;
        let mut costs = [[const { Vec::new() }; 2], [const { Vec::new() }; 2]];
        for _ in 0..self.runs() {
            for (side, change) in [(1, "delete"), (0, "create")] {
                self.read(&format!("kubectl {change} -f policy.json"))?;
                std::thread::sleep(RELOAD);
                for ((_, plural, _), costs) in kinds.iter().zip(&mut costs) {
                    costs[side].push(self.measure(&format!("sh {plural}.sh"), 0)?);
                }
            }
        }
        for ((kind, _, may), [on, off]) in kinds.iter().zip(&costs) {
            let work = format!("{CREATES} creates of a {kind}, which a tracked operator {may} create");
            print(&work, median(on), Some(("without tracking", median(off))));
        }
        self.read("dunnage uninstall a -n tracked --yes")?;
        self.read("kubectl delete namespace others").map(drop)
    }
}
