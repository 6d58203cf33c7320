//! One chart's files.

use std::collections::HashSet;

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    COMPANIONS, accounts, crds, crds::SUBCHART, index::Index, literal::Writer, objects, pods, setting, uninstall,
    values, webhooks, workload,
};
use crate::{
    files::Files,
    model::{Crd, Model},
    object::{
        json::{Json, merge, object},
        yaml,
    },
    spec::Target,
    template::{Templates, embed},
};

pub const SCRIPTS: &[(&str, &str)] = embed!("chart/":
    "files/common.sh", "files/crds.sh", "files/inventory.sh", "files/occasion.sh", "files/plan.awk",
    "files/rollback.sh", "files/uninstall.sh"
);

pub struct Chart<'a> {
    pub model: &'a Model,
    pub name: String,
    /// Each with its data file.
    pub crds: Vec<(&'a Crd, &'a String)>,
    pub inline: bool,
    pub crds_only: bool,
    pub companions: Vec<String>,
}

impl Chart<'_> {
    pub fn render(&self, templates: &Templates) -> Result<Files> {
        let model = self.model;
        let writer = Writer { chart: &self.name, model, index: &Index::of(model) };
        let mut settings = values::standard(writer, self.crds_only);
        settings.extend(values::authors(model));
        let mut files = Files::default();
        files.add("Chart.yaml", yaml::write(&self.metadata())?)?;
        files.add("values.yaml", setting::values_yaml(&settings)?)?;
        files.add("values.schema.json", format!("{:#}\n", self.schema(&settings)))?;
        for (path, script) in SCRIPTS {
            files.add(*path, *script)?;
        }
        let mut context = self.context(writer)?;
        context["value_rows"] = json!(setting::rows(&settings, ""));
        for path in self.shared_templates(&context) {
            files.add(path, templates.render(path, &context)?)?;
        }
        self.add_parts(&mut files, templates, writer, context["workloads"].list())?;
        if !self.crds_only {
            for (path, content) in &model.chart_files {
                files.add(path, content.clone()).context("cannot copy a file of `chart.files`")?;
            }
        }
        if self.has_subchart() {
            self.add_subchart(&mut files)?;
        }
        self.add_inventory(&mut files, templates)?;
        Ok(files)
    }

    /// The marker lists the objects of the other templates.
    fn add_inventory(&self, files: &mut Files, templates: &Templates) -> Result<()> {
        const PATH: &str = "templates/_inventory.tpl";
        let of_crds: HashSet<_> = self.crds.iter().map(|(crd, _)| format!("crds/{}.yaml", crd.name())).collect();
        let is_listed = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or(path);
            !of_crds.contains(*path) && !name.starts_with('_') && !name.ends_with("NOTES.txt") && *path != "marker.yaml"
        };
        let paths = files.iter().filter_map(|(path, _)| path.strip_prefix("templates/")).filter(is_listed);
        let paths: Vec<_> = paths.map(|path| json!(path).to_string()).collect();
        files.add(PATH, templates.render(PATH, &json!({"chart": self.name, "paths": paths}))?)
    }

    /// The templates that are rendered once, from the whole chart's context.
    fn shared_templates(&self, context: &Value) -> Vec<&'static str> {
        let mut shared = vec![
            "README.md",
            "templates/_helpers.tpl",
            "templates/_crds.tpl",
            "templates/_hooks.tpl",
            "templates/_pods.tpl",
            "templates/_watch.tpl",
            "templates/NOTES.txt",
        ];
        shared.extend(["templates/marker.yaml", "templates/uninstall-hook.yaml", "templates/extra-objects.yaml"]);
        shared.extend((!self.shipped().is_empty()).then_some("templates/crd-hooks.yaml"));
        shared.extend((!context["namespaced_crds"].is_blank()).then_some("templates/crd-roles.yaml"));
        shared.extend((!self.model.webhooks.is_empty()).then_some("templates/webhooks.yaml"));
        shared
    }

    /// A template for each workload, CRD, account, hook and further object.
    fn add_parts(&self, files: &mut Files, templates: &Templates, writer: Writer, workloads: &[Value]) -> Result<()> {
        let model = self.model;
        let mut add = |path: String, template: &str, name: &str, part: Value| {
            let context = object([("chart", json!(self.name)), ("package", json!(model.spec.name)), (name, part)]);
            files.add(
                format!("templates/{path}.yaml"),
                templates.render(&format!("templates/{template}.yaml"), &context)?,
            )
        };
        for workload in workloads {
            add(format!("workloads/{}", workload["name"].text()), "workload", "w", workload.clone())?;
            add(format!("rbac/{}", workload["name"].text()), "rbac", "w", workload.clone())?;
        }
        for (crd, _) in self.shipped() {
            add(format!("crds/{}", crd.name()), "crd", "crd", crds::context(writer, crd, self.inline)?)?;
        }
        if !self.crds_only {
            for account in &model.spec.accounts {
                add(format!("rbac/account.{}", account.name), "rbac", "w", accounts::context(writer, account)?)?;
            }
            for hook in &model.hooks {
                add(format!("hooks/{}", hook.name), "hook", "hook", pods::hook(writer, hook)?)?;
            }
            let mut stems = crate::files::Stems::default();
            let beside_volumes = objects::secrets_beside_volumes(model);
            for extra in model.objects_for(Target::Helm) {
                add(
                    format!("objects/{}", stems.of(&extra.object)),
                    "object",
                    "object",
                    objects::context(writer, extra, &beside_volumes)?,
                )?;
            }
        }
        Ok(())
    }

    fn add_subchart(&self, files: &mut Files) -> Result<()> {
        let about = "CRD schemas. Helm leaves a subchart's files out of the release that it stores.";
        let metadata = json!({
            "apiVersion": "v2",
            "name": SUBCHART,
            "version": "1.0.0",
            "type": "library",
            "description": about,
        });
        files.add(format!("charts/{SUBCHART}/Chart.yaml"), yaml::write(&metadata)?)?;
        for (crd, data) in self.shipped() {
            files.add(format!("charts/{SUBCHART}/{}.yaml", crd.name()), data.as_str())?;
        }
        Ok(())
    }

    fn shipped(&self) -> &[(&Crd, &String)] {
        if self.companions.is_empty() { &self.crds } else { &[] }
    }

    fn has_subchart(&self) -> bool {
        !self.inline && !self.shipped().is_empty()
    }

    fn schema(&self, settings: &[setting::Setting]) -> Value {
        let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#"});
        merge(&mut schema, &setting::schema(settings));
        if self.has_subchart() {
            schema["properties"][SUBCHART] = json!({"type": "object"});
        }
        if self.model.values.get("enabled").is_none() {
            schema["properties"]["enabled"] =
                json!({"type": "boolean", "description": "For a parent chart's condition."});
        }
        schema
    }

    fn metadata(&self) -> Value {
        let (model, listing) = (self.model, &self.model.spec.listing);
        let mut annotations = json!({
            "artifacthub.io/operator": "true",
            "artifacthub.io/license": listing.license,
            "artifacthub.io/operatorCapabilities": listing.capabilities,
            COMPANIONS: self.companions.join(","),
        });
        merge(&mut annotations, &json!(model.spec.chart.annotations));
        json!({
            "apiVersion": "v2",
            "name": self.name,
            "version": model.spec.version,
            "appVersion": model.app_version(),
            "description": model.description(),
            "type": "application",
            // Managed clusters report versions such as 1.30.2-gke.1, which only a bound with `-0` admits.
            "kubeVersion": listing.min_kube_version.as_ref().map(|version| format!(">={}-0", version.split('-').next().unwrap_or(version))),
            "keywords": listing.keywords,
            "sources": Vec::from_iter(&listing.repository),
            "maintainers": listing.maintainers.iter().map(|(name, email)| json!({"name": name, "email": email}).without_blanks()).collect::<Vec<_>>(),
            "icon": model.icon.as_ref().map(|icon| format!("data:{};base64,{}", icon.media_type, BASE64_STANDARD.encode(&icon.bytes))),
            "dependencies": self.has_subchart().then(|| json!([{"name": SUBCHART, "version": "1.0.0"}])),
            "annotations": annotations.without_blanks(),
        })
        .without_blanks()
    }

    fn context(&self, writer: Writer) -> Result<Value> {
        let model = self.model;
        let table: Value = self.crds.iter().map(|(crd, _)| crds::table_row(crd, self.companions.is_empty())).collect();
        let namespaced = self.crds.iter().filter(|(crd, _)| crd.namespaced());
        let pull_secrets = model.workloads.first().map_or(&Value::Null, |first| &first.spec.pod["imagePullSecrets"]);
        Ok(json!({
            "chart": self.name,
            "package": model.spec.name,
            "version": model.spec.version,
            "display_name": model.display_name(),
            "description": model.description(),
            "is_kept": false,
            "modes": model.modes,
            "companions": self.companions,
            "workloads": model.chart_workloads().map(|one| workload::context(writer, one)).collect::<Result<Vec<_>>>()?,
            "crd_names": self.crds.iter().map(|(crd, _)| crd.name()).collect::<Vec<_>>(),
            "crd_table": yaml::write(&table)?.trim_end(),
            "namespaced_crds": namespaced.map(|(crd, _)| json!({
                "groups": json!([crd.group()]).to_string(),
                "plural": crd.plural(),
            })).collect::<Vec<_>>(),
            "operands": uninstall::operand_lines(writer),
            "uninstall": uninstall::context(writer)?,
            "hook_tags": values::hook_tags(),
            "operator_image": writer.image("$.Values.image", model.operator_image()),
            "operator_pull_secrets": writer.yaml(pull_secrets, 0)?,
            "has_admission_webhooks": !webhooks::admission_names(model).is_empty(),
            "webhook_services": webhooks::services(writer),
            "webhook_configurations": webhooks::configurations(writer)?,
        }))
    }
}
