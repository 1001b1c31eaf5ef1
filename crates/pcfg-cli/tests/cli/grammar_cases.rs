//! Grammar files against other tools' published results.

use std::{fs, io};

use serde_json::Value;

use crate::{Folder, shared};

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn viterbi_scores_agree_with_other_parsers() {
    let Some(cases) = shared("cases/viterbi") else {
        return;
    };
    let folder = Folder::with(&[]);
    for name in ["plain", "parent"] {
        let text =
            |extension| fs::read_to_string(cases.join(name).with_extension(extension)).unwrap();
        fs::write(folder.path("g.pcfg"), text("pcfg")).unwrap();
        let found = json_lines(&folder.ok("parse g.pcfg --format jsonl", &text("txt")));
        assert_eq!(found.len(), 230);
        for (found, expected) in found.iter().zip(text("logprob").lines()) {
            assert!(
                (found["logprob"].as_f64().unwrap() - expected.parse::<f64>().unwrap()).abs()
                    < 1e-3
            );
        }
    }
}

#[test]
fn every_parse_count_of_atis_and_commandtalk_is_right() {
    let Some(archive) = shared("corpora/large_grammars.zip") else {
        return;
    };
    let mut archive = zip::ZipArchive::new(fs::File::open(archive).unwrap()).unwrap();
    let folder = Folder::with(&[]);
    for (name, lines, undefined) in [("atis", 98, 0), ("commandtalk", 162, 24)] {
        let mut unpack = |file: String, to| {
            let mut source = archive.by_name(&format!("large_grammars/{file}")).unwrap();
            io::copy(&mut source, &mut fs::File::create(folder.path(to)).unwrap()).unwrap();
        };
        unpack(format!("{name}.cfg"), "g.cfg");
        unpack(format!("{name}_sentences.txt"), "cases.txt");
        let cases =
            String::from_utf8_lossy(&fs::read(folder.path("cases.txt")).unwrap()).into_owned();
        let cases = cases
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once(" : "));
        let (expected, sentences): (Vec<_>, Vec<_>) = cases.unzip();
        let found = json_lines(&folder.ok(
            "score g.cfg --count --format jsonl --encoding latin1",
            &sentences.join("\n"),
        ));
        assert_eq!(
            found
                .iter()
                .map(|line| line["parses"].to_string())
                .collect::<Vec<_>>(),
            expected
        );
        assert_eq!(found.len(), lines);
        let stats = folder.json("stats g.cfg --json --encoding latin1", "");
        assert_eq!(stats["undefined"].as_array().unwrap().len(), undefined);
    }
}

#[test]
fn the_raw_penn_sample_has_its_known_size() {
    let Some(archive) = shared("corpora/treebank.zip") else {
        return;
    };
    let folder = Folder::with(&[]);
    fs::copy(archive, folder.path("treebank.zip")).unwrap();
    let stats = folder.json("stats --raw --json treebank.zip", "");
    let keys = [
        "nonterminals",
        "productions",
        "lexical",
        "unary",
        "binary",
        "longer",
        "binarised_naive",
    ];
    assert_eq!(
        keys.map(|key| stats[key].as_u64().unwrap()),
        [707, 21_763, 13_781, 666, 1848, 5468, 18_933]
    );
    assert!(stats["binarised"].as_u64().unwrap() <= 9400);
    assert_eq!(
        ["crossover_phrasal", "crossover_all"].map(|key| stats[key].as_f64().unwrap().round()),
        [20.0, 28.0]
    );
    let lengths = ["sentences", "mean_length", "median_length", "p90_length"]
        .map(|key| stats["corpus"][key].as_f64().unwrap());
    assert_eq!(
        lengths.map(|value| (value * 10.0).round() / 10.0),
        [3914.0, 25.7, 25.0, 41.0]
    );
}
