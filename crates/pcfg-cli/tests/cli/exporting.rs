//! `export` and `sample` with trained models. The sparse chart, on the exported file, is the oracle.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::process::Command;

use grammar_core::{Tree, nltk};
use serde_json::Value;

use crate::Folder;
use crate::models::{json_lines, workshop};

const KINDS: [&str; 5] = ["scalar", "neural", "compound", "simple", "rank"];

/// Capitals, digits, punctuation, quotes, markup, an accent in two parts, and a word never seen.
const SENTENCE: &str = "The Cafe\u{301} , ( saw ) 12.5 it's 5'x\" <b>& dog, zebras .";

/// A folder with a model `m` that has seen all the words of `SENTENCE` but the last.
pub fn trained(kind: &str, normalisation: &str) -> Folder {
    let folder = workshop(
        150,
        &format!("epochs = 2\nlearning_rate = 0.02\n[text]\nnormalisation = '{normalisation}'"),
    );
    let odd = "The café , saw 7 it's 5'x\" <b>& .\n".repeat(5);
    let text = fs::read_to_string(folder.path("train.txt")).unwrap() + &odd;
    fs::write(folder.path("train.txt"), text).unwrap();
    folder.ok(
        &format!("induce train.txt --config tiny.toml --model {kind} --out m"),
        "",
    );
    folder
}

/// The option that picks `SENTENCE`'s grammar, where there is a choice.
fn given(kind: &str) -> String {
    match kind {
        "compound" => format!("--given {}", SENTENCE.replace(' ', "~")),
        _ => String::new(),
    }
}

/// Each parent's rules, by their right side.
pub fn rules(grammar: &str) -> BTreeMap<String, BTreeMap<String, f64>> {
    let grammar = nltk::read(grammar, Default::default()).unwrap();
    let mut rules: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for rule in grammar.rules() {
        let line = grammar.show_rule(rule).to_string();
        let (parent, children) = line
            .rsplit_once(" [")
            .unwrap()
            .0
            .split_once(" -> ")
            .unwrap();
        rules
            .entry(parent.into())
            .or_default()
            .insert(children.into(), rule.weight);
    }
    rules
}

#[test]
fn an_export_gives_raw_text_the_models_own_probability() {
    let gap = |own: &Value, exported: &Value| {
        (own["logprob"].as_f64().unwrap() - exported["logprob"].as_f64().unwrap()).abs()
    };
    let normalisations = ["verbatim", "punctuated", "standard", "cased", "standard"];
    for (kind, normalisation) in KINDS.into_iter().zip(normalisations) {
        let folder = trained(kind, normalisation);
        folder.ok(&format!("export m {} -o m.pcfg", given(kind)), "");
        let own = folder.json("parse m --decode mbr --format jsonl", SENTENCE);
        let exported = folder.json("score m.pcfg --format jsonl", SENTENCE);
        assert!(gap(&own, &exported) < 1e-4, "{kind}: {own} {exported}");
        if kind == "scalar" {
            // Trees that use the same rules tie, so it is their probabilities that must agree.
            let text = folder.ok("sentences gold.mrg", "");
            let best =
                |parser| json_lines(&folder.ok(&format!("parse {parser} --format jsonl"), &text));
            for (own, exported) in best("m").iter().zip(best("m.pcfg")) {
                assert!(gap(own, &exported) < 1e-4, "{own} {exported}");
            }
            let report = folder.json(
                "eval - m.pcfg --json",
                "(S (NP (D The) (N Dog)) (, ,) (V sang))",
            );
            assert_eq!(report["no_parse"], 0);
        }
        if kind == "compound" {
            assert_ne!(
                folder.ok("export m", ""),
                fs::read_to_string(folder.path("m.pcfg")).unwrap()
            );
        }
    }
}

#[test]
fn nltk_reads_an_export() {
    let folder = trained("neural", "standard");
    let grammar = folder.ok("export m", "");
    assert!(grammar.contains("\"it's\"") && grammar.contains("'N’x\"'") && !grammar.contains('$'));
    assert!(
        !grammar.contains("e-") && grammar.contains("[0.00000"),
        "NLTK reads no exponents"
    );
    let python = |code| {
        Command::new("python3")
            .args(["-X", "utf8", "-c", code, &grammar])
            .output()
    };
    if !python("import nltk").is_ok_and(|output| output.status.success()) {
        return println!("skipped: python3 has no nltk");
    }
    let code = "import nltk, sys\ngrammar = nltk.PCFG.fromstring(sys.argv[1])\n\
        print(next(nltk.ViterbiParser(grammar).parse(['the', 'dog', 'sang'])).prob())";
    let theirs: f64 = String::from_utf8(python(code).unwrap().stdout)
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    let ours = folder.json("parse m --format jsonl", "the dog sang")["logprob"]
        .as_f64()
        .unwrap();
    assert!((theirs.ln() - ours).abs() < 1e-4);
}

