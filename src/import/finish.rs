//! From a draft to the spec's files.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    Draft, Imported,
    notes::{Need, Note, stub},
};
use crate::{
    Spec, Target,
    check::resource::Validator,
    model::Model,
    object::{
        common::Object,
        crd::Crd,
        json::{Json, strip_server_fields},
        kinds, names, rbac, yaml,
    },
    render,
};

const CHART_ADDITIONS: &str = "The chart adds a marker ConfigMap and hooks. Every object gets the labels \
    app.kubernetes.io/name, instance, version and managed-by, and helm.sh/chart, where it lacks them; a workload also \
    gets component. Pods that read a ConfigMap or Secret of the chart get the annotation checksum/values, so that a \
    change restarts them. A workload without an update strategy gets an empty rollingUpdate, which means the same.";

impl Draft {
    /// Writes the files, and proves that they generate.
    pub(super) fn finish(mut self) -> Result<Imported> {
        self.name_images_once();
        self.let_upgrade_graph_follow();
        self.note_protected_objects();
        self.add_crds()?;
        self.set_aside_samples()?;
        self.add_objects()?;
        self.spec["chart"] = json!({"aggregateRoles": false});
        self.note(Need::Changed, CHART_ADDITIONS, None);
        self.decide(
            "Declare under `operands` what the operator creates, so that an uninstall removes it. `dunnage test` \
             finds it.",
        );
        let scratch = crate::files::scratch::Scratch::new()?;
        self.files.write_new(scratch.path(), false)?;
        self.pass_newer_fields(scratch.path())?;
        self.prove_chart(scratch.path())?;
        self.prove_bundle(&self.to_spec(scratch.path())?)?;
        let spec = serde_json::from_value::<Spec>(self.spec)?;
        self.files.add("dunnage.yaml", spec.to_yaml()?)?;
        let notes: Vec<_> = self
            .notes
            .into_iter()
            .map(|((kind, what), objects)| Note { kind, what, objects: Vec::from_iter(objects) })
            .collect();
        Imported::new(self.files, notes)
    }

    fn pass_newer_fields(&mut self, folder: &Path) -> Result<()> {
        let (_, mut problems) = Model::from_spec(&self.to_spec(folder)?)?;
        for field in problems.take_newer_fields() {
            self.decide(format!(
                "Kubernetes, as dunnage knows it, has no field `{field}`. It is passed through by `newerFields`; \
                 remove it if it is a typo."
            ));
            self.spec.push_to("newerFields", json!(field));
        }
        Ok(())
    }

