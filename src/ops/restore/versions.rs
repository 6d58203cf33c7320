//! Which copy comes back, where a backup holds several of one name.

use std::collections::{HashMap, HashSet};

use crate::{
    object::meta::{Manager, Meta},
    ops::restored::Restored,
    ownership,
};

/// The copies of one name, in the order in which they were saved.
struct Versions<T> {
    copies: Vec<T>,
    chosen: usize,
}

/// One for each name, and a line on each name that has more. A later one counts if it is a person's work, or if its
/// owner is. Else the operator made or changed it during the uninstall.
pub fn choose<T>(copies: Vec<T>, meta: impl Fn(&T) -> &Meta) -> (Vec<T>, Vec<Restored>) {
    let (mut positions, mut names) = (HashMap::new(), Vec::<Versions<T>>::new());
    for copy in copies {
        let position = *positions.entry(meta(&copy).id.without_version()).or_insert(names.len());
        match names.get_mut(position) {
            Some(name) => {
                if is_by_a_person(meta(&copy), meta(&name.copies[name.chosen])) {
                    name.chosen = name.copies.len();
                }
                name.copies.push(copy);
            }
            None => names.push(Versions { copies: vec![copy], chosen: 0 }),
        }
    }
    while follow_owners(&mut names, &meta) {}
    let line = |Versions { copies, chosen }: &Versions<T>| {
        let (count, taken) = (copies.len(), chosen + 1);
        let note = format!(
            "another of this name. The file has {count}, and number {taken} is used: to get a different one, delete \
             the object, and restore a copy of the file that has only that one"
        );
        Restored::skipped(meta(&copies[*chosen]).id.clone(), &note)
    };
    let lines = names.iter().filter(|name| name.copies.len() > 1).map(line).collect();
    (names.into_iter().map(|mut name| name.copies.swap_remove(name.chosen)).collect(), lines)
}

/// Moves on from each copy whose owner is passed over. Says whether there was any.
fn follow_owners<T>(names: &mut [Versions<T>], meta: impl Fn(&T) -> &Meta) -> bool {
    let mut passed_over = HashSet::new();
    for Versions { copies, chosen } in &*names {
        let uids = copies.iter().map(|copy| &meta(copy).uid);
        passed_over.extend(uids.filter(|uid| **uid != meta(&copies[*chosen]).uid).cloned());
    }
    let is_orphan = |copy: &T| meta(copy).owners.iter().any(|owner| passed_over.contains(&owner.uid));
    let mut has_moved = false;
    for Versions { copies, chosen } in names {
        if let Some(later @ 1..) = copies[*chosen..].iter().position(|copy| !is_orphan(copy)) {
            (*chosen, has_moved) = (*chosen + later, true);
        }
    }
    has_moved
}

fn is_by_a_person(later: &Meta, earlier: &Meta) -> bool {
    if later.uid != earlier.uid {
        return !ownership::made_by_program(later);
    }
    let wrote_since =
        |manager: &Manager| earlier.managers.iter().all(|it| it.name != manager.name || it.time < manager.time);
    later
        .managers
        .iter()
        .any(|manager| manager.fields.content && ownership::is_tool(&manager.name) && wrote_since(manager))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `writers` are field managers, each with the top-level field that it wrote.
    fn copy(name: &str, uid: &str, owner: Option<&str>, writers: &[(&str, &str)]) -> Meta {
        let entry =
            |(manager, field): &(&str, &str)| json!({"manager": manager, "fieldsV1": {format!("f:{field}"): {}}});
        let owners =
            Vec::from_iter(owner.map(|uid| json!({"apiVersion": "v1", "kind": "Secret", "name": "", "uid": uid})));
        let managers = Vec::from_iter(writers.iter().map(entry));
        let metadata = json!({"name": name, "uid": uid, "ownerReferences": owners, "managedFields": managers});
        Meta::of(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}))
    }

    fn chosen(copies: &[Meta]) -> Vec<usize> {
        choose(copies.iter().enumerate().collect(), |(_, meta)| *meta).0.into_iter().map(|(index, _)| index).collect()
    }

    #[test]
    fn a_persons_annotation_does_not_bring_back_a_finalizers_edit() {
        let by = |person| copy("a", "1", None, &[("operator", "data"), person]);
        let first = || copy("a", "1", None, &[("operator", "data")]);
        assert_eq!(chosen(&[first(), by(("kubectl-annotate", "metadata"))]), [0]);
        assert_eq!(chosen(&[first(), by(("kubectl-edit", "data"))]), [1]);
    }

    #[test]
    fn what_an_object_owns_comes_back_in_the_version_of_that_object() {
        let (person, operator) = ([("kubectl-create", "data")], [("operator", "data")]);
        let family = |age: &str| {
            let [top, middle, low] = ["top", "middle", "low"].map(|name| format!("{age}-{name}"));
            [
                copy("low", &low, Some(&middle), &operator),
                copy("middle", &middle, Some(&top), &operator),
                copy("top", &top, None, &person),
            ]
        };
        assert_eq!(chosen(&[family("old"), family("new")].concat()), [3, 4, 5]);
    }
}
