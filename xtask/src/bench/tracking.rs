//! What `--track` costs other people.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Bench, Cost, median, print};

const CREATES: usize = 300;
/// The API server compiles policies once a second.
const RELOAD: Duration = Duration::from_secs(2);

/// The median time that one create spends in the admission plugin. The clock alone cannot tell that from noise.
fn microseconds_in_policies(costs: &[Cost]) -> Result<f64> {
    let seconds = costs.iter().map(|cost| Some(cost.traffic?.seconds_in_policies)).collect::<Option<Vec<_>>>();
    let mut seconds = seconds.context("nothing was counted")?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[seconds.len() / 2] * 1e6 / CREATES as f64)
}

impl Bench {
    /// The example's operator may create Secrets, and no PodTemplates.
    pub(super) fn tracking(&self) -> Result<()> {
        self.ensure_namespace("tracked")?;
        self.ensure_namespace("others")?;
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
                    costs[side].push(self.counted(|| self.measure(&format!("sh {plural}.sh"), 0))?);
                }
            }
        }
        for ((kind, _, may), [on, off]) in kinds.iter().zip(&costs) {
            let added = microseconds_in_policies(on)? - microseconds_in_policies(off)?;
            let percent = added * CREATES as f64 / median(off).seconds / 1e4;
            let work = format!(
                "{CREATES} creates of a {kind}, which a tracked operator {may} create: admission adds {added:.0} µs to \
                 each, or {percent:.1}%"
            );
            print(&work, median(on), Some(("without tracking", median(off))));
        }
        self.read("dunnage uninstall a -n tracked --yes")?;
        self.read("kubectl delete namespace others").map(drop)
    }
}
