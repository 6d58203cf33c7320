//! Roles and bindings, field by field. What they add up to is in `rbac`.

use serde_json::Value;

use super::view::view;

view! {
    Role<'a> {
        rules: Vec<PolicyRule<'a>> = "rules";
        aggregation_rule: &'a Value = "aggregationRule";
    }

    /// A RoleBinding or a ClusterRoleBinding.
    Binding<'a> {
        role_kind: &'a str = "roleRef" / "kind";
        role_name: &'a str = "roleRef" / "name";
        subjects: Vec<Subject<'a>> = "subjects";
    }

    Subject<'a> {
        kind: &'a str = "kind";
        name: &'a str = "name";
        namespace: Option<&'a str> = "namespace";
    }

    PolicyRule<'a> {
        api_groups: Vec<&'a str> = "apiGroups";
        resources: Vec<&'a str> = "resources";
        verbs: Vec<&'a str> = "verbs";
    }
}

impl<'a> PolicyRule<'a> {
    pub fn allows(self, verb: &str, group: &str, resource: &str) -> bool {
        let has = |given: Vec<&str>, wanted: &str| given.contains(&wanted) || given.contains(&"*");
        has(self.verbs(), verb) && has(self.api_groups(), group) && has(self.resources(), resource)
    }

    /// Each pair of a group and a resource that it names.
    pub fn targets(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let in_group = move |group| self.resources().into_iter().map(move |resource| (group, resource));
        self.api_groups().into_iter().flat_map(in_group)
    }
}
