//! What `-v` shows: a `tracing` event for each request and each run of Helm. None holds a header, a body or a value.

use std::{fmt::Display, time::Instant};

use tracing::Level;

use crate::object::redact::HIDDEN;

/// One request or run. Its event comes when it is dropped, so one that timed out or was interrupted has one too.
pub struct Exchange {
    /// `None` while nobody listens.
    what: Option<String>,
    outcome: Option<String>,
    started: Instant,
}

impl Exchange {
    pub fn start(what: impl FnOnce() -> String) -> Self {
        Self { what: tracing::enabled!(Level::DEBUG).then(what), outcome: None, started: Instant::now() }
    }

    pub fn end(mut self, outcome: impl Display) {
        self.outcome = self.what.as_ref().map(|_| outcome.to_string());
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some(what) = &self.what {
            let outcome = self.outcome.as_deref().unwrap_or("no answer");
            tracing::debug!("{what} {outcome} in {} ms", self.started.elapsed().as_millis());
        }
    }
}

/// Without the user, password and query of the URL that ends `text`, if one does. A query can hold a signature.
pub fn without_credentials(text: &str) -> String {
    let Some((before, url)) = text.split_once("://") else { return text.to_owned() };
    // A password can hold any character, and only a digest follows an `@` otherwise.
    let user_end = url.rmatch_indices('@').map(|(at, _)| at).find(|at| !url[*at..].starts_with("@sha256:"));
    let (user, place) = url.split_at(user_end.unwrap_or(0));
    if user.contains('?') {
        return format!("{before}://{HIDDEN}");
    }
    let user = if user.is_empty() { "" } else { HIDDEN };
    match place.split_once('?') {
        Some((place, _)) => format!("{before}://{user}{place}?{HIDDEN}"),
        None => format!("{before}://{user}{place}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_its_host_and_path_and_nothing_else() {
        for (given, expected) in [
            ("--repo=https://me:a/b@c@host/charts", "--repo=https://(hidden)@host/charts"),
            ("https://host/a.tgz?signature=b", "https://host/a.tgz?(hidden)"),
            ("https://host/a.tgz?user=a@b&token=c", "https://(hidden)"),
            ("oci://host/chart@sha256:ab", "oci://host/chart@sha256:ab"),
            ("oci://me:a@host/chart@sha256:ab", "oci://(hidden)@host/chart@sha256:ab"),
            ("./a@b?c", "./a@b?c"),
        ] {
            assert_eq!(without_credentials(given), expected);
        }
    }
}
