//! Follows each path that a file writes to where it is defined.

use std::{collections::BTreeSet, path::Path};

use super::modules::{self, Modules, Names};

/// More re-exports in a row than this can only be a name that refers to itself.
const MOST_HOPS: usize = 16;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub file: String,
    pub origin: Origin,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The file that defines it.
    File(String),
    /// A file that passes it on.
    Through(String),
    /// A first segment that is not this crate's.
    Crate(String),
}

enum Target {
    Module(Names),
    /// Something that this module defines.
    Item(Names),
    Crate(String),
}

pub fn under(root: &Path) -> BTreeSet<Import> {
    let modules = modules::read(root);
    let mut imports = BTreeSet::new();
    for (location, module) in &modules {
        for path in &module.paths {
            let mut walk = Walk { modules: &modules, origins: Vec::new() };
            let origin = match walk.resolve(location, path, 0) {
                Target::Module(home) | Target::Item(home) => Origin::File(modules[&home].file.clone()),
                Target::Crate(name) => Origin::Crate(name),
            };
            walk.origins.push(origin);
            imports.extend(walk.origins.into_iter().map(|origin| Import { file: module.file.clone(), origin }));
        }
    }
    imports
}

struct Walk<'a> {
    modules: &'a Modules,
    origins: Vec<Origin>,
}

impl Walk<'_> {
    fn resolve(&mut self, from: &[String], path: &[String], hops: usize) -> Target {
        let mut current = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => current.clear(),
                "self" => {}
                "super" => drop(current.pop()),
                _ => match self.look_up(&current, name, hops) {
                    Some(Target::Module(next)) => current = next,
                    // A function may share its name with a crate or a module, and only those have paths below them.
                    Some(Target::Item(_)) if index == 0 && path.len() > 1 && name.starts_with(char::is_lowercase) => {
                        return Target::Crate(name.clone());
                    }
                    Some(target) => return target,
                    None if index == 0 => return Target::Crate(name.clone()),
                    // Such as what a macro defines.
                    None => return Target::Item(current),
                },
            }
        }
        Target::Module(current)
    }

    fn look_up(&mut self, location: &[String], name: &str, hops: usize) -> Option<Target> {
        let (module, child) = (&self.modules[location], [location, &[name.to_owned()]].concat());
        if self.modules.contains_key(&child) {
            return Some(Target::Module(child));
        }
        if hops > MOST_HOPS {
            return None;
        }
        if let Some(path) = module.aliases.get(name) {
            self.origins.push(Origin::Through(module.file.clone()));
            return Some(self.resolve(location, path, hops + 1));
        }
        if module.defined.contains(name) {
            return Some(Target::Item(location.to_vec()));
        }
        for glob in module.globs.iter().filter(|glob| glob[0] != name) {
            // Globs branch, so they count for more.
            if let Target::Module(source) = self.resolve(location, glob, hops + 4)
                && let Some(target) = self.look_up(&source, name, hops + 4)
            {
                self.origins.push(Origin::Through(module.file.clone()));
                return Some(target);
            }
        }
        None
    }
}
