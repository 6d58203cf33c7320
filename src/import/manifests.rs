//! Plain objects. Roles, Services and webhooks are carried as they are, so that an upgrade keeps each one.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, escape_placeholders, namespace, stub, workload};
use crate::{
    Target,
    input::Located,
    model::{CERTIFICATE_FOLDER, placeholder::NAMESPACE},
    object::{
        image::Image,
        json::{Json, strip_server_fields},
        kinds,
        kinds::key,
        rbac,
        rbac::Grant,
    },
};

/// The chart writes these anew for each version.
const REGENERATED: [&str; 3] = ["helm.sh/chart", key::MANAGED_BY, "app.kubernetes.io/version"];

pub fn import(objects: Vec<Located>, identity: &Identity) -> Result<Imported> {
    super::check_shapes(&objects)?;
    let mut objects: Vec<_> = objects.into_iter().map(|located| located.object).collect();
    let mut draft = Draft::default();
    objects.iter_mut().for_each(escape_placeholders);
    let first = objects.iter().find(|object| kinds::WORKLOADS.contains(&object.kind())).unwrap_or(&Value::Null);
    let label = |name: &str| first["metadata"]["labels"][format!("app.kubernetes.io/{name}")].as_str();
    let chart = first["metadata"]["labels"]["helm.sh/chart"].as_str().or(first["metadata"]["labels"]["chart"].as_str());
    let chart = chart.and_then(|chart| {
        chart
            .match_indices('-')
            .map(|(at, _)| (&chart[..at], &chart[at + 1..]))
            .find(|(_, version)| semver::Version::parse(version.trim_start_matches('v')).is_ok())
    });
    let image = Image::parse(first["spec"]["template"]["spec"]["containers"][0]["image"].text());
    let namespace = objects
        .iter()
        .find(|object| object.kind() == "Namespace")
        .map(|namespace| namespace.name().trim_end_matches("-system"));
    let name = chart.map(|(name, _)| name).or(label("part-of")).or(label("name")).or(namespace).or(Some(first.name()));
    draft.identify(
        identity,
        name,
        chart
            .map(|(_, version)| version)
            .or(label("version").filter(|version| version.contains('.')))
            .or(Some(image.tag)),
    );
    if let Some(home) = namespace::home(&objects) {
        draft.relocate(&mut objects, &home);
    }
    draft.withhold_secrets(&mut objects);
    draft.absorb(objects)?;
    draft.finish()
}

