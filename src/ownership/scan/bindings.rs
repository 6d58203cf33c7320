//! Bindings whose ServiceAccounts are all gone. Whoever creates one of that name gets their rights.

use super::{
    controllers::Controllers,
    finding::{Finding, Rule},
    wiring::{Binding, Subject},
};
use crate::object::{kinds::some_of, meta::Meta, rbac::Account};

pub fn find(controllers: &Controllers) -> Vec<Finding> {
    controllers.facts.wiring.bindings.iter().filter_map(|binding| dangling(controllers, binding)).collect()
}

fn dangling(controllers: &Controllers, binding: &Binding) -> Option<Finding> {
    let facts = controllers.facts;
    let object = facts.snapshot.seen(&binding.uid)?;
    // With one subject left it is in use: packages bind the accounts of optional parts beside their own.
    let mut accounts = Vec::new();
    for subject in &binding.subjects {
        match subject {
            Subject::Account(it) if facts.is_missing(it) && !facts.may_run_as(it) => accounts.push(it),
            _ => return None,
        }
    }
    let is_spared = object.deleting || object.asks_to_be_kept() || is_for_the_control_plane(object, &accounts);
    if accounts.is_empty() || is_spared || controllers.is_maintained(object) {
        return None;
    }
    let names = some_of(accounts.iter().map(|account| format!("{}/{}", account.namespace, account.name)));
    let reason = format!(
        "the ServiceAccount {names} does not exist, and whoever creates it gets the rights of the {}",
        binding.role
    );
    let remedy = facts.commands.delete(&object.id, "the binding, which grants nobody anything now. Its role stays");
    let finding = Finding::new(object, Rule::DanglingBinding, reason, remedy);
    Some(finding.touching(accounts.iter().map(|account| account.namespace.as_str())))
}

/// Distributions name theirs `system:…` or `VENDOR:…`, and the controller manager makes an account only when it
/// needs it. An add-on's `NAME:…` is for the account of that name.
fn is_for_the_control_plane(binding: &Meta, accounts: &[&Account]) -> bool {
    binding.id.name.split_once(':').is_some_and(|(prefix, _)| {
        accounts.iter().all(|account| account.namespace == "kube-system" && !account.name.starts_with(prefix))
    })
}
