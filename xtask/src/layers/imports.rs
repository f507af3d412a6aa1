//! Finds which source file uses which, by following each path to where its item is defined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree};

/// A module's path from the crate's root, or any other path.
type Names = Vec<String>;

/// For each file, the other files whose items it uses. A re-export alone is no use.
pub type Graph = BTreeMap<PathBuf, BTreeSet<PathBuf>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// What each imported name stands for.
    imports: BTreeMap<String, Names>,
    globs: Vec<Names>,
    items: BTreeSet<String>,
    /// The paths that its code mentions.
    mentions: Vec<Names>,
}

struct Crate<'a> {
    read: &'a dyn Fn(&Path) -> Option<String>,
    modules: BTreeMap<Names, Module>,
    /// The file of each `#[macro_export]` macro.
    macros: BTreeMap<String, PathBuf>,
}

/// The graph of the crate at `root`, without its tests. `read` gives a file's text.
pub fn graph(root: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Graph {
    let (modules, macros) = Default::default();
    let mut all = Crate {
        read,
        modules,
        macros,
    };
    all.add_file(Vec::new(), root);
    let mut graph = Graph::new();
    for (name, module) in &all.modules {
        let used = module
            .mentions
            .iter()
            .filter_map(|path| all.resolve(name, path));
        let others = used
            .filter(|file| *file != module.file)
            .map(Path::to_path_buf);
        graph.entry(module.file.clone()).or_default().extend(others);
    }
    graph
}

impl Crate<'_> {
    fn add_file(&mut self, name: Names, file: &Path) {
        let text = (self.read)(file).unwrap_or_else(|| panic!("cannot read {}", file.display()));
        self.add(
            name,
            file,
            &syn::parse_file(&text).expect("the source parses").items,
        );
    }

    fn add(&mut self, name: Names, file: &Path, items: &[Item]) {
        let mut module = Module {
            file: file.into(),
            ..Module::default()
        };
        for item in items {
            match item {
                Item::Mod(child) => self.add_child(&name, file, child),
                Item::Use(import) => {
                    let is_private = matches!(import.vis, syn::Visibility::Inherited);
                    module.import(Vec::new(), &import.tree, is_private);
                }
                _ => {
                    module.items.extend(name_of(item));
                    module.scan(item.to_token_stream());
                }
            }
            if let Item::Macro(it) = item
                && it.attrs.iter().any(|it| it.path().is_ident("macro_export"))
            {
                self.macros
                    .extend(name_of(item).map(|name| (name, file.into())));
            }
        }
        self.modules.insert(name, module);
    }

    fn add_child(&mut self, parent: &Names, file: &Path, child: &syn::ItemMod) {
        let attributes: Vec<String> = child
            .attrs
            .iter()
            .map(|it| it.meta.to_token_stream().to_string())
            .collect();
        if attributes.iter().any(|it| it == "cfg (test)") {
            return;
        }
        let mut name = [parent.clone(), vec![child.ident.to_string()]].concat();
        // Each platform has its own file for one module.
        while self.modules.contains_key(&name) {
            name[parent.len()].push('_');
        }
        if let Some((_, items)) = &child.content {
            return self.add(name, file, items);
        }
        let given = attributes.iter().find_map(|it| it.strip_prefix("path = "));
        let is_index = ["mod.rs", "lib.rs", "main.rs"]
            .iter()
            .any(|it| file.ends_with(it));
        let folder = if is_index {
            file.with_file_name("")
        } else {
            file.with_extension("")
        };
        let flat = folder.join(format!("{}.rs", child.ident));
        let path = match given {
            Some(given) => file.with_file_name(given.trim_matches('"')),
            None if (self.read)(&flat).is_some() => flat,
            None => folder.join(format!("{}/mod.rs", child.ident)),
        };
        self.add_file(name, &path);
    }

    /// The file that defines what `path` names in the module `from`. `None` for another crate's item,
    /// and for a module itself.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<&Path> {
        let (module, (first, rest)) = (self.modules.get(from)?, path.split_first()?);
        let child = [from, std::slice::from_ref(first)].concat();
        let import = module.imports.get(first).filter(|it| **it != path[..1]);
        match (first.as_str(), import) {
            ("crate", _) => self.resolve(&[], rest),
            ("self", _) => self.resolve(from, rest),
            ("super", _) => self.resolve(from.split_last()?.1, rest),
            _ if !rest.is_empty() && self.modules.contains_key(&child) => {
                self.resolve(&child, rest)
            }
            _ if module.items.contains(first) => Some(&module.file),
            (_, Some(import)) if import[0] != *first || rest.is_empty() => {
                self.resolve(from, &[import, rest].concat())
            }
            _ if from.is_empty() && self.macros.contains_key(first) => Some(&self.macros[first]),
            _ => {
                let mut children = module.globs.iter().map(|glob| [from, glob].concat());
                self.resolve(&children.find(|child| self.exports(child, first))?, path)
            }
        }
    }

    /// Whether a glob import of a child module brings `name` in.
    fn exports(&self, child: &[String], name: &String) -> bool {
        self.modules.get(child).is_some_and(|module| {
            let mut children = module.globs.iter().map(|glob| [child, glob].concat());
            module.items.contains(name) || children.any(|child| self.exports(&child, name))
        })
    }
}

impl Module {
    fn import(&mut self, mut path: Names, tree: &UseTree, is_a_use: bool) {
        let (last, name) = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.import(path, &it.tree, is_a_use);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.import(path.clone(), it, is_a_use));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.mentions.extend(is_a_use.then(|| path.clone()));
        self.imports
            .insert(name.unwrap_or(path[path.len() - 1].clone()), path);
    }

    /// Collects paths from tokens, so that those in macros count too.
    fn scan(&mut self, tokens: TokenStream) {
        let mut punctuation = String::new();
        for token in tokens {
            match token {
                TokenTree::Punct(it) => {
                    punctuation.push(it.as_char());
                    continue;
                }
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(it) => match (punctuation.as_str(), self.mentions.last_mut()) {
                    ("::", Some(path)) => path.push(it.to_string()),
                    (".", _) => {}
                    _ => self.mentions.push(vec![it.to_string()]),
                },
                TokenTree::Literal(_) => {}
            }
            punctuation.clear();
        }
    }
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Macro(it) => it.ident.as_ref()?,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}
