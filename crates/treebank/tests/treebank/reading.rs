use std::fs;
use std::io::Write;
use std::path::Path;

use treebank::{Corpus, Error, Normalisation, ReadOptions, Treebank};

/// The corpus at `path` as its own vocabulary spells it.
fn corpus(path: &Path) -> Result<String, Error> {
    let corpus = Corpus::read(&[path], Normalisation::Standard, &ReadOptions::default())?;
    let vocabulary = corpus.vocabulary(100);
    let sentences = corpus.encode(&vocabulary);
    let spell = |ids: &[u32]| {
        ids.iter()
            .map(|&id| vocabulary.word(id))
            .collect::<Vec<_>>()
            .join(" ")
    };
    Ok(sentences.iter().map(spell).collect::<Vec<_>>().join("|"))
}

#[test]
fn text_as_people_save_it_and_trees_give_one_corpus() {
    let clean = "The café , they said , has 12 seats .\nYes !\n";
    let utf16 = format!("\u{feff}{clean}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(clean.as_bytes()).unwrap();
    let tree =
        "( (S (D The) (N café) (, ,) (S (P they) (V said) (-NONE- 0)) (V has) (N 12) (N seats)))
        ( (X (UH Yes) (. !)))";
    let files: [(&str, Vec<u8>); 6] = [
        ("clean.txt", clean.into()),
        (
            "messy one.txt",
            "\u{feff}\r\nThe\tcafe\u{301}  they said has 12 seats \r\n\r\nYes".into(),
        ),
        (
            "utf16.txt",
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "prose.txt",
            "\"The café,\" they said, \"has 12 seats.\"\nYes!".into(),
        ),
        ("packed.txt.gz", gzip.finish().unwrap()),
        ("trees.txt", tree.into()),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        assert_eq!(
            corpus(&path).unwrap(),
            "the café they said has N seats|yes",
            "{name}"
        );
    }
}

#[test]
fn a_folder_is_read_in_order_without_its_notes() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("01")).unwrap();
    for (name, text) in [
        ("02.txt", "(S (A c) (B d))"),
        ("01/a.mrg", "(S (A a) (B b))"),
        ("01/a.prd", "(S (A a b))"),
        ("01/a.mrg~", "(S (A old) (B b))"),
        ("ids.txt", "not trees"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(corpus(folder.path()).unwrap(), "a b|c d");
}

#[test]
fn bad_files_are_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    let treebank = |bytes: &[u8], skip_broken| {
        fs::write(&path, bytes).unwrap();
        let options = ReadOptions {
            skip_broken,
            ..ReadOptions::default()
        };
        Treebank::read(&[&path], &options).map_err(|error| error.to_string())
    };
    let broken = b"(S a b)\n(S (A a b)\n(S c d)\n";
    assert!(
        treebank(broken, false)
            .unwrap_err()
            .contains("input: line 2: the tree that")
    );
    let lenient = treebank(broken, true).unwrap();
    assert_eq!((lenient.trees().len(), lenient.broken()), (3, 1));
    assert!(
        treebank(b"(S a)\n(S caf\xe9)", false)
            .unwrap_err()
            .contains("line 2: the text")
    );
    assert!(
        treebank(b"just words", true)
            .unwrap_err()
            .contains("holds no trees")
    );
    assert!(treebank(b"", false).unwrap_err().contains("holds no trees"));
    fs::write(&path, "今日は晴れです。\n").unwrap();
    assert!(matches!(corpus(&path), Err(Error::NoSentences { .. })));
}

#[test]
fn text_files_in_a_folder_do_not_run_together() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("1.txt"), "a b").unwrap();
    fs::write(folder.path().join("2.txt"), "\u{feff}c d\n").unwrap();
    assert_eq!(corpus(folder.path()).unwrap(), "a b|c d");
}

#[test]
fn a_large_file_keeps_its_trees_and_line_numbers_in_any_layout() {
    for tree in ["(S (A é)\r\n  (B b))\r\n", "(S\n(A a) (B b))\n"] {
        let treebank = crate::trees(&tree.repeat(50_000));
        assert!(treebank.trees() == vec![tree.parse().unwrap(); 50_000]);
        assert_eq!(treebank.origin(49_999), "text, line 99999");
    }
}
