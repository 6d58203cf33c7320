//! A crate's modules, as far as finding its `#[kube(…)]` types needs. Tokens are enough for that, and a parser of
//! Rust would lengthen every build.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::object::yaml;

/// From the crate's root.
pub type ItemPath = Vec<String>;

/// The arguments of an item's `#[kube(…)]` attributes. A flag has an empty value.
pub type Arguments = BTreeMap<String, String>;

#[derive(Default)]
pub struct Crate {
    pub types: Vec<KubeType>,
    /// What each module makes public.
    exports: BTreeMap<ItemPath, Vec<Export>>,
}

pub struct KubeType {
    /// Of the type that the derive generates.
    pub path: ItemPath,
    pub arguments: Arguments,
}

enum Export {
    Item(String),
    /// `pub use`. A glob has no name.
    Use {
        target: ItemPath,
        name: Option<String>,
    },
}

/// Only files that include each other through `#[path]` go deeper.
const DEEPEST: usize = 32;

impl Crate {
    pub fn read(root: &Path) -> Result<Self> {
        let mut krate = Self::default();
        krate.read_file(root, root.parent().unwrap_or(root), &[])?;
        Ok(krate)
    }

    /// The shortest path by which another crate can name the item, if there is one.
    pub fn public_path(&self, item: &[String]) -> Option<ItemPath> {
        let found = self.reachable(&[], &mut Vec::new()).into_iter().filter(|(_, target)| target == item);
        found.map(|(path, _)| path).min_by_key(Vec::len)
    }

    /// Each public path from `module`, with the item that it names.
    fn reachable(&self, module: &[String], open: &mut Vec<ItemPath>) -> Vec<(ItemPath, ItemPath)> {
        if open.iter().any(|outer| outer == module) {
            return Vec::new();
        }
        open.push(module.to_vec());
        let mut found = Vec::new();
        for export in self.exports.get(module).into_iter().flatten() {
            let (target, name) = match export {
                Export::Item(name) => (child(module, name), Some(name)),
                Export::Use { target, name } => (target.clone(), name.as_ref()),
            };
            for (rest, item) in self.named_by(&target, open) {
                found.push((name.cloned().into_iter().chain(rest).collect(), item));
            }
        }
        open.pop();
        found
    }

    /// The types at or under `target`, each with the rest of its path.
    fn named_by(&self, target: &[String], open: &mut Vec<ItemPath>) -> Vec<(ItemPath, ItemPath)> {
        if self.types.iter().any(|known| known.path == target) {
            return vec![(Vec::new(), target.to_vec())];
        }
        if self.exports.contains_key(target) {
            return self.reachable(target, open);
        }
        // It is itself a re-export.
        let Some((name, parent)) = target.split_last() else { return Vec::new() };
        let inner = self.named_by(parent, open).into_iter();
        inner.filter(|(path, _)| path.first() == Some(name)).map(|(path, item)| (path[1..].to_vec(), item)).collect()
    }

    /// `folder` holds the files of its child modules.
    fn read_file(&mut self, file: &Path, folder: &Path, module: &[String]) -> Result<()> {
        let tokens = yaml::read_text(file)?.parse::<TokenStream>();
        let tokens = tokens.map_err(|_| anyhow!("{} is not valid Rust: run `cargo check`", file.display()))?;
        self.read_items(tokens, file.parent().unwrap_or(folder), folder, module)
    }

    /// `#[path]` is relative to `beside`.
    fn read_items(&mut self, tokens: TokenStream, beside: &Path, folder: &Path, module: &[String]) -> Result<()> {
        self.exports.entry(module.to_vec()).or_default();
        for item in items(tokens).into_iter().filter(|item| !item.is_for_tests()) {
            let mut exports = Vec::new();
            match &item.rest[..] {
                [keyword, name, body] if is_word(keyword, "mod") && module.len() < DEEPEST => {
                    let (name, stem) = (name.to_string(), name.to_string().replace("r#", ""));
                    let (inner, inner_folder) = (child(module, &name), folder.join(&stem));
                    if let TokenTree::Group(body) = body {
                        self.read_items(body.stream(), &inner_folder, &inner_folder, &inner)?;
                    } else if let Some((file, folder)) =
                        module_file(item.path().map(|to| beside.join(to)), inner_folder)
                    {
                        self.read_file(&file, &folder, &inner)?;
                    }
                    exports.push(Export::Item(name));
                }
                [keyword, tree @ .., _] if is_word(keyword, "use") => read_use(tree, module.to_vec(), &mut exports),
                [keyword, ..] if is_word(keyword, "struct") || is_word(keyword, "enum") => {
                    let arguments = item.kube_arguments();
                    if let Some(name) = ["root", "struct", "kind"].iter().find_map(|key| arguments.get(*key)).cloned() {
                        self.types.push(KubeType { path: child(module, &name), arguments });
                        exports.push(Export::Item(name));
                    }
                }
                _ => {}
            }
            if item.is_public {
                self.exports.entry(module.to_vec()).or_default().extend(exports);
            }
        }
        Ok(())
    }
}

