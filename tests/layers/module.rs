//! The names that one file defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The segments of a path.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub defined: BTreeSet<String>,
    /// What each `use` binds.
    pub aliases: BTreeMap<String, Segments>,
    pub globs: Vec<Segments>,
    pub paths: BTreeSet<Segments>,
    /// How many inline modules are open. They count as part of their file.
    depth: usize,
}

impl Module {
    pub fn parse(text: &str) -> syn::Result<Module> {
        let file = syn::parse_file(text)?;
        let mut module = Module { defined: file.items.iter().filter_map(name_of).collect(), ..Module::default() };
        module.visit_file(&file);
        Ok(module)
    }

    /// Records a path, and returns it as the top of the file would write it.
    fn mention(&mut self, mut path: Segments) -> Segments {
        path.iter_mut().take(self.depth).filter(|segment| *segment == "super").for_each(|up| *up = "self".into());
        self.paths.insert(path.clone());
        path
    }

    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |last: &syn::Ident| [prefix, &[last.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(path) => return self.import(&extended(&path.ident), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Glob(_) => (None, prefix.to_vec()),
            UseTree::Name(name) if name.ident == "self" => (prefix.last().cloned(), prefix.to_vec()),
            UseTree::Name(name) => (Some(name.ident.to_string()), extended(&name.ident)),
            UseTree::Rename(rename) => (Some(rename.rename.to_string()), extended(&rename.ident)),
        };
        let path = self.mention(path);
        match name {
            Some(name) => _ = self.aliases.entry(name).or_insert(path),
            None => self.globs.push(path),
        }
    }

    /// The input of a macro has no grammar, so each run of names with `::` between them is taken for a path.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':') {
                colons += 1;
                continue;
            }
            if std::mem::take(&mut colons) != 2 {
                self.mention(std::mem::take(&mut path));
            }
            match token {
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => self.scan(group.stream()),
                _ => {}
            }
        }
        self.mention(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.depth += 1;
        visit::visit_item_mod(self, item);
        self.depth -= 1;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(call.tokens.clone());
        visit::visit_macro(self, call);
    }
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
        Item::Union(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}
