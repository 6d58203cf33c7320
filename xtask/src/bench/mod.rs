//! Measures dunnage beside its peers, in one run. It prints the tables of `docs/performance.md`.

mod axes;
mod crowd;
mod generate;
mod growth;
mod install;
mod releases;
mod tracking;
mod traffic;
mod uninstall;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::traffic::Traffic;
use crate::{
    cluster::{Choice, Cluster},
    process::{self, Run, root, target},
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Row {
    Generate,
    Install,
    Tracking,
    Uninstall,
    Hook,
    Releases,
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
    traffic: Option<Traffic>,
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.3} s, {} MiB", self.seconds, self.kibibytes / 1024)?;
        self.traffic.map_or(Ok(()), |traffic| write!(formatter, "; {traffic}"))
    }
}

struct Bench {
    /// None while `generate` is measured, which needs every core.
    cluster: Option<Cluster>,
    folder: PathBuf,
    scale: usize,
}

type Measurement = fn(&Bench) -> Result<()>;

pub fn run(options: &Options) -> Result<()> {
    process::build(&[])?;
    process::command(process::cargo_path()).args(["build", "--release"]).run()?;
    let folder = tempfile::tempdir()?;
    let mut bench = Bench { cluster: None, folder: folder.path().into(), scale: options.scale };
    let wants = |row| options.rows.is_empty() || options.rows.contains(&row);
    if wants(Row::Growth) {
        bench.growth()?;
    }
    println!("\n| Work | dunnage | Peer | Peer's cost | Peer's time / dunnage's |\n|---|---|---|---|---|");
    if wants(Row::Generate) {
        let corpus = std::env::var_os("DUNNAGE_CORPUS")
            .map(|corpus| Path::new(&corpus).join("manifests/prometheus-operator/install.yaml"));
        bench.generate(
            &options.manifests.clone().or(corpus).context("name prometheus-operator's bundle.yaml with --manifests")?,
        )?;
    }
    let on_a_cluster: [(Row, Measurement); 6] = [
        (Row::Install, Bench::install),
        (Row::Tracking, Bench::tracking),
        (Row::Uninstall, Bench::uninstall),
        (Row::Hook, Bench::hook),
        (Row::Releases, Bench::releases),
        (Row::Sweep, Bench::sweep),
    ];
    for (_, measure) in on_a_cluster.into_iter().filter(|(row, _)| wants(*row)) {
        if bench.cluster.is_none() {
            bench.cluster = Some(Cluster::for_tests(&Choice::for_many_kinds())?);
        }
        measure(&bench)?;
    }
    Ok(())
}

fn print(work: &str, ours: Cost, peer: Option<(&str, Cost)>) {
    let peer =
        peer.map_or("| |".into(), |(name, cost)| format!("`{name}` | {cost} | {:.2}", cost.seconds / ours.seconds));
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
    let traffic = costs.iter().find_map(|cost| cost.traffic);
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Cost { traffic, ..costs[costs.len() / 2] }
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
        Ok(Cost { seconds, kibibytes: fs::read_to_string(self.folder.join("memory"))?.trim().parse()?, traffic: None })
    }

    /// The medians of two commands that change nothing, each with its exit code, and their traffic.
    fn compare(&self, runs: u32, ours: (&str, i32), peer: (&str, i32)) -> Result<[Cost; 2]> {
        let side = |(line, code): (&str, i32), run| match run {
            0 => self.counted(|| self.measure(line, code)),
            _ => self.measure(line, code),
        };
        let costs = in_turns(runs, &[&|run| side(ours, run), &|run| side(peer, run)])?;
        Ok([median(&costs[0]), median(&costs[1])])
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
        self.read("dunnage restore load.json --yes --timeout 10m").map(drop)
    }

    /// The start of a line for a shell, by which curl asks the API server as its administrator.
    fn curl(&self) -> &'static str {
        concat!(
            "curl --silent --fail --cacert ${KUBECONFIG%/*}/ca.crt ",
            r#"--header "Authorization: Bearer $(cut -d, -f1 ${KUBECONFIG%/*}/tokens.csv)""#
        )
    }

    /// An uninstall deletes a namespace that its install created, and Kubernetes takes five seconds over that.
    fn ensure_namespace(&self, name: &str) -> Result<()> {
        let create = |_| self.read(&format!("kubectl create namespace {name}"));
        self.read(&format!("kubectl get namespace {name}")).or_else(create).map(drop)
    }

    fn chart(&self) -> String {
        root().join("bundles/widget-operator/chart").display().to_string()
    }
}
