//! What a command asks of the API server, by that server's own counters.

use std::fmt;

use anyhow::Result;

use super::{Bench, Cost};

/// It includes what Kubernetes's own controllers ask meanwhile.
#[derive(Clone, Copy)]
pub struct Traffic {
    requests: f64,
    /// Of the answers to gets and lists, which are all that the server measures.
    bytes: f64,
    /// Of one kind that no release has anything to do with.
    pub unrelated_lists: f64,
    pub rejected: f64,
    /// Spent in the admission plugin that runs tracking policies, on creates.
    pub seconds_in_policies: f64,
}

impl fmt::Display for Traffic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} requests, {:.1} MB", self.requests, self.bytes / 1e6)
    }
}

impl Bench {
    fn counters(&self) -> Result<Traffic> {
        let metrics = self.read("kubectl get --raw /metrics")?;
        let sum = |name: &str, is_wanted: &dyn Fn(&str) -> bool| {
            let lines = metrics.lines().filter(|line| line.starts_with(name) && is_wanted(line));
            lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
        };
        let is_unrelated = |line: &str| line.contains(r#"resource="runtimeclasses""#) && line.contains(r#""LIST""#);
        let is_policy = |line: &str| line.contains(r#"name="MutatingAdmissionPolicy",operation="CREATE""#);
        Ok(Traffic {
            requests: sum("apiserver_request_total{", &|_| true),
            bytes: sum("apiserver_response_sizes_sum{", &|line| !line.contains("/metrics")),
            unrelated_lists: sum("apiserver_request_total{", &is_unrelated),
            rejected: sum("apiserver_flowcontrol_rejected_requests_total{", &|_| true),
            seconds_in_policies: sum("apiserver_admission_controller_admission_duration_seconds_sum{", &is_policy),
        })
    }

    pub(super) fn counted(&self, measure: impl FnOnce() -> Result<Cost>) -> Result<Cost> {
        let (before, cost, after) = (self.counters()?, measure()?, self.counters()?);
        let traffic = Traffic {
            requests: after.requests - before.requests,
            bytes: after.bytes - before.bytes,
            unrelated_lists: after.unrelated_lists - before.unrelated_lists,
            rejected: after.rejected - before.rejected,
            seconds_in_policies: after.seconds_in_policies - before.seconds_in_policies,
        };
        Ok(Cost { traffic: Some(traffic), ..cost })
    }
}
