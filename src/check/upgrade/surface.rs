//! What an upgrade depends on, read from each kind of package.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    grants,
    grants::{Grant, Reach, Right, summary},
    values::ChartInterface,
};
use crate::{
    Rule, Target,
    input::{Bundle, Located},
    model::{Mode, Model, Workload},
    object::{common::Object, csv::Csv, json::Json, kinds, olm, rbac::PolicyRule},
    problem::Place,
    render,
    render::manifests::Release,
};

#[derive(Default)]
pub struct Surface {
    pub(super) grants: Vec<Grant>,
    pub(super) selectors: Vec<Selector>,
    pub(super) modes: Vec<Modes>,
    pub(super) chart: Option<(ChartInterface, Place)>,
}

pub struct Selector {
    /// Its kind and its name.
    pub workload: (String, String),
    pub selector: Value,
    pub owner: Value,
    pub place: Place,
}

pub struct Modes {
    pub target: Target,
    pub modes: Vec<Mode>,
    pub owner: Value,
    pub place: Place,
}

impl Selector {
    /// A hook is made anew each time, so its selector may change.
    fn of(object: &Value, place: &Place) -> Option<Self> {
        if !kinds::WORKLOADS.contains(&object.kind()) || kinds::is_hook(object) {
            return None;
        }
        Some(Self {
            workload: (object.kind().to_owned(), object.name().to_owned()),
            selector: Object(object).spec()["selector"].clone().without_blanks(),
            owner: summary(object),
            place: place.at("spec/selector"),
        })
    }
}

impl Surface {
    pub fn of_objects(objects: &[Located]) -> Self {
        let operator = objects.iter().find(|located| kinds::WORKLOADS.contains(&located.object.kind()));
        let account = objects.iter().find(|located| located.object.kind() == "ServiceAccount");
        let home = operator.into_iter().chain(account).find_map(|located| kinds::namespace_of(&located.object));
        Self {
            grants: grants::of_objects(objects, home),
            selectors: objects.iter().filter_map(|located| Selector::of(&located.object, &located.place)).collect(),
            ..Self::default()
        }
    }

    pub fn with_chart(mut self, chart: ChartInterface, place: &Place) -> Self {
        let modes = |modes| Modes { target: Target::Helm, modes, owner: Value::Null, place: place.clone() };
        self.modes.extend(chart.modes.clone().map(modes));
        Self { chart: Some((chart, place.clone())), ..self }
    }

    pub fn of_bundle(bundle: &Bundle) -> Self {
        let (mut surface, Located { object, place }) = (Self::of_objects(&bundle.objects), &bundle.objects[0]);
        let (csv, owner, install) = (Csv(object), summary(object), place.at("spec/install/spec"));
        let lists = [
            ("permissions", csv.permissions(), Reach::Watched),
            ("clusterPermissions", csv.cluster_permissions(), Reach::Cluster),
        ];
        for (field, entries, reach) in lists {
            for (index, entry) in entries.into_iter().enumerate() {
                surface.grants.extend(entry.rules().into_iter().enumerate().map(|(number, rule)| Grant {
                    holder: format!("the ServiceAccount {}", entry.service_account()),
                    reach: reach.clone(),
                    right: Right::Rule(PolicyRule::of(rule.0)),
                    is_optional: false,
                    owner: owner.clone(),
                    place: install.at(format!("{field}/{index}/rules/{number}")),
                }));
            }
        }
        for (index, mut deployment) in olm::deployments(object, None).into_iter().enumerate() {
            // They can allow a rule for its deployments.
            deployment["metadata"]["annotations"] = Object(object).annotations().clone();
            surface.selectors.extend(Selector::of(&deployment, &install.at(format!("deployments/{index}"))));
        }
        surface.modes.push(Modes {
            target: Target::Olm,
            modes: csv.modes(),
            owner,
            place: place.at("spec/installModes"),
        });
        surface
    }

