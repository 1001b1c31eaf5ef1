//! Fails on a dependency that the architecture forbids.

use crate::shell;

/// Each crate, with the workspace's crates that it may use.
const LAYERS: [(&str, &[&str]); 10] = [
    ("whole-file", &[]),
    ("grammar-core", &[]),
    ("chart", &["grammar-core"]),
    ("pushdown", &["grammar-core"]),
    ("treebank", &["grammar-core"]),
    ("report", &["grammar-core"]),
    (
        "neural",
        &["grammar-core", "chart", "treebank", "whole-file"],
    ),
    ("pcfg-py", &["grammar-core", "chart", "pushdown"]),
    (
        "pcfg-cli",
        &[
            "grammar-core",
            "chart",
            "pushdown",
            "treebank",
            "report",
            "neural",
            "whole-file",
        ],
    ),
    ("xtask", &["report", "whole-file"]),
];

/// Outside crates, with the only crates that may use them.
const CONFINED: [(&str, &[&str]); 6] = [
    ("tch", &["neural"]),
    ("torch-sys", &["neural"]),
    ("pyo3", &["pcfg-py"]),
    ("anyhow", &["pcfg-cli", "xtask"]),
    ("indicatif", &["pcfg-cli", "xtask"]),
    ("ureq", &["xtask"]),
];

fn allows(user: &str, used: &str) -> bool {
    let row = |table: &[(&str, &'static [&'static str])], name| {
        table.iter().find(|row| row.0 == name).map(|row| row.1)
    };
    let below = row(&LAYERS, user).unwrap_or_else(|| panic!("{user} has no layer yet"));
    match row(&LAYERS, used) {
        Some(_) => below.contains(&used),
        None => row(&CONFINED, used).is_none_or(|users| users.contains(&user)),
    }
}

#[test]
fn the_table_forbids_what_it_should() {
    assert!(allows("neural", "tch") && allows("chart", "grammar-core") && allows("chart", "rayon"));
    assert!(!allows("chart", "tch") && !allows("treebank", "chart") && !allows("chart", "anyhow"));
}

#[test]
fn every_dependency_is_allowed() {
    let metadata = shell::metadata().unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let user = package["name"].as_str().unwrap();
        for dependency in package["dependencies"].as_array().unwrap() {
            let used = dependency["name"].as_str().unwrap();
            assert!(allows(user, used), "{user} must not depend on {used}");
        }
    }
}
