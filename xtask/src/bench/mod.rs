//! Measures dunnage beside its peers, in one run. It prints the tables of `docs/performance.md`.

mod axes;
mod growth;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    cluster::{Choice, Cluster},
    process::{self, Run, root, target},
    tools,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Row {
    Generate,
    Install,
    Uninstall,
    Sweep,
    Growth,
}

#[derive(clap::Args)]
pub struct Options {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// Multiplies each size. Above 1, peers that take minutes are left out
    #[arg(long, default_value_t = 1)]
    scale: usize,
    /// prometheus-operator's bundle.yaml [default: from DUNNAGE_CORPUS]
    #[arg(long, value_name = "FILE")]
    manifests: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    kibibytes: u64,
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.3} s, {} MiB", self.seconds, self.kibibytes / 1024)
    }
}

struct Bench {
    /// None while `generate` is measured, which needs every core.
    cluster: Option<Cluster>,
    folder: PathBuf,
    scale: usize,
}

pub fn run(options: &Options) -> Result<()> {
    process::build(&[])?;
    process::command(process::cargo_path()).args(["build", "--release"]).run()?;
    let folder = tempfile::tempdir()?;
    let mut bench = Bench { cluster: None, folder: folder.path().into(), scale: options.scale };
    let wants = |row| options.rows.is_empty() || options.rows.contains(&row);
    wants(Row::Growth).then(|| bench.growth()).transpose()?;
    println!("\n| Work | dunnage | Peer | Peer's cost | Peer's time / dunnage's |\n|---|---|---|---|---|");
    if wants(Row::Generate) {
        let corpus = std::env::var_os("DUNNAGE_CORPUS")
            .map(|corpus| Path::new(&corpus).join("manifests/prometheus-operator/install.yaml"));
        bench.generate(
            &options.manifests.clone().or(corpus).context("name prometheus-operator's bundle.yaml with --manifests")?,
        )?;
    }
    if [Row::Install, Row::Uninstall, Row::Sweep].into_iter().any(wants) {
        bench.cluster = Some(Cluster::for_tests(&Choice::for_many_kinds())?);
    }
    wants(Row::Install).then(|| bench.install()).transpose()?;
    wants(Row::Uninstall).then(|| bench.uninstall()).transpose()?;
    wants(Row::Sweep).then(|| bench.sweep()).transpose().map(drop)
}

fn print(work: &str, ours: Cost, peer: Option<(&str, Cost)>) {
    let peer =
        peer.map_or("| |".into(), |(name, cost)| format!("`{name}` | {cost} | {:.1}", cost.seconds / ours.seconds));
    println!("| {work} | {ours} | {peer} |");
}

/// The sides take turns, so that a slow moment of the machine meets them all. Each is told the run's number.
fn in_turns(runs: u32, sides: &[&dyn Fn(u32) -> Result<Cost>]) -> Result<Vec<Vec<Cost>>> {
    let mut costs = vec![Vec::new(); sides.len()];
    for run in 0..runs {
        for (side, costs) in sides.iter().zip(&mut costs) {
            costs.push(side(run)?);
        }
    }
    Ok(costs)
}

fn median(costs: &[Cost]) -> Cost {
    let mut costs = costs.to_vec();
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}

fn mean(costs: &[Cost]) -> Cost {
    Cost { seconds: costs.iter().map(|cost| cost.seconds).sum::<f64>() / costs.len() as f64, ..median(costs) }
}

impl Bench {
    fn words(&self, line: &str) -> Result<Vec<std::ffi::OsString>> {
        let word = |word: &str| {
            anyhow::Ok(if word == "dunnage" { target()?.join("release/dunnage").into() } else { word.into() })
        };
        line.split(' ').map(word).collect()
    }

    fn command(&self, before: &[&str], line: &str) -> Result<Command> {
        let words: Vec<_> = before.iter().map(Into::into).chain(self.words(line)?).collect();
        let mut command = self.cluster.as_ref().map_or(Command::new(&words[0]), |cluster| cluster.command(&words[0]));
        command.args(&words[1..]).current_dir(&self.folder);
        Ok(command)
    }

    fn runs(&self) -> u32 {
        if self.scale == 1 { 11 } else { 5 }
    }

    fn read(&self, line: &str) -> Result<String> {
        self.command(&[], line)?.read()
    }

