//! The imports between a crate's top-level modules point one way.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use harness::paths;
use syn::visit::Visit;

/// Each top-level module, and the others that it names.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// Collects the first name after each path that leads to the crate's root.
struct Names<'a> {
    /// How many `super`s lead there.
    depth: usize,
    found: &'a mut BTreeSet<String>,
}

impl Names<'_> {
    fn note(&mut self, path: &[String]) {
        let supers = path.iter().take_while(|name| *name == "super").count();
        let root = if path[0] == "crate" { 1 } else { supers };
        if path[0] == "crate" || supers == self.depth {
            self.found.extend(path.get(root).cloned());
        }
    }

    fn note_tree(&mut self, mut path: Vec<String>, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(syn::UsePath { ident, tree, .. }) => {
                path.push(ident.to_string());
                self.note_tree(path, tree);
            }
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.note_tree(path.clone(), tree)),
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.note(&path);
            }
            syn::UseTree::Glob(_) => {}
        }
    }
}

impl Visit<'_> for Names<'_> {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        syn::visit::visit_path(self, path);
    }

    /// Only tests are inline modules, and they may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

fn graph(source: &Path) -> Graph {
    let mut graph = Graph::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let module = file.strip_prefix(source).unwrap().with_extension("");
        let module: Vec<_> = module.iter().map(|name| name.to_str().unwrap()).collect();
        if file.extension().is_some_and(|extension| extension == "rs") && !module.contains(&"tests") {
            let found = graph.entry(module[0].to_owned()).or_default();
            Names { depth: module.len(), found }
                .visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
            found.remove(module[0]);
        }
    }
    graph
}

/// What is left once every module that imports none of the remaining ones has been taken away.
fn cycles(mut graph: Graph) -> Graph {
    loop {
        let remaining: BTreeSet<_> = graph.keys().cloned().collect();
        graph.retain(|_, imports| {
            imports.retain(|name| remaining.contains(name));
            !imports.is_empty()
        });
        if graph.len() == remaining.len() {
            return graph;
        }
    }
}

#[test]
fn no_crate_has_an_import_cycle() {
    for folder in fs::read_dir(paths::repository("crates")).unwrap() {
        let source = folder.unwrap().path().join("src");
        assert_eq!(cycles(graph(&source)), Graph::new(), "in {}", source.display());
    }
}

#[test]
fn the_core_never_imports_through_its_own_root() {
    let graph = graph(&paths::repository("crates/core/src"));
    for (module, imports) in &graph {
        assert_eq!(imports.iter().find(|name| !graph.contains_key(*name)), None, "in {module}");
    }
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let source = tempfile::tempdir().unwrap();
    fs::create_dir(source.path().join("c")).unwrap();
    for (file, text) in [
        ("a.rs", "use crate::{b::{B, self}, leaf};"),
        ("b.rs", "fn f() -> Vec<super::c::C> {}"),
        ("c/inner.rs", "use super::super::a as other;"),
        ("leaf.rs", "mod tests { use crate::a; }"),
    ] {
        fs::write(source.path().join(file), text).unwrap();
    }
    assert_eq!(cycles(graph(source.path())).into_keys().collect::<Vec<_>>(), ["a", "b", "c"]);
}
