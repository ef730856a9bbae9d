//! Holds the direction of imports: down the layers, and never in a circle between folders.

mod imports;
mod module;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use imports::{Crate, Import};

/// From the top down. Modules in one layer do not know each other.
const LAYERS: &[&[&str]] = &[
    &["icd"],
    &["runtime"],
    &["jit"],
    &["check"],
    &["debug"],
    &["opt"],
    &["clc", "spirv"],
    &["builtins"],
    &["ir"],
    &["diagnostic", "stack"],
    &["clock", "pages", "signal_mask"],
];

/// For each file or folder, those beside it that it imports from, with one of the imports as evidence.
type Graph<'a> = BTreeMap<&'a [String], BTreeMap<&'a [String], &'a Import>>;

fn between_siblings(imports: &[Import]) -> Graph<'_> {
    let mut graph = Graph::new();
    for import @ Import { from, to, .. } in imports {
        if let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) {
            graph.entry(&from[..=fork]).or_default().entry(&to[..=fork]).or_insert(import);
        }
    }
    graph
}

fn describe(Import { from, to, path }: &Import) -> String {
    format!("{} imports {path} from {}", from.join("/"), to.join("/"))
}

/// The shortest chain of imports from `start` to each module that it reaches.
fn chains<'a>(graph: &Graph<'a>, start: &'a [String]) -> BTreeMap<&'a [String], Vec<&'a Import>> {
    let (mut chains, mut queue) = (BTreeMap::new(), VecDeque::from([(start, Vec::new())]));
    while let Some((from, chain)) = queue.pop_front() {
        for (&to, &import) in graph.get(from).into_iter().flatten() {
            chains.entry(to).or_insert_with(|| {
                let longer = [&chain[..], &[import]].concat();
                queue.push_back((to, longer.clone()));
                longer
            });
        }
    }
    chains
}

/// Each pair of folders that reach each other, be it by way of the files beside them.
fn circles(whole: &Crate) -> Vec<String> {
    let imports = whole.imports();
    let graph = between_siblings(&imports);
    let folders = graph.keys().filter(|module| whole.is_folder(module));
    let reached: BTreeMap<_, _> = folders.map(|&folder| (folder, chains(&graph, folder))).collect();
    let mut circles = Vec::new();
    for (a, from_a) in &reached {
        for (b, from_b) in reached.iter().filter(|&(b, _)| a < b) {
            if let (Some(there), Some(back)) = (from_a.get(b), from_b.get(a)) {
                let steps: Vec<_> = there.iter().chain(back).map(|import| describe(import)).collect();
                circles.push(format!("{} and {}: {}", a.join("/"), b.join("/"), steps.join(", ")));
            }
        }
    }
    circles
}

fn upward_imports(whole: &Crate) -> BTreeSet<String> {
    let layer = |name: &str| {
        LAYERS.iter().position(|layer| layer.contains(&name)).unwrap_or_else(|| panic!("'{name}' is in no layer"))
    };
    let goes_up = |import: &&Import| match (import.from.first(), import.to.first()) {
        (Some(from), Some(to)) => from != to && layer(from) >= layer(to),
        _ => false,
    };
    whole.imports().iter().filter(goes_up).map(describe).collect()
}

fn crate_of(files: &[(&str, &str)]) -> Crate {
    let mut whole = Crate::default();
    whole.add(Vec::new(), "");
    files.iter().for_each(|(name, text)| whole.add(name.split('/').map(String::from).collect(), text));
    whole
}

#[test]
fn imports_point_down_the_layers() {
    let faults = upward_imports(&Crate::read(Path::new("src")));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_two_folders_import_each_other() {
    for root in ["src", "src/bin/cranecl"] {
        let faults = circles(&Crate::read(Path::new(root)));
        assert!(faults.is_empty(), "in {root}: {faults:#?}");
    }
}

#[test]
fn an_import_from_above_or_from_the_same_layer_is_found() {
    let whole = crate_of(&[("jit", "use crate::clc;"), ("clc", "use crate::spirv;"), ("spirv", "use crate::jit;")]);
    let faults = ["clc imports crate::spirv from spirv", "spirv imports crate::jit from jit"];
    assert_eq!(Vec::from_iter(upward_imports(&whole)), faults);
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let circles_with = |text| {
        circles(&crate_of(&[
            ("top", "pub use a::*;"),
            ("top/a", "pub use x::{Thing as Renamed, make};"),
            ("top/a/x", "use crate::top::b::y; pub struct Thing; pub fn make() {}"),
            ("top/b", ""),
            ("top/b/y", text),
            ("top/loose", "use super::a;"),
        ]))
    };
    for text in [
        "use super::super::{a::{self}};",
        "fn f() { crate::top::a::x::make() }",
        "fn f() { assert!(matches!(0, crate::top::a::x::Thing)) }",
        "use crate::top::Renamed;",
        "use crate::top; type T = Vec<top::Renamed>;",
        "use crate::top::*; fn f() { make() }",
        "use crate::top::loose;",
        "mod tests { use super::super::super::a; }",
    ] {
        assert_eq!(circles_with(text).len(), 1, "{text}");
    }
    for text in ["/// Unlike [`crate::top::a`].\nfn f() {}", "use crate::top::*; fn f(a: u8) -> u8 { a }"] {
        assert_eq!(circles_with(text), [""; 0], "{text}");
    }
}