    fn prove_chart(&mut self, folder: &Path) -> Result<()> {
        let (model, problems) = render::resolve_leniently(&self.to_spec(folder)?.only(Target::Helm))?;
        let beside_volumes = render::chart::secrets_beside_volumes(&model);
        let secrets = model.objects.iter().map(|extra| &extra.object).filter(|object| kinds::is_secret(object));
        for secret in secrets.filter(|secret| beside_volumes.contains(secret.name()) && !kinds::is_hook(secret)) {
            self.changed("Secrets that are read beside a volume get annotations that keep them with it.", secret);
        }
        let Err(error) = problems.finish().and_then(|_| render::all(&model)) else { return Ok(()) };
        // The scratch folder means nothing to the author.
        let prefix = format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR);
        anyhow::bail!("the input cannot be made a chart: {}", format!("{error:#}").replace(&prefix, ""))
    }

    /// `folder` holds the files that it names.
    fn to_spec(&self, folder: &Path) -> Result<Spec> {
        let spec = serde_json::from_value::<Spec>(self.spec.clone()).context("the input is malformed")?;
        Ok(spec.relative_to(folder))
    }

    fn note_protected_objects(&mut self) {
        let crds = kinds::Definitions::among(&self.crds);
        let objects = self.objects.iter().map(|(object, _)| object);
        let resources = objects.filter(|object| crds.of(object).is_some() && !kinds::is_hook(object));
        for resource in Vec::from_iter(resources.map(|object| stub(object.kind(), object.name()))) {
            let what =
                "Resources of the package's own kinds get annotations with which only an uninstall deletes them.";
            self.changed(what, &resource);
        }
    }

    fn add_crds(&mut self) -> Result<()> {
        for mut crd in std::mem::take(&mut self.crds) {
            let remedy = "Kubernetes has served only v1 since 1.22: convert it first";
            anyhow::ensure!(
                Object(&crd).api_version() == kinds::CRD_API,
                "the CRD {} is of {}, and {remedy}",
                crd.name(),
                Object(&crd).api_version()
            );
            strip_server_fields(&mut crd);
            self.unhook(&mut crd);
            let stem = names::file_stem(crd.name());
            let mut entry = json!({"file": format!("crds/{stem}.yaml"), "onUninstall": "block"});
            if Crd(&crd).is_cluster_scoped() {
                entry["clusterScoped"] = json!(true);
            }
            if let Some(listing) = self.crd_listings.remove(crd.name()) {
                entry["listing"] = listing.into();
            }
            let fit = self.take_samples_of(&crd);
            if !fit.is_empty() {
                entry["samples"] = json!([format!("samples/{stem}.yaml")]);
                self.files.add(format!("samples/{stem}.yaml"), yaml::write_stream(&fit)?)?;
            }
            self.files
                .add(format!("crds/{stem}.yaml"), yaml::write(&crd)?)
                .with_context(|| format!("the input has the CRD {} twice", crd.name()))?;
            self.spec.push_to("crds", entry);
            self.changed(
                "CRDs get dunnage's package label, and annotations that keep Helm and Argo CD from deleting them.",
                &crd,
            );
            self.decide(
                "Each CRD has `onUninstall: block`, so no uninstall deletes a resource. Change it to `delete` where \
                 that is wanted.",
            );
        }
        Ok(())
    }

    /// Those that do not fit it stay among the draft's samples.
    fn take_samples_of(&mut self, crd: &Value) -> Vec<Value> {
        let (samples, others): (Vec<_>, _) =
            std::mem::take(&mut self.samples).into_iter().partition(|sample| kinds::defines(crd, sample));
        let fits = |sample: &Value| {
            let validator = Validator::for_object(crd, sample);
            if let Some(gap) = validator.gap() {
                let note = format!("The values of its samples were not checked, because {gap}.");
                self.note(Need::Decide, note, Some(crd));
            }
            !sample.name().is_empty() && validator.faults(sample).is_empty()
        };
        let (fit, unfit): (Vec<_>, Vec<_>) = samples.into_iter().partition(fits);
        self.samples = [others, unfit].concat();
        fit
    }

    /// Helm never upgrades a hook's object in place: it deletes it first, and a CRD takes its resources along.
    fn unhook(&mut self, crd: &mut Value) {
        if !kinds::is_hook(crd) {
            return;
        }
        if let Some(annotations) = crd["metadata"]["annotations"].as_object_mut() {
            annotations.retain(|key, _| !key.starts_with(kinds::key::HOOK));
        }
        strip_server_fields(crd);
        self.changed("These CRDs are no longer Helm hooks, since the chart installs and upgrades them itself.", crd);
    }

    /// Those that no CRD took.
    fn set_aside_samples(&mut self) -> Result<()> {
        for secret in self.samples.extract_if(.., |sample| kinds::is_secret(sample)).collect::<Vec<_>>() {
            self.changed("A Secret among the samples is dropped, with its data.", &secret);
        }
        if !self.samples.is_empty() {
            self.files.add("samples/unfit.yaml", yaml::write_stream(&self.samples)?)?;
            for sample in std::mem::take(&mut self.samples) {
                self.note(
                    Need::Decide,
                    "These samples fit none of the package's CRDs, so they are in samples/unfit.yaml, and unused.",
                    Some(&sample),
                );
            }
        }
        Ok(())
    }

    fn add_objects(&mut self) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<Value>>::new();
        for (mut object, target) in std::mem::take(&mut self.objects) {
            let stem = match object.kind() {
                _ if kinds::is_hook(&object) => "hooks",
                kind if kinds::WEBHOOK_CONFIGURATIONS.contains(&kind) => "webhooks",
                "Role" | "ClusterRole" | "ServiceAccount" => "rbac",
                _ if rbac::is_binding(&object) => "rbac",
                "Service" => "services",
                _ => "objects",
            };
            if let Some(pointer) = kinds::pod_template_pointer(&object) {
                let about = stub(object.kind(), object.name());
                object.pointer_mut(&format!("{pointer}/spec")).into_iter().for_each(|pod| self.set_limits(pod, &about));
            }
            match object.kind() {
                kinds::CLAIM | "Namespace" => self.changed("It gets helm.sh/resource-policy: keep.", &object),
                "Job" if stem != "hooks" => {
                    self.changed("A Job's name gets a hash, so that an upgrade can change the Job.", &object)
                }
                _ => {}
            }
            groups.entry((stem, target.is_some())).or_default().push(object);
        }
        for ((stem, helm_only), objects) in groups {
            let file = if helm_only { format!("{stem}.helm.yaml") } else { format!("{stem}.yaml") };
            self.files.add(&file, yaml::write_stream(&objects)?)?;
            let mut entry = json!({"file": file});
            if helm_only {
                entry["target"] = json!(Target::Helm);
            }
            self.spec.push_to("objects", entry);
        }
        Ok(())
    }
}
