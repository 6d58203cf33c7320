//! The merge patches with which an uninstall stops a controller. Each is `None` where the object does not need it.

use serde_json::{Value, json};

use super::{argocd, flux};
use crate::object::{json::Json, kinds::key};

fn switch(controller: &Value, is_on: bool) -> Value {
    let mut patch = if controller.kind() == "Application" { argocd::pausing(is_on) } else { flux::pausing(is_on) };
    patch["metadata"]["annotations"][key::PAUSED] = json!(is_on.then_some("true"));
    patch
}

/// Stops it from syncing. One that someone else has paused is left so, and so is never resumed.
pub fn pause(controller: &Value) -> Option<Value> {
    (!argocd::is_paused(controller) && !flux::is_paused(controller)).then(|| switch(controller, true))
}

/// Takes an uninstall's pause back.
pub fn resume(controller: &Value) -> Option<Value> {
    (!controller.annotation(key::PAUSED).is_empty()).then(|| switch(controller, false))
}

/// After it, the controller's deletion takes nothing along, and runs no hook.
pub fn detach(controller: &Value) -> Option<Value> {
    let all = controller["metadata"]["finalizers"].list();
    let is_own = |name: &str| argocd::is_own_finalizer(name) || name == flux::FINALIZER;
    let others: Vec<_> = all.iter().filter(|name| !is_own(name.text())).collect();
    (others.len() < all.len()).then(|| json!({"metadata": {"finalizers": others}}))
}
