//! The ClusterServiceVersion.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{catalog, contents, contents::Contents, csv_name, descriptors, rules::FEATURES};
use crate::{
    model::{Mode, Model, Webhook, images, images::NamedImage},
    object::{
        json::{Json, merge},
        olm::{API, CSV, FOOTPRINT},
        pod::Pod,
    },
    problem::Problems,
    spec::WebhookType,
};

pub fn build(model: &Model, contents: &Contents) -> Result<Value> {
    let (spec, listing) = (&model.spec, &model.spec.listing);
    let install = json!({
        "deployments": contents.deployments,
        "permissions": contents.permissions,
        "clusterPermissions": contents.cluster_permissions,
    });
    let required = spec.olm.required_crds.iter().map(|crd| {
        json!({
            "name": crd.name,
            "version": crd.version,
            "kind": crd.kind,
            "displayName": crd.kind,
            "description": crd.kind,
        })
    });
    let crds = json!({
        "owned": model.crds.iter().flat_map(|crd| descriptors::owned(model, crd)).collect::<Value>(),
        "required": required.collect::<Value>(),
    });
    let source = listing.repository.iter().filter(|url| !listing.links.values().any(|known| known == *url));
    let links = source.map(|url| ("Source", url)).chain(listing.links.iter().map(|(name, url)| (name.as_str(), url)));
    let body = json!({
        "displayName": model.display_name(),
        "description": listing.about.clone().unwrap_or_else(|| model.description()),
        "version": spec.version,
        "replaces": catalog::replaced(model, &super::channels(model)[0], &model.previous_catalog),
        "skips": spec.olm.skips.iter().map(|version| super::edge(&spec.name, version)).collect::<Vec<_>>(),
        "maturity": if spec.version.starts_with("0.") || spec.version.contains('-') { "alpha" } else { "stable" },
        "minKubeVersion": spec.olm.min_kube_version.as_ref().or(listing.min_kube_version.as_ref()),
        "provider": {
            "name": listing.provider.as_ref().or(listing.maintainers.keys().next()).cloned().unwrap_or_else(|| model.display_name()),
        },
        "maintainers": listing.maintainers.iter().map(|(name, email)| json!({"name": name, "email": email})).collect::<Value>(),
        "links": links.map(|(name, url)| json!({"name": name, "url": url})).collect::<Value>(),
        "keywords": listing.keywords,
        "icon": model.icon.as_ref().map(|icon| json!([{"base64data": BASE64_STANDARD.encode(&icon.bytes), "mediatype": icon.media_type}])),
        "installModes": Mode::ALL.map(|mode| json!({"type": mode, "supported": model.bundle_modes.contains(&mode)})),
        "customresourcedefinitions": crds.without_blanks(),
        "install": {"strategy": "deployment", "spec": install.without_blanks()},
        "webhookdefinitions": model.bundle_webhooks.iter().map(|webhook| webhook_definition(model, webhook)).collect::<Value>(),
        "relatedImages": related_images(model),
    });
    let metadata = json!({
        "name": csv_name(&spec.name, &spec.version),
        "labels": spec.olm.labels,
        "annotations": annotations(model)?,
    })
    .without_blanks();
    Ok(json!({"apiVersion": API, "kind": CSV, "metadata": metadata, "spec": body.without_blanks()}))
}

fn annotations(model: &Model) -> Result<Value> {
    let listing = &model.spec.listing;
    let samples: Vec<_> = model.crds.iter().flat_map(|crd| &crd.samples).collect();
    let resources = model.crds.iter().map(|crd| {
        json!({
            "crd": crd.name(),
            "onUninstall": crd.on_uninstall,
            "order": crd.order,
            "finalizers": crd.finalizers,
        })
    });
    let mut annotations = json!({
        "alm-examples": serde_json::to_string_pretty(&samples)?,
        "capabilities": listing.capabilities.as_deref().unwrap_or("Basic Install"),
        "categories": listing.categories.join(","),
        "containerImage": model.workloads.first().and_then(|first| first.main_container()?.image()),
        "description": model.description(),
        "repository": listing.repository,
        "olm.skipRange": super::skip_range(model),
        FOOTPRINT: json!({
            "version": 1,
            "resources": resources.collect::<Value>(),
            "operands": model.bundle().operands(),
        }).to_string(),
    });
    if listing.openshift_versions.is_some() || !listing.features.is_empty() {
        for feature in FEATURES {
            let has = listing.features.iter().any(|given| given == feature);
            annotations[format!("features.operators.openshift.io/{feature}")] = json!(has.to_string());
        }
    }
    for (key, text) in &model.spec.olm.annotations {
        annotations[key] = json!(super::with_version(model, text));
    }
    Ok(annotations.without_blanks())
}

fn webhook_definition(model: &Model, webhook: &Webhook) -> Value {
    let server = model.workloads.iter().find(|workload| workload.spec.name == webhook.workload);
    let mut definition = json!({
        "type": match webhook.r#type {
            WebhookType::Validating => "ValidatingAdmissionWebhook",
            WebhookType::Mutating => "MutatingAdmissionWebhook",
            WebhookType::Conversion => "ConversionWebhook",
        },
        "generateName": webhook.name,
        "deploymentName": server.map(|workload| contents::deployment_name(model, workload)),
        // OLM makes this the Service's port, so two ports of one workload need two numbers.
        "containerPort": webhook.port,
        "targetPort": webhook.port,
        "webhookPath": webhook.path,
        "conversionCRDs": webhook.crds,
    });
    merge(&mut definition, &webhook.fields);
    contents::fill(model, &mut definition, &webhook.place, &mut Problems::default());
    definition.without_blanks()
}

fn related_images(model: &Model) -> Vec<Value> {
    let mut images: Vec<(String, String)> =
        model.spec.olm.related_images.iter().map(|(name, image)| (name.clone(), image.clone())).collect();
    let workloads = model.bundle().workloads();
    for workload in &workloads {
        for container in Pod(&workload.spec.pod).all_containers() {
            let (name, Some(image)) = (container.name(), container.image()) else { continue };
            let taken = images.iter().any(|(known, _)| known == name);
            if !images.iter().any(|(_, known)| *known == image) {
                images.push((
                    if taken { format!("{}-{name}", workload.spec.name) } else { name.to_owned() },
                    image.into(),
                ));
            }
        }
    }
    let values = model.images().into_iter().map(|value| ("values.".to_owned(), value));
    let variables = workloads.iter().flat_map(|workload| {
        let related = images::related_images(Pod(&workload.spec.pod));
        related.into_iter().map(|image| (format!("{}-", workload.spec.name), image))
    });
    for (prefix, NamedImage { mut name, reference }) in values.chain(variables) {
        if !images.iter().any(|(_, known)| *known == reference) {
            while images.iter().any(|(known, _)| *known == name) {
                name.insert_str(0, &prefix);
            }
            images.push((name, reference));
        }
    }
    images.into_iter().map(|(name, image)| json!({"name": name, "image": image})).collect()
}
