//! What ties one object to a release, apart from its owners. A similar name is no evidence.

use serde_json::Value;

use super::{
    Basis, Source, authorship,
    judge::{Judge, Tie},
    mounts::Mounts,
};
use crate::{
    cluster::Meta,
    lifecycle::{Via, helm::record},
    model::OperandScope,
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        rbac,
    },
};

fn tie(basis: Basis, evidence: impl Into<String>) -> Option<Tie> {
    Some(Tie { basis, evidence: evidence.into() })
}

impl Judge<'_> {
    pub(super) fn evidence(&self, object: &Meta) -> Option<Tie> {
        if let Some(release) = record::release_of(object) {
            return self
                .footprint
                .is_release((&release.namespace, &release.name))
                .then(|| tie(Basis::Record, "Helm's record of the release"))?;
        }
        if object.id.kind == kinds::CRD {
            return self.crd_use(&object.id.name).map(|_| tie(Basis::Crd, "a CRD of the release"))?;
        }
        let installed = self.installed(object);
        if self.crd_use(self.world.resource_of(&object.id)).is_some()
            && installed.as_ref().is_none_or(|tie| tie.basis == Basis::Weak)
        {
            return tie(Basis::Resource, "a resource of the release's CRD");
        }
        if installed.is_some() || self.belongs_to_another(object).is_some() {
            return installed;
        }
        let found =
            [Self::declared, Self::claimed_by_set, Self::referring, Self::made_by_job, Self::authored, Self::labelled]
                .map(|rule| rule(self, object));
        found.into_iter().flatten().min_by_key(|tie| tie.basis == Basis::Weak)
    }

    /// Who else says that it is theirs. Controllers copy annotations to what they make, so Helm must have written it.
    pub(super) fn belongs_to_another(&self, object: &Meta) -> Option<String> {
        let release = object.release().filter(|release| {
            !self.footprint.is_release(*release) && (object.written_by_helm() || object.owners.is_empty())
        });
        release.map(|(namespace, name)| format!("it belongs to the Helm release {namespace}/{name}"))
    }

    fn installed(&self, object: &Meta) -> Option<Tie> {
        let named = |source| self.shipped(&object.id).any(|shipped| shipped.source == source);
        let annotated = object.release().is_some_and(|release| self.footprint.is_release(release));
        let other = || self.belongs_to_another(object);
        let also_shipped = || self.world.shipped_by_others.iter().find(|(_, id)| id.key() == object.id.key());
        if annotated && (named(Source::Manifest) || object.written_by_helm()) {
            tie(
                Basis::Installed,
                if named(Source::Manifest) { "in the release's manifest" } else { "Helm installed it for the release" },
            )
        } else if self.shipped(&object.id).next().is_some() && other().is_some() {
            tie(Basis::Shared, other()?)
        } else if let Some(user) = self.shipped(&object.id).next().and_then(|_| self.other_user_of_olm(object)) {
            tie(Basis::Shared, format!("the {user} uses it"))
        } else if object.annotation(key::CREATED_FOR) == self.footprint.release.to_string()
            && object.authors.iter().any(|author| author.name == "dunnage")
            && (object.id.kind != "OperatorGroup" || named(Source::Installer))
        {
            tie(Basis::Installed, "created for the release")
        } else if named(Source::Installer) {
            tie(Basis::Installed, "installs the release")
        } else if self.footprint.installer_labels.iter().any(|labels| object.matches(labels))
            || self.is_made_by_olm(object)
        {
            tie(Basis::Installed, "OLM made it for the release")
        } else if named(Source::Bundle)
            || self.footprint.operator_label.as_ref().is_some_and(|label| object.labels().any(|(key, _)| key == label))
        {
            let user = object
                .labels()
                .filter_map(|(key, _)| key.strip_prefix("operators.coreos.com/"))
                .find(|operator| self.is_another_operator(operator));
            user.map_or(tie(Basis::Named, "in the release's bundle"), |operator| {
                tie(Basis::Shared, format!("the operator {operator} also ships it"))
            })
        } else if named(Source::Hook) && is_helm_hook(object) {
            also_shipped().map_or(tie(Basis::Named, "a hook of the release"), |(release, _)| {
                tie(Basis::Shared, format!("also a hook of the release {release}"))
            })
        } else if object.id.kind == "ClusterRole"
            && named(Source::Manifest)
            && object.labels().next().is_none()
            && !self.is_old_for_certain(object)
            && object.authors.iter().all(|author| author.name == authorship::AGGREGATOR)
        {
            // That controller applies its rules, or none, without checking that the role still exists.
            tie(Basis::Attached, "Kubernetes made it again as it was deleted")
        } else if named(Source::Manifest) && self.choices.undoing.is_none() && !self.is_old(object) {
            tie(Basis::Weak, "the manifest names it, but it lacks Helm's ownership annotations")
        } else {
            None
        }
    }

    /// OLM cannot use owner references across namespaces, so it names the owner in labels.
    fn is_made_by_olm(&self, object: &Meta) -> bool {
        let owner = match object.label("olm.copiedFrom") {
            "" => ObjectId::new(
                crate::object::olm::API,
                object.label("olm.owner.kind"),
                object.label("olm.owner.namespace"),
                object.label("olm.owner"),
            ),
            origin => ObjectId { namespace: origin.into(), ..object.id.clone() },
        };
        self.footprint.via == Via::Olm && !owner.name.is_empty() && self.had(&owner)
    }

    /// Another operator that needs this OperatorGroup or CatalogSource.
    fn other_user_of_olm(&self, object: &Meta) -> Option<ObjectId> {
        let (id, namespace) = (&object.id, object.id.namespace.as_str());
        let uses = |other: &&Value| match (id.kind.as_str(), other.kind()) {
            ("OperatorGroup", "Subscription" | crate::object::olm::CSV) => other["metadata"]["namespace"] == namespace,
            ("CatalogSource", "Subscription") => {
                other["spec"]["source"] == id.name && other["spec"]["sourceNamespace"] == namespace
            }
            _ => false,
        };
        self.world.details.values().filter(uses).map(ObjectId::of).find(|other| self.shipped(other).next().is_none())
    }

    /// `PACKAGE.NAMESPACE`, as in OLM's labels.
    pub(super) fn is_another_operator(&self, operator: &str) -> bool {
        let is_ours =
            self.footprint.operator_label.as_ref().is_some_and(|label| label.ends_with(&format!("/{operator}")));
        !is_ours
            && self.world.markers.iter().any(|marker| operator.ends_with(&format!(".{}", marker.release.namespace)))
    }

    pub(super) fn declared(&self, object: &Meta) -> Option<Tie> {
        let (footprint, id) = (self.footprint, &object.id);
        let is_stash = id.is("", "ConfigMap")
            && footprint.declared
            && footprint.crds.iter().any(|crd| id.name == format!("dunnage-{}-{}", footprint.release.name, crd.name));
        if is_stash && id.namespace == footprint.release.namespace {
            return tie(Basis::Attached, "left by the release's rollback hook");
        }
        let plural = self.world.resource_of(id).split('.').next()?;
        let operand = footprint.operands.iter().find(|operand| {
            let is_in_scope = match operand.scope {
                OperandScope::Watched => footprint.watched.covers(&id.namespace),
                OperandScope::Own => id.namespace == footprint.release.namespace,
                OperandScope::Cluster => id.namespace.is_empty(),
            };
            operand.plural == plural
                && operand.group == id.group()
                && is_in_scope
                && (operand.name.as_ref() == Some(&id.name) || object.matches(&operand.labels))
        })?;
        let is_own = operand.scope == OperandScope::Own;
        let rival = self.rivals().find(|rival| {
            if is_own { rival.release.namespace == id.namespace } else { rival.watched.covers(&id.namespace) }
        });
        match rival {
            Some(rival) => tie(Basis::Shared, format!("the release {} has the same operands here", rival.release)),
            None => tie(if is_own { Basis::Attached } else { Basis::Operand }, "a declared operand"),
        }
    }

    fn claimed_by_set(&self, object: &Meta) -> Option<Tie> {
        let made = |set: &&Mounts| {
            set.made(&object.id) && self.had(&ObjectId::new("apps/v1", "StatefulSet", &set.namespace, &set.name))
        };
        tie(Basis::Attached, format!("a claim of the StatefulSet {}", self.footprint.mounts.iter().find(made)?.name))
    }

    fn referring(&self, object: &Meta) -> Option<Tie> {
        let detail = self.world.detail(object);
        let is_ours = |kind: &str, namespace: &str, name: &str| self.had(&ObjectId::new("v1", kind, namespace, name));
        let service = |client: &Value| {
            is_ours("Service", client["service"]["namespace"].text(), client["service"]["name"].text())
        };
        let (targets, what): (Vec<bool>, _) = match object.id.kind.as_str() {
            "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" => (
                detail["webhooks"].list().iter().map(|webhook| service(&webhook["clientConfig"])).collect(),
                "calls the release's Service",
            ),
            "APIService" => (vec![service(&detail["spec"])], "is served by the release's Service"),
            "RoleBinding" | "ClusterRoleBinding" => {
                let account = |subject| {
                    rbac::account_of(subject, detail)
                        .is_some_and(|(namespace, name)| is_ours("ServiceAccount", namespace, name))
                };
                (detail["subjects"].list().iter().map(account).collect(), "binds the release's service account")
            }
            "Lease" => return self.held(object, detail["spec"]["holderIdentity"].text()),
            // Kubernetes keeps these beside a Service, with no owner reference.
            "Endpoints" if object.authors.iter().all(|author| author.name == "kube-controller-manager") => (
                vec![is_ours("Service", &object.id.namespace, &object.id.name)],
                "lists the pods of the release's Service",
            ),
            _ => return None,
        };
        match (targets.contains(&true), targets.contains(&false)) {
            (false, _) => None,
            (true, false) if object.id.kind == "Endpoints" => tie(Basis::Owned, format!("it {what}")),
            (true, false) => tie(Basis::Attached, format!("it {what}")),
            (true, true) if rbac::is_binding(detail) => tie(Basis::Shared, format!("it {what}, but others too")),
            (true, true) => tie(Basis::Weak, format!("it {what}, but others too: remove that webhook from it")),
        }
    }

    fn held(&self, lease: &Meta, holder: &str) -> Option<Tie> {
        // Leader election writes the pod's name, alone or before a suffix.
        let holds = |pod: &ObjectId| {
            let is_named =
                holder.strip_prefix(&pod.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '-']));
            // A StatefulSet's pod has a namesake in every other install.
            let is_unique = pod.name.rsplit('-').next().is_some_and(|suffix| suffix.len() == 5);
            pod.kind == "Pod" && is_named && (pod.namespace == lease.id.namespace || is_unique)
        };
        let once_held = |workload: &&super::Shipped| {
            let rest = holder.split('_').next().and_then(|pod| pod.strip_prefix(&format!("{}-", workload.id.name)));
            let is_generated =
                |step: &str| step.len() >= 5 && step.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
            workload.id.kind == "Deployment"
                && workload.id.namespace == lease.id.namespace
                && rest
                    .and_then(|rest| rest.split_once('-'))
                    .is_some_and(|(set, pod)| is_generated(set) && is_generated(pod))
        };
        if holder.is_empty()
            || !(self.going.values().any(|id| holds(id))
                || self.footprint.shipped.iter().any(|workload| once_held(&workload)))
        {
            return None;
        }
        match self.twin_reaching(lease) {
            Some(twin) => tie(Basis::Shared, format!("the {twin} may use this Lease too")),
            None => tie(Basis::Attached, "held by the release's pod"),
        }
    }

    fn made_by_job(&self, object: &Meta) -> Option<Tie> {
        if !object.id.is("", "Secret")
            || object.id.namespace != self.footprint.release.namespace
            || !object.owners.is_empty()
        {
            return None;
        }
        let jobs: Vec<_> = self.footprint.jobs.iter().filter(|job| job.names(&object.id.name)).collect();
        if let Some(job) = jobs.iter().find(|job| job.made(object)) {
            return tie(Basis::Attached, format!("the hook {} names it, and its program made it as it ran", job.name));
        }
        let is_by_a_program =
            self.footprint.job_creates_secrets && authorship::made_by_program(object) && !self.is_old(object);
        let job = jobs.iter().find(|job| is_by_a_program || job.may_have_made(object))?;
        tie(Basis::Weak, format!("the Job {} names it", job.name))
    }

    fn authored(&self, object: &Meta) -> Option<Tie> {
        let (footprint, id) = (self.footprint, &object.id);
        let is_program = |author: &str| footprint.programs.contains(author);
        let is_kin = |author: &str| {
            is_program(author)
                || footprint.kindred_programs.contains(author)
                || footprint.programs.iter().any(|program| authorship::writes_as(program, author))
        };
        let author = authorship::authors(object).next()?;
        if !authorship::made_by_program(object)
            || !authorship::authors(object).all(is_kin)
            || self.is_old(object)
            || !self.may_create(&footprint.grants, id)
        {
            return None;
        }
        let is_at_home = id.namespace == footprint.release.namespace;
        let is_particular =
            authorship::authors(object).all(|author| is_program(author) && !authorship::is_generic(author));
        match self.twin_reaching(object) {
            Some(twin) if twin.namespace == id.namespace && !is_at_home => None,
            Some(twin) if is_at_home => {
                tie(Basis::Weak, format!("written by `{author}`, as this release and the {twin} both are"))
            }
            Some(twin) => tie(Basis::Shared, format!("the {twin} runs the same program, and may have made it")),
            None if is_particular && !authorship::may_have_hidden_creator(object) => {
                tie(Basis::Operand, format!("made by `{author}`, the release's own program"))
            }
            None if is_particular
                || is_at_home
                || id.namespace.is_empty()
                || footprint.resource_namespaces.contains(&id.namespace) =>
            {
                tie(Basis::Weak, format!("written by `{author}`, which may be the release's program"))
            }
            None => None,
        }
    }

    fn labelled(&self, object: &Meta) -> Option<Tie> {
        let (release, id) = (&self.footprint.release, &object.id);
        if [key::INSTANCE, "release"].iter().all(|key| object.label(key) != release.name) || self.is_old(object) {
            return None;
        }
        let names_chart = object.labels().any(|(key, value)| {
            self.footprint.chart_labels.iter().any(|known| (known.0.as_str(), known.1.as_str()) == (key, value))
        });
        if id.namespace != release.namespace {
            // A release's name is unique only in its namespace.
            return (names_chart && !self.has_namesake)
                .then(|| tie(Basis::Weak, "it has the release's labels, outside its namespace"))?;
        }
        // A writer that is not known to be the operator is someone else, and a library's name could be anyone.
        let is_operator = |author: &str| {
            self.footprint.programs.contains(author)
                || self.footprint.programs.iter().any(|program| authorship::writes_as(program, author))
                || (self.footprint.kindred_programs.contains(author) && !authorship::is_generic(author))
        };
        if names_chart
            && authorship::made_by_program(object)
            && authorship::authors(object).all(is_operator)
            && self.may_create(&self.footprint.grants, id)
            && self.twin_reaching(object).is_none()
        {
            tie(Basis::Operand, "the release's program made it with the release's labels")
        } else {
            tie(Basis::Weak, "it has the release's label, which anyone can set")
        }
    }

    pub(super) fn may_create(&self, grants: &[rbac::Grant], id: &ObjectId) -> bool {
        let plural = self.world.resource_of(id).split('.').next().unwrap_or_default();
        grants.iter().any(|grant| grant.reaches(&id.namespace) && grant.allows("create", id.group(), plural))
    }

    fn twin_reaching(&self, object: &Meta) -> Option<&ObjectId> {
        self.world
            .twins
            .iter()
            .filter(|twin| self.may_create(&twin.grants, &object.id))
            .map(|twin| &twin.id)
            .min_by_key(|twin| twin.namespace != object.id.namespace)
    }
}

fn is_helm_hook(object: &Meta) -> bool {
    !object.annotation(key::HOOK).is_empty() && object.written_by_helm()
}
