//! An OLM bundle: the CSV's deployments, permissions and webhooks.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, escape_placeholders, workload};
use crate::{
    input::Bundle,
    model::{CERTIFICATE_FOLDER, Mode, placeholder, placeholder::NAMESPACE},
    object::{
        json::{Json, dotted, merge, strip_server_fields},
        kinds, names, olm,
    },
};

pub fn import(bundle: &Bundle, identity: &Identity) -> Result<Imported> {
    super::check_shapes(&bundle.objects)?;
    let mut draft = Draft::default();
    let mut csv = bundle.csv().clone();
    ensure!(csv["spec"].is_object(), "{}: the ClusterServiceVersion has no spec", bundle.objects[0].place);
    csv["spec"].get_mut("install").into_iter().for_each(escape_placeholders);
    let package = Some(bundle.annotation("package")).filter(|name| !name.is_empty()).or(csv.name().split('.').next());
    draft.identify(identity, package, csv["spec"]["version"].as_str());
    draft.listing(&csv, bundle)?;
    draft.catalog(&csv, bundle);
    let mut objects: Vec<_> = bundle.objects[1..].iter().map(|located| located.object.clone()).collect();
    objects.iter_mut().for_each(escape_placeholders);
    // Its pods may hold a copy of a Secret's data.
    objects.push(json!({"kind": csv.kind(), "metadata": {"name": csv.name()}, "install": csv["spec"]["install"]}));
    draft.withhold_secrets(&mut objects);
    csv["spec"]["install"] = objects.pop().unwrap_or_default().take_key("install");
    draft.crds = objects.extract_if(.., |object| object.kind() == kinds::CRD).collect();
    draft.install(&csv, bundle, &mut objects)?;
    draft.webhooks(&csv);
    for mut object in draft.without_repeats(objects) {
        strip_server_fields(&mut object);
        if !object["metadata"].take_key("namespace").is_null() {
            draft.changed("Its namespace is dropped, as OLM ignores it.", &object);
        }
        let is_ours = |name: &str| {
            draft.spec["workloads"].list().iter().any(|workload| workload["pod"]["serviceAccountName"] == name)
                || draft.spec["accounts"].list().iter().any(|account| account["name"] == name)
        };
        if object["subjects"]
            .list()
            .iter()
            .any(|subject| is_ours(subject["name"].text()) && !subject["namespace"].is_blank())
        {
            draft.note(Need::Decide, format!("These bind the operator's account in a fixed namespace, so they work only there. In a RoleBinding, or for Helm only, write {NAMESPACE}."), Some(&object));
        }
        let needs_values = !placeholder::values_used(&object).is_empty();
        if needs_values {
            let what = "A bundle cannot ask for values, so these are now in the chart only. Whoever installs or upgrades \
                        the bundle must create them in the operator's namespace: say so in `listing`.";
            draft.note(Need::Decide, what, Some(&object));
        }
        draft.objects.push((object, needs_values.then_some(crate::Target::Helm)));
    }
    match olm::samples(&csv) {
        Ok(samples) => draft.samples = samples,
        Err(error) => draft.decide(format!("alm-examples is not a JSON list ({error}), so there are no samples.")),
    }
    let carried = "apiservicedefinitions cleanup customresourcedefinitions description displayName icon install installModes keywords links \
                   maintainers minKubeVersion provider relatedImages replaces skips version webhookdefinitions";
    for (field, _) in csv["spec"]
        .entries()
        .filter(|(field, value)| !carried.split_whitespace().any(|known| known == *field) && !value.is_blank())
    {
        draft.note(Need::Changed, format!("The CSV's spec.{field} is not carried over."), None);
    }
    if !csv["spec"]["apiservicedefinitions"].clone().without_blanks().is_blank() {
        draft.decide("The CSV's apiservicedefinitions are not carried over, so the package lacks its aggregated API: add an APIService, its Service and its certificate under `objects`, for Helm only.");
    }
    draft.note(
        Need::Changed,
        "The CSV's descriptors and descriptions of its CRDs are now derived from their schemas.",
        None,
    );
    draft.finish()
}

