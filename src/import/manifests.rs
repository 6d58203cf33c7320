//! Plain objects. Roles, Services and webhooks are carried as they are, so that an upgrade keeps each one.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, access::Access, escape_placeholders, namespace, shapes, stub, workload};
use crate::{
    input::Located,
    model::placeholder::NAMESPACE,
    object::{
        apis,
        common::Object,
        crd::Crd,
        image::Image,
        json::{Json, strip_server_fields},
        kinds,
        kinds::key,
        pod::{Container, Variable, Workload},
        rbac::Grant,
    },
};

/// The chart writes these anew for each version.
const REGENERATED: [&str; 3] = ["helm.sh/chart", key::MANAGED_BY, "app.kubernetes.io/version"];

pub fn import(objects: Vec<Located>, identity: &Identity) -> Result<Imported> {
    shapes::check(&objects)?;
    let mut objects: Vec<_> = objects.into_iter().map(|located| located.object).collect();
    let mut draft = Draft::default();
    for marker in objects.extract_if(.., |object| Object(object).label(kinds::key::MARKER).is_some()) {
        draft.changed("dunnage's own marker is left out, since it is generated anew.", &marker);
    }
    objects.iter_mut().for_each(escape_placeholders);
    let (name, version) = guess_identity(&objects);
    draft.identify(identity, name, version);
    if let Some(home) = namespace::home(&objects) {
        draft.relocate(&mut objects, &home);
    }
    draft.withhold_secrets(&mut objects);
    draft.absorb(objects)?;
    draft.finish()
}

/// The package's name and version, from the first workload's labels, or else from what it is called and runs.
fn guess_identity(objects: &[Value]) -> (Option<&str>, Option<&str>) {
    let Some(first) = objects.iter().find(|object| kinds::WORKLOADS.contains(&object.kind())) else {
        return (None, None);
    };
    let label = |key: &str| Object(first).label(key);
    if let Some(chart) = label("helm.sh/chart").or(label("chart")) {
        let mut splits = chart.match_indices('-').map(|(at, _)| (&chart[..at], &chart[at + 1..]));
        let is_version = |text: &str| semver::Version::parse(text.trim_start_matches('v')).is_ok();
        if let Some((name, version)) = splits.find(|(_, version)| is_version(version)) {
            return (Some(name), Some(version));
        }
    }
    let namespace = objects.iter().find(|object| object.kind() == "Namespace");
    let namespace = namespace.map(|namespace| namespace.name().trim_end_matches("-system"));
    let name = label("app.kubernetes.io/part-of").or(label("app.kubernetes.io/name")).or(namespace);
    let image = Workload(first).pod().containers().first().and_then(|container| container.image());
    let version = label("app.kubernetes.io/version").filter(|version| version.contains('.'));
    (name.or(Some(first.name())), version.or(image.and_then(|image| Image::parse(image).tag)))
}

impl Draft {
    fn relocate(&mut self, objects: &mut Vec<Value>, home: &str) {
        self.note(Need::Changed, format!("What was in the namespace {home} goes to the release's."), None);
        for namespace in objects.extract_if(.., |object| object.kind() == "Namespace" && object.name() == home) {
            self.changed("The package no longer holds its own namespace: use --create-namespace.", &namespace);
            for (label, value) in Object(&namespace).labels().entries().filter(|(label, _)| {
                *label != "kubernetes.io/metadata.name" && !label.starts_with("app.kubernetes.io/")
            }) {
                self.decide(format!(
                    "The namespace had the label {label}={}, which users must now set themselves if it matters.",
                    value.text()
                ));
            }
            let annotations = Object(&namespace).annotations().entries().map(|(key, _)| key);
            for key in annotations.filter(|key| !key.starts_with("kubectl.kubernetes.io/")) {
                self.decide(format!(
                    "The namespace had the annotation {key}, which users must now set themselves if it matters."
                ));
            }
        }
        let host = namespace::service_host(home);
        for object in objects {
            if namespace::rewrite(object, home, &host) {
                self.changed(format!("References to the namespace {home} now name the release's."), object);
            }
            if namespace::is_mentioned(object, home) {
                let what = format!("These still say `{home}`. Where that means the namespace, write {NAMESPACE}.");
                self.note(Need::Decide, what, Some(object));
            }
        }
    }

