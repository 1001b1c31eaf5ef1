//! `inspect` and `draw` with trained models, and the idea behind the compound model.

use std::fs;

use crate::Folder;
use crate::exporting::{rules, trained};
use crate::models::{json_lines, workshop};

/// The rows of the first table under `heading`, without its headings.
fn table<'a>(report: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let section = report.split_once(&format!("\n{heading}\n")).unwrap().1;
    let rows = section
        .lines()
        .skip_while(|line| !line.starts_with("  "))
        .skip(1);
    let cells = |line: &'a str| {
        line.split("  ")
            .map(str::trim)
            .filter(|cell| !cell.is_empty())
            .collect()
    };
    rows.take_while(|line| !line.is_empty())
        .map(cells)
        .collect()
}

fn z_table(text: &str) -> Vec<Vec<&str>> {
    text.lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect()
}

#[test]
fn the_likeliest_rules_and_words_are_those_of_the_export() {
    for kind in ["compound", "simple", "rank"] {
        let folder = trained(kind, "standard");
        let (report, whole) = (
            folder.ok("inspect m --top 1", ""),
            rules(&folder.ok("export m", "")),
        );
        let best = |parent: &str| {
            whole[parent]
                .iter()
                .max_by(|a, b| a.1.total_cmp(b.1))
                .unwrap()
        };
        let (tags, phrases) = (
            table(&report, "Preterminals"),
            table(&report, "Nonterminals"),
        );
        assert_eq!((tags.len(), phrases.len()), (10, 6));
        let shares: Vec<f64> = tags
            .iter()
            .map(|row| row[1].trim_end_matches('%').parse().unwrap())
            .collect();
        assert!(
            shares.is_sorted_by(|a, b| a >= b) && (shares.iter().sum::<f64>() - 100.0).abs() < 1.0
        );
        let word = best(tags[0][0]).0.trim_matches('\'');
        assert!(
            tags[0][2].starts_with(&format!("{word} ")),
            "{kind}: {report}"
        );
        for row in phrases {
            let children: Vec<_> = row[2]
                .split(' ')
                .map(|child| child.split('(').next().unwrap())
                .collect();
            let (rule, chance) = best(row[0]);
            assert_eq!(&children.join(" "), rule);
            assert!((row[3].parse::<f64>().unwrap() - chance).abs() < 0.0006);
        }
    }
}

#[test]
fn a_page_has_every_part_and_tokens_stay_text() {
    let folder = trained("compound", "standard");
    let gold = fs::read_to_string(folder.path("gold.mrg")).unwrap();
    let odd = "(S (X Yes))\n(S (<i> (<b> <script>) (X &)) (X \"a) (, ,) (X the) (X dog))\n";
    fs::write(folder.path("odd.mrg"), format!("{odd}{gold}")).unwrap();
    folder.ok(
        "inspect m odd.mrg --html page.html --z-table z.tsv --near <script>~dog",
        "",
    );
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    let f1 = folder.json("eval odd.mrg m --json", "")["sentence_f1"]
        .as_f64()
        .unwrap();
    let parts = [
        &format!("Sentence F1 is {f1:.1} "),
        "Learning curves",
        "The gold labels of each nonterminal",
        "Many-to-one tagging accuracy",
        ">Predicted<",
        ">Gold<",
        "dimensions are active",
        "A map of z",
        "Near: &lt;script&gt; dog",
        "P for B",
        "&lt;script&gt; &amp; &quot;a",
    ];
    for part in parts {
        assert!(page.contains(part), "{part}");
    }
    assert!(
        ["<script", "<b>", "<i>", "src=", "NaN"]
            .iter()
            .all(|markup| !page.contains(markup))
    );

    let z = fs::read_to_string(folder.path("z.tsv")).unwrap();
    let z = z_table(&z);
    assert_eq!((z.len(), z[0].len(), &z[0][..2]), (101, 8, &["2", "5"][..]));
    assert_eq!(z[0][7], "\"<script> & \"\"a , the dog\"");
    // A sentence has the same z in text, alone, and under the other decoder.
    fs::write(folder.path("one.txt"), format!("\n{}\n", z[1][7])).unwrap();
    let alone = folder.ok("inspect m one.txt --decode mbr --z-table -", "");
    for (ours, theirs) in z_table(&alone)[0][..7].iter().zip(&z[1]).skip(1) {
        assert!((ours.parse::<f64>().unwrap() - theirs.parse::<f64>().unwrap()).abs() < 2e-4);
    }
    assert!(
        folder
            .error("inspect m --html odd.mrg", "")
            .contains("would overwrite odd.mrg")
    );

    let chart = folder.ok("draw m --chart", "The dog , sang .");
    assert!(
        chart.starts_with("The\n") && chart.lines().nth(2).unwrap().starts_with("██"),
        "{chart}"
    );
}

