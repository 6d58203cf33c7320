//! A run's listings and report, kept in the folder that DUNNAGE_TEST_KEEP names.

use std::{fs, path::PathBuf};

use super::{Tracking, listing::everything, operators::Operator, score::Score};
use crate::support::{Output, Sandbox};

pub struct Record(Option<PathBuf>);

impl Record {
    pub fn new(operator: &Operator, tracking: Tracking) -> Self {
        let run = if tracking == Tracking::On { "tracked" } else { "untracked" };
        Self(std::env::var_os("DUNNAGE_TEST_KEEP").map(|folder| PathBuf::from(folder).join(operator.name).join(run)))
    }

    fn write(&self, file: &str, content: impl FnOnce() -> String) {
        if let Some(folder) = &self.0 {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join(file), content()).unwrap();
        }
    }

    pub fn cluster(&self, sandbox: &Sandbox, moment: &str) {
        self.write(&format!("{moment}.json"), || everything(sandbox, "json"));
    }

    pub fn results(&self, uninstall: &Output, score: &Score) {
        self.write("report.json", || uninstall.stdout.clone());
        self.write("uninstall.log", || uninstall.stderr.clone());
        self.write("notes.txt", || format!("{}\n{}", score.made.join("\n"), score.faults()));
    }
}
