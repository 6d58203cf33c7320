//! The command line: arguments, prompts, progress and printing. Nothing outside this module prints.

mod arguments;
mod author;
mod check;
mod check_against;
mod check_earlier;
mod check_input;
mod check_text;
mod deploy;
mod flags;
mod images;
mod import;
mod inspect;
mod install_mode;
mod manual;
mod publish;
mod removal_text;
mod remove;
mod rollback;
mod scan;
mod scan_json;
mod terminal;
mod test;
mod test_call;
mod test_text;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::terminal::{Format, Terminal};
pub use self::test_call::Test;
use crate::Spec;

const EXAMPLES: &str = "\
Examples:
  dunnage init                              write a starter dunnage.yaml
  dunnage generate --out dist               write the chart, the bundle and the catalog
  dunnage install widgets -n widgets --create-namespace
  dunnage uninstall widgets -n widgets      remove it, and say what is gone

Exit: 0 success, 1 failed or refused, 2 usage, 3 something leaked, 4 could not verify.";

/// One typed spec gives a Kubernetes operator its Helm chart and OLM bundle, and an uninstall that says what is gone
#[derive(Parser)]
#[command(name = "dunnage", version, after_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// With json, stdout holds one document; progress and errors go to stderr
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text", help_heading = "Output")]
    output: Format,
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
    fn with_fitting_format(self) -> Result<Self, clap::Error> {
        match (self.output, &self.command) {
            (Format::Text | Format::Json, _)
            | (Format::Sarif, Command::Check(_))
            | (Format::Junit, Command::Test(_)) => Ok(self),
            _ => Err(Self::command()
                .error(clap::error::ErrorKind::InvalidValue, "-o sarif is for `check`, and -o junit for `test`")),
        }
    }
}

fn dispatch(spec: Option<Spec>, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = match Cli::command()
        .try_get_matches_from(arguments)
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .and_then(Cli::with_fitting_format)
    {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { Exit::Usage } else { Exit::Success } as u8);
        }
    };
    let context = Context { spec, terminal: Terminal::new(cli.output) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    // Boxed, because the future is large for a Windows main thread's stack.
    let exit =
        runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(Box::pin(cli.command.run(&context))));
    ExitCode::from(exit.unwrap_or_else(|error| {
        context.terminal.error(&error);
        Exit::Failed
    }) as u8)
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
