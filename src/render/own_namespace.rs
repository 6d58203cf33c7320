//! For where the namespace is not known until an install: a container then asks Kubernetes for it.

use serde_json::{Value, json};

use crate::{
    model::{placeholder, placeholder::Part},
    object::{
        json::{Json, visit_texts},
        pod::{Variable, prepend_variable},
    },
};

const VARIABLE: &str = "DUNNAGE_NAMESPACE";

pub fn names_namespace(text: &str) -> bool {
    placeholder::occurs_in(text) && placeholder::parts(text).contains(&Part::Namespace)
}

/// The kubelet expands `$(NAME)` in a container's variables, arguments and command. A variable for that goes first.
pub fn pass_by_variable(container: &mut Value) {
    let own_namespace = json!({"fieldRef": {"fieldPath": "metadata.namespace"}});
    for entry in
        container.list_mut("env").iter_mut().filter(|entry| Variable(entry).value() == Some(placeholder::NAMESPACE))
    {
        *entry = json!({"name": Variable(entry).name(), "valueFrom": own_namespace});
    }
    let mut needed = false;
    visit_texts(container, "", &mut |text, pointer| {
        let expands = pointer.starts_with("/args/")
            || pointer.starts_with("/command/")
            || (pointer.starts_with("/env/") && pointer.ends_with("/value"));
        if expands && names_namespace(text) {
            *text = placeholder::replace(text, |part| (part == Part::Namespace).then(|| format!("$({VARIABLE})")));
            needed = true;
        }
    });
    if needed {
        prepend_variable(container, json!({"name": VARIABLE, "valueFrom": own_namespace}));
    }
}
