//! An OLM bundle: the CSV's deployments, permissions, webhooks and listing.

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, escape_placeholders, workload};
use crate::{
    data::{
        json::{Json, merge, object, strip_server_fields},
        kinds,
    },
    input::Bundle,
    model::{CERTIFICATE_FOLDER, Mode, placeholder::NAMESPACE},
    olm::{
        range, reading,
        rules::{CAPABILITIES, CATEGORIES},
    },
};

/// The CSV's annotations that the spec has fields for, or that were true only of the old file.
const ACCOUNTED_FOR: [&str; 11] = [
    "alm-examples",
    "capabilities",
    "categories",
    "containerImage",
    "description",
    "repository",
    "olm.skipRange",
    "createdAt",
    "operators.operatorframework.io/builder",
    "operators.operatorframework.io/project_layout",
    crate::olm::FOOTPRINT,
];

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
    draft.crds = objects.extract_if(.., |object| object.kind() == kinds::CRD).collect();
    draft.install(&csv, bundle, &mut objects)?;
    draft.webhooks(&csv);
    for mut object in objects {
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
        draft.objects.push((object, None));
    }
    match reading::samples(&csv) {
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
    fn listing(&mut self, csv: &Value, bundle: &Bundle) -> Result<()> {
        let spec = &csv["spec"];
        let mut known = |field: &str, words: &[&'static str]| {
            let given = csv.annotation(field).split(',').map(str::trim).filter(|word| !word.is_empty());
            let (known, unknown): (Vec<_>, Vec<_>) = given.partition(|word| words.contains(word));
            unknown.into_iter().for_each(|word| {
                self.note(
                    Need::Changed,
                    format!("OperatorHub does not know `{word}` among the {field}, so it is dropped."),
                    None,
                )
            });
            known
        };
        let (categories, capabilities) = (known("categories", &CATEGORIES), known("capabilities", &CAPABILITIES));

        let mut pairs = |field: &str, key: &str, fits: fn(&str) -> bool| {
            let (fit, unfit): (Vec<_>, Vec<_>) = spec[field].list().iter().partition(|entry| fits(entry[key].text()));
            unfit.into_iter().for_each(|entry| {
                self.note(Need::Changed, format!("The malformed entry {entry} of the CSV's {field} is dropped."), None)
            });
            object(fit.into_iter().map(|entry| (entry["name"].text(), entry[key].clone())))
        };
        let (maintainers, links) =
            (pairs("maintainers", "email", kinds::is_email), pairs("links", "url", kinds::is_url));
        let extension = spec["icon"][0]["mediatype"]
            .text()
            .strip_prefix("image/")
            .map(|kind| kind.trim_end_matches("+xml"))
            .filter(|kind| ["png", "jpeg", "gif", "svg"].contains(kind));
        let bytes = BASE64_STANDARD
            .decode(spec["icon"][0]["base64data"].text().split_whitespace().collect::<String>())
            .ok()
            .filter(|bytes| !bytes.is_empty());
        let icon = extension.zip(bytes).map(|(extension, bytes)| (format!("icon.{extension}"), bytes));
        if icon.is_none() && !spec["icon"][0]["base64data"].is_blank() {
            self.note(Need::Changed, "The CSV's icon cannot be read, so it is dropped.", None);
        }
        let versions =
            bundle.annotations.as_ref().map(|file| &file.object["annotations"]["com.redhat.openshift.versions"]);
        let listing = json!({
            "displayName": spec["displayName"], "about": spec["description"], "provider": spec["provider"]["name"],
            "icon": icon.as_ref().map(|(path, _)| path), "maintainers": maintainers, "links": links,
            "repository": Some(csv.annotation("repository")).filter(|url| kinds::is_url(url)), "keywords": spec["keywords"],
            "categories": categories, "capabilities": capabilities.first(), "openshiftVersions": versions,
        });
        icon.map(|(path, bytes)| self.files.add(path, bytes)).transpose()?;
        merge(
            &mut self.spec,
            &json!({"description": csv.annotation("description").trim(), "listing": listing.without_blanks()}),
        );
        Ok(())
    }

    fn catalog(&mut self, csv: &Value, bundle: &Bundle) {
        let (spec, package) = (&csv["spec"], self.spec["name"].text().to_owned());
        let edge = |name: &str| {
            name.strip_prefix(&format!("{package}.v"))
                .filter(|version| semver::Version::parse(version).is_ok())
                .unwrap_or(name)
                .to_owned()
        };
        let mut channels: Vec<_> =
            bundle.annotation("channels").split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        channels.sort_by_key(|name| *name != bundle.annotation("channel.default"));
        let mut required: Vec<_> = spec["customresourcedefinitions"]["required"]
            .list()
            .iter()
            .map(|crd| json!({"name": crd["name"], "version": crd["version"], "kind": crd["kind"]}))
            .collect();
        let mut dependencies = json!({});
        for dependency in &bundle.dependencies {
            let value = &dependency["value"];
            match dependency["type"].text() {
                "olm.package" => dependencies[value["packageName"].text()] = value["version"].clone(),
                "olm.gvk" => required.push(json!({"name": format!("{}.{}", kinds::guess_plural(value.kind()), value["group"].text()), "version": value["version"], "kind": value["kind"]})),
                _ => self.decide(format!("The dependency {dependency} is not carried over.")),
            }
        }
        let skip_range = Some(csv.annotation("olm.skipRange")).filter(|given| range::is_valid(given));
        if skip_range.is_none() && !csv.annotation("olm.skipRange").is_empty() {
            self.note(Need::Changed, "OLM cannot read the CSV's olm.skipRange, so it is dropped.", None);
        }
        let mut images = json!({});
        for (number, image) in spec["relatedImages"].list().iter().enumerate() {
            let name = image["name"]
                .as_str()
                .filter(|name| !name.is_empty() && images[name].is_null())
                .map_or(format!("image-{number}"), str::to_owned);
            images[name] = image["image"].clone();
        }
        let text = |value: &Value| json!(value.as_str().map_or(value.to_string(), str::to_owned));
        let annotations = csv["metadata"]["annotations"]
            .entries()
            .filter(|(key, value)| !ACCOUNTED_FOR.contains(&key.as_str()) && !value.is_null());
        let olm = json!({
            "channels": channels, "replaces": spec["replaces"].as_str().filter(|name| !name.is_empty()).map(edge), "skips": spec["skips"].texts().map(edge).collect::<Vec<_>>(),
            "minKubeVersion": spec["minKubeVersion"], "skipRange": skip_range, "dependencies": dependencies, "requiredCrds": required, "relatedImages": images,
            "annotations": object(annotations.map(|(key, value)| (key, text(value)))), "labels": csv["metadata"]["labels"],
        });
        self.spec["olm"] = olm.without_blanks();
        if let Some(version) = spec["minKubeVersion"].as_str() {
            self.decide(format!(
                "The bundle needs Kubernetes {version}. To bind the chart too, move minKubeVersion to `listing`."
            ));
        }
        let name = crate::olm::csv_name(&package, self.spec["version"].text());
        if name != csv.name() {
            self.changed(format!("The CSV is now named {name}."), csv);
        }
    }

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
        self.spec["watch"] = json!({"namespaces": (["none", "own", "single", "list"][level]), "all": all, "env": variable.map(|entry| &entry["name"])});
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
        let mut deployments = reading::deployments(csv, "");
        for (deployment, entry) in deployments.iter_mut().zip(reading::entries(csv)) {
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
                    &json!({"rules": rules_of("permissions", &account), "clusterRules": rules_of("clusterPermissions", &account)}),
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
            objects.retain(|object| object.kind() != "ServiceAccount" || object.name() != account);
            self.spec.push_to("accounts", json!({"name": account, "rules": rules_of("permissions", account), "clusterRules": rules_of("clusterPermissions", account)}));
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
                format!("{}.{}.webhook", kinds::file_stem(&given), self.spec["name"].text())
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
            let entry = json!({"name": name, "type": kind, "workload": workload, "port": port, "path": path.as_str().unwrap_or("/"), "rules": rules, "crds": crds, "options": options});
            self.spec.push_to("webhooks", entry.without_blanks());
        }
    }
}
