//! Whole objects from earlier looks. One is read again only if its resourceVersion has changed.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use serde_json::Value;

use crate::{
    cluster::{Cluster, MOST_BY_NAME, Reply, concurrently},
    object::{json::Json, meta::Meta},
};

#[derive(Default)]
pub struct Copies {
    /// By UID: the resourceVersion, and the object as JSON, which is a tenth of its size when parsed.
    texts: RefCell<HashMap<String, (u64, Box<str>)>>,
    /// Whether a later look will need them.
    pub keeps: bool,
}

impl Copies {
    /// Gives `add` each object of a kind, without its managedFields. `listed` are those of this look.
    pub async fn read(&self, cluster: &Cluster, listed: &[Arc<Meta>], add: impl Fn(&Value)) -> Reply<()> {
        let Some(first) = listed.first() else { return Ok(()) };
        let keep = |mut object: Value| {
            object["metadata"].take_key("managedFields");
            if let Some(version) = Meta::of(&object).version.filter(|_| self.keeps) {
                self.texts.borrow_mut().insert(object.uid().to_owned(), (version, object.to_string().into()));
            }
            add(&object);
        };
        let is_current = |object: &&Arc<Meta>| {
            self.texts.borrow().get(&object.uid).is_some_and(|(version, _)| Some(*version) == object.version)
        };
        let (current, mut changed): (Vec<_>, Vec<_>) = listed.iter().partition(is_current);
        if current.is_empty() || changed.len() > MOST_BY_NAME {
            return cluster.list_as(first.id.group(), &first.id.kind, None, None, keep).await.map(drop);
        }
        for object in current {
            let copy = serde_json::from_str(&self.texts.borrow()[&object.uid].1);
            copy.map_or_else(|_| changed.push(object), |copy| add(&copy));
        }
        for (object, reply) in changed.iter().zip(concurrently(changed.iter().map(|it| cluster.get(&it.id))).await) {
            match reply {
                // A role may allow a list and no get.
                Err(error) if error.is_forbidden() => {
                    let keep_it = |live: Value| (live.uid() == object.uid).then(|| keep(live));
                    cluster.list_as(first.id.group(), &first.id.kind, object.id.namespace(), None, keep_it).await?;
                }
                reply => reply?.into_iter().for_each(keep),
            }
        }
        Ok(())
    }
}
