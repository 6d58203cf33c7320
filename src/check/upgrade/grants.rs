//! Who may do what, and where, in a form in which two versions can be compared.

use std::fmt;

use serde_json::{Value, json};

use crate::{
    input::Located,
    object::{
        aggregation::{ClusterRoles, is_aggregated},
        common::Object,
        json::Json,
        kinds,
        kinds::key,
        rbac,
        rbac::PolicyRule,
        roles::Binding,
    },
    problem::Place,
};

/// Where a rule holds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Own,
    /// The operator's own namespace too.
    Watched,
    Namespace(String),
    Cluster,
}

impl fmt::Display for Reach {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Own => write!(formatter, "in the operator's namespace"),
            Self::Watched => write!(formatter, "wherever the operator watches"),
            Self::Namespace(name) => write!(formatter, "in the namespace {name}"),
            Self::Cluster => write!(formatter, "in the whole cluster"),
        }
    }
}

#[derive(Clone)]
pub enum Right {
    Rule(PolicyRule),
    /// The kind and name of a role that the package does not hold, such as `cluster-admin`.
    Role(String),
}

#[derive(Clone)]
pub struct Grant {
    /// Such as `the ServiceAccount manager`.
    pub holder: String,
    pub reach: Reach,
    pub right: Right,
    /// Whether it is off until a user sets a value.
    pub is_optional: bool,
    /// The object that a finding is about.
    pub owner: Value,
    pub place: Place,
}

/// One verb on one thing.
pub struct Request<'a> {
    pub verb: &'a str,
    on: On<'a>,
}

enum On<'a> {
    Resource { group: &'a str, resource: &'a str, name: Option<&'a str> },
    Path(&'a str),
    Role(&'a str),
}

impl Request<'_> {
    pub fn target(&self) -> String {
        match self.on {
            On::Resource { group, resource, name } => {
                let (plural, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
                let group = if group.is_empty() { String::new() } else { format!(".{group}") };
                format!("{plural}{group}{subresource}{}", name.map(|name| format!(" named {name}")).unwrap_or_default())
            }
            On::Path(path) => format!("the path {path}"),
            On::Role(role) => format!("the {role}"),
        }
    }
}

/// What a finding needs of an object.
pub fn summary(object: &Value) -> Value {
    json!({"kind": object.kind(), "metadata": {"name": object.name(), "annotations": Object(object).annotations()}})
}

impl Grant {
    pub fn requests(&self) -> Vec<Request<'_>> {
        let rule = match &self.right {
            Right::Role(role) => return vec![Request { verb: "use", on: On::Role(role) }],
            Right::Rule(rule) => rule,
        };
        let mut names: Vec<_> = rule.resource_names.iter().map(|name| Some(name.as_str())).collect();
        if names.is_empty() {
            names.push(None);
        }
        let mut requests = Vec::new();
        for verb in &rule.verbs {
            requests.extend(rule.non_resource_urls.iter().map(|path| Request { verb, on: On::Path(path) }));
            for group in &rule.api_groups {
                for resource in &rule.resources {
                    requests
                        .extend(names.iter().map(|&name| Request { verb, on: On::Resource { group, resource, name } }));
                }
            }
        }
        requests
    }

    /// Whether this allowed a request of `later` already, wherever that holds.
    pub fn covers(&self, later: &Self, request: &Request) -> bool {
        let reaches = self.reach == later.reach
            || self.reach == Reach::Cluster
            || (self.reach == Reach::Watched && later.reach == Reach::Own);
        reaches && (later.is_optional || !self.is_optional) && self.allows(request)
    }

    fn allows(&self, request: &Request) -> bool {
        match (&self.right, &request.on) {
            (Right::Role(own), On::Role(role)) => own == role,
            (Right::Rule(rule), On::Resource { group, resource, name }) => {
                let on_any_parent = resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}"));
                let mut spellings = [*resource].into_iter().chain(on_any_parent.as_deref());
                spellings.any(|resource| rule.allows(request.verb, group, resource))
                    && (rule.resource_names.is_empty()
                        || rule.resource_names.iter().any(|it| Some(it.as_str()) == *name))
            }
            (Right::Rule(rule), On::Path(path)) => {
                let matches = |own: &String| own.strip_suffix('*').map_or(own == path, |start| path.starts_with(start));
                rule.verbs.iter().any(|verb| verb == request.verb || verb == "*")
                    && rule.non_resource_urls.iter().any(matches)
            }
            _ => false,
        }
    }
}

/// What the bindings among `objects` grant. An object without a namespace is in `home`, the operator's.
pub fn of_objects<'a>(objects: &'a [Located], home: Option<&str>) -> Vec<Grant> {
    let elsewhere = |object| kinds::namespace_of(object).filter(|namespace| Some(*namespace) != home);
    let cluster_roles = ClusterRoles::among(objects.iter().map(|located| &located.object));
    let sources_of = |role: &'a Located| {
        if !is_aggregated(&role.object) {
            return vec![role];
        }
        let sources = cluster_roles.sources(&role.object);
        objects.iter().filter(|it| sources.iter().any(|source| std::ptr::eq(*source, &it.object))).collect()
    };
    let mut grants = Vec::new();
    for Located { object, place } in objects.iter().filter(|located| rbac::is_binding(&located.object)) {
        // What dunnage's own hooks may do follows from the rest.
        if Object(object).label(key::OUR_HOOK).is_some() {
            continue;
        }
        let binding = Binding(object);
        let reach = match elsewhere(object) {
            _ if object.kind() == "ClusterRoleBinding" => Reach::Cluster,
            Some(namespace) => Reach::Namespace(namespace.to_owned()),
            None => Reach::Own,
        };
        let role = objects.iter().find(|role| {
            (role.object.kind(), role.object.name()) == (binding.role_kind(), binding.role_name())
                && (binding.role_kind() == "ClusterRole" || elsewhere(&role.object) == elsewhere(object))
        });
        let mut rights = Vec::new();
        if role.is_none_or(|role| is_aggregated(&role.object)) {
            let right = Right::Role(format!("{} {}", binding.role_kind(), binding.role_name()));
            rights.push((right, object, place.at("roleRef")));
        }
        for Located { object: source, place } in role.into_iter().flat_map(&sources_of) {
            let rules = PolicyRule::all_of(source).into_iter().enumerate();
            rights.extend(rules.map(|(index, rule)| (Right::Rule(rule), source, place.at(format!("rules/{index}")))));
        }
        for subject in binding.subjects() {
            grants.extend(rights.iter().cloned().map(|(right, owner, place)| Grant {
                holder: format!("the {} {}", subject.kind(), subject.name()),
                reach: reach.clone(),
                right,
                is_optional: false,
                owner: summary(owner),
                place,
            }));
        }
    }
    grants
}
