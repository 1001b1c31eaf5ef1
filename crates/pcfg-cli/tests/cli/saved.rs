//! Files as people save them give the results of clean ones.

use std::fs;

use unicode_normalization::UnicodeNormalization;

use crate::Folder;

const FILES: [(&str, &str); 5] = [
    (
        "g.pcfg",
        "S -> N V [1.0]\nN -> 'café' [0.4] | 'dog' [0.6]\nV -> 'slept' [1.0]\n",
    ),
    ("g.gbnf", "root ::= word \" slept\"\nword ::= [a-z]+\n"),
    ("text.txt", "café slept\ndog slept\n"),
    (
        "t.mrg",
        "(S (NP (D a) (N café))\n (V slept))\n(S (N dogs) (VP (V eat) (N meat)))\n",
    ),
    ("c.toml", "[model]\nwidth = 8\n"),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn every_kind_of_file_reads_the_same_however_it_was_saved() {
    type Save = fn(&str) -> Vec<u8>;
    let ways: [(&str, Save); 9] = [
        ("clean", |text| text.into()),
        ("mark", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("UTF-16LE", |text| {
            utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)
        }),
        ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
        ("tabs", |text| {
            text.replace(' ', "\t").replace("\"\t", "\" ").into()
        }),
        ("blank lines", |text| text.replace('\n', "\n\n").into()),
        ("no final newline", |text| text.trim_end().into()),
        ("NFD", |text| text.nfd().collect::<String>().into()),
    ];
    // Each reads the saved file, named last, beside clean ones.
    let mut uses = vec![
        ("score -i text.txt", "g.pcfg"),
        ("check", "g.gbnf"),
        ("score g.pcfg -i", "text.txt"),
        ("eval t.mrg", "t.mrg"),
    ];
    uses.extend(cfg!(feature = "neural").then_some(("settings", "c.toml")));
    let folder = Folder::with(&FILES);
    fs::write(folder.path("input"), "dog slept").unwrap();
    fs::create_dir(folder.path("my files")).unwrap();
    for (line, name) in uses {
        let results = ways.map(|(way, save)| {
            let path = folder.path("my files").join(name);
            fs::write(&path, save(&fs::read_to_string(folder.path(name)).unwrap())).unwrap();
            let input = fs::File::open(folder.path("input")).unwrap();
            let output = folder
                .command(line)
                .arg(path)
                .stdin(input)
                .output()
                .unwrap();
            assert!(output.status.success(), "{name}, {way}: {output:?}");
            let printed = String::from_utf8(output.stdout).unwrap();
            // A blank line of text is answered too, so that the output's lines match the input's.
            match (name, way) {
                ("text.txt", "blank lines") => printed.replace("-inf\n", ""),
                _ => printed,
            }
        });
        for ((way, _), result) in ways.iter().zip(&results) {
            assert_eq!(*result, results[0], "{name}, {way}");
        }
    }
}

#[test]
fn check_is_exact_about_accents_and_says_so() {
    for (grammar, text) in [("caf\u{e9}", "cafe\u{301}"), ("cafe\u{301}", "caf\u{e9}")] {
        let folder = Folder::with(&[("g.gbnf", &format!("root ::= \"{grammar}\""))]);
        let output = folder.run("check g.gbnf", text);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("accents"));
        assert!(folder.run("check g.gbnf", "caf\u{e8}").stderr.is_empty());
    }
}
