//! The command line: arguments, prompts, progress and printing. Nothing outside this module prints.

mod arguments;
mod author;
mod bar;
mod check;
mod check_against;
mod check_earlier;
mod check_input;
mod check_text;
mod deploy;
mod diff_text;
mod flags;
mod images;
mod import;
mod inspect;
mod install_mode;
mod interruption;
mod manual;
mod output;
mod progress;
mod publish;
mod removal_text;
mod remove;
mod rollback;
mod scan;
mod scan_json;
mod summary;
mod terminal;
mod test;
mod test_call;
mod test_text;
mod verbose;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::test_call::Test;
use self::{
    output::Format,
    terminal::{Declined, Terminal},
};
use crate::{Spec, ops::interrupt};

const EXAMPLES: &str = "\
Examples:
  dunnage init                              write a starter dunnage.yaml
  dunnage generate --out dist               write the chart, the bundle and the catalog
  dunnage install widgets -n widgets --create-namespace
  dunnage uninstall widgets -n widgets      remove it, and say what is gone

Exit: 0 success, 1 failed, refused or declined, 2 usage, 3 something leaked, 4 could not verify, 130 interrupted.";

/// One typed spec gives a Kubernetes operator its Helm chart and OLM bundle, and an uninstall that says what is gone
#[derive(Parser)]
#[command(name = "dunnage", version, after_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show each request and each run of Helm on stderr, without values or credentials
    #[arg(short, long, global = true, help_heading = "Output")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Init(author::Init),
    Import(import::Import),
    Generate(author::Generate),
    Check(check::Check),
    Images(images::Images),
    Install(deploy::Install),
    Upgrade(deploy::Upgrade),
    Diff(deploy::Diff),
    Rollback(rollback::Rollback),
    Recover(rollback::Recover),
    Uninstall(remove::Uninstall),
    Verify(remove::Verify),
    Restore(remove::Restore),
    Scan(scan::Scan),
    Status(inspect::Status),
    List(inspect::List),
    Test(test::Command),
    Publish(publish::Publish),
    /// Print the JSON Schema of dunnage.yaml, for editors
    Schema,
    Completions(manual::Completions),
    Manual(manual::Manual),
}

/// The exit codes are a promise.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Failed = 1,
    Usage = 2,
    Leaked = 3,
    Unverified = 4,
    Interrupted = interrupt::EXIT_CODE as isize,
}

impl Exit {
    /// For `diff --exit-code`. As with `scan`, 3 says that something was found, and 1 stays a failure.
    const DIFFERS: Self = Self::Leaked;
}

/// What every command is given.
struct Context {
    /// The spec of an author's xtask, which stands in for `dunnage.yaml`.
    spec: Option<Spec>,
    terminal: Terminal,
}

/// For the `dunnage` binary alone.
#[doc(hidden)]
pub fn main() -> ExitCode {
    dispatch(None, std::env::args_os())
}

/// The whole command line for one spec, with this process's arguments: all that an xtask's `main` needs.
///
/// It prints, and starts an async runtime of its own, so call it outside any other.
pub fn run(spec: Spec) -> ExitCode {
    dispatch(Some(spec), std::env::args_os())
}

/// As [`run`], with these arguments, such as `["test", "--yes", "--context", "kind-kind"]`.
pub fn run_with(spec: Spec, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    dispatch(Some(spec), ["dunnage".into()].into_iter().chain(arguments.into_iter().map(Into::into)))
}

impl Cli {
    fn with_flags() -> clap::Command {
        output::add_flags(Self::command())
    }

    fn read(arguments: impl IntoIterator<Item = OsString>) -> Result<(Self, Format), clap::Error> {
        let mut command = Self::with_flags();
        let matches = command.try_get_matches_from_mut(arguments)?;
        Ok((Self::from_arg_matches(&matches)?, output::chosen(&mut command, &matches)?))
    }
}

fn dispatch(spec: Option<Spec>, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let (cli, format) = match Cli::read(arguments) {
        Ok(read) => read,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { Exit::Usage } else { Exit::Success } as u8);
        }
    };
    let context = Context { spec, terminal: Terminal::new(format, cli.verbose) };
    // For this thread alone, so that an author's xtask can have a subscriber of its own.
    let _printing = cli.verbose.then(|| tracing::subscriber::set_default(verbose::Printer));
    // These undo their work after Ctrl-C as after any failure, and scripts know them to exit as after one.
    let undoes = matches!(cli.command, Command::Install(_) | Command::Upgrade(_) | Command::Test(_));
    let interrupted = if undoes { Exit::Failed } else { Exit::Interrupted };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    // Boxed, because the future is large for a Windows main thread's stack.
    let exit =
        runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(Box::pin(cli.command.run(&context))));
    bar::clear();
    ExitCode::from(exit.unwrap_or_else(|error| explain(&context.terminal, &error, interrupted)) as u8)
}

/// What the user chose to stop is no error. Its code is still not 0, which after an uninstall says that all is gone.
fn explain(terminal: &Terminal, error: &anyhow::Error, interrupted: Exit) -> Exit {
    if interrupt::was_pressed() {
        terminal.show(&format!("{error:#}\n{}\n", interruption::advice()));
        return interrupted;
    }
    match error.downcast_ref::<Declined>() {
        Some(declined) => terminal.show(&format!("{declined}\n")),
        None => terminal.error(error),
    }
    Exit::Failed
}

impl Command {
    async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Init(command) => command.run(context),
            Self::Generate(command) => command.run(context),
            Self::Images(command) => command.run(context),
            Self::Import(command) => command.run(context).await,
            Self::Check(command) => command.run(context).await,
            Self::Install(command) => command.run(context).await,
            Self::Upgrade(command) => command.run(context).await,
            Self::Diff(command) => command.run(context).await,
            Self::Rollback(command) => command.run(context).await,
            Self::Recover(command) => command.run(context).await,
            Self::Uninstall(command) => command.run(context).await,
            Self::Verify(command) => command.run(context).await,
            Self::Restore(command) => command.run(context).await,
            Self::Scan(command) => command.run(context).await,
            Self::Status(command) => command.run(context).await,
            Self::List(command) => command.run(context).await,
            Self::Test(command) => command.run(context).await,
            Self::Publish(command) => command.run(context).await,
            Self::Schema => {
                terminal::print(&Spec::json_schema())?;
                Ok(Exit::Success)
            }
            Self::Completions(command) => command.run(),
            Self::Manual(command) => command.run(),
        }
    }
}
