//! Install modes, and how a pod is told what to watch.

use serde_json::{Value, json};

use super::{Mode, Resolver};
use crate::{
    object::{json::Json, pod::Container},
    problem::Place,
    spec::{Namespaces, Watch},
};

impl Resolver<'_> {
    /// The chart's, and the bundle's.
    pub(super) fn modes(&mut self) -> (Vec<Mode>, Vec<Mode>) {
        let watch = &self.spec.watch;
        let modes = self.modes_of(watch.namespaces, watch.all, "watch");
        self.check_wiring();
        let bundle_modes = watch.olm.map(|olm| self.modes_of(olm.namespaces, olm.all, "watch/olm"));
        (modes.clone(), bundle_modes.unwrap_or(modes))
    }

    fn modes_of(&mut self, namespaces: Namespaces, all: bool, field: &str) -> Vec<Mode> {
        let supported =
            [namespaces >= Namespaces::Own, namespaces >= Namespaces::Single, namespaces >= Namespaces::List, all];
        if !supported.contains(&true) {
            let remedy = "Set `all: true`, or another `namespaces`.";
            self.problems.error(self.at(field), "the operator could watch nothing", remedy);
        }
        Mode::ALL.into_iter().zip(supported).filter(|(_, supported)| *supported).map(|(mode, _)| mode).collect()
    }

    fn check_wiring(&mut self) {
        let Watch { env, arg, .. } = &self.spec.watch;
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
    }

    /// Adds the flag, if there is one, and gives the variable that each target must fill.
    pub(super) fn wire_watch(&mut self, container: &mut Value, has_choice: bool, place: &Place) -> Option<String> {
        let Watch { env, arg, .. } = &self.spec.watch;
        let variable = match (env, arg) {
            (Some(env), _) => env.as_str(),
            (None, Some(_)) => "DUNNAGE_WATCH_NAMESPACES",
            (None, None) if has_choice => "WATCH_NAMESPACE",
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
