//! `generate`, beside kustomize.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use super::{Bench, in_turns, median, print};
use crate::tools;

impl Bench {
    pub(super) fn generate(&self, manifests: &Path) -> Result<()> {
        let text = fs::read_to_string(manifests).with_context(|| manifests.display().to_string())?;
        let crds = text
            .split("\n---\n")
            .filter(|document| document.contains("\nkind: CustomResourceDefinition"))
            .collect::<Vec<_>>()
            .join("\n---\n");
        let copies: String = (1..self.scale)
            .map(|copy| {
                format!("\n---\n{}\n", crds.replace("monitoring.coreos.com", &format!("copy{copy}.example.com")))
            })
            .collect();
        let all = text + &copies;
        self.write("peer/install.yaml", &all)?;
        self.write("peer/kustomization.yaml", "resources: [install.yaml]")?;
        self.read("dunnage import peer/install.yaml --out large")?;
        let fresh = |spec: &str| {
            let _ = fs::remove_dir_all(self.folder.join("dist"));
            self.measure(&format!("dunnage generate -f {spec}"), 0)
        };
        let kustomize = format!("{} build peer", tools::KUSTOMIZE.bin()?.join("kustomize").display());
        self.read("dunnage init --out small")?;
        let reading = |_| self.measure("dunnage images -f large", 0);
        let costs = in_turns(
            self.runs(),
            &[&|_| fresh("large"), &|_| self.measure(&kustomize, 0), &|_| fresh("small"), &reading],
        )?;
        let work = format!("`generate`, {:.1} MB of YAML", all.len() as f64 / 1e6);
        print(&work, median(&costs[0]), Some(("kustomize build", median(&costs[1]))));
        print(
            "`images`, which only reads and checks that",
            median(&costs[3]),
            Some(("kustomize build", median(&costs[1]))),
        );
        print("`generate`, the starter spec", median(&costs[2]), None);
        Ok(())
    }
}
