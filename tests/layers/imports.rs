//! Resolves the paths in a crate's files to the modules that they import from.

use std::collections::BTreeMap;
use std::path::Path;

use crate::module::{Module, Segments};

/// The modules by their paths below the root.
#[derive(Default)]
pub struct Crate(BTreeMap<Segments, Module>);

pub struct Import {
    pub from: Segments,
    pub to: Segments,
    /// The path as it is written.
    pub path: String,
}

enum Found {
    Module(Segments),
    Item,
}

/// Each module in which a name was looked up on the way to a definition, with that name.
type Trail = Vec<(Segments, String)>;

impl Crate {
    pub fn read(root: &Path) -> Crate {
        let mut whole = Crate::default();
        whole.read_folder(root, &[]);
        whole
    }

    fn read_folder(&mut self, folder: &Path, module: &[String]) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let child = [module, &[stem.into()]].concat();
            if path.is_dir() && child != ["bin"] {
                self.read_folder(&path, &child);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let name = if matches!(stem, "mod" | "lib" | "main") { module.to_vec() } else { child };
                self.add(name, &std::fs::read_to_string(&path).unwrap());
            }
        }
    }

    pub fn add(&mut self, name: Segments, text: &str) {
        let module = Module::parse(text).unwrap_or_else(|error| panic!("{}: {error}", name.join("::")));
        self.0.insert(name, module);
    }

    pub fn is_folder(&self, module: &[String]) -> bool {
        self.0.keys().any(|other| other.len() > module.len() && other.starts_with(module))
    }

    /// A path through a re-export imports from the module that has the re-export, and from the one behind it.
    pub fn imports(&self) -> Vec<Import> {
        let mut imports = Vec::new();
        for (from, path) in self.0.iter().flat_map(|(name, module)| module.paths.iter().map(move |path| (name, path))) {
            let mut trail = Trail::new();
            let last = match self.resolve(from, path, &mut trail) {
                // A variable may have the name of a module.
                Some(Found::Module(_)) if path.len() <= 1 => continue,
                Some(Found::Module(module)) => Some(module),
                _ => None,
            };
            let modules = trail.into_iter().map(|(module, _)| module).chain(last).filter(|to| to != from);
            imports.extend(modules.map(|to| Import { from: from.clone(), to, path: path.join("::") }));
        }
        imports
    }

    fn resolve(&self, from: &[String], path: &[String], trail: &mut Trail) -> Option<Found> {
        let mut at = from.to_vec();
        for segment in path {
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                name => match self.look_up(&at, name, trail)? {
                    Found::Module(module) => at = module,
                    Found::Item => return Some(Found::Item),
                },
            }
        }
        Some(Found::Module(at))
    }

    fn look_up(&self, at: &[String], name: &str, trail: &mut Trail) -> Option<Found> {
        let (child, step) = ([at, &[name.into()]].concat(), (at.to_vec(), name.to_owned()));
        if self.0.contains_key(&child) {
            return Some(Found::Module(child));
        }
        // Globs can lead in a circle.
        if trail.contains(&step) {
            return None;
        }
        trail.push(step);
        let module = &self.0[at];
        if module.defined.contains(name) {
            return Some(Found::Item);
        }
        if let Some(path) = module.aliases.get(name) {
            return self.resolve(at, path, trail).or(Some(Found::Item));
        }
        let length = trail.len();
        module.globs.iter().find_map(|glob| {
            let Some(Found::Module(source)) = self.resolve(at, glob, &mut trail.clone()) else { return None };
            let found = self.look_up(&source, name, trail);
            trail.truncate(if found.is_some() { trail.len() } else { length });
            found
        })
    }
}