    /// With what is switched off too, which no rendering shows. Names are those of a release of the package's name.
    pub fn of_model(model: &Model) -> Result<Self> {
        let (release, mut surface) = (Release::of(model), Self::default());
        for extra in &model.objects {
            let mut object = extra.object.clone();
            release.fill(&mut object);
            surface.selectors.extend(Selector::of(&object, &extra.place));
        }
        surface.add_shipped_grants(model, &release);
        model.workloads.iter().for_each(|workload| surface.add_workload(model, &release, workload));
        for (index, account) in model.spec.accounts.iter().enumerate() {
            let holder = Holder::account(&account.name, model.place(format!("accounts/{index}")));
            surface.add_rules(
                model,
                &holder,
                &[(&account.rules, Reach::Watched), (&account.cluster_rules, Reach::Cluster)],
            );
        }
        for (index, hook) in model.hooks.iter().enumerate() {
            let (name, place) = (format!("the hook {}", hook.name), model.place(format!("hooks/{index}")));
            let holder = Holder { name, when: hook.when.as_deref(), owner: Value::Null, place };
            surface.add_rules(model, &holder, &[(&hook.rules, Reach::Own), (&hook.cluster_rules, Reach::Cluster)]);
        }
        for (target, modes) in [(Target::Helm, &model.modes), (Target::Olm, &model.bundle_modes)] {
            if model.spec.has_target(target) {
                surface.modes.push(Modes {
                    target,
                    modes: modes.clone(),
                    owner: Value::Null,
                    place: model.place("watch"),
                });
            }
        }
        if model.spec.has_target(Target::Helm) {
            let chart = ChartInterface::of(&render::chart::render(model)?.folder("chart"))?;
            surface.chart = Some((chart, model.place("values")));
        }
        Ok(surface)
    }

    fn add_shipped_grants(&mut self, model: &Model, release: &Release) {
        let (mut all, mut on) = (Vec::new(), Vec::new());
        for extra in model.objects.iter().filter(|extra| Object(&extra.object).api_version() == kinds::RBAC_API) {
            let mut located = Located { object: extra.object.clone(), place: extra.place.clone() };
            model.defaults(Target::Helm).fill_values(&mut located.object);
            release.fill(&mut located.object);
            if model.defaults(Target::Helm).is_on(extra.when.as_deref()) {
                on.push(located.clone());
            }
            all.push(located);
        }
        self.grants.extend(grants::of_objects(&on, None));
        self.grants.extend(grants::of_objects(&all, None).into_iter().map(|it| Grant { is_optional: true, ..it }));
    }

    fn add_workload(&mut self, model: &Model, release: &Release, workload: &Workload) {
        let spec = &workload.spec;
        let name = release.fill_text(&release.workload_name(workload));
        let owner = json!({"kind": workload.kind(), "metadata": {"name": spec.name, "annotations": spec.annotations}});
        let mut selector = json!({"matchLabels": release.selector(workload)});
        release.fill(&mut selector);
        let place = workload.place.at("selector");
        self.selectors.push(Selector { workload: (workload.kind(), name), selector, owner: owner.clone(), place });
        let account = Holder::account(&release.fill_text(&release.account(workload)), workload.place.clone());
        let holder = Holder { when: spec.when.as_deref(), owner, ..account };
        let lists =
            [(&spec.rules[..], Reach::Watched), (&spec.own_rules, Reach::Own), (&spec.cluster_rules, Reach::Cluster)];
        self.add_rules(model, &holder, &lists);
    }

    fn add_rules(&mut self, model: &Model, holder: &Holder, lists: &[(&[Rule], Reach)]) {
        let (defaults, release) = (model.defaults(Target::Helm), Release::of(model));
        for (rules, reach) in lists {
            for rule in *rules {
                let mut fields = json!(rule);
                release.fill(&mut fields);
                self.grants.push(Grant {
                    holder: holder.name.clone(),
                    reach: reach.clone(),
                    right: Right::Rule(PolicyRule::of(&fields)),
                    is_optional: !defaults.is_on(holder.when) || !defaults.is_on(rule.when.as_deref()),
                    owner: holder.owner.clone(),
                    place: holder.place.clone(),
                });
            }
        }
    }

    pub fn without_objects(self) -> Self {
        Self { grants: Vec::new(), selectors: Vec::new(), ..self }
    }

    /// For a package that was rendered only to be compared: its findings are about the spec.
    pub fn placed_at(mut self, spec: &Place) -> Self {
        self.grants.iter_mut().for_each(|grant| grant.place = spec.at("workloads"));
        self.selectors.iter_mut().for_each(|selector| selector.place = spec.at("workloads"));
        self.modes.iter_mut().for_each(|modes| modes.place = spec.at("watch"));
        self.chart.iter_mut().for_each(|(_, place)| *place = spec.at("values"));
        self
    }
}

/// Whom a spec's rules are granted to.
struct Holder<'a> {
    name: String,
    when: Option<&'a str>,
    owner: Value,
    place: Place,
}

impl Holder<'_> {
    fn account(name: &str, place: Place) -> Self {
        Self { name: format!("the ServiceAccount {name}"), when: None, owner: Value::Null, place }
    }
}
