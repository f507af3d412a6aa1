//! Tests that hold the source to the structure in `docs/architecture.md`.

mod imports;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use self::imports::Graph;
use crate::shell;

const ROOTS: [&str; 4] = [
    "cuda-check-sys/src/lib.rs",
    "cuda-check/src/lib.rs",
    "cuda-check/src/bin/cuda-check/main.rs",
    "xtask/src/main.rs",
];

/// The folders of `cuda-check/src`, from the bottom up. Cargo keeps the crates in order.
const LAYERS: [&str; 5] = ["error", "context", "diagnosis", "checks", "handles"];

fn graph_of(root: &str) -> Graph {
    imports::graph(root.as_ref(), &|file| {
        fs::read_to_string(shell::root().join(file)).ok()
    })
}

/// Each use of a file that, directly or not, uses the first one back.
fn circles(graph: &Graph) -> Vec<String> {
    let reaches = |from: &PathBuf, goal: &PathBuf| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(file) = pending.pop() {
            pending.extend(graph[file].iter().filter(|next| seen.insert(*next)));
        }
        seen.contains(goal)
    };
    uses_where(graph, |user, used| reaches(used, user))
}

fn uses_of_higher_layers(graph: &Graph) -> Vec<String> {
    let layer = |file: &PathBuf| {
        let inside = file
            .strip_prefix("cuda-check/src")
            .expect("the file is the library's");
        let layer = LAYERS.iter().position(|layer| inside.starts_with(layer));
        assert!(
            layer.is_some() || inside == Path::new("lib.rs"),
            "{inside:?} is in no layer"
        );
        layer.unwrap_or(LAYERS.len())
    };
    uses_where(graph, |user, used| layer(used) > layer(user))
}

fn uses_where(graph: &Graph, is_wrong: impl Fn(&PathBuf, &PathBuf) -> bool) -> Vec<String> {
    let all = graph
        .iter()
        .flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
    let wrong = all.filter(|(user, used)| is_wrong(user, used));
    wrong
        .map(|(user, used)| format!("{} uses {}", user.display(), used.display()))
        .collect()
}

#[test]
fn no_files_import_one_another_in_a_circle() {
    let found: Vec<String> = ROOTS
        .iter()
        .flat_map(|root| circles(&graph_of(root)))
        .collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let found = uses_of_higher_layers(&graph_of(ROOTS[1]));
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_use_is_seen_through_re_exports_and_inside_macros() {
    let sources = [
        ("lib.rs", "mod checks; mod error; pub use checks::Mode;"),
        ("checks/mod.rs", "mod mode; pub use mode::*;"),
        (
            "checks/mode.rs",
            "use crate::error::{self}; pub struct Mode(error::Error);",
        ),
        (
            "error/mod.rs",
            "pub struct Error; macro_rules! m { () => { $crate::Mode::new() } }",
        ),
    ];
    let read = |file: &Path| {
        Some(
            sources
                .iter()
                .find(|it| file == Path::new("cuda-check/src").join(it.0))?
                .1
                .into(),
        )
    };
    let graph = imports::graph(ROOTS[1].as_ref(), &read);
    assert_eq!(circles(&graph).len(), 2);
    assert_eq!(
        uses_of_higher_layers(&graph),
        ["cuda-check/src/error/mod.rs uses cuda-check/src/checks/mode.rs"]
    );
}
