//! `uninstall` and the chart's hook on many custom resources, beside the bare delete.

use std::{fs, time::Duration};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Bench, Cost, in_turns, median, print};

const BARE: &str = "the bare collection delete";

/// The largest peak of memory among the processes of hooks that run now, in KiB.
fn peak_of_hooks() -> u64 {
    let peak = |process: fs::DirEntry| {
        let environment = fs::read(process.path().join("environ")).ok()?;
        environment.split(|byte| *byte == 0).find(|variable| variable.starts_with(b"PATIENCE="))?;
        let status = fs::read_to_string(process.path().join("status")).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(peak).max().unwrap_or(0)
}

impl Bench {
    /// Installs the example with `count` resources and no pod, and measures their removal.
    fn drain(&self, count: usize, remove: &dyn Fn() -> Result<Cost>) -> Result<Cost> {
        let widget = |number| {
            json!({
                "apiVersion": "example.com/v1",
                "kind": "Widget",
                "metadata": {"name": format!("w{number}"), "namespace": "drain"},
                "spec": {},
            })
        };
        if self.read("helm status a -n drain").is_err() {
            self.ensure_namespace("drain")?;
            let install = "dunnage install a -n drain --set replicas=0 --chart";
            self.read(&format!("{install} {}", self.chart()))?;
            // The API server delays creates for a CRD's first five seconds.
            std::thread::sleep(Duration::from_secs(5));
        }
        self.load((0..count).map(widget))?;
        let cost = self.counted(remove)?;
        let left = self.read("kubectl get --raw /apis/example.com/v1/widgets?limit=1").unwrap_or_default();
        ensure!(!left.contains(r#""kind":"Widget""#), "resources are left");
        Ok(cost)
    }

    /// Gives the median of the peer, and then that of `ours`.
    fn beside_bare_delete(&self, count: usize, ours: &dyn Fn() -> Result<Cost>) -> Result<[Cost; 2]> {
        let bare = || self.measure("kubectl delete --raw /apis/example.com/v1/namespaces/drain/widgets?timeout=10m", 0);
        let runs = if self.scale == 1 { 3 } else { 1 };
        let costs = in_turns(runs, &[&|_| self.drain(count, &bare), &|_| self.drain(count, ours)])?;
        Ok([median(&costs[0]), median(&costs[1])])
    }

    pub(super) fn uninstall(&self) -> Result<()> {
        let (count, ours) = (1200 * self.scale, || self.measure("dunnage uninstall a -n drain --yes", 0));
        let [bare, full] = self.beside_bare_delete(count, &ours)?;
        print(&format!("`uninstall` with {count} resources"), full, Some((BARE, bare)));
        print("`uninstall` with no resource", self.drain(0, &ours)?, None);
        Ok(())
    }

    pub(super) fn hook(&self) -> Result<()> {
        let ours = || {
            std::thread::scope(|scope| {
                let helm = scope.spawn(|| self.measure("helm uninstall a -n drain --timeout 20m", 0));
                let mut kibibytes = 0;
                while !helm.is_finished() {
                    kibibytes = peak_of_hooks().max(kibibytes);
                    std::thread::sleep(Duration::from_millis(100));
                }
                let cost = helm.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                Ok(Cost { kibibytes, ..cost })
            })
        };
        let count = 1200 * self.scale;
        let [bare, full] = self.beside_bare_delete(count, &ours)?;
        print(&format!("the chart's hook with {count} resources"), full, Some((BARE, bare)));
        print("the chart's hook with no resource", self.drain(0, &ours)?, None);
        Ok(())
    }
}
