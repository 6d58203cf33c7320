//! What a command says while it works: steps as lines, and waits as a bar on a terminal and as lines elsewhere.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use super::{
    bar,
    terminal::{FAINT, paint, tell, warn},
};
use crate::cluster::{Listener, Progress};

/// In a log, a wait is not news more often than this.
const INTERVAL: Duration = Duration::from_secs(2);
/// A wait that has not moved is said again after this, so that a log does not look dead.
const REMINDER: Duration = Duration::from_secs(30);

struct Reporter {
    has_bar: bool,
    last_line: String,
    said_at: Instant,
    /// When the wait began, if there is one.
    waits_since: Option<Instant>,
}

pub fn listener(has_bar: bool) -> Listener {
    let reporter = Reporter { has_bar, last_line: String::new(), said_at: Instant::now(), waits_since: None };
    let reporter = RefCell::new(reporter);
    Box::new(move |progress, line| reporter.borrow_mut().report(progress, line))
}

impl Reporter {
    fn report(&mut self, progress: Progress, line: &str) {
        match progress {
            Progress::Counted { done, total } if done >= total => {
                self.waits_since = None;
                bar::clear();
            }
            Progress::Counted { done, total } if self.has_bar => bar::show(line, Some((done, total))),
            Progress::Waiting if self.has_bar => bar::show(line, None),
            // Most such waits are over before they are worth a line.
            Progress::Counted { done, total } => {
                if self.waits_since.get_or_insert_with(Instant::now).elapsed() >= INTERVAL && self.is_due() {
                    self.say(&format!("{line} ({done} of {total} done)"));
                }
            }
            Progress::Waiting => {
                if self.waits_since.replace(Instant::now()).is_none() || self.is_due() {
                    self.say(line);
                }
            }
            Progress::Step | Progress::Check => {
                self.waits_since = None;
                self.say(line);
            }
            Progress::Warning if self.last_line == line => {}
            Progress::Warning => {
                warn(line);
                line.clone_into(&mut self.last_line);
            }
        }
    }

    fn is_due(&self) -> bool {
        self.said_at.elapsed() >= INTERVAL
    }

    fn say(&mut self, line: &str) {
        if self.last_line != line || self.said_at.elapsed() >= REMINDER {
            tell(&(paint(FAINT, line) + "\n"));
            (self.last_line, self.said_at) = (line.to_owned(), Instant::now());
        }
    }
}
