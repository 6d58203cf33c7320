//! What becomes of an object that is tied to the release. Every `Keep` gives its reason.

use super::{
    Basis, CrdDecision, CrdUse, Decision, Fate, Source,
    judge::{Judge, Tie},
};
use crate::{
    cluster::Meta,
    lifecycle::{Via, Watched, some_of},
    object::{kinds, kinds::key, rbac::Grant},
    spec::OnUninstall,
};

/// A fate with its rule; `None` if the object is not the release's after all.
pub type Ruling = Option<(Fate, String)>;

const REMOVE: Ruling = Some((Fate::Remove, String::new()));

/// What must be seen whole to know that nobody else uses a CRD.
const SHOW_OTHER_INSTALLS: [&str; 10] = [
    "secrets",
    "configmaps",
    "deployments.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "roles.rbac.authorization.k8s.io",
    "rolebindings.rbac.authorization.k8s.io",
    "clusterroles.rbac.authorization.k8s.io",
    "clusterrolebindings.rbac.authorization.k8s.io",
    "clusterserviceversions.operators.coreos.com",
];

fn keep(rule: impl Into<String>) -> Ruling {
    Some((Fate::Keep, rule.into()))
}

fn decide(decision: Option<Decision>, flag: &str, situation: &str) -> Ruling {
    match decision {
        Some(Decision::Delete) => REMOVE,
        Some(Decision::Keep) => keep(format!("{situation}, and --{flag} says keep")),
        None => Some((Fate::Ask, format!("{situation}. Add --{flag} keep or --{flag} delete"))),
    }
}

/// Whether RBAC shows a controller of a kind, and not only a client of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reconciles {
    Yes,
    Perhaps,
    No,
}

pub fn reconciles(grants: &[Grant], crd: &str, namespace: &str) -> Reconciles {
    let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
    let may = |verb: &str, resource: &str, by_name: bool| {
        grants.iter().any(|grant| {
            grant.reaches(namespace) && grant.allows(verb, group, resource) && (!by_name || grant.names_group(group))
        })
    };
    let reports = ["status", "finalizers"]
        .iter()
        .any(|part| ["update", "patch"].iter().any(|verb| may(verb, &format!("{plural}/{part}"), true)));
    match (may("watch", plural, true), may("watch", plural, false)) {
        (true, _) if reports || !may("create", plural, false) || may("*", plural, true) => Reconciles::Yes,
        (_, true) => Reconciles::Perhaps,
        _ => Reconciles::No,
    }
}

/// Whether the grants, anywhere, are those of the kind's own controller: it watches the kind and reports on it.
pub fn reports_on(grants: &[Grant], crd: &str) -> bool {
    let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
    let may = |verb: &str, resource: &str| {
        grants.iter().any(|grant| grant.allows(verb, group, resource) && grant.names_group(group))
    };
    let parts = ["status", "finalizers"].map(|part| format!("{plural}/{part}"));
    may("watch", plural) && parts.iter().any(|part| may("update", part) || may("patch", part))
}