    /// Sorts objects into the spec's parts.
    pub(super) fn absorb(&mut self, mut objects: Vec<Value>) -> Result<()> {
        for object in &mut objects {
            ensure!(!object.name().is_empty(), "a {} has no metadata.name: give it one", object.kind());
            strip_server_fields(object);
            self.drop_regenerated_metadata(object);
        }
        self.crds = objects.extract_if(.., |object| object.kind() == kinds::CRD).collect();
        let mut objects = self.without_repeats(objects);
        objects.iter().for_each(|object| self.note_refusals(object));
        let mut workloads: Vec<_> = objects.extract_if(.., |object| workload::can_be_one(object)).collect();
        for outdated in
            objects.iter().filter(|object| workloads.is_empty() && kinds::WORKLOADS.contains(&object.kind()))
        {
            if let Some(cause) = apis::removal_of(outdated) {
                bail!("{} {}: {cause}. Convert it first", outdated.kind(), outdated.name());
            }
        }
        ensure!(
            !workloads.is_empty(),
            "the input has no Deployment, DaemonSet or StatefulSet of apps/v1 with matchLabels, so nothing would run: \
             add the operator's manifest"
        );
        let access = Access::among(&objects);
        let grants = |workload: &Value| access.grants_of(Workload(workload).pod().service_account());
        let watched_kinds =
            |grants: &[Grant]| self.crds.iter().filter(|crd| grants.iter().any(|grant| watches(grant, crd))).count();
        // The operator is the one that watches most of the CRDs, and may do most.
        workloads.sort_by_cached_key(|workload| {
            (
                workload.kind() != "Deployment",
                std::cmp::Reverse((watched_kinds(&grants(workload)), grants(workload).len())),
                !workload.name().ends_with("operator"),
            )
        });
        let wired = self.choose_watch(&workloads, &grants(&workloads[0]));
        for workload in &workloads {
            let entry = self.workload(workload.clone(), wired);
            self.spec.push_to("workloads", entry);
        }
        let replaced = self.webhooks_for_olm(&objects);
        self.add_by_target(objects, &replaced);
        Ok(())
    }

    fn drop_regenerated_metadata(&mut self, object: &mut Value) {
        let about = stub(object.kind(), object.name());
        let metadata = &mut object["metadata"];
        let stale = [
            ("labels", &REGENERATED[..]),
            ("annotations", &[key::RELEASE_NAME, key::RELEASE_NAMESPACE, "deployment.kubernetes.io/revision"]),
        ];
        for (field, names) in stale {
            let Some(entries) = metadata.get_mut(field) else { continue };
            let mut had_any = false;
            for name in names {
                had_any |= !entries.take_key(name).is_null();
            }
            if had_any {
                self.changed(format!("These {field} are left to the chart and to Helm: {}.", names.join(", ")), &about);
            }
        }
        *metadata = metadata.take().without_blanks();
    }

    /// Claims the one mode that the input shows. Gives the variable that `watch` takes over.
    fn choose_watch<'a>(&mut self, workloads: &'a [Value], grants: &[Grant]) -> Option<Variable<'a>> {
        let is_watch = |grant: &&Grant| {
            self.crds.iter().any(|crd| !Crd(crd).is_cluster_scoped() && watches(grant, crd))
                || (self.crds.is_empty() && grant.rule.verbs.iter().any(|verb| verb == "watch" || verb == "*"))
        };
        let reaches_all = grants.iter().filter(is_watch).any(|grant| grant.namespace.is_none())
            || (grants.iter().any(|grant| grant.namespace.is_none())
                && self.crds.iter().all(|crd| Crd(crd).is_cluster_scoped()));
        let variable = workloads.iter().find_map(workload::watch_variable);
        let is_own = |variable: &Variable| variable.value() == Some(NAMESPACE) || variable.reads_own_namespace();
        let pod = Workload(&workloads[0]).pod();
        let limits_itself = |argument: &str| {
            argument.split_once('=').is_some_and(|(flag, value)| {
                ["--namespace", "--namespaces", "--watch-namespace", "--watch-namespaces"].contains(&flag)
                    && !value.is_empty()
            })
        };
        let is_limited = variable.is_some_and(|entry| !entry.is_empty())
            || pod.all_containers().into_iter().flat_map(Container::args).any(limits_itself);
        let (all, evidence) = match (reaches_all, is_limited) {
            (_, true) => (false, "its pod is told a namespace"),
            (true, false) => (true, "its roles are cluster-wide and nothing limits it"),
            (false, false) => (false, "nothing shows that it may watch another namespace"),
        };
        let wired = variable.filter(|entry| if all { entry.is_empty() } else { is_own(entry) });
        self.spec["watch"] = json!({
            "namespaces": if all { "none" } else { "own" },
            "all": all,
            "env": wired.map(Variable::name),
        });
        let mode = if all { "AllNamespaces" } else { "OwnNamespace" };
        let rules = if self.is_kept { "" } else { ", move its roles to `rules`," };
        self.decide(format!(
            "The spec claims only {mode}, because {evidence}. If the operator can do more, widen `watch`{rules} and \
             run `dunnage test`."
        ));
        wired
    }
}

fn watches(grant: &Grant, crd: &Value) -> bool {
    grant.rule.allows("watch", Crd(crd).group(), Crd(crd).plural())
}
