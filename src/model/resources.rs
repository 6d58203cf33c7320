//! Every container gets limits, because a LimitRange rejects a request above its default limit.

use serde_json::{Value, json};

use crate::{
    data::{
        json::{Json, child_pointer},
        quantity,
    },
    problem::{Place, Problems},
};

/// For a resource with neither a request nor a limit.
pub const DEFAULTS: [(&str, &str); 2] = [("cpu", "100m"), ("memory", "128Mi")];
pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// Checks the amounts and adds default requests. Limits that equal their request are left to [`fill_limits`], so
/// that the chart can derive them from the request that a user sets.
pub fn settle(pod: &mut Value, place: &Place, problems: &mut Problems) {
    for list in CONTAINER_LISTS {
        for (index, container) in pod.list_mut(list).iter_mut().enumerate() {
            let place = place.at(format!("{list}/{index}/resources"));
            let resources = &mut container["resources"];
            for side in ["requests", "limits"] {
                for (name, amount) in
                    (*resources)[side].entries().filter(|(_, amount)| quantity::parse(amount).is_none())
                {
                    problems.error(
                        place.at(child_pointer(side, name)),
                        format!("{amount} is not a quantity"),
                        "Write it like 250m or 128Mi.",
                    );
                }
            }
            let given = resources.clone().without_blanks();
            for (name, request) in given["requests"].entries() {
                let limit = &given["limits"][name];
                if quantity::parse(limit).is_some_and(|limit| quantity::parse(request) > Some(limit)) {
                    let cause = format!("the request {request} is above the limit {limit}");
                    problems.error(
                        place.at(child_pointer("requests", name)),
                        cause,
                        "Raise the limit, or remove it to make it equal.",
                    );
                }
            }
            *resources = given.clone();
            for (name, amount) in DEFAULTS {
                if given["requests"][name].is_null() && given["limits"][name].is_null() {
                    resources["requests"][name] = json!(amount);
                }
            }
            *resources = resources.take().without_blanks();
        }
    }
}

pub fn fill_limits(pod: &mut Value) {
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list) {
            for (name, request) in container["resources"].get("requests").cloned().unwrap_or_default().entries() {
                let limit = &mut container["resources"]["limits"][name];
                if limit.is_null() {
                    *limit = request.clone();
                }
            }
        }
    }
}
