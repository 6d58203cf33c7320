//! Install modes, and how a pod is told what to watch.

use serde_json::{Value, json};

use super::{Mode, Resolver};
use crate::{
    object::{json::Json, pod::Container},
    problem::Place,
    spec::{Namespaces, Watch},
};

impl Resolver<'_> {
    pub(super) fn modes(&mut self) -> Vec<Mode> {
        let Watch { namespaces, all, env, arg, .. } = &self.spec.watch;
        let supported =
            [*namespaces >= Namespaces::Own, *namespaces >= Namespaces::Single, *namespaces >= Namespaces::List, *all];
        if !supported.contains(&true) {
            self.problems.error(
                self.at("watch"),
                "the operator could watch nothing",
                "Set `all: true`, or another `namespaces`.",
            );
        }
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        if let Some(env) = env.as_ref().filter(|env| !is_word(env)) {
            self.problems.error(
                self.at("watch/env"),
                format!("`{env}` is not a variable's name"),
                "Write it like WATCH_NAMESPACE.",
            );
        }
        if let Some(arg) = arg.as_ref().filter(|arg| !is_word(arg) || !arg.starts_with('-')) {
            self.problems.error(self.at("watch/arg"), format!("`{arg}` is not a flag"), "Write it like --namespaces.");
        }
        Mode::ALL.into_iter().zip(supported).filter(|(_, supported)| *supported).map(|(mode, _)| mode).collect()
    }

    /// Adds the flag, if there is one, and gives the variable that each target must fill.
    pub(super) fn wire_watch(&mut self, container: &mut Value, modes: &[Mode], place: &Place) -> Option<String> {
        let Watch { env, arg, .. } = &self.spec.watch;
        let variable = match (env, arg) {
            (Some(env), _) => env.as_str(),
            (None, Some(_)) => "DUNNAGE_WATCH_NAMESPACES",
            (None, None) if modes.len() > 1 => "WATCH_NAMESPACE",
            (None, None) => return None,
        };
        if let Some(index) = Container(container).env().iter().position(|entry| entry.name() == variable) {
            let cause = format!("{variable} is set from `watch`, and this would contradict it");
            self.problems.error(place.at(format!("env/{index}")), cause, "Remove it here.");
        }
        if let Some(flag) = arg {
            container.push_to("args", json!(format!("{flag}=$({variable})")));
        }
        Some(variable.to_owned())
    }
}
