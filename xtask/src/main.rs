//! The project's own tasks: `cargo xtask --help`.

mod bench;
mod cluster;
mod codegen;
mod demo;
mod images;
mod kubernetes_schemas;
mod process;
mod real_operators;
mod spec_reference;
mod test;
mod tools;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;

use crate::cluster::{Choice, Cluster};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Write bundles/, the schemas and the generated docs
    Codegen {
        /// Write nothing, and fail if they are not current
        #[arg(long)]
        check: bool,
    },
    /// Run every test, on a cluster that lives for as long as they do
    Test {
        #[command(flatten)]
        cluster: Choice,
        /// Add the slowest tests, the second Helm of slow ones, and every operator of the corpus
        #[arg(long)]
        full: bool,
        /// For the test binaries, such as a test's name
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Interrupt uninstalls by a kill, by API errors and by a second uninstall, and see that each converges on a rerun
    Interrupt {
        #[command(flatten)]
        cluster: Choice,
        #[arg(long, default_value = "200")]
        rounds: usize,
    },
    /// Hold what `check` says of seeded CRDs, and of changes to them, against what an API server does
    CompareCrds {
        #[command(flatten)]
        cluster: Choice,
        #[arg(long, default_value = "10000")]
        cases: usize,
    },
    /// Install, upgrade and uninstall the example operator on a new cluster
    Demo {
        #[command(flatten)]
        cluster: Choice,
    },
    /// Measure dunnage beside its peers
    Bench(bench::Options),
    /// Start a cluster, run a command or a shell in its network, and stop it
    Cluster {
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Runs the cluster, inside its namespaces
    #[command(hide = true)]
    Node { folder: PathBuf, progress_interval: String },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<ExitCode> {
    let done = match task {
        Task::Bench(options) => bench::run(&options),
        Task::Codegen { check } => codegen::run(check),
        Task::Demo { cluster } => demo::run(&cluster),
        Task::Interrupt { cluster, rounds } => test::repeat(&cluster, "removal_interruptions::", rounds),
        Task::CompareCrds { cluster, cases } => test::repeat(&cluster, "crd_agreement::", cases),
        Task::Node { folder, progress_interval } => cluster::node::run(&folder, &progress_interval),
        Task::Test { cluster, full, arguments } => test::run(&cluster, full, &arguments),
        Task::Cluster { command } => {
            process::build(&[])?;
            let mut cluster = Cluster::for_tests(&Choice::default())?;
            if real_operators::folder()?.is_some() {
                real_operators::load(&mut cluster)?;
            }
            let shell = std::env::var_os("SHELL").unwrap_or("sh".into());
            let (program, arguments) = command.split_first().unwrap_or((&shell, &[]));
            eprintln!("The cluster is ready, and stops when {} ends.", program.display());
            let status = cluster.command(program).args(arguments).current_dir(std::env::current_dir()?).status()?;
            return Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
        }
    };
    done.map(|()| ExitCode::SUCCESS)
}
