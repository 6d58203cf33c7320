//! Every request gets a limit, because a LimitRange rejects a request above its default limit. What a container does
//! not request gets none: a LimitRange admits that, and a guessed limit could get the container killed.

use serde_json::{Value, json};

use super::placeholder;
use crate::{
    object::{
        json::{Json, child_pointer},
        pod::{Container, Resources},
        quantity,
    },
    problem::{Place, Problems},
};

pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// Checks the amounts. Limits that equal their request are left to [`fill_limits`], so that the chart can derive
/// them from the request that a user sets.
pub fn settle(pod: &mut Value, place: &Place, problems: &mut Problems) {
    for list in CONTAINER_LISTS {
        for (index, container) in pod.list_mut(list).iter_mut().enumerate() {
            let place = place.at(format!("{list}/{index}/resources"));
            let resources = &mut container["resources"];
            let is_malformed = |amount| quantity::parse(amount).is_none() && !placeholder::occurs_within(amount);
            for side in ["requests", "limits"] {
                for (name, amount) in (*resources)[side].entries().filter(|(_, amount)| is_malformed(amount)) {
                    problems.error(
                        place.at(child_pointer(side, name)),
                        format!("{amount} is not a quantity"),
                        "Write it like 250m or 128Mi.",
                    );
                }
            }
            let given = resources.clone().without_blanks();
            for (name, request) in Resources(&given).requests().entries() {
                let limit = &Resources(&given).limits()[name];
                if quantity::parse(limit).is_some_and(|limit| quantity::parse(request) > Some(limit)) {
                    let cause = format!("the request {request} is above the limit {limit}");
                    problems.error(
                        place.at(child_pointer("requests", name)),
                        cause,
                        "Raise the limit, or remove it to make it equal.",
                    );
                }
            }
            *resources = if given.is_null() { json!({}) } else { given };
        }
    }
}

pub fn fill_limits(pod: &mut Value) {
    for list in CONTAINER_LISTS {
        for container in pod.list_mut(list) {
            if container["resources"]["limits"].is_string() {
                continue;
            }
            for (name, request) in Container(container).resources().requests().clone().entries() {
                let limit = &mut container["resources"]["limits"][name];
                if limit.is_null() {
                    *limit = request.clone();
                }
            }
        }
    }
}
