//! `init` and `generate`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{OUTPUT_FOLDER, SpecFile},
    terminal::{count, paint_diff},
};
use crate::{
    Files, Target, init,
    model::{Mode, Model},
    render,
};

/// Write a starter spec, or add an xtask to a kube-rs project
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dunnage init --name widget-operator\n  dunnage init --rust --workflow")]
pub struct Init {
    /// The folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    #[command(flatten)]
    options: InitArguments,
}

#[derive(clap::Args)]
struct InitArguments {
    /// The package's name [default: the crate's, or the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Add an xtask to the Cargo package in the folder, with the spec in Rust
    #[arg(long)]
    rust: bool,
    /// Also write a GitHub Actions workflow that checks, tests on kind, and publishes on a tag
    #[arg(long)]
    workflow: bool,
    /// Take dunnage from this git repository, and not from the crate registry
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// With --rust: take dunnage from this folder, such as a submodule
    #[arg(long, value_name = "DIR", requires = "rust", conflicts_with = "git")]
    path: Option<PathBuf>,
}

impl From<InitArguments> for init::Options {
    fn from(arguments: InitArguments) -> Self {
        let InitArguments { name, rust, workflow, git, path } = arguments;
        Self { name, rust, workflow, git, path }
    }
}

impl Init {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let options = init::Options::from(self.options);
        let init::Written { files, notes } = init::write(&self.out, &options)?;
        notes.iter().for_each(|note| context.terminal.warn(note));
        let next = if options.rust {
            "Edit xtask/src/main.rs, then run `cargo xtask generate`."
        } else {
            "Edit them, then run `dunnage generate` in that folder."
        };
        context.terminal.result(&json!({"files": files, "notes": notes}), || {
            format!("Wrote to {}: {}.\n{next}\n", self.out.display(), files.join(", "))
        })?;
        Ok(Exit::Success)
    }
}

/// Write the chart, the bundle and the catalog, and plain manifests if the spec names that target
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dunnage generate --out dist\n  dunnage generate --out dist --check")]
pub struct Generate {
    #[command(flatten)]
    spec: SpecFile,
    /// The folder for chart/, bundle/, catalog/ and manifests/
    #[arg(long, value_name = "DIR", default_value = OUTPUT_FOLDER)]
    out: PathBuf,
    /// Write nothing, and fail with a diff if the folder is not current
    #[arg(long)]
    check: bool,
}

impl Generate {
    pub fn run(self, context: &Context) -> Result<Exit> {
        render::chart::warm_up();
        let model = self.spec.model(context)?;
        let (files, out) = (render::all(&model)?, self.out.display());
        if self.check {
            return self.compare(context, &model, &files);
        }
        files.write(&self.out)?;
        let paths: Vec<_> = files.iter().map(|(path, _)| path).collect();
        let obstacles = model.spec.has_target(Target::Olm).then(|| render::bundle::obstacles_to_v1(&model));
        let document = json!({
            "files": paths,
            "installModes": model.modes,
            "olmV1": obstacles.as_ref().map(|obstacles| json!({
                "accepts": obstacles.is_empty(),
                "obstacles": obstacles,
            })),
        });
        context.terminal.result(&document, || {
            let folders: std::collections::BTreeSet<_> =
                paths.iter().filter_map(|path| path.split('/').next()).collect();
            let v1 = match obstacles.as_deref() {
                None => String::new(),
                Some([]) => "OLM v1 accepts the bundle.\n".into(),
                Some(obstacles) => format!("OLM v1 will not accept the bundle: {}.\n", obstacles.join(", and ")),
            };
            format!(
                "Wrote {} to {out}: {}.\nInstall modes: {}.\n{v1}",
                count(paths.len(), "file"),
                Vec::from_iter(folders).join(", "),
                Mode::list(&model.modes)
            )
        })?;
        // The process ends, and freeing large CRDs node by node would be a tenth of its time.
        std::mem::forget(model);
        Ok(Exit::Success)
    }

    fn compare(&self, context: &Context, model: &Model, files: &Files) -> Result<Exit> {
        let is_inside = |path: &Path| match (path.canonicalize(), self.out.canonicalize()) {
            (Ok(path), Ok(out)) => path.starts_with(out),
            _ => false,
        };
        // Beside the author's sources, only our own subfolders count.
        let is_shared = is_inside(".".as_ref()) || is_inside(&model.spec.origin.folder.join("."));
        let diff = if is_shared { files.diff_subfolders(&self.out)? } else { files.diff(&self.out)? };
        let out = self.out.display();
        context.terminal.result(&json!({"current": diff.is_empty(), "diff": diff}), || {
            if diff.is_empty() { format!("{out} is current.\n") } else { paint_diff(&diff) }
        })?;
        ensure!(
            diff.is_empty(),
            "{out} is not what the spec gives: run this without --check, and remove any file that it leaves"
        );
        Ok(Exit::Success)
    }
}
