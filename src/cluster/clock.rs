//! The API server's time, which is what objects' timestamps are in.

use std::{sync::Mutex, time::Instant};

use http::{HeaderMap, header::DATE};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

/// The `Date` of the last reply, and when that came.
#[derive(Default)]
pub struct Clock(Mutex<Option<(Timestamp, Instant)>>);

impl Clock {
    pub fn set_from(&self, reply: &HeaderMap) {
        let date = reply.get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date.as_bytes()).ok());
        if let (Some(date), Ok(mut last)) = (date, self.0.lock()) {
            *last = Some((date, Instant::now()));
        }
    }

    pub fn now(&self) -> Timestamp {
        let last = self.0.lock().ok().and_then(|last| *last);
        last.and_then(|(date, seen)| date.checked_add(seen.elapsed()).ok()).unwrap_or_else(Timestamp::now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_runs_on_from_the_last_date_that_can_be_read() {
        let clock = Clock::default();
        for date in ["Sun, 06 Nov 1994 08:49:37 GMT", "soon"] {
            clock.set_from(&HeaderMap::from_iter([(DATE, date.parse().unwrap())]));
        }
        let since = clock.now().duration_since("1994-11-06T08:49:37Z".parse().unwrap());
        assert!((0..60).contains(&since.as_secs()), "{since:?}");
    }
}
