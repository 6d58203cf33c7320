//! How a chart's parts refer to each other. It is found once, so that no part searches all the others.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::{
    model::{Model, Object, Workload, placeholder, placeholder::Part},
    object::{
        common,
        json::Json,
        kinds,
        kinds::{Definitions, key},
        pod::names_in,
    },
    spec::Target,
};

pub struct Index<'a> {
    pub crds: Definitions<'a>,
    pub accounts: Owners<'a>,
    pub configuration: Sources<'a>,
}

impl<'a> Index<'a> {
    pub fn of(model: &'a Model) -> Self {
        Self { crds: model.definitions(), accounts: Owners::of(model), configuration: Sources::of(model) }
    }
}

/// By the name of a ServiceAccount in `objects`: the workload whose values it has, which is the first that runs as it.
pub struct Owners<'a>(HashMap<&'a str, &'a Workload>);

impl<'a> Owners<'a> {
    fn of(model: &'a Model) -> Self {
        let accounts = model.objects_for(Target::Helm).filter(|extra| can_have_values(&extra.object));
        let names: HashSet<_> = accounts.map(|extra| extra.object.name()).collect();
        let mut owners = HashMap::new();
        for workload in model.chart_workloads() {
            if let Some(name) = workload.given_account().filter(|name| names.contains(name)) {
                owners.entry(name).or_insert(workload);
            }
        }
        Self(owners)
    }

    pub fn get(&self, name: &str) -> Option<&'a Workload> {
        self.0.get(name).copied()
    }
}

pub fn can_have_values(account: &Value) -> bool {
    account.kind() == "ServiceAccount"
        && !common::Object(account).has_namespace_field()
        && account.annotation(key::HOOK).is_empty()
        && !placeholder::parts(account.name()).iter().any(|part| matches!(part, Part::ServiceAccount(_)))
}

pub const CONFIGURATION: [&str; 2] = ["ConfigMap", "Secret"];

/// The chart's ConfigMaps and Secrets.
pub struct Sources<'a> {
    all: Vec<&'a Object>,
    /// Positions in `all`.
    by_name: HashMap<&'a str, Vec<usize>>,
    /// The positions of those that users can change, and that no pod names.
    unnamed: Vec<usize>,
}

impl<'a> Sources<'a> {
    fn of(model: &'a Model) -> Self {
        let objects = || model.objects_for(Target::Helm);
        let shipped = objects().filter_map(|extra| kinds::pod_template(&extra.object)?.get("spec"));
        let named: BTreeSet<_> =
            model.chart_workloads().map(|one| &one.spec.pod).chain(shipped).flat_map(names_in).collect();
        let all: Vec<_> = objects().filter(|extra| CONFIGURATION.contains(&extra.object.kind())).collect();
        let (mut by_name, mut unnamed) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (position, extra) in all.iter().copied().enumerate() {
            by_name.entry(extra.object.name()).or_default().push(position);
            if !named.contains(extra.object.name()) && !placeholder::values_used(&extra.object).is_empty() {
                unnamed.push(position);
            }
        }
        Self { all, by_name, unnamed }
    }

    /// Those that the pod names, and the unnamed ones of the kinds that it `fetches`, in the spec's order.
    pub fn read_by(&self, pod: &Value, fetches: &[&str]) -> Vec<&'a Object> {
        let names = names_in(pod);
        let named = names.iter().filter_map(|name| self.by_name.get(name.as_str())).flatten();
        let fetched = self.unnamed.iter().filter(|position| fetches.contains(&self.all[**position].object.kind()));
        named.chain(fetched).collect::<BTreeSet<_>>().into_iter().map(|position| self.all[*position]).collect()
    }
}