#[test]
fn pruning_keeps_just_the_likely_rules_and_says_what_went() {
    for kind in ["neural", "simple", "rank"] {
        let folder = trained(kind, "standard");
        let whole = rules(&folder.ok("export m", ""));
        let output = folder.run("export m --prune 0.004", "");
        let pruned = rules(&String::from_utf8(output.stdout).unwrap());
        let mut losses = Vec::new();
        for (parent, kept) in &pruned {
            let likely = whole[parent].iter().filter(|rule| {
                *rule.1 >= 0.004 || (rule.0 == "'<unk>'" && kept.contains_key(rule.0))
            });
            let total: f64 = likely.clone().map(|rule| rule.1).sum();
            assert!(
                likely.clone().map(|rule| rule.0).eq(kept.keys()),
                "{kind} {parent}"
            );
            assert!(
                likely
                    .into_iter()
                    .all(|(rule, chance)| (chance / total - kept[rule]).abs() < 1e-5)
            );
            losses.extend(parent.starts_with('N').then_some(100.0 * (1.0 - total)));
        }
        let notes = String::from_utf8(output.stderr).unwrap();
        let said = notes
            .split_once("a nonterminal lost ")
            .unwrap()
            .1
            .split_once('%')
            .unwrap()
            .0;
        let mean = losses.iter().sum::<f64>() / losses.len() as f64;
        assert!(
            mean > 0.1 && (said.parse::<f64>().unwrap() - mean).abs() < 0.01,
            "{notes}"
        );
        assert!(pruned.values().any(|rules| rules.contains_key("'<unk>'")));
    }
}

#[test]
fn a_model_too_large_to_multiply_out_is_exported_pruned_and_inspected() {
    let folder = workshop(20, "");
    fs::write(
        folder.path("wide.toml"),
        "[model]\nnonterminals = 100\npreterminals = 300\nwidth = 8",
    )
    .unwrap();
    folder.ok(
        "induce train.txt --config wide.toml --model simple --max-steps 1 --out m",
        "",
    );
    assert!(
        folder
            .error("export m", "")
            .contains("drop the unlikely ones with --prune")
    );
    folder.ok("export m --prune -o m.pcfg", "");
    folder.ok("sample m.pcfg", "");
    assert!(
        folder
            .ok("inspect m gold.mrg --symbols 7", "")
            .contains("These are the 7 most used")
    );
}

/// How often some trees use each rule, named as by [`rules`].
fn rule_counts(trees: &str) -> HashMap<String, HashMap<String, f64>> {
    let mut counts: HashMap<String, HashMap<String, f64>> = HashMap::new();
    for tree in trees
        .lines()
        .map(|line| format!("(ROOT {line})").parse::<Tree>().unwrap())
    {
        for node in tree.nodes().filter(|node| !node.is_leaf()) {
            let children: Vec<_> = node.children().map(|child| child.text()).collect();
            let rule = node
                .word()
                .map_or(children.join(" "), |word| format!("'{word}'"));
            *counts
                .entry(node.text().into())
                .or_default()
                .entry(rule)
                .or_default() += 1.0;
        }
    }
    counts
}

#[test]
fn samples_follow_the_models_probabilities() {
    for kind in ["compound", "simple", "rank"] {
        let folder = trained(kind, "standard");
        let whole = rules(&folder.ok(&format!("export m {}", given(kind)), ""));
        let trees = folder.ok(&format!("sample m {} -n 3000 --trees", given(kind)), "");
        let mut compared = 0;
        for (parent, counts) in &rule_counts(&trees) {
            let uses: f64 = counts.values().sum();
            for (rule, chance) in whole[parent]
                .iter()
                .filter(|rule| uses * rule.1 > 30.0 && !rule.0.contains('"'))
            {
                let (found, expected) = (counts.get(rule).unwrap_or(&0.0), uses * chance);
                assert!(
                    (found - expected).abs() < 4.5 * expected.sqrt(),
                    "{kind} {parent} -> {rule}"
                );
                compared += 1;
            }
        }
        assert!(compared > 50, "{kind}: {compared}");
    }
}

#[test]
fn a_compound_model_draws_each_tree_from_its_own_grammar_whatever_the_threads() {
    let folder = trained("compound", "standard");
    let trees = folder.ok("sample m -n 1200 --trees --threads 1", "");
    assert!(trees.starts_with(&folder.ok("sample m -n 600 --trees --threads 3", "")));
    assert!(!trees.starts_with(&folder.ok("sample m --trees --seed 1", "")));
    assert!(
        folder
            .ok("sentences -", &trees)
            .starts_with(&folder.ok("sample m -n 16", ""))
    );
    // This text has no topics, so every z gives much the same grammar.
    let whole = rules(&folder.ok("export m", ""));
    let counts = rule_counts(&trees);
    let common = counts
        .iter()
        .map(|(parent, counts)| (parent, counts, counts.values().sum::<f64>()));
    let common: Vec<_> = common.filter(|parent| parent.2 > 600.0).collect();
    assert!(common.len() > 3);
    for (parent, counts, uses) in common {
        let shared =
            |(rule, chance): (&String, &f64)| chance.min(counts.get(rule).unwrap_or(&0.0) / uses);
        let overlap: f64 = whole[parent].iter().map(shared).sum();
        assert!(overlap > 0.75, "{parent}: {overlap}");
    }
    let shallow = folder.ok("sample m -n 50 --max-depth 2", "");
    assert!(shallow.lines().all(|line| line.split(' ').count() == 2));
    assert!(
        folder
            .error("sample m --max-depth 1", "")
            .contains("raise --max-depth")
    );
}
