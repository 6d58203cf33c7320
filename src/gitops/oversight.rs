//! Which controllers are above one release, and what stands against removing them with it.

use anyhow::{Context, Result};

use super::{controller::Controller, controllers::Controllers};
use crate::{
    cluster::{Cluster, concurrently},
    object::{
        gitops, kinds,
        kinds::{ObjectId, key, some_of},
        listing::Lookup,
        meta::Meta,
        olm,
    },
    ownership::{Inventory, Source},
};

pub struct Oversight {
    pub controllers: Vec<Controller>,
    /// Those that marks name, and that were not found.
    pub unseen: Vec<Unseen>,
    all: Controllers,
}

pub struct Unseen {
    pub id: ObjectId,
    /// Its kind could not be listed.
    pub is_hidden: bool,
    /// The object that has its mark.
    marked: ObjectId,
}

impl Unseen {
    pub fn describe(&self) -> String {
        let why = match self.is_hidden {
            true => format!("you cannot list {}s", self.id.kind),
            false => "that is not in this cluster: it is in another one, or has been deleted".into(),
        };
        format!("the {} has the mark of the {}, and {why}", self.marked, self.id)
    }
}

/// The live objects that make a release run. Whoever applies one of these manages it.
async fn anchors(cluster: &Cluster, inventory: &Inventory) -> Result<Vec<Meta>> {
    let ids = inventory.shipped.iter().filter(|shipped| {
        let (id, is_installed) = (&shipped.id, shipped.source == Source::Manifest);
        let is_marker = id.is("", "ConfigMap") && id.name.starts_with("dunnage-");
        installs_more(id) && shipped.source == Source::Installer && !inventory.is_controller(id)
            || is_installed && (is_marker || kinds::WORKLOADS.contains(&id.kind.as_str()))
    });
    let mut anchors = Vec::new();
    for reply in concurrently(ids.map(|shipped| cluster.get(&shipped.id))).await {
        match reply {
            // What may not be read is a blind spot of the plan.
            Err(error) if error.is_forbidden() => {}
            reply => anchors.extend(reply.context("cannot tell who manages the release")?.as_ref().map(Meta::of)),
        }
    }
    anchors.retain(|anchor| anchor.release().is_none_or(|release| release == inventory.release));
    Ok(anchors)
}

/// Whether deleting it would remove, or strand, what no plan of this release holds.
fn installs_more(id: &ObjectId) -> bool {
    gitops::KINDS.iter().any(|kind| gitops::is_of_kind(id, *kind))
        || id.is("argoproj.io", "ApplicationSet")
        || id.is(olm::GROUP, "Subscription")
        || id.is("olm.operatorframework.io", "ClusterExtension")
}

/// The controller that the object's mark names, if that cannot be found.
fn unseen(all: &Controllers, object: &Meta) -> Option<Unseen> {
    let by_label = || {
        let name = object.label("argocd.argoproj.io/instance").or(object.label(key::INSTANCE))?;
        let (api_version, kind) = gitops::APPLICATION;
        let is_unexplained = gitops::is_written_by_argo_cd(object) && !all.seen.iter().any(|it| it.wants(&object.id));
        is_unexplained.then(|| ObjectId::new(api_version, kind, None, name))
    };
    let id = gitops::applier(object).or_else(|| gitops::helm_release(object)).or_else(by_label)?;
    let is_hidden = match all.named(&id) {
        Lookup::Found(_) => return None,
        found => matches!(found, Lookup::Unknown),
    };
    Some(Unseen { id, is_hidden, marked: object.id.clone() })
}

/// A mark outlasts the object's leaving the source, so the controller's own list counts, where it has one yet.
fn applies(controller: &Controller, object: &Meta) -> bool {
    let mut marks = [gitops::applier(object), gitops::helm_release(object)].into_iter().flatten();
    let is_marked = marks.any(|id| gitops::is_same(&id, &controller.meta.id));
    controller.wants(&object.id) || (is_marked && (controller.objects.is_empty() || controller.elsewhere.is_some()))
}

