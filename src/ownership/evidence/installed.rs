//! Evidence from the installer's own records and marks.

use crate::{
    object::{
        kinds::{ObjectId, key},
        meta::Meta,
    },
    ownership::{
        conventions::OwnerLabels,
        facts::Facts,
        field_managers,
        inventory::Source,
        plan::{Evidence, Relation},
        rule::Rule,
    },
};

pub fn record(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let (inventory, home) = (facts.inventory, facts.inventory.records_in.as_deref().unwrap_or(facts.inventory.home()));
    object.record_of().filter(|release| inventory.is_release(release) && release.namespace == home)?;
    Rule::Record.shows(Relation::Record, "Helm's record of the release")
}

pub fn annotated(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !facts.inventory.is_annotated_on(object) {
        return None;
    }
    if facts.is_shipped_in(&object.id, Source::Manifest) {
        return Rule::Annotated.shows(Relation::Installed, "in the release's manifest");
    }
    if !object.written_by_helm() {
        return None;
    }
    if facts.is_old_for_certain(object) {
        return Rule::Annotated.shows(Relation::Named, "Helm installed it for a release of this name");
    }
    // No manifest says which pods read it, and an earlier uninstall may have kept it on purpose.
    let may_be_key = object.id.is("", "Secret") && facts.may_have_claims_in(object.id.namespace());
    if may_be_key && !facts.is_shipped_in(&object.id, Source::Hook) {
        return Rule::Annotated
            .shows(Relation::Weak, "Helm installed it for the release, but a volume beside it may need it");
    }
    Rule::Annotated.shows(Relation::Installed, "Helm installed it for the release")
}

pub fn taken_by_another(facts: &Facts, object: &Meta) -> Option<Evidence> {
    facts.shipped(&object.id).next()?;
    Rule::TakenByAnother.shows(Relation::Shared, facts.other_holder(object)?)
}

pub fn needed_by_another(facts: &Facts, object: &Meta) -> Option<Evidence> {
    facts.shipped(&object.id).next()?;
    let users = facts.snapshot.needs.iter().filter(|need| need.is_of(&object.id)).map(|need| &need.user);
    if let Some(user) = users.filter(|user| facts.shipped(user).next().is_none()).min() {
        return Rule::NeededByAnother.shows(Relation::Shared, format!("the {user} uses it"));
    }
    let conventions = &facts.inventory.conventions;
    let (_, users) = conventions.shared_kinds.iter().find(|(kind, _)| *kind == object.id.kind)?;
    let hidden = users.iter().find(|resource| !facts.snapshot.covers(resource, object.id.namespace()))?;
    Rule::NeededByAnother
        .shows(Relation::Shared, format!("{hidden} could not be listed, so another operator may use it"))
}

pub fn created_for_release(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let inventory = facts.inventory;
    let is_created =
        object.is_created_for(&inventory.release) && field_managers::of(object).any(|name| name == "dunnage");
    let may_serve_others = inventory.conventions.shared_kinds.iter().any(|(kind, _)| *kind == object.id.kind)
        && !facts.is_shipped_in(&object.id, Source::Installer);
    if !is_created || may_serve_others {
        return None;
    }
    Rule::CreatedForRelease.shows(Relation::Installed, "created for the release")
}

pub fn installer_object(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !facts.is_shipped_in(&object.id, Source::Installer) {
        return None;
    }
    Rule::InstallerObject.shows(Relation::Installed, "installs the release")
}

pub fn labelled_by_installer(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let conventions = &facts.inventory.conventions;
    let owner = conventions.owner_labels.as_ref().and_then(|keys| owner_in_labels(keys, object));
    if !facts.inventory.has_installer_labels(object) && !owner.is_some_and(|owner| facts.had(&owner)) {
        return None;
    }
    Rule::LabelledByInstaller.shows(Relation::Installed, format!("{} made it for the release", conventions.name))
}

fn owner_in_labels(keys: &OwnerLabels, object: &Meta) -> Option<ObjectId> {
    if let Some(origin) = object.label(keys.copied_from) {
        return Some(ObjectId { namespace: Some(origin.into()), ..object.id.clone() });
    }
    let namespace = object.label(keys.namespace).filter(|namespace| !namespace.is_empty());
    Some(ObjectId::new(keys.api_version, object.label(keys.kind)?, namespace, object.label(keys.name)?))
}

pub fn in_bundle(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let ours = facts.inventory.listing_label.as_deref();
    if !facts.is_shipped_in(&object.id, Source::Bundle) && ours.is_none_or(|key| object.label(key).is_none()) {
        return None;
    }
    // Each release that lists it has a label `DOMAIN/PACKAGE.NAMESPACE`, which outlasts that release.
    let domain = ours.and_then(|key| key.split_once('/')).map(|(domain, _)| domain);
    let others = object.labels().map(|(key, _)| key).filter(|key| Some(*key) != ours);
    let mut listers = others.filter_map(|key| key.strip_prefix(domain?)?.strip_prefix('/'));
    let may_exist = |lister: &&str| {
        facts.releases_hidden_by().is_some()
            || facts.other_releases.iter().any(|other| lister.ends_with(&format!(".{}", other.release.namespace)))
    };
    match listers.find(may_exist) {
        Some(operator) => Rule::InBundle.shows(Relation::Shared, format!("the operator {operator} also ships it")),
        None => Rule::InBundle.shows(Relation::Named, "in the release's bundle"),
    }
}

pub fn hook(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let is_hook = object.annotation(key::HOOK).is_some() && object.written_by_helm();
    if !is_hook || !facts.is_shipped_in(&object.id, Source::Hook) {
        return None;
    }
    let others = facts.snapshot.shipped_by_others.iter().filter(|(_, id)| id.key() == object.id.key());
    match others.map(|(release, _)| release).min() {
        Some(release) => Rule::Hook.shows(Relation::Shared, format!("also a hook of the release {release}")),
        None if !facts.snapshot.covers("secrets", Some(facts.inventory.home())) => {
            Rule::Hook.shows(Relation::Weak, "a hook of the release, and other releases' records could not be read")
        }
        None => Rule::Hook.shows(Relation::Named, "a hook of the release"),
    }
}

/// The controller that aggregates ClusterRoles applies its rules, or none, without checking that the role still exists.
pub fn made_again(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let is_it = object.id.kind == "ClusterRole"
        && facts.is_shipped_in(&object.id, Source::Manifest)
        && object.labels().next().is_none()
        && !facts.is_old_for_certain(object)
        && object.managers.iter().all(|manager| manager.name == field_managers::AGGREGATOR);
    if !is_it {
        return None;
    }
    Rule::MadeAgain.shows(Relation::Attached, "Kubernetes made it again as it was deleted")
}

pub fn unannotated(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !facts.is_shipped_in(&object.id, Source::Manifest) || facts.choices.is_undoing() || facts.is_old(object) {
        return None;
    }
    let lack = match facts.inventory.conventions.applies {
        true => "it is not the object that was applied",
        false => "it lacks Helm's ownership annotations",
    };
    Rule::Unannotated.shows(Relation::Weak, format!("the manifest names it, but {lack}"))
}
