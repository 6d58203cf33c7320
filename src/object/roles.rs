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
        resource_names: Vec<&'a str> = "resourceNames";
        non_resource_urls: Vec<&'a str> = "nonResourceURLs";
    }
}

/// The ServiceAccounts that a subject stands for.
pub enum Accounts<'a> {
    One {
        /// `None` for the binding's own.
        namespace: Option<&'a str>,
        name: &'a str,
    },
    AllIn(&'a str),
    All,
}

impl<'a> Subject<'a> {
    /// Each ServiceAccount is also a user, and is in groups. `None` for other users and groups.
    pub fn accounts(self) -> Option<Accounts<'a>> {
        match (self.kind(), self.name()) {
            ("ServiceAccount", name) => Some(Accounts::One { namespace: self.namespace(), name }),
            ("User", user) => {
                let (namespace, name) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
                Some(Accounts::One { namespace: Some(namespace), name })
            }
            ("Group", "system:serviceaccounts" | "system:authenticated") => Some(Accounts::All),
            ("Group", group) => group.strip_prefix("system:serviceaccounts:").map(Accounts::AllIn),
            _ => None,
        }
    }

    /// Whether it stands for this ServiceAccount, in a binding of the namespace `home`.
    pub fn includes(self, namespace: &str, account: &str, home: &str) -> bool {
        match self.accounts() {
            Some(Accounts::One { namespace: own, name }) => (own.unwrap_or(home), name) == (namespace, account),
            Some(Accounts::AllIn(own)) => own == namespace,
            Some(Accounts::All) => true,
            None => false,
        }
    }
}

/// Whether a rule's verbs, groups and resources cover a request's, whether the rule is borrowed or owned.
pub(super) fn allows<T: AsRef<str>>(rule: [&[T]; 3], request: [&str; 3]) -> bool {
    let covers = |(list, wanted): (&[T], &str)| list.iter().any(|given| [wanted, "*"].contains(&given.as_ref()));
    rule.into_iter().zip(request).all(covers)
}

impl<'a> PolicyRule<'a> {
    pub fn allows(self, verb: &str, group: &str, resource: &str) -> bool {
        allows([&self.verbs(), &self.api_groups(), &self.resources()], [verb, group, resource])
    }

    /// Each pair of a group and a resource that it names.
    pub fn targets(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let in_group = move |group| self.resources().into_iter().map(move |resource| (group, resource));
        self.api_groups().into_iter().flat_map(in_group)
    }
}