#[test]
fn two_sentences_grammars_differ_as_their_exports_do() {
    let folder = trained("compound", "standard");
    let sentences = ["the~café~saw~7", "she~might~sing~when~the~dog~slept~again"];
    let report = folder.ok(&format!("inspect m --compare {}", sentences.join(" ")), "");
    let exports =
        sentences.map(|sentence| rules(&folder.ok(&format!("export m --given {sentence}"), "")));
    let rows = table(&report, "Two sentences' grammars");
    let words: Vec<_> = rows
        .iter()
        .filter(|row| row[0].starts_with('T') && !row[0].contains('\''))
        .collect();
    assert!(!words.is_empty());
    for row in words {
        let (tag, word) = row[0].split_once(" -> ").unwrap();
        for (shown, export) in row[1..].iter().zip(&exports) {
            assert!(
                (shown.parse::<f64>().unwrap() - export[tag][&format!("'{word}'")]).abs() < 0.0006
            );
        }
    }
}

#[test]
fn a_vote_gives_the_trees_and_its_first_member_the_symbols() {
    let folder = workshop(100, "");
    let stage = |kind| {
        format!(
            "[[stage]]\nname = '{kind}'\ntraining.epochs = 1\n\
             model = {{ kind = '{kind}', nonterminals = 6, preterminals = 10, width = 16 }}\n"
        )
    };
    let plan = format!(
        "vote.members = ['simple', 'neural']\n{}{}",
        stage("neural"),
        stage("simple")
    );
    fs::write(folder.path("plan.toml"), plan).unwrap();
    folder.ok("induce train.txt --recipe plan.toml --out m", "");
    let report = folder.ok("inspect m gold.mrg", "");
    let f1 = folder.json("eval gold.mrg m --json", "")["sentence_f1"]
        .as_f64()
        .unwrap();
    assert!(
        report.contains("A vote of 2 models")
            && report.contains(&format!("Sentence F1 is {f1:.1} "))
    );
    for command in ["export", "sample"] {
        let output = folder.run(&format!("{command} m"), "");
        assert!(String::from_utf8_lossy(&output.stderr).contains("using the first"));
        assert_eq!(
            output.stdout,
            folder.ok(&format!("{command} m/simple"), "").as_bytes()
        );
    }
    assert!(
        folder
            .error("sample m --given a~dog", "")
            .contains("only a compound model")
    );
}

