//! `install`, beside Helm.

use std::time::Duration;

use anyhow::Result;

use super::{Bench, in_turns, mean, print};

/// The kubelet reports once a second, so this many starts are spread over one.
const STARTS: u32 = 16;

impl Bench {
    pub(super) fn install(&self) -> Result<()> {
        self.ensure_namespace("install")?;
        let cycle = |line: &str, run: u32| {
            std::thread::sleep(Duration::from_secs(1) * run / STARTS);
            let cost = if run == 0 { self.counted(|| self.measure(line, 0)) } else { self.measure(line, 0) }?;
            self.read("dunnage uninstall a -n install --yes").map(|_| cost)
        };
        // Otherwise Helm would also wait for a pod that applies the CRD, and dunnage would not.
        let package = format!("{} -n install --set hooks.enabled=false", self.chart());
        let (ours, peer) = (format!("dunnage install a --chart {package}"), format!("helm install a {package} --wait"));
        // The first install on a node also unpacks the image, and fills Helm's caches.
        cycle(&ours, 0)?;
        cycle(&peer, 0)?;
        // No preflight can do without a rendering, and only Helm can make that.
        let rendering =
            |_| self.measure(&format!("helm template a {package} --dry-run=server --disable-openapi-validation"), 0);
        let preflight = |_| self.measure(&format!("{ours} --dry-run"), 0);
        let costs = in_turns(STARTS, &[&|run| cycle(&ours, run), &|run| cycle(&peer, run), &rendering, &preflight])?;
        let peer = ("helm install --wait", mean(&costs[1]));
        print("`install` of the example, with preflight", mean(&costs[0]), Some(peer));
        print("the preflight alone", mean(&costs[3]), Some(("helm template --dry-run=server", mean(&costs[2]))));
        Ok(())
    }
}