fn child(module: &[String], name: &str) -> ItemPath {
    module.iter().cloned().chain([name.to_owned()]).collect()
}

/// The file, and the folder of its children. A file that a build script writes is not there yet.
fn module_file(given: Option<PathBuf>, folder: PathBuf) -> Option<(PathBuf, PathBuf)> {
    match given {
        Some(file) => Some((file.clone(), file.parent()?.to_owned())).filter(|_| file.is_file()),
        None => {
            let file = [folder.with_extension("rs"), folder.join("mod.rs")].into_iter().find(|file| file.is_file())?;
            Some((file, folder))
        }
    }
}

/// A path into another crate names nothing here, and so leads to no type.
fn read_use(tree: &[TokenTree], mut target: ItemPath, exports: &mut Vec<Export>) {
    for (index, token) in tree.iter().enumerate() {
        match token {
            TokenTree::Group(group) => {
                let inner = Vec::from_iter(group.stream());
                for branch in inner.split(|token| is_mark(token, ',')).filter(|branch| !branch.is_empty()) {
                    read_use(branch, target.clone(), exports);
                }
                return;
            }
            _ if is_mark(token, '*') => return exports.push(Export::Use { target, name: None }),
            _ if is_word(token, "as") => {
                let name = tree.get(index + 1).map(TokenTree::to_string).filter(|name| name != "_");
                return exports.extend(name.map(|name| Export::Use { target, name: Some(name) }));
            }
            _ if is_word(token, "crate") => target.clear(),
            _ if is_word(token, "super") => drop(target.pop()),
            TokenTree::Ident(name) if name != "self" => target.push(name.to_string()),
            _ => {}
        }
    }
    exports.extend(target.last().cloned().map(|name| Export::Use { target, name: Some(name) }));
}

#[derive(Default)]
struct Item {
    /// What is between each pair of brackets.
    attributes: Vec<Vec<TokenTree>>,
    is_public: bool,
    rest: Vec<TokenTree>,
}

/// An item ends at a semicolon or a body. One that goes on after braces falls into parts that match nothing.
fn items(tokens: TokenStream) -> Vec<Item> {
    let (mut items, mut item) = (Vec::new(), Item::default());
    for token in tokens {
        match &token {
            _ if item.rest.is_empty() && (is_mark(&token, '#') || is_mark(&token, '!')) => {}
            _ if item.rest.is_empty() && is_word(&token, "pub") => item.is_public = true,
            TokenTree::Group(group) if item.rest.is_empty() && group.delimiter() == Delimiter::Bracket => {
                item.attributes.push(group.stream().into_iter().collect());
            }
            // `pub(crate)` and the like.
            TokenTree::Group(_) if item.rest.is_empty() => item.is_public = false,
            _ => {
                let is_use = item.rest.first().is_some_and(|first| is_word(first, "use"));
                let is_body = matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
                let ends = is_mark(&token, ';') || (is_body && !is_use);
                item.rest.push(token);
                if ends {
                    items.push(std::mem::take(&mut item));
                }
            }
        }
    }
    items
}

impl Item {
    /// The tokens in the parentheses of each `#[name(…)]`.
    fn lists(&self, name: &str) -> impl Iterator<Item = Vec<TokenTree>> {
        self.attributes.iter().filter_map(move |attribute| match &attribute[..] {
            [word, TokenTree::Group(list)] if is_word(word, name) => Some(list.stream().into_iter().collect()),
            _ => None,
        })
    }

    fn is_for_tests(&self) -> bool {
        self.lists("cfg").any(|condition| matches!(&condition[..], [word] if is_word(word, "test")))
    }

    fn path(&self) -> Option<String> {
        self.attributes.iter().find_map(|attribute| match &attribute[..] {
            [word, _, value] if is_word(word, "path") => Some(unquoted(value)),
            _ => None,
        })
    }

    fn kube_arguments(&self) -> Arguments {
        let mut arguments = Arguments::new();
        for list in self.lists("kube") {
            for argument in list.split(|token| is_mark(token, ',')) {
                match argument {
                    [flag] => arguments.insert(flag.to_string(), String::new()),
                    [key, _, value] => arguments.insert(key.to_string(), unquoted(value)),
                    _ => None,
                };
            }
        }
        arguments
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn unquoted(token: &TokenTree) -> String {
    let text = token.to_string();
    text.split('"').nth(1).unwrap_or(&text).to_owned()
}