/// Two grammars share their syntax and their function words. A PCFG with few symbols must mix their
/// other words within a sentence, where a compound PCFG can choose the topic once.
#[test]
fn z_separates_two_topics_and_lowers_the_perplexity() {
    let grammar = |lexicon: [&str; 3]| {
        let [nouns, verbs, adjectives] = lexicon.map(|words| words.replace(' ', "' | '"));
        format!(
            "S -> NP VP\nNP -> D N | D A N | D N PP\nPP -> P D N\nVP -> V NP | V NP PP\n\
             D -> 'the' | 'a'\nP -> 'near' | 'with'\nN -> '{nouns}'\nV -> '{verbs}'\nA -> '{adjectives}'\n"
        )
    };
    let settings = "[model]\nnonterminals = 4\npreterminals = 8\nwidth = 16\nlatent = 2\nencoder_width = 8\n\
        [training]\nepochs = 3\nlearning_rate = 0.01\nbatch_size = 8\n";
    let farm = grammar([
        "cow goat barn field farmer hay",
        "feeds milks ploughs herds",
        "muddy green woolly",
    ]);
    let bank = grammar([
        "bond stock loan broker price fund",
        "buys sells lends trades",
        "risky cheap liquid",
    ]);
    let folder = Folder::with(&[
        ("farm.cfg", &farm),
        ("bank.cfg", &bank),
        ("small.toml", settings),
    ]);
    let corpus = |name, count, seed: u8| {
        let half =
            |topic, seed| folder.ok(&format!("sample {topic}.cfg -n {count} --seed {seed}"), "");
        fs::write(
            folder.path(name),
            half("farm", seed) + &half("bank", seed + 1),
        )
        .unwrap();
    };
    corpus("train.txt", 400, 1);
    corpus("test.txt", 50, 3);
    let words = fs::read_to_string(folder.path("test.txt"))
        .unwrap()
        .split_whitespace()
        .count();

    for seed in 1..=3 {
        let perplexity = |kind, key| {
            let induce = "induce train.txt --config small.toml --overwrite --threads 1";
            folder.ok(
                &format!("{induce} --model {kind} --seed {seed} --out {kind}"),
                "",
            );
            let scores =
                json_lines(&folder.ok(&format!("score {kind} -i test.txt --format jsonl"), ""));
            let total: f64 = scores
                .iter()
                .map(|line| line.get(key).unwrap().as_f64().unwrap())
                .sum();
            (-total / (words + scores.len()) as f64).exp()
        };
        // The compound model wins even by its bound.
        let (neural, compound) = (
            perplexity("neural", "logprob"),
            perplexity("compound", "bound"),
        );
        assert!(
            compound < 0.97 * neural,
            "seed {seed}: {compound} against {neural}"
        );

        let z = folder.ok("inspect compound test.txt --z-table -", "");
        let z: Vec<[f64; 2]> = z_table(&z)
            .iter()
            .map(|row| [3, 4].map(|at| row[at].parse().unwrap()))
            .collect();
        let centres = [&z[..50], &z[50..]]
            .map(|topic| [0, 1].map(|at| topic.iter().map(|z| z[at]).sum::<f64>() / 50.0));
        let is_farm = |[x, y]: [f64; 2]| {
            let [farm, bank] = centres.map(|centre| (x - centre[0]).hypot(y - centre[1]));
            farm < bank
        };
        let right = (0..100).filter(|&at| is_farm(z[at]) == (at < 50)).count();
        assert!(
            right >= 95,
            "seed {seed}: {right} of 100 are nearer their own topic"
        );

        // A sample keeps to the topic of its z, which is drawn or given.
        let topics = |options: &str| {
            let mut counts = [0; 4];
            for line in folder.ok(&format!("sample {options} -n 300"), "").lines() {
                let has = |own: &str, other: &str| {
                    line.split(' ').any(|word| {
                        own.contains(&format!("'{word}'")) && !other.contains(&format!("'{word}'"))
                    })
                };
                counts[usize::from(has(&farm, &bank)) + 2 * usize::from(has(&bank, &farm))] += 1;
            }
            counts
        };
        let [_, farms, banks, mixed] = topics("compound");
        assert!(
            farms > 50 && banks > 50 && mixed < topics("neural")[3],
            "seed {seed}"
        );
        assert!(
            topics("compound --given the~cow~feeds~a~muddy~goat")[1] > 200,
            "seed {seed}"
        );
    }
}
