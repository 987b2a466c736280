//! Imports point down. A layer uses only those below it, and no modules side by side form a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the top. Those in one row may not use each other.
const LAYERS: &[&[&str]] = &[
    &["http", "workers"],
    &["use_cases"],
    &["settings"],
    &["store", "mail", "queue"],
    &["aws", "entropy", "telemetry"],
];

/// What a layer may not touch, although Cargo would let it.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("http", &["tokio_postgres"]),
    ("workers", &["tokio_postgres", "axum"]),
    ("use_cases", &["tokio_postgres", "axum"]),
];

type Module = Vec<String>;

/// Each module's source, by its path in the crate.
struct Crate(BTreeMap<Module, String>);

impl Crate {
    fn read(folder: &str) -> Self {
        let mut sources = BTreeMap::new();
        read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &[], &mut sources);
        assert!(sources.len() > 10, "{folder} has moved");
        Self(sources)
    }

    fn of(sources: &[(&str, &str)]) -> Self {
        let module = |path: &str| path.split("::").map(str::to_owned).collect();
        Self(sources.iter().map(|(path, source)| (module(path), (*source).to_owned())).collect())
    }

    /// From a module to a path in the crate that it names.
    fn references(&self) -> BTreeSet<(Module, Module)> {
        let mut found = BTreeSet::new();
        for (module, source) in &self.0 {
            let mut paths = Vec::new();
            collect_paths(source.parse().unwrap(), module, &mut paths);
            found.extend(paths.into_iter().map(|path| (module.clone(), path)));
        }
        found
    }

    fn upward_imports(&self) -> BTreeSet<String> {
        let rank = |name: &str| {
            let found = LAYERS.iter().position(|row| row.contains(&name));
            found.unwrap_or_else(|| panic!("{name} is in no layer"))
        };
        let points_up = |(from, to): &(Module, Module)| match (from.first(), to.first()) {
            (Some(from), Some(to)) => from != to && rank(to) <= rank(from),
            _ => false,
        };
        let upward = self.references().into_iter().filter(points_up);
        upward.map(|(from, to)| format!("{} uses {}", from.join("::"), to.join("::"))).collect()
    }

    /// The modules that are in a cycle with their siblings, at any depth.
    fn cycles(&self) -> BTreeSet<String> {
        let mut edges = BTreeSet::new();
        for (from, to) in self.references() {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            if let (Some(from), Some(to)) = (from.get(..=shared), to.get(..=shared))
                && self.0.contains_key(to)
            {
                edges.insert((from.join("::"), to.join("::")));
            }
        }
        loop {
            let (users, used): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
            let before = edges.len();
            edges.retain(|(from, to)| used.contains(from) && users.contains(to));
            if edges.len() == before {
                return edges.into_iter().map(|(from, to)| format!("{from} uses {to}")).collect();
            }
        }
    }
}

fn read_folder(folder: &Path, module: &[String], sources: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let child = [module, &[name.to_owned()]].concat();
        if path.is_dir() {
            read_folder(&path, &child, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let own = if matches!(name, "mod" | "lib" | "main") { module.to_vec() } else { child };
            sources.insert(own, fs::read_to_string(&path).unwrap());
        }
    }
}

/// Tokens and not a syntax tree, so that a path inside a macro counts too.
fn collect_paths(stream: TokenStream, module: &[String], paths: &mut Vec<Module>) {
    let tokens: Vec<_> = stream.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let before = |steps: usize| at.checked_sub(steps).map(|at| tokens[at].to_string());
        match token {
            TokenTree::Group(group) if before(2).as_deref() == Some("mod") => {
                let inline = [module, &[tokens[at - 1].to_string()]].concat();
                collect_paths(group.stream(), &inline, paths);
            }
            TokenTree::Group(group) => collect_paths(group.stream(), module, paths),
            TokenTree::Ident(word)
                if (word == "crate" || word == "super")
                    && is_separator(&tokens[at + 1..])
                    && before(3).as_deref() != Some("super")
                    && before(1).as_deref() != Some("in") =>
            {
                follow(&tokens[at..], module.to_vec(), paths);
            }
            _ => {}
        }
    }
}

fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(a), TokenTree::Punct(b), ..] if a.as_char() == ':' && b.as_char() == ':')
}

fn follow(tokens: &[TokenTree], mut path: Module, paths: &mut Vec<Module>) {
    match tokens.first() {
        Some(TokenTree::Group(list)) if list.delimiter() == Delimiter::Brace => {
            let entries: Vec<_> = list.stream().into_iter().collect();
            for entry in entries.split(|token| token.to_string() == ",") {
                follow(entry, path.clone(), paths);
            }
            return;
        }
        Some(TokenTree::Ident(word)) => {
            match word.to_string().as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
            if is_separator(&tokens[1..]) {
                return follow(&tokens[3..], path, paths);
            }
        }
        _ => {}
    }
    paths.push(path);
}

#[test]
fn no_import_points_up() {
    assert_eq!(Crate::read("src").upward_imports(), BTreeSet::new());
}

#[test]
fn no_concepts_form_a_cycle() {
    for folder in ["src", "rules/src", "../cli/src"] {
        assert_eq!(Crate::read(folder).cycles(), BTreeSet::new());
    }
}

#[test]
fn no_layer_reaches_for_another_layers_library() {
    for (module, source) in Crate::read("src").0 {
        let of_layer =
            FORBIDDEN.iter().filter(|(layer, _)| module.first().is_some_and(|it| it == layer));
        for library in of_layer.flat_map(|(_, libraries)| *libraries) {
            assert!(!source.contains(&format!("{library}::")), "{module:?} uses {library}");
        }
    }
}

#[test]
fn an_upward_or_sideways_import_is_caught_however_it_is_written() {
    for source in [
        "use crate::http::Route;",
        "use crate::{telemetry, use_cases::{app::App}};",
        "fn f() { vec![crate::settings::names()]; }",
        "use super::super::mail::Origin;",
        "mod tests { use super::super::super::queue::*; }",
    ] {
        assert_eq!(Crate::of(&[("store::users", source)]).upward_imports().len(), 1, "{source}");
    }
    let sound =
        "use super::db::Db; use crate::telemetry::logs; pub(crate) fn f() {} // crate::http";
    assert_eq!(Crate::of(&[("store::users", sound)]).upward_imports(), BTreeSet::new());
}

#[test]
fn a_cycle_is_caught_and_what_merely_uses_it_is_not_blamed() {
    let tangled = Crate::of(&[
        ("store::db::a", "use super::b::B;"),
        ("store::db::b", "use crate::store::db::c::deep::C;"),
        ("store::db::c", ""),
        ("store::db::c::deep", "use crate::store::db::a;"),
        ("store::db::d", "use super::a::A;"),
    ]);
    let expected = [("a", "b"), ("b", "c"), ("c", "a")];
    assert_eq!(
        tangled.cycles(),
        expected.map(|(from, to)| format!("store::db::{from} uses store::db::{to}")).into()
    );
}
