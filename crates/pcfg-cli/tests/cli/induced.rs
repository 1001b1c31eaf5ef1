//! Snapshots of the grammars that short seeded runs induce. A wrong gradient, count or
//! initialisation changes them; the number of threads and the instruction set do not.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::Folder;

const TEXT: &str = "the dog saw the cat\nthe cat slept\na dog slept\nthe cat saw a dog\n\
    a cat saw the dog near the cat\nthe dog slept near a cat\nthe dog near the cat slept\na cat slept\n";

/// Threads, and an environment. The second leaves both our kernels and libtorch's without vectors.
const MACHINES: [(u8, &[(&str, &str)]); 2] = [
    (1, &[]),
    (
        3,
        &[("PCFG_ISA", "portable"), ("ATEN_CPU_CAPABILITY", "default")],
    ),
];

/// Half of the last decimal shown, and room for rounding error.
const TOLERANCE: f64 = 0.0005 + 0.0001;

fn weighted(line: &str) -> Option<(&str, f64)> {
    let (rule, weight) = line.strip_suffix(']')?.rsplit_once(" [")?;
    Some((rule, weight.parse().ok()?))
}

/// Runs `commands`, the last of which prints a grammar, and compares it with the snapshot `name`.
fn check(name: &str, settings: &str, commands: &[&str]) {
    let stored = format!("tests/cli/snapshots/cli__induced__{name}.snap");
    let stored =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(stored)).unwrap_or_default();
    let stored: HashMap<&str, f64> = stored.lines().filter_map(weighted).collect();
    // A weight on the edge between two roundings may fall either way, so the stored one is preferred.
    let rounded = |line: &str| {
        let (rule, weight) = weighted(line)?;
        let near = stored
            .get(rule)
            .filter(|&stored| (stored - weight).abs() < TOLERANCE);
        Some(format!("{rule} [{:.3}]\n", near.unwrap_or(&weight)))
    };
    for (threads, environment) in MACHINES {
        let folder = Folder::with(&[("text.txt", TEXT), ("settings", settings)]);
        let mut grammar = String::new();
        for line in commands {
            let mut command = folder.command(&format!("{line} --threads {threads}"));
            let output = command.envs(environment.iter().copied()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            grammar = String::from_utf8(output.stdout).unwrap();
        }
        insta::allow_duplicates! {
            insta::assert_snapshot!(name, grammar.lines().filter_map(rounded).collect::<String>());
        }
    }
}

#[test]
fn em() {
    let grammar = "S -> A B [0.5] | A A [0.2] | B A [0.3]\n\
        A -> X Y [0.4] | Y X [0.1] | A B [0.3] | B A [0.2]\n\
        B -> Y A [0.3] | X A [0.2] | B B [0.1] | 'slept' [0.4]\n\
        X -> 'the' [0.3] | 'a' [0.2] | 'dog' [0.1] | 'cat' [0.1] | 'saw' [0.1] | 'near' [0.2]\n\
        Y -> 'the' [0.1] | 'a' [0.1] | 'dog' [0.2] | 'cat' [0.2] | 'saw' [0.3] | 'near' [0.1]\n";
    check(
        "em",
        grammar,
        &[
            "induce text.txt --init settings --epochs 2 --out m",
            "convert m",
        ],
    );
}

#[cfg(feature = "neural")]
fn check_model(kind: &str, learning_rate: f64, export: &str) {
    let settings = format!(
        "[model]\nnonterminals = 2\npreterminals = 3\nwidth = 16\nlatent = 2\nencoder_width = 8\n\
         [training]\nseed = 7\nepochs = 4\nbatch_size = 2\nlearning_rate = {learning_rate}\n"
    );
    let induce =
        format!("induce text.txt --valid text.txt --config settings --model {kind} --out m");
    check(kind, &settings, &[&induce, export]);
}

#[test]
#[cfg(feature = "neural")]
fn scalar() {
    check_model("scalar", 0.05, "export m");
}

#[test]
#[cfg(feature = "neural")]
fn neural() {
    check_model("neural", 0.005, "export m");
}

/// At a sentence's z, so that the encoder counts too.
#[test]
#[cfg(feature = "neural")]
fn compound() {
    check_model("compound", 0.005, "export m --given the~cat~saw~a~dog");
}
