//! An OLM bundle: the CSV's deployments, permissions and webhooks.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Draft, Identity, Imported, Need, escape_placeholders, shapes, workload};
use crate::{
    input::Bundle,
    model::{Mode, placeholder, placeholder::NAMESPACE},
    object::{
        common::{Object, take_namespace},
        crd::Crd,
        csv::{Csv, Permission, rules_of},
        json::{Json, dotted, merge, strip_server_fields},
        kinds, olm,
        pod::{Variable, Workload},
        roles::{Binding, PolicyRule, Subject},
    },
};

pub fn import(bundle: &Bundle, identity: &Identity) -> Result<Imported> {
    shapes::check(&bundle.objects)?;
    let mut draft = Draft { is_of_bundle: true, ..Draft::default() };
    let mut csv = bundle.csv().clone();
    ensure!(Object(&csv).spec().is_object(), "{}: the ClusterServiceVersion has no spec", bundle.objects[0].place);
    csv["spec"].get_mut("install").into_iter().for_each(escape_placeholders);
    let package = bundle.annotation("package").or(csv.name().split('.').next());
    draft.identify(identity, package, Csv(&csv).version());
    draft.listing(&csv, bundle)?;
    draft.catalog(&csv, bundle);
    let mut objects: Vec<_> = bundle.objects[1..].iter().map(|located| located.object.clone()).collect();
    objects.iter_mut().for_each(escape_placeholders);
    // Its pods may hold a copy of a Secret's data.
    objects.push(json!({"kind": csv.kind(), "metadata": {"name": csv.name()}, "install": Csv(&csv).install()}));
    draft.withhold_secrets(&mut objects);
    csv["spec"]["install"] = objects.pop().unwrap_or_default().take_key("install");
    draft.crds = objects.extract_if(.., |object| object.kind() == kinds::CRD).collect();
    draft.owned_crds(Csv(&csv));
    draft.install(&csv, bundle, &mut objects)?;
    draft.csv_webhooks(Csv(&csv));
    for object in draft.without_repeats(objects) {
        draft.carry_object(object);
    }
    match olm::samples(&csv) {
        Ok(samples) => draft.samples = samples,
        Err(error) => draft.decide(format!("alm-examples is not a JSON list ({error}), so there are no samples.")),
    }
    draft.note_dropped_fields(&csv);
    draft.finish()
}

impl Draft {
    fn carry_object(&mut self, mut object: Value) {
        strip_server_fields(&mut object);
        self.note_refusals(&object);
        if !take_namespace(&mut object).is_null() {
            self.changed("Its namespace is dropped, as OLM ignores it.", &object);
        }
        let is_fixed = |subject: Subject| subject.namespace().is_some() && self.has_service_account(subject.name());
        if Binding(&object).subjects().into_iter().any(is_fixed) {
            let what = format!(
                "These bind the operator's ServiceAccount in a fixed namespace, so they work only there. In a \
                 RoleBinding, or for Helm only, write {NAMESPACE}."
            );
            self.note(Need::Decide, what, Some(&object));
        }
        if placeholder::values_used(&object).is_empty() {
            self.objects.push((object, None));
            return;
        }
        let what = "A bundle cannot ask for values, so these are now in the chart only. Whoever installs or upgrades \
                    the bundle must create them in the operator's namespace: say so in `listing`.";
        self.note(Need::Decide, what, Some(&object));
        self.objects.push((object, Some(crate::Target::Helm)));
    }

    fn has_service_account(&self, name: &str) -> bool {
        self.view().workloads().iter().any(|workload| workload.pod().service_account() == name)
            || self.view().accounts().iter().any(|account| account.name() == name)
    }

    fn note_dropped_fields(&mut self, csv: &Value) {
        let carried = "apiservicedefinitions cleanup customresourcedefinitions description displayName icon install \
             installModes keywords links maintainers minKubeVersion provider relatedImages replaces skips version \
             webhookdefinitions";
        for (field, _) in Object(csv)
            .spec()
            .entries()
            .filter(|(field, value)| !carried.split_whitespace().any(|known| known == *field) && !value.is_blank())
        {
            self.note(Need::Changed, format!("The CSV's spec.{field} is not carried over."), None);
        }
        if !Csv(csv).api_services().clone().without_blanks().is_blank() {
            self.decide(
                "The CSV's apiservicedefinitions are not carried over, so the package lacks its aggregated API: add \
                 an APIService, its Service and its certificate under `objects`, for Helm only.",
            );
        }
    }

