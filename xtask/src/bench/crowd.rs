//! `verify`, `scan` and `uninstall` of a small release, in a cluster that is full of other things.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Bench, Cost, print};

/// The release is installed, so the verdict is "leaked".
const VERIFY: (&str, i32) = ("dunnage verify a -n sweep", 3);
const UNINSTALL: &str = "dunnage uninstall a -n sweep --yes";

/// The smallest share that can be given, and no queue: what comes beyond about three requests at once is rejected.
const TIGHT_LIMIT: &str = "
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: tight}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: tight}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: tight}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: guest, namespace: default}}]
      resourceRules: [{verbs: ['*'], apiGroups: ['*'], resources: ['*'], clusterScope: true, namespaces: ['*']}]
      nonResourceRules: [{verbs: ['*'], nonResourceURLs: ['*']}]
";

fn crd(number: usize) -> Value {
    let version = json!({
        "name": "v1",
        "served": true,
        "storage": true,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
    });
    let spec = json!({
        "group": format!("g{number}.example.com"),
        "scope": "Namespaced",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [version],
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("things.g{number}.example.com")},
        "spec": spec,
    })
}

impl Bench {
    pub(super) fn sweep(&self) -> Result<()> {
        self.install_small()?;
        let all = "kubectl get $(kubectl api-resources --verbs=list -o name | grep -v ^events | paste -sd,) -A";
        self.write("all.sh", all)?;
        let runs = if self.scale == 1 { 5 } else { 1 };
        let compare = |work: &str, name, line| {
            let [ours, peer] = self.compare(runs, VERIFY, (line, 0))?;
            print(&format!("`verify`, {work}"), ours, Some((name, peer)));
            anyhow::Ok(())
        };
        compare("an empty cluster", "kubectl get", "sh all.sh")?;
        let (crds, objects) = (200 * self.scale, 12_000 * self.scale);
        self.fill(crds, objects)?;
        let size = format!("{crds} CRDs and {objects} objects");
        let lists = [
            self.curl(),
            "--parallel --parallel-max 12",
            "--header 'Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1'",
            &format!("'https://127.0.0.1:6443/apis/g[0-{}].example.com/v1/things?limit=500'", crds - 1),
        ];
        self.write("lists.sh", lists.join(" "))?;
        compare(&size, "the bare lists", "sh lists.sh")?;
        if self.scale == 1 {
            compare(&size, "kubectl get", "sh all.sh")?;
        }
        // Each CRD has a status and no controller, so each is a finding.
        let [scan, verify] = self.compare(runs, ("dunnage scan", 3), VERIFY)?;
        print(&format!("`scan`, {size}"), scan, Some(("dunnage verify", verify)));
        let free = self.uninstall_small(&format!("`uninstall` beside {size}"), "", ("dunnage verify", verify))?;
        if self.scale == 1 {
            self.uninstall_under_limit(free)?;
        }
        ensure!(scan.seconds <= 2.0 * verify.seconds, "`scan` takes more than twice the time of `verify`");
        let lists = free.traffic.context("nothing was counted")?.unrelated_lists;
        ensure!(lists <= 2.0, "`uninstall` listed an unrelated kind {lists} times");
        Ok(())
    }

    fn install_small(&self) -> Result<()> {
        self.ensure_namespace("sweep")?;
        let install = "dunnage install a -n sweep --set replicas=0 --chart";
        self.read(&format!("{install} {}", self.chart())).map(drop)
    }

    fn uninstall_small(&self, work: &str, flags: &str, peer: (&str, Cost)) -> Result<Cost> {
        let cost = self.counted(|| self.measure(&format!("{UNINSTALL}{flags}"), 0))?;
        let traffic = cost.traffic.context("nothing was counted")?;
        let counts = format!("{} lists of an unrelated kind, {} rejections", traffic.unrelated_lists, traffic.rejected);
        print(&format!("{work}: {counts}"), cost, Some(peer));
        let left = self.read("kubectl get deployments,secrets,roles -n sweep -o name")?;
        ensure!(left.is_empty(), "these are left: {left}");
        Ok(cost)
    }

    fn uninstall_under_limit(&self, free: Cost) -> Result<()> {
        self.write("tight.yaml", TIGHT_LIMIT)?;
        self.read("kubectl create -f tight.yaml")?;
        self.read("kubectl create serviceaccount guest")?;
        self.read(
            "kubectl create clusterrolebinding guest --clusterrole=cluster-admin --serviceaccount=default:guest",
        )?;
        let mut config: Value = serde_json::from_str(&self.read("kubectl config view --raw -o json")?)?;
        config["users"][0]["user"] = json!({"token": self.read("kubectl create token guest")?.trim()});
        self.write("guest.kubeconfig", config.to_string())?;
        self.install_small()?;
        let work = "the same under a tight limit of API Priority and Fairness";
        self.uninstall_small(work, " --kubeconfig guest.kubeconfig", ("without the limit", free)).map(drop)
    }

    fn fill(&self, crds: usize, objects: usize) -> Result<()> {
        self.load((0..crds).map(crd))?;
        crate::cluster::wait_for("discovery", || {
            let served = self.read("kubectl api-resources -o name")?;
            let count = served.lines().filter(|kind| kind.starts_with("things.")).count();
            ensure!(count == crds, "some CRDs are not served");
            Ok(served)
        })?;
        // The API server delays creates for a CRD's first five seconds.
        std::thread::sleep(Duration::from_secs(5));
        let thing = |number| {
            json!({
                "apiVersion": format!("g{}.example.com/v1", number % crds),
                "kind": "Thing",
                "metadata": {"name": format!("t{number}"), "namespace": "default", "labels": {"app": "bench"}},
                "spec": {"size": 1},
            })
        };
        self.load((0..objects).map(thing))
    }
}
