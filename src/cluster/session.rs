//! A cluster, and where to say what is going on.

use std::fmt;

use super::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Step,
    /// It may be said many times a second.
    Waiting,
    /// A wait that can be measured. It is over when all are done.
    Counted {
        done: usize,
        total: usize,
    },
    Warning,
    /// A check of `dunnage test`, each of which has many steps.
    Check,
}

pub type Listener = Box<dyn Fn(Progress, &str)>;

pub struct Session {
    pub cluster: Cluster,
    pub progress: Listener,
}

impl Session {
    pub fn say(&self, what: impl AsRef<str>) {
        (self.progress)(Progress::Step, what.as_ref());
    }

    pub fn waiting_for(&self, what: impl fmt::Display) {
        (self.progress)(Progress::Waiting, &format!("Waiting for {what}"));
    }

    pub fn counted(&self, done: usize, total: usize, what: impl AsRef<str>) {
        (self.progress)(Progress::Counted { done, total }, what.as_ref());
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        (self.progress)(Progress::Warning, warning.as_ref());
    }

    /// Comes before any change, so that a log shows where it went even if nobody was asked.
    pub fn name_the_cluster(&self) {
        self.say(format!("Using {}", self.cluster.description()));
    }
}
