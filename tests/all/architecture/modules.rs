//! A crate's modules, parsed: what each defines, and the paths that it writes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{
    Item, UseTree,
    buffer::{Cursor, TokenBuffer},
    visit_mut::{self, VisitMut},
};

/// The segments of a path.
pub type Names = Vec<String>;
/// By their path from the crate's root.
pub type Modules = BTreeMap<Names, Module>;

#[derive(Default)]
pub struct Module {
    /// Relative to `src`.
    pub file: String,
    pub defined: BTreeSet<String>,
    /// What each name that a `use` brings in stands for.
    pub aliases: BTreeMap<String, Names>,
    pub globs: Vec<Names>,
    /// In a `use`, in code, in a macro's arguments or in an attribute.
    pub paths: Vec<Names>,
}

/// Follows the `mod` lines from `lib.rs`, but for those under `#[cfg(test)]`.
pub fn read(root: &Path) -> Modules {
    let mut modules = Modules::new();
    add(root, &[], "lib.rs", parse(root, "lib.rs"), &mut modules);
    modules
}

fn parse(root: &Path, file: &str) -> Vec<Item> {
    let text = fs::read_to_string(root.join(file)).unwrap_or_else(|error| panic!("cannot read {file}: {error}"));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("cannot parse {file}: {error}")).items
}

fn add(root: &Path, path: &[String], file: &str, items: Vec<Item>, modules: &mut Modules) {
    let mut module = Module { file: file.to_owned(), ..Module::default() };
    for mut item in items {
        let Item::Mod(child) = item else {
            module.defined.extend(name_of(&item));
            module.visit_item_mut(&mut item);
            continue;
        };
        if child.attrs.contains(&syn::parse_quote!(#[cfg(test)])) {
            continue;
        }
        let path = [path, &[child.ident.to_string()]].concat();
        if let Some((_, items)) = child.content {
            add(root, &path, file, items, modules);
            continue;
        }
        let stem = path.join("/");
        let file =
            if root.join(&stem).join("mod.rs").is_file() { format!("{stem}/mod.rs") } else { format!("{stem}.rs") };
        add(root, &path, &file, parse(root, &file), modules);
    }
    modules.insert(path.to_vec(), module);
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| {
            if name == "self" && !prefix.is_empty() { prefix.to_vec() } else { [prefix, &[name.to_string()]].concat() }
        };
        match tree {
            UseTree::Path(step) => self.add_use(&extended(&step.ident), &step.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_use(prefix, tree)),
            UseTree::Rename(item) => self.add_alias(item.rename.to_string(), extended(&item.ident)),
            UseTree::Name(item) => {
                let path = extended(&item.ident);
                self.add_alias(path[path.len() - 1].clone(), path);
            }
            UseTree::Glob(_) => {
                self.globs.push(prefix.to_vec());
                self.paths.push(prefix.to_vec());
            }
        }
    }

    fn add_alias(&mut self, name: String, path: Names) {
        // `use name;` only makes a macro or a crate visible.
        if path != [name.clone()] {
            self.aliases.insert(name, path.clone());
        }
        self.paths.push(path);
    }

    /// syn leaves the arguments of macros and attributes unparsed, so a path there is any `a::b`.
    fn add_tokens(&mut self, mut cursor: Cursor) {
        while let Some((_, next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.add_tokens(inside);
            }
            let (mut path, mut step) = (Names::new(), cursor.ident());
            cursor = next;
            while let Some((name, rest)) = step {
                path.push(name.to_string());
                cursor = rest;
                step = after_colon(rest).and_then(after_colon).and_then(Cursor::ident);
            }
            self.add_inline(path);
        }
    }

    /// A single name is local, or has its `use`.
    fn add_inline(&mut self, path: Names) {
        if path.len() > 1 {
            self.paths.push(path);
        }
    }
}

fn after_colon(cursor: Cursor) -> Option<Cursor> {
    cursor.punct().filter(|(mark, _)| mark.as_char() == ':').map(|(_, rest)| rest)
}

// `Visit` would do, but its feature would make Cargo build syn once more.
impl VisitMut for Module {
    fn visit_item_use_mut(&mut self, item: &mut syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    /// `pub(in crate::a)` uses nothing.
    fn visit_visibility_mut(&mut self, _: &mut syn::Visibility) {}

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        self.add_inline(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.add_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
        visit_mut::visit_macro_mut(self, call);
    }

    fn visit_meta_list_mut(&mut self, list: &mut syn::MetaList) {
        self.add_tokens(TokenBuffer::new2(list.tokens.clone()).begin());
        visit_mut::visit_meta_list_mut(self, list);
    }
}