    /// A claim counts only as far as the pods could honour it.
    fn watch_of<'a>(&mut self, bundle: &Bundle, deployments: &'a [Value]) -> Option<Variable<'a>> {
        let claimed = bundle.modes();
        let variable = deployments
            .iter()
            .filter_map(workload::watch_variable)
            .find(|entry| entry.0.to_string().contains(olm::TARGETS));
        let watches_own = deployments.iter().filter_map(workload::watch_variable).any(Variable::reads_own_namespace);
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
            "env": variable.map(Variable::name),
        });
        let mut kept = Mode::ALL[..level].to_vec();
        if all {
            kept.push(Mode::AllNamespaces);
        }
        let cause = if variable.is_some() {
            "a spec's modes build on each other"
        } else {
            "no variable of its pods reads olm.targetNamespaces"
        };
        for mode in Mode::ALL.into_iter().filter(|mode| claimed.contains(mode) != kept.contains(mode)) {
            let change = if kept.contains(&mode) { "now claims" } else { "no longer claims" };
            self.decide(format!(
                "The spec {change} {mode}, because {cause}. Set `watch` to what the operator can do, and run `dunnage \
                 test`."
            ));
        }
        variable
    }

    fn install(&mut self, csv: &Value, bundle: &Bundle, objects: &mut Vec<Value>) -> Result<()> {
        let mut deployments = olm::deployments(csv, None);
        for (deployment, entry) in deployments.iter_mut().zip(Csv(csv).deployments()) {
            deployment["metadata"]["labels"] = entry.labels().clone();
        }
        ensure!(
            !deployments.is_empty() && deployments.iter().all(workload::can_be_one),
            "the ClusterServiceVersion needs deployments, each with a pod template and matchLabels"
        );
        let (csv, wired) = (Csv(csv), self.watch_of(bundle, &deployments));
        let mut unplaced = csv.service_accounts();
        for deployment in &deployments {
            self.note_refusals(deployment);
            let mut entry = self.workload(deployment.clone(), wired);
            let name = Workload(deployment).pod().service_account();
            // Of the workloads that share a ServiceAccount, the first gets its rules.
            if let Some(index) = unplaced.iter().position(|known| *known == name) {
                unplaced.remove(index);
                self.give_rules(&mut entry, csv, name);
                if name != "default" && !objects.iter().any(|object| is_service_account(object, name)) {
                    objects.push(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}));
                }
            }
            self.spec.push_to("workloads", entry);
        }
        for name in unplaced {
            self.add_service_account(csv, name, objects);
        }
        Ok(())
    }

    fn give_rules(&mut self, workload: &mut Value, csv: Csv, service_account: &str) {
        merge(workload, &rule_fields(csv, service_account));
        let mut targets = rules_of(&csv.permissions(), service_account).into_iter().flat_map(PolicyRule::targets);
        if targets.any(|(group, resource)| self.is_cluster_scoped(group, resource)) {
            workload["keepRuleScope"] = json!(true);
            self.decide(
                "Some `rules` are on cluster-scoped kinds, where a Role grants nothing. `keepRuleScope` leaves them \
                 so; remove it to grant them cluster-wide.",
            );
        }
    }

    fn is_cluster_scoped(&self, group: &str, resource: &str) -> bool {
        let plural = resource.split('/').next().unwrap_or(resource);
        let name = format!("{plural}.{group}");
        kinds::is_cluster_scoped_resource(group, plural)
            || self.crds.iter().map(Crd).any(|crd| crd.is_cluster_scoped() && crd.name() == name)
    }

    /// One that has rules and no workload. The entry takes the place of its object.
    fn add_service_account(&mut self, csv: Csv, name: &str, objects: &mut Vec<Value>) {
        for given in objects.extract_if(.., |object| is_service_account(object, name)) {
            for field in ["/metadata/annotations", "/imagePullSecrets", "/secrets", "/automountServiceAccountToken"] {
                let Some(value) = given.pointer(field) else { continue };
                let what = format!("An entry of `accounts` has no {}, so {value} is dropped.", dotted(field));
                self.note(Need::Decide, what, Some(&given));
            }
        }
        let mut entry = json!({"name": name});
        merge(&mut entry, &rule_fields(csv, name));
        self.spec.push_to("accounts", entry);
    }
}

fn is_service_account(object: &Value, name: &str) -> bool {
    object.kind() == "ServiceAccount" && object.name() == name
}

/// The spec's `rules` and `clusterRules` for one ServiceAccount.
fn rule_fields(csv: Csv, service_account: &str) -> Value {
    let rules = |entries: Vec<Permission>| -> Value {
        rules_of(&entries, service_account).iter().map(|rule| rule.0.clone()).collect()
    };
    json!({"rules": rules(csv.permissions()), "clusterRules": rules(csv.cluster_permissions())})
}