    /// Wall time, and the peak resident memory of the largest process.
    fn measure(&self, line: &str, code: i32) -> Result<Cost> {
        let mut command = self.command(&["/usr/bin/time", "--quiet", "--format=%M", "--output=memory"], line)?;
        let started = Instant::now();
        let output = command.stdout(Stdio::null()).output()?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(output.status.code() == Some(code), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(Cost { seconds, kibibytes: fs::read_to_string(self.folder.join("memory"))?.trim().parse()? })
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) -> Result<()> {
        fs::create_dir_all(self.folder.join(path).parent().unwrap_or(&self.folder))?;
        Ok(fs::write(self.folder.join(path), text)?)
    }

    /// `restore` creates many objects faster than kubectl does.
    fn load(&self, objects: impl Iterator<Item = Value>) -> Result<()> {
        let backup = json!({
            "apiVersion": "dunnage/v1",
            "kind": "Backup",
            "release": {"namespace": "default", "name": "bench"},
            "crds": [],
            "items": objects.collect::<Value>(),
        });
        self.write("load.json", backup.to_string())?;
        self.read("dunnage restore load.json --yes").map(drop)
    }

    fn generate(&self, manifests: &Path) -> Result<()> {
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
        let costs =
            in_turns(self.runs(), &[&|_| fresh("large"), &|_| self.measure(&kustomize, 0), &|_| fresh("small")])?;
        let work = format!("`generate`, {:.1} MB of YAML", all.len() as f64 / 1e6);
        print(&work, median(&costs[0]), Some(("kustomize build", median(&costs[1]))));
        print("`generate`, the starter spec", median(&costs[2]), None);
        Ok(())
    }

    fn chart(&self) -> String {
        root().join("bundles/widget-operator/chart").display().to_string()
    }

    fn install(&self) -> Result<()> {
        self.read("kubectl create namespace install")?;
        let cycle = |line: &str, run: u32| {
            // The kubelet reports once a second, so the starts are spread over one.
            std::thread::sleep(Duration::from_secs(1) * run / self.runs());
            let cost = self.measure(line, 0)?;
            self.read("dunnage uninstall a -n install --yes").map(|_| cost)
        };
        let ours = format!("dunnage install a --chart {} -n install", self.chart());
        let peer = format!("helm install a {} -n install --wait", self.chart());
        let costs = in_turns(self.runs(), &[&|run| cycle(&ours, run), &|run| cycle(&peer, run)])?;
        print(
            "`install` of the example, with preflight",
            mean(&costs[0]),
            Some(("helm install --wait", mean(&costs[1]))),
        );
        Ok(())
    }

    fn uninstall(&self) -> Result<()> {
        let count = 1200 * self.scale;
        let widget = |number| {
            json!({
                "apiVersion": "example.com/v1",
                "kind": "Widget",
                "metadata": {"name": format!("w{number}"), "namespace": "drain"},
                "spec": {},
            })
        };
        self.read("kubectl create namespace drain")?;
        self.read(&format!("helm install a {} -n drain --set replicas=0", self.chart()))?;
        std::thread::sleep(Duration::from_secs(1));
        let loaded = |line: &str| self.load((0..count).map(widget)).and_then(|()| self.measure(line, 0));
        let mut peers = vec![(
            "the bare collection delete",
            loaded("kubectl delete --raw /apis/example.com/v1/namespaces/drain/widgets?timeout=10m")?,
        )];
        if self.scale == 1 {
            peers.push(("kubectl delete --all", loaded("kubectl delete widgets --all -n drain")?));
        }
        let ours = loaded("dunnage uninstall a -n drain --yes")?;
        peers.into_iter().for_each(|peer| print(&format!("`uninstall` with {count} resources"), ours, Some(peer)));
        Ok(())
    }

    fn sweep(&self) -> Result<()> {
        self.read("kubectl create namespace sweep")?;
        self.read(&format!("helm install a {} -n sweep --set replicas=0", self.chart()))?;
        self.write(
            "all.sh",
            "kubectl get $(kubectl api-resources --verbs=list -o name | grep -v ^events | paste -sd,) -A",
        )?;
        let compare = |work: &str, peers: &[(&str, &str)]| {
            // The release is installed, so the verdict is "leaked".
            let ours = |_| self.measure("dunnage verify a -n sweep", 3);
            for (name, line) in peers {
                let costs = in_turns(self.runs(), &[&ours, &|_| self.measure(line, 0)])?;
                print(work, median(&costs[0]), Some((name, median(&costs[1]))));
            }
            anyhow::Ok(())
        };
        let peers = [("the bare lists", "sh lists.sh"), ("kubectl get", "sh all.sh")];
        compare("`verify`, an empty cluster", &peers[1..])?;
        let (crds, objects) = (200 * self.scale, 12_000 * self.scale);
        let crd = |number| {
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
        };
        self.load((0..crds).map(crd))?;
        crate::cluster::wait_for("discovery", || {
            let served = self.read("kubectl api-resources -o name")?;
            ensure!(
                served.lines().filter(|kind| kind.starts_with("things.")).count() == crds,
                "some CRDs are not served"
            );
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
        self.load((0..objects).map(thing))?;
        let lists = [
            "curl --silent --fail --parallel --parallel-max 12 --cacert ${KUBECONFIG%/*}/ca.crt",
            r#"--header "Authorization: Bearer $(cut -d, -f1 ${KUBECONFIG%/*}/tokens.csv)""#,
            "--header 'Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1'",
            &format!("'https://127.0.0.1:6443/apis/g[0-{}].example.com/v1/things?limit=500'", crds - 1),
        ];
        self.write("lists.sh", lists.join(" "))?;
        let size = format!("{crds} CRDs and {objects} objects");
        compare(&format!("`verify`, {size}"), &peers[..if self.scale == 1 { 2 } else { 1 }])?;
        self.scan(&size)
    }

    /// Each CRD has a status and no controller, so each is a finding.
    fn scan(&self, size: &str) -> Result<()> {
        let (scan, verify) = (|_| self.measure("dunnage scan", 3), |_| self.measure("dunnage verify a -n sweep", 3));
        let costs = in_turns(self.runs(), &[&scan, &verify])?;
        let (scan, verify) = (median(&costs[0]), median(&costs[1]));
        print(&format!("`scan`, {size}"), scan, Some(("dunnage verify", verify)));
        ensure!(scan.seconds <= 2.0 * verify.seconds, "`scan` takes more than twice the time of `verify`");
        Ok(())
    }
}
