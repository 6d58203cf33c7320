//! Helm's own flags for values.

use std::{ffi::OsString, path::PathBuf};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Values {
    /// A file of values, as for Helm
    #[arg(long = "values", value_name = "FILE")]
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