impl Draft {
    /// A claim counts only as far as the pods could honour it.
    fn watch_of(&mut self, bundle: &Bundle, deployments: &[Value]) -> Option<Value> {
        let claimed = bundle.modes();
        let variable = deployments
            .iter()
            .filter_map(workload::watch_variable)
            .find(|entry| entry.to_string().contains("olm.targetNamespaces"));
        let watches_own = deployments
            .iter()
            .filter_map(workload::watch_variable)
            .any(|entry| entry["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace");
        let all = claimed.contains(&Mode::AllNamespaces);
        let (level, all) = match variable {
            Some(_) => (Mode::ALL[..3].iter().take_while(|mode| claimed.contains(mode)).count(), all),
            None if all && !watches_own => (0, true),
            None => (1, false),
        };
        let level = if all { level } else { level.max(1) };
        self.spec["watch"] = json!({
            "namespaces": (["none", "own", "single", "list"][level]),
            "all": all,
            "env": variable.map(|entry| &entry["name"]),
        });
        let kept: Vec<_> = Mode::ALL[..level].iter().copied().chain(all.then_some(Mode::AllNamespaces)).collect();
        let cause = if variable.is_some() {
            "a spec's modes build on each other"
        } else {
            "no variable of its pods reads olm.targetNamespaces"
        };
        for mode in Mode::ALL.into_iter().filter(|mode| claimed.contains(mode) != kept.contains(mode)) {
            let change = if kept.contains(&mode) { "now claims" } else { "no longer claims" };
            self.decide(format!("The spec {change} {mode}, because {cause}. Set `watch` to what the operator can do, and run `dunnage test`."));
        }
        variable.cloned()
    }

    fn install(&mut self, csv: &Value, bundle: &Bundle, objects: &mut Vec<Value>) -> Result<()> {
        let install = &csv["spec"]["install"]["spec"];
        let mut deployments = olm::deployments(csv, "");
        for (deployment, entry) in deployments.iter_mut().zip(olm::entries(csv)) {
            deployment["metadata"]["labels"] = entry["label"].clone();
        }
        ensure!(
            !deployments.is_empty() && deployments.iter().all(workload::can_be_one),
            "the ClusterServiceVersion needs deployments, each with a pod template and matchLabels"
        );
        let wired = self.watch_of(bundle, &deployments);
        let rules_of = |field: &str, account: &str| {
            install[field]
                .list()
                .iter()
                .filter(|entry| entry["serviceAccountName"] == account)
                .flat_map(|entry| entry["rules"].list().to_vec())
                .collect::<Vec<_>>()
        };
        let mut unplaced: Vec<_> = ["permissions", "clusterPermissions"]
            .iter()
            .flat_map(|field| install[field].list())
            .map(|entry| entry["serviceAccountName"].text())
            .collect();
        unplaced.sort_unstable();
        unplaced.dedup();
        for deployment in deployments {
            let mut entry = self.workload(deployment, wired.as_ref());
            let account = entry["pod"]["serviceAccountName"].text().to_owned();
            if unplaced.extract_if(.., |name| *name == account).count() > 0 {
                merge(
                    &mut entry,
                    &json!({
                        "rules": rules_of("permissions", &account),
                        "clusterRules": rules_of("clusterPermissions", &account),
                    }),
                );
                if account != "default"
                    && !objects.iter().any(|object| object.kind() == "ServiceAccount" && object.name() == account)
                {
                    objects.push(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}));
                }
            }
            let is_cluster_scoped = |group: &str, resource: &str| {
                kinds::is_cluster_scoped_resource(group, resource.split('/').next().unwrap_or(resource))
                    || self.crds.iter().any(|crd| {
                        crd["spec"]["scope"] == "Cluster"
                            && crd.name() == format!("{}.{group}", resource.split('/').next().unwrap_or(resource))
                    })
            };
            if entry["rules"].list().iter().any(|rule| {
                rule["apiGroups"]
                    .texts()
                    .any(|group| rule["resources"].texts().any(|resource| is_cluster_scoped(group, resource)))
            }) {
                entry["keepRuleScope"] = json!(true);
                self.decide("Some `rules` are on cluster-scoped kinds, where a Role grants nothing. `keepRuleScope` leaves them so; remove it to grant them cluster-wide.");
            }
            self.spec.push_to("workloads", entry);
        }
        for account in unplaced {
            for given in objects.extract_if(.., |object| object.kind() == "ServiceAccount" && object.name() == account)
            {
                let fields =
                    ["/metadata/annotations", "/imagePullSecrets", "/secrets", "/automountServiceAccountToken"];
                for (field, value) in fields.into_iter().filter_map(|field| Some((field, given.pointer(field)?))) {
                    let what = format!("An entry of `accounts` has no {}, so {value} is dropped.", dotted(field));
                    self.note(Need::Decide, what, Some(&given));
                }
            }
            self.spec.push_to(
                "accounts",
                json!({
                    "name": account,
                    "rules": rules_of("permissions", account),
                    "clusterRules": rules_of("clusterPermissions", account),
                }),
            );
        }
        Ok(())
    }

    fn webhooks(&mut self, csv: &Value) {
        for mut options in csv["spec"]["webhookdefinitions"].list().to_vec() {
            let (deployment, service_port) = (options.take_key("deploymentName"), options.take_key("containerPort"));
            let Some(workload) =
                self.spec.list_mut("workloads").iter_mut().find(|workload| workload["objectName"] == deployment)
            else {
                self.decide(format!(
                    "The webhook {} names no deployment of the CSV, so it is dropped.",
                    options["generateName"]
                ));
                continue;
            };
            let port = options.take_key("targetPort");
            let named = kinds::containers(&workload["pod"])
                .flat_map(|container| container["ports"].list())
                .find(|named| !port.is_null() && named["name"] == port);
            let port = port
                .as_u64()
                .or(named.and_then(|named| named["containerPort"].as_u64()))
                .or(service_port.as_u64())
                .unwrap_or(443);
            let mut unmounted = Vec::new();
            for container in workload["pod"].list_mut("containers") {
                let mounts = container.get_mut("volumeMounts").and_then(Value::as_array_mut);
                unmounted.extend(mounts.into_iter().flat_map(|mounts| {
                    mounts.extract_if(.., |mount| mount["mountPath"] == CERTIFICATE_FOLDER).collect::<Vec<_>>()
                }));
            }
            if let Some(volumes) = workload["pod"].get_mut("volumes").and_then(Value::as_array_mut) {
                volumes.retain(|volume| !unmounted.iter().any(|mount| mount["name"] == volume["name"]));
            }
            let workload = workload["name"].clone();
            if !unmounted.is_empty() {
                self.note(
                    Need::Changed,
                    "The pod's own mount of the webhook certificate is dropped: OLM and the chart each mount theirs.",
                    None,
                );
            }
            let kind = options
                .take_key("type")
                .text()
                .trim_end_matches("Webhook")
                .trim_end_matches("Admission")
                .to_lowercase();
            let given = options.take_key("generateName").text().to_owned();
            let stem = if given.split('.').count() >= 3 {
                given.clone()
            } else {
                format!("{}.{}.webhook", names::file_stem(&given), self.spec["name"].text())
            };
            let is_free = |name: &String| {
                !self.spec["webhooks"].list().iter().any(|earlier| earlier["name"] == *name && earlier["type"] == kind)
            };
            let name = [stem.clone()]
                .into_iter()
                .chain((2..).map(|number| format!("{number}-{stem}")))
                .find(is_free)
                .unwrap_or_default();
            if name != given {
                self.note(Need::Changed, format!("The webhook {given} is now named {name}."), None);
            }
            let (path, rules, crds) =
                (options.take_key("webhookPath"), options.take_key("rules"), options.take_key("conversionCRDs"));
            let entry = json!({
                "name": name,
                "type": kind,
                "workload": workload,
                "port": port,
                "path": path.as_str().unwrap_or("/"),
                "rules": rules,
                "crds": crds,
                "options": options,
            });
            self.spec.push_to("webhooks", entry.without_blanks());
        }
    }
}