impl Oversight {
    pub async fn of(cluster: &Cluster, inventory: &Inventory) -> Result<Self> {
        let all = Controllers::read(cluster, Some(inventory.home())).await;
        let anchors = anchors(cluster, inventory).await?;
        let manages = |controller: &&Controller| {
            let is_here = controller.elsewhere.is_none();
            // Only where nothing of that name is in this cluster can the user have meant one that deploys to another.
            let is_named = controller.release == inventory.release
                && (inventory.shipped.is_empty()
                    || (is_here && controller.drives_helm() && inventory.conventions.annotates));
            is_named
                || (is_here && inventory.is_controller(&controller.meta.id))
                || anchors.iter().any(|anchor| applies(controller, anchor))
        };
        let mut unseen: Vec<_> = anchors.iter().filter_map(|anchor| unseen(&all, anchor)).collect();
        unseen.sort_by(|one, other| one.id.cmp(&other.id));
        unseen.dedup_by(|one, other| one.id == other.id);
        Ok(Self { controllers: all.seen.iter().filter(manages).cloned().collect(), unseen, all })
    }

    /// Such as `Application argocd/widgets`.
    pub fn names(&self) -> Option<String> {
        let ids = self.controllers.iter().map(|it| &it.meta.id).chain(self.unseen.iter().map(|it| &it.id));
        Some(some_of(ids)).filter(|names| !names.is_empty())
    }

    /// Why the release cannot be uninstalled yet. With `are_gone`, the user says that unseen controllers are no more.
    pub fn obstacles(&self, inventory: &Inventory, are_gone: bool) -> Vec<String> {
        let above = self.controllers.iter().filter_map(|controller| unseen(&self.all, &controller.meta));
        let above: Vec<_> = above.collect();
        // An earlier run of this uninstall has deleted it, or was told that it is gone.
        let is_settled = |it: &Unseen| are_gone || (!it.is_hidden && inventory.is_controller(&it.id));
        let advice = "Uninstall where that can be seen and stopped. If it no longer manages this, add --gitops gone";
        let open = self.unseen.iter().chain(&above).filter(|it| !is_settled(it));
        let mut obstacles: Vec<_> = open.map(|it| format!("{}. {advice}", it.describe())).collect();
        obstacles.extend(self.controllers.iter().filter_map(|controller| self.obstacle(controller, inventory)));
        let shipped = inventory.shipped.iter().filter(|shipped| shipped.source != Source::Installer);
        let nested: Vec<_> = shipped.map(|shipped| &shipped.id).filter(|id| installs_more(id)).collect();
        if inventory.conventions.applies && !nested.is_empty() {
            obstacles.push(format!(
                "it holds {}, whose own objects are in no plan. Take that out of its source, and uninstall it by itself",
                some_of(nested)
            ));
        }
        obstacles
    }

    fn obstacle(&self, controller: &Controller, inventory: &Inventory) -> Option<String> {
        let (meta, id) = (&controller.meta, &controller.meta.id);
        if let Some(cluster) = &controller.elsewhere {
            return Some(format!(
                "the {id} deploys to another cluster, {cluster}. Delete it without its resources, and uninstall in that \
                 cluster with --gitops gone"
            ));
        }
        let owner = meta.owners.first().map(|owner| format!("{} {}", owner.kind, owner.name));
        let parent = self.all.seen.iter().find(|other| applies(other, meta)).map(|parent| parent.meta.id.to_string());
        if let Some(parent) = owner.or(parent).or_else(|| meta.release().map(|it| format!("Helm release {it}"))) {
            return Some(format!(
                "the {parent} would put the {id} back. Take it out of that first, in a way that deletes nothing"
            ));
        }
        // Argo CD lists a cluster-scoped hook with a namespace.
        let is_shipped =
            |id: &ObjectId| inventory.ships(id) || inventory.ships(&ObjectId { namespace: None, ..id.clone() });
        let is_other = |id: &&ObjectId| controller.wants(id) && !is_shipped(id) && !id.is("", "Namespace");
        let others: Vec<_> = controller.objects.iter().filter(is_other).collect();
        (!others.is_empty()).then(|| {
            format!(
                "the {id} would put it back, and also manages {}. Take the release out of its source first, without pruning",
                some_of(others)
            )
        })
    }
}
