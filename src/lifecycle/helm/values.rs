//! Helm's own flags for values.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Values {
    /// A file of values, as for Helm
    #[arg(long = "values", value_name = "FILE", value_parser = PathBufValueParser::new().try_map(not_stdin))]
    pub files: Vec<PathBuf>,
    /// A value, as for Helm: watch.namespaces={a,b}
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// A value that stays a string
    #[arg(long, value_name = "KEY=VALUE")]
    pub set_string: Vec<String>,
    /// A value in JSON
    #[arg(long, value_name = "KEY=JSON")]
    pub set_json: Vec<String>,
}

/// Helm's stdin carries the values of earlier revisions, and not what ours does.
fn not_stdin(path: PathBuf) -> Result<PathBuf> {
    ensure!(path != Path::new("-") && path != Path::new("/dev/stdin"), "values are not read from stdin: name a file");
    Ok(path)
}

impl Values {
    pub fn arguments(&self) -> Vec<OsString> {
        let files = self.files.iter().flat_map(|file| ["--values".into(), file.into()]);
        let settings = [("set", &self.set), ("set-string", &self.set_string), ("set-json", &self.set_json)];
        files
            .chain(
                settings.into_iter().flat_map(|(flag, settings)| {
                    settings.iter().map(move |setting| format!("--{flag}={setting}").into())
                }),
            )
            .collect()
    }
}
