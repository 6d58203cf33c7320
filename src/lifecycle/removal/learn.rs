//! What the live cluster adds to a release's own account of itself.

use super::{
    Footprint, Source, authorship,
    policy::{Reconciles, reconciles},
    world::World,
};
use crate::{cluster::Meta, object::kinds};

/// Helm creates `crds/`, and dunnage all CRDs, this long before the release's first record at most.
pub const CRD_LEAD_SECONDS: i64 = 10;

/// Says whether it found further CRDs, which need another look.
pub fn learn(footprint: &mut Footprint, world: &World) -> bool {
    footprint.add_grants(&world.rbac());
    let is_installed = |object: &&Meta| {
        object.id.kind != kinds::CRD
            && Some(object.created) >= footprint.born
            && object.release().is_some_and(|release| footprint.is_release(release))
    };
    let versions =
        world.snapshot.objects.iter().filter(is_installed).map(|object| object.version).filter(|version| *version > 0);
    footprint.early_version = versions.chain(footprint.early_version).min();
    let known = footprint.crds.len();
    let is_program = |author: &str| footprint.programs.contains(author) && !authorship::is_generic(author);
    let mut found = Vec::new();
    for crd in world.snapshot.objects.iter().filter(|object| object.id.kind == kinds::CRD && !footprint.declared) {
        let age = footprint.born.map(|born| born.as_second() - crd.created.as_second());
        let group = crd.id.name.split_once('.').map_or("", |(_, group)| group);
        // Helm's record omits a subchart's `crds/`, so they are known by who made them, and when.
        let from_subchart = footprint.has_subcharts
            && crd.release().is_none()
            && crd.written_by_helm()
            && age.is_some_and(|age| (0..=CRD_LEAD_SECONDS).contains(&age))
            && footprint.grants.iter().any(|grant| grant.names_group(group));
        let from_operator = age.is_some_and(|age| age < 0)
            && authorship::made_by_program(crd)
            && authorship::authors(crd).all(is_program);
        match crd.release() {
            Some(release) if footprint.is_release(release) => found.push((crd.id.clone(), Source::Manifest)),
            _ if from_subchart || from_operator => found.push((crd.id.clone(), Source::Folder)),
            _ => {}
        }
    }
    found.retain(|(id, _)| !footprint.crds.iter().any(|crd| crd.name == id.name));
    found.into_iter().for_each(|(id, source)| footprint.ship(id, source, false));
    for resource in &world.snapshot.objects {
        let crd = world.resource_of(&resource.id);
        if !footprint.crds.iter().any(|used| used.name == crd) {
            continue;
        }
        footprint.resource_namespaces.insert(resource.id.namespace.clone());
        if !resource.status_authors.is_empty()
            && reconciles(&footprint.grants, crd, &resource.id.namespace) == Reconciles::Yes
        {
            footprint.kindred_programs.extend(
                resource
                    .status_authors
                    .iter()
                    .map(|author| author.name.clone())
                    .filter(|name| !authorship::is_human(name)),
            );
        }
    }
    footprint.crds.len() > known
}
