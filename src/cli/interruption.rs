//! What is said after Ctrl-C: the state that things are in, and what to run next.

use std::sync::{Mutex, PoisonError};

use super::terminal::tell;
use crate::ops::interrupt::{self, Response};

pub const UNCHANGED: &str = "Nothing was changed.";

static ADVICE: Mutex<String> = Mutex::new(String::new());

/// From now on, Ctrl-C is answered with this.
pub fn advise(advice: impl Into<String>) {
    *ADVICE.lock().unwrap_or_else(PoisonError::into_inner) = advice.into();
    interrupt::listen(|response| match response {
        Response::CleaningUp => tell("\nStopping. Press Ctrl-C again to stop at once, with no cleanup.\n"),
        Response::Exiting => tell(&format!("\nInterrupted. {}\n", self::advice())),
    });
}

pub fn advice() -> String {
    ADVICE.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// For a Helm or OLM run that was cut off. `release` is its name with the flags that find it.
pub fn half_changed(release: &str) -> String {
    format!(
        "The release may be half changed. Run `dunnage status {release}` to see where it stands. If it is pending, \
         `dunnage recover {release}` frees it."
    )
}