impl Judge<'_> {
    pub(super) fn rule(&self, object: &Meta, tie: &Tie) -> Ruling {
        let staying_owner = self.staying_owner(object);
        if self.choices.before.as_ref().is_some_and(|before| before.had(object)) {
            return keep("it was there before the install");
        }
        match tie.basis {
            Basis::Record => return REMOVE,
            Basis::Crd => {
                let is_taken_along = self.footprint.via == Via::OlmV1
                    && self.footprint.installer_labels.iter().any(|labels| object.matches(labels));
                return match self.rule_on_crd(object) {
                    Some((Fate::Keep, rule)) if is_taken_along && self.choices.undoing.is_none() => Some((
                        Fate::Ask,
                        format!("{rule}, but OLM v1 deletes a CRD with its extension. Remove what keeps it"),
                    )),
                    ruling => ruling,
                };
            }
            Basis::Shared => return keep(&tie.evidence),
            // What an owner outside the release controls is that owner's.
            Basis::Weak | Basis::Operand | Basis::Attached
                if staying_owner.is_some() && !self.has_tied_owner(object) =>
            {
                return None;
            }
            Basis::Weak if staying_owner.is_none() => return Some((Fate::Suspect, String::new())),
            _ => {}
        }
        let crd = self.crd_use(self.world.resource_of(&object.id));
        if crd.is_some_and(|crd| tie.basis == Basis::Resource && self.is_bystander(object, crd)) {
            return None;
        }
        if let Some(other) = self.belongs_to_another(object) {
            return keep(other);
        }
        if let Some(owner) = staying_owner.filter(|_| tie.basis != Basis::Installed || self.footprint.via != Via::Helm)
        {
            return keep(format!("its owner, the {} {}, stays", owner.kind, owner.name));
        }
        if let Some(volume) = self.keys.get(&object.id) {
            return keep(format!("pods read it beside {volume}, and the data may need it (see --volumes)"));
        }
        let keeps_itself = object.asks_to_be_kept() || self.shipped(&object.id).any(|shipped| shipped.keep);
        let made_by_failed_install = self.choices.undoing.is_some() && !self.is_old_for_certain(object);
        if keeps_itself && !self.choices.include_kept && !made_by_failed_install {
            return keep("it has helm.sh/resource-policy: keep (see --include-kept)");
        }
        let ruling = match (crd, object.id.kind.as_str()) {
            (Some(crd), _) => self.rule_on_resource(object, tie, crd),
            (_, "Namespace") => self.rule_on_namespace(object),
            (_, kinds::CLAIM | "PersistentVolume") if object.id.group().is_empty() => self.rule_on_volume(object, tie),
            _ if tie.basis == Basis::Operand
                && object.owners.is_empty()
                && self.resources_stay_in(&object.id.namespace) =>
            {
                keep("it may serve a resource that stays")
            }
            _ if self.may_be_users_data(object, tie) => decide(
                self.choices.elsewhere,
                "elsewhere",
                "the operator wrote it outside its namespace, where it may be its users' data",
            ),
            (_, "ClusterRole") if tie.basis == Basis::Installed => self.rule_on_access(object),
            _ => REMOVE,
        };
        match ruling {
            Some((Fate::Remove | Fate::Ask, _)) => self.rule_on_age(object, tie, crd).or(ruling),
            other => other,
        }
    }

    /// The operator's own plumbing goes wherever it is. What else it wrote elsewhere, it may have written for others.
    fn may_be_users_data(&self, object: &Meta, tie: &Tie) -> bool {
        const PLUMBING: [&str; 4] =
            ["coordination.k8s.io", "admissionregistration.k8s.io", "apiregistration.k8s.io", kinds::RBAC];
        let id = &object.id;
        let is_plumbing = PLUMBING.contains(&id.group())
            || [("", "Service"), ("", "Endpoints"), ("discovery.k8s.io", "EndpointSlice")]
                .contains(&(id.group(), id.kind.as_str()));
        tie.basis == Basis::Operand
            && id.namespace != self.footprint.release.namespace
            && !is_plumbing
            && self.declared(object).is_none()
    }

    /// A namespace's admin has the package's kinds through the roles that one release adds to Kubernetes's own.
    fn rule_on_access(&self, role: &Meta) -> Ruling {
        let is_aggregated = role.labels().any(|(key, _)| key.starts_with("rbac.authorization.k8s.io/aggregate-to-"));
        if !is_aggregated || !self.footprint.declared || self.choices.undoing.is_some() {
            return REMOVE;
        }
        let others = || self.world.markers.iter().filter(|marker| marker.state != "done" && !marker.is_under_olm);
        let has_no_other_source = |crd: &String| {
            self.crd_use(crd).is_some_and(|crd| !crd.skipped) && !others().any(|other| other.manages.contains(crd))
        };
        let tenants: Vec<_> =
            others().filter(|other| other.uses.iter().any(has_no_other_source)).map(|other| &other.release).collect();
        if tenants.is_empty() {
            return REMOVE;
        }
        let situation = format!("it gives access to the CRDs that these releases use: {}", some_of(tenants));
        decide(self.elsewhere(), "elsewhere", &situation)
    }

    /// The flag, or else the chart's value where that keeps.
    fn elsewhere(&self) -> Option<Decision> {
        self.choices.elsewhere.or(self.footprint.keeps_elsewhere.then_some(Decision::Keep))
    }

    fn rule_on_age(&self, object: &Meta, tie: &Tie, crd: Option<&CrdUse>) -> Ruling {
        let is_old = match tie.basis {
            Basis::Installed if !object.annotation(key::CREATED_FOR).is_empty() => return None,
            Basis::Installed if self.choices.undoing.is_some() => self.is_old_for_certain(object),
            Basis::Installed | Basis::Owned => return None,
            Basis::Adopted => true,
            Basis::Named => self.is_old_for_certain(object),
            _ if self.footprint.born.is_none() && !self.is_old_for_certain(object) => {
                return decide(self.choices.older, "older", "the release's age is not known, so this may be older")
                    .filter(|(fate, _)| *fate != Fate::Remove);
            }
            // Within the release's first second, a resource is younger only if its CRD is.
            Basis::Resource if crd.is_some_and(|crd| self.came_with_release(&crd.name)) => {
                self.is_old_for_certain(object)
            }
            _ => self.is_old(object) || self.is_old_for_certain(object),
        };
        let blocks = crd.is_some_and(|crd| crd.on_uninstall == OnUninstall::Block)
            && self.choices.resources.is_none()
            && self.choices.undoing.is_none();
        (is_old && !blocks && self.choices.older != Some(Decision::Delete))
            .then(|| keep("it is older than the release (see --older)"))?
    }

    fn rule_on_volume(&self, claim: &Meta, tie: &Tie) -> Ruling {
        let would_go = tie.basis == Basis::Installed || !claim.owners.is_empty();
        match self.choices.volumes {
            _ if self.choices.undoing.is_some() => REMOVE,
            None if !would_go => keep("it holds data (see --volumes)"),
            decision => decide(decision, "volumes", "it holds data that would go with the release"),
        }
    }

    fn rule_on_namespace(&self, namespace: &Meta) -> Ruling {
        let is_furniture = |object: &Meta| match (object.id.kind.as_str(), object.id.name.as_str()) {
            ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") => true,
            _ => {
                object.label(key::BOOKKEEPING) == self.footprint.release.name
                    && object.id.namespace == self.footprint.release.namespace
            }
        };
        let inside = self.world.snapshot.objects.iter().filter(|object| object.id.namespace == namespace.id.name);
        let staying: Vec<_> =
            inside.filter(|object| !is_furniture(object) && !self.goes(&object.uid)).map(|object| &object.id).collect();
        match staying.is_empty() {
            _ if self.choices.keep_namespace && namespace.id.name == self.footprint.release.namespace => {
                keep("it was there before the install")
            }
            false => keep(format!("it still holds {}", some_of(staying))),
            true if !self.world.snapshot.blind_spots.is_empty() => keep("not everything in it could be listed"),
            true => REMOVE,
        }
    }

    fn may_take_unseen_claim(&self, namespace: &str) -> bool {
        let snapshot = &self.world.snapshot;
        let is_unseen = |group: &str, kind: &str| !snapshot.covers_in(self.world.resource(group, kind), namespace);
        let has_unseen_owner = |claim: &Meta| {
            claim.id.kind == kinds::CLAIM
                && claim.owners.iter().any(|owner| is_unseen(kinds::group_of(&owner.api_version), &owner.kind))
        };
        let is_in_reach = |object: &&Meta| namespace.is_empty() || object.id.namespace == namespace;
        !snapshot.blind_spots.is_empty()
            && self.choices.volumes != Some(Decision::Delete)
            && (is_unseen("", kinds::CLAIM) || snapshot.objects.iter().filter(is_in_reach).any(has_unseen_owner))
    }

    /// A resource of someone else's CRD, in which this release has no part.
    fn is_bystander(&self, resource: &Meta, crd: &CrdUse) -> bool {
        let is_untouched = resource.finalizers.is_empty()
            && resource.label(key::INSTANCE) != self.footprint.release.name
            && resource.owners.is_empty();
        self.footprint.declared
            && !self.manages(crd)
            && (is_untouched || !self.footprint.watched.covers(&resource.id.namespace))
    }

    fn rule_on_resource(&self, resource: &Meta, tie: &Tie, crd: &CrdUse) -> Ruling {
        let (footprint, namespace) = (self.footprint, resource.id.namespace.as_str());
        let is_shipped = matches!(tie.basis, Basis::Installed | Basis::Named);
        let is_dependent = !resource.owners.is_empty();
        match (self.choices.resources, crd.on_uninstall) {
            _ if self.choices.undoing.is_some() => {
                return if is_shipped || is_dependent { REMOVE } else { keep("the install did not create it") };
            }
            (Some(Decision::Keep), _) => return keep("--resources says keep"),
            (None, OnUninstall::Keep) => return keep("its CRD has onUninstall: keep (see --resources)"),
            _ if !resource.deleting && self.may_take_unseen_claim(namespace) => {
                return keep(
                    "not all that it may own could be listed, so it might take a volume claim along (see --volumes)",
                );
            }
            _ if !resource.deleting
                && footprint.declared
                && !self.world.snapshot.covers_in("configmaps", &footprint.release.namespace) =>
            {
                return keep("configmaps could not be listed, so another release may watch it");
            }
            _ if is_shipped => return REMOVE,
            _ => {}
        }
        if let Some(rival) =
            self.rivals().find(|rival| rival.watched.covers(namespace) && footprint.watched != Watched::Unknown)
        {
            return keep(format!("the release {} also watches it", rival.release));
        }
        if footprint.watched != Watched::Unknown && !footprint.watched.covers(namespace) {
            return keep("the release does not watch its namespace");
        }
        if namespace != footprint.release.namespace && !is_dependent && self.elsewhere() == Some(Decision::Keep) {
            return keep("it is outside the release's namespace, and --elsewhere or uninstall.elsewhere says keep");
        }
        if crd.on_uninstall == OnUninstall::Block && self.choices.resources.is_none() {
            return decide(None, "resources", "its CRD has onUninstall: block");
        }
        let doubt = |situation: &str| decide(self.choices.elsewhere, "elsewhere", situation);
        if is_dependent {
            return REMOVE;
        }
        if footprint.declared {
            let is_marked = resource.label(key::INSTANCE) == footprint.release.name
                || resource.finalizers.iter().any(|name| crd.finalizers.contains(name));
            return if self.manages(crd) || is_marked {
                REMOVE
            } else {
                doubt("its CRD is someone else's, and its finalizer may be this operator's")
            };
        }
        let is_at_home = namespace == footprint.release.namespace;
        let twin = self
            .world
            .twins
            .iter()
            .find(|twin| reconciles(&twin.grants, &crd.name, namespace) != Reconciles::No)
            .map(|twin| twin.id.to_string());
        let rival = self
            .rivals()
            .find(|rival| rival.watched.covers(namespace))
            .map(|rival| format!("release {}", rival.release));
        let owner = self.crd_meta(&crd.name).and_then(|crd| self.belongs_to_another(crd));
        match (reconciles(&footprint.grants, &crd.name, namespace), twin.or(rival)) {
            (Reconciles::No, _) => keep("the release does not reconcile it"),
            (_, Some(other)) if !is_at_home => keep(format!("the {other} also reconciles it")),
            (_, Some(other)) => doubt(&format!("the {other} also reconciles it")),
            _ if !is_at_home && footprint.watched == Watched::Unknown => doubt("it is outside the release's namespace"),
            _ if owner.is_some() => doubt("its CRD belongs to another release"),
            (Reconciles::Perhaps, _) if footprint.via == Via::Helm => {
                doubt("the release may only use its kind, and not reconcile it")
            }
            _ => REMOVE,
        }
    }

    fn rule_on_crd(&self, crd: &Meta) -> Ruling {
        let (name, choices) = (&crd.id.name, self.choices);
        let used = self.crd_use(name)?;
        let is_annotated = crd.release().is_some_and(|release| self.footprint.is_release(release));
        let has_keep_policy =
            crd.annotation(key::RESOURCE_POLICY) == "keep" || self.shipped(&crd.id).any(|shipped| shipped.keep);
        let is_asked_for = choices.crds == Some(CrdDecision::Delete);
        if let Some(created) = &choices.undoing {
            if !created.contains(name) {
                return keep("it was there before the install");
            }
        } else if choices.crds == Some(CrdDecision::Keep) {
            return keep("--crds says keep");
        } else if self.footprint.declared {
            if !self.manages(used) {
                return keep("this package neither created nor adopted it");
            }
        } else if let Some(other) = self.belongs_to_another(crd) {
            return keep(other);
        } else if self.shipped(&crd.id).all(|shipped| shipped.source == Source::Manifest) && !is_annotated {
            return keep("the release does not own it");
        } else if !is_annotated && !is_asked_for && !self.came_with_bundle(crd) {
            return keep("nothing shows that the release created it (see --crds)");
        } else if has_keep_policy && !is_asked_for && !choices.include_kept {
            return keep("it has helm.sh/resource-policy: keep (see --crds)");
        }
        if let Some(user) = self.other_user_of(crd) {
            return keep(format!("{user} uses it"));
        }
        let staying: Vec<_> =
            self.resources_of(name).filter(|resource| !self.goes(&resource.uid)).map(|resource| &resource.id).collect();
        if !staying.is_empty() {
            return keep(format!("resources of it stay: {}", some_of(staying)));
        }
        match [name.as_str()]
            .into_iter()
            .chain(SHOW_OTHER_INSTALLS)
            .find(|resource| !self.world.snapshot.covers(resource))
        {
            Some(resource) => keep(format!("{resource} could not be listed, so something may still need it")),
            None => REMOVE,
        }
    }

    fn came_with_bundle(&self, crd: &Meta) -> bool {
        self.footprint.via != Via::Helm && !self.is_old_for_certain(crd)
    }

    fn other_user_of(&self, crd: &Meta) -> Option<String> {
        let name = &crd.id.name;
        let marked = self
            .world
            .markers
            .iter()
            .find(|marker| marker.state != "done" && marker.uses.contains(name))
            .map(|marker| &marker.release);
        let shipping =
            self.world.shipped_by_others.iter().find(|(_, id)| id.key() == crd.id.key()).map(|(release, _)| release);
        // A marker says more exactly whether a release of ours still uses it.
        let twin = self.world.twins.iter().filter(|twin| !twin.has_marker).find(|twin| {
            twin.grants.iter().any(|grant| reconciles(&twin.grants, name, &grant.namespace) != Reconciles::No)
        });
        marked
            .or(shipping)
            .map(|release| format!("the release {release}"))
            .or(twin.map(|twin| format!("the {}", twin.id)))
    }
}