impl Draft {
    pub(super) fn relocate(&mut self, objects: &mut Vec<Value>, home: &str) {
        self.note(Need::Changed, format!("What was in the namespace {home} goes to the release's."), None);
        for namespace in objects.extract_if(.., |object| object.kind() == "Namespace" && object.name() == home) {
            self.changed("The package no longer holds its own namespace: use --create-namespace.", &namespace);
            for (label, value) in namespace["metadata"]["labels"].entries().filter(|(label, _)| {
                *label != "kubernetes.io/metadata.name" && !label.starts_with("app.kubernetes.io/")
            }) {
                self.decide(format!(
                    "The namespace had the label {label}={}, which users must now set themselves if it matters.",
                    value.text()
                ));
            }
        }
        for object in objects {
            if namespace::rewrite(object, home) {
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
            let about = stub(object.kind(), object.name());
            let metadata = &mut object["metadata"];
            let stale = [
                ("labels", &REGENERATED[..]),
                ("annotations", &[key::RELEASE_NAME, key::RELEASE_NAMESPACE, "deployment.kubernetes.io/revision"]),
            ];
            for (field, names) in stale {
                if names
                    .iter()
                    .filter(|name| metadata.get_mut(field).is_some_and(|entries| !entries.take_key(name).is_null()))
                    .count()
                    > 0
                {
                    self.changed(
                        format!("These {field} are left to the chart and to Helm: {}.", names.join(", ")),
                        &about,
                    );
                }
            }
            *metadata = metadata.take().without_blanks();
        }
        self.crds = objects.extract_if(.., |object| object.kind() == kinds::CRD).collect();
        let mut objects = self.without_repeats(objects);
        let mut workloads: Vec<_> = objects.extract_if(.., |object| workload::can_be_one(object)).collect();
        ensure!(
            !workloads.is_empty(),
            "the input has no Deployment, DaemonSet or StatefulSet of apps/v1 with matchLabels, so nothing would run: add the operator's manifest"
        );
        let grants = |workload: &Value| grants_of(&objects, workload);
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
        let mut entries = Vec::new();
        for workload in &workloads {
            let entry = self.workload(workload.clone(), wired.as_ref());
            self.spec.push_to("workloads", entry.clone());
            entries.push(entry);
        }
        let left_to_olm = self.webhooks_for_olm(&objects, &entries);
        if objects.iter().any(|object| !["", "test", "test-success"].contains(&object.annotation(key::HOOK))) {
            self.helm_only("it has hooks, and OLM runs none");
        }
        for (index, object) in objects.into_iter().enumerate() {
            let is_for_helm = left_to_olm.contains(&index) || object.annotation(key::HOOK).starts_with("test");
            self.objects.push((object, is_for_helm.then_some(Target::Helm)));
        }
        Ok(())
    }

    /// Claims the one mode that the input shows. Gives the variable that `watch` takes over.
    fn choose_watch(&mut self, workloads: &[Value], grants: &[Grant]) -> Option<Value> {
        let is_watch = |grant: &&Grant| {
            self.crds.iter().any(|crd| crd["spec"]["scope"] != "Cluster" && watches(grant, crd))
                || (self.crds.is_empty() && grant.rule["verbs"].texts().any(|verb| verb == "watch" || verb == "*"))
        };
        let reaches_all = grants.iter().filter(is_watch).any(|grant| grant.namespace.is_empty())
            || (grants.iter().any(|grant| grant.namespace.is_empty())
                && self.crds.iter().all(|crd| crd["spec"]["scope"] == "Cluster"));
        let variable = workloads.iter().find_map(workload::watch_variable);
        let is_own = |entry: &Value| {
            entry["value"] == NAMESPACE || entry["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace"
        };
        let is_empty = |entry: &Value| entry["value"].is_blank() && entry["valueFrom"].is_null();
        let pod = &workloads[0]["spec"]["template"]["spec"];
        let limits_itself = |argument: &str| {
            argument.split_once('=').is_some_and(|(flag, value)| {
                ["--namespace", "--namespaces", "--watch-namespace", "--watch-namespaces"].contains(&flag)
                    && !value.is_empty()
            })
        };
        let is_limited = variable.is_some_and(|entry| !is_empty(entry))
            || kinds::containers(pod).flat_map(|container| container["args"].texts()).any(limits_itself);
        let (all, evidence) = match (reaches_all, is_limited) {
            (_, true) => (false, "its pod is told a namespace"),
            (true, false) => (true, "its roles are cluster-wide and nothing limits it"),
            (false, false) => (false, "nothing shows that it may watch another namespace"),
        };
        let wired = variable.filter(|entry| if all { is_empty(entry) } else { is_own(entry) });
        self.spec["watch"] = json!({
            "namespaces": if all { "none" } else { "own" },
            "all": all,
            "env": wired.map(|entry| &entry["name"]),
        });
        let mode = if all { "AllNamespaces" } else { "OwnNamespace" };
        self.decide(format!("The spec claims only {mode}, because {evidence}. If the operator can do more, widen `watch`, move its roles to `rules`, and run `dunnage test`."));
        wired.cloned()
    }

    /// OLM makes a webhook's Service, certificate and configuration itself. That fits webhooks whose certificate
    /// comes from cert-manager to where OLM would mount it. Gives the indexes of what only the chart then needs.
    fn webhooks_for_olm(&mut self, objects: &[Value], workloads: &[Value]) -> Vec<usize> {
        let is_configuration = |object: &Value| kinds::WEBHOOK_CONFIGURATIONS.contains(&object.kind());
        let server = |client: &Value| {
            let service = objects.iter().find(|service| {
                service.kind() == "Service"
                    && client["service"]["name"] == service.name()
                    && client["service"]["namespace"] == NAMESPACE
            })?;
            let selects = |workload: &&Value| {
                service["spec"]["selector"].entries().all(|(label, value)| {
                    workload["selector"][label] == *value || workload["podLabels"][label] == *value
                })
            };
            let workload = workloads
                .iter()
                .find(selects)
                .filter(|_| objects.iter().any(|object| object["apiVersion"] == "cert-manager.io/v1"))?;
            let container = kinds::containers(&workload["pod"]).find(|container| {
                container["volumeMounts"].list().iter().any(|mount| mount["mountPath"] == CERTIFICATE_FOLDER)
            })?;
            let port = service["spec"]["ports"]
                .list()
                .iter()
                .find(|port| port["port"] == client["service"]["port"].as_u64().unwrap_or(443))?;
            let named = container["ports"]
                .list()
                .iter()
                .find(|named| named["name"] == port["targetPort"])
                .map(|named| &named["containerPort"]);
            let port = port["targetPort"].as_u64().or(named.and_then(Value::as_u64)).or(port["port"].as_u64())?;
            Some(json!({
                "workload": workload["name"],
                "port": port,
                "path": client["service"]["path"].as_str().unwrap_or("/"),
                "target": Target::Olm,
            }))
        };
        let mut entries = Vec::new();
        for configuration in objects.iter().filter(|object| is_configuration(object)) {
            for mut options in configuration["webhooks"].list().to_vec() {
                let Some(mut entry) = server(&options.take_key("clientConfig")) else { return Vec::new() };
                let kind = if configuration.kind().starts_with("Mutating") { "mutating" } else { "validating" };
                crate::object::json::merge(
                    &mut entry,
                    &json!({
                        "name": options.take_key("name"),
                        "type": kind,
                        "rules": options.take_key("rules"),
                        "options": options,
                    }),
                );
                entries.push(entry);
            }
        }
        for crd in self.crds.iter().filter(|crd| crd["spec"]["conversion"]["strategy"] == "Webhook") {
            let conversion = &crd["spec"]["conversion"]["webhook"];
            let Some(mut entry) = server(&conversion["clientConfig"]) else { return Vec::new() };
            let options = json!({"admissionReviewVersions": conversion["conversionReviewVersions"]});
            crate::object::json::merge(
                &mut entry,
                &json!({
                    "name": format!("convert.{}", crd.name()),
                    "type": "conversion",
                    "crds": [crd.name()],
                    "options": options,
                }),
            );
            entries.push(entry);
        }
        if entries.is_empty() {
            return Vec::new();
        }
        self.spec["webhooks"] = entries.into();
        self.note(
            Need::Changed,
            "In the bundle, OLM serves the webhooks with its own certificate. The chart keeps cert-manager's.",
            None,
        );
        let is_replaced = |object: &Value| is_configuration(object) || object["apiVersion"] == "cert-manager.io/v1";
        objects.iter().enumerate().filter(|(_, object)| is_replaced(object)).map(|(index, _)| index).collect()
    }
}

fn watches(grant: &Grant, crd: &Value) -> bool {
    grant.allows("watch", crd["spec"]["group"].text(), crd["spec"]["names"]["plural"].text())
}

fn grants_of(objects: &[Value], workload: &Value) -> Vec<Grant> {
    let mut placed: Vec<_> = objects.iter().filter(|object| object["apiVersion"] == kinds::RBAC_API).cloned().collect();
    for object in placed
        .iter_mut()
        .filter(|object| !object.kind().starts_with("Cluster") && object["metadata"]["namespace"].is_null())
    {
        object["metadata"]["namespace"] = json!(NAMESPACE);
    }
    let admin = json!({
        "kind": "ClusterRole",
        "metadata": {"name": "cluster-admin"},
        "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}],
    });
    rbac::grants(
        &placed.iter().chain([&admin]).collect::<Vec<_>>(),
        (NAMESPACE, kinds::service_account_of(&workload["spec"]["template"]["spec"])),
    )
}
