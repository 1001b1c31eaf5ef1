//! Snapshots of the help and of error messages. After a change that is meant, run the tests with
//! `INSTA_UPDATE=always`, and read the difference in `snapshots/`.

use crate::Folder;

#[test]
fn help() {
    let folder = Folder::with(&[]);
    let mut all = folder.ok("--help", "");
    let listed = all.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let commands: Vec<String> = names
        .filter(|name| *name != "help")
        .map(String::from)
        .collect();
    assert!(commands.len() > 10);
    for command in commands {
        all += &format!(
            "\n$ pcfg {command} -h\n{}",
            folder.ok(&format!("{command} -h"), "")
        );
    }
    insta::assert_snapshot!(all);
}

/// What each of `lines` prints as it is refused.
fn refusals(folder: &Folder, lines: &str) -> String {
    let shown = |line: &str| format!("$ pcfg {line}\n{}\n", folder.error(line, "a b\n"));
    lines.lines().map(str::trim).map(shown).collect()
}

#[test]
fn errors() {
    let folder = Folder::with(&[
        ("g.pcfg", "S -> 'a' 'b' [1.0]\n"),
        ("sums.pcfg", "S -> 'a' [0.5] | 'b' [0.2]\n"),
        ("quote.cfg", "S -> A\nA -> 'a\n"),
        ("cycle.cfg", "S -> S\n"),
        ("undefined.gbnf", "root ::= \"a\" rest\n"),
        ("range.gbnf", "root ::= [z-a]\n"),
        ("gold.mrg", "(S (N a) (V b))\n(S (N c) (V d))\n"),
        ("short.mrg", "(S (N a) (V b))\n"),
        ("other.mrg", "(S (N a) (V b))\n(S (N x) (V y))\n"),
        ("open.mrg", "(S (N a) (V b))\n(S (N c) (V d)\n"),
        ("text.txt", "a b\n"),
    ]);
    let lines = "prase g.pcfg
        parse
        parse missing.pcfg
        parse g.pcfg text.txt
        parse g.pcfg --threads 0
        parse g.pcfg --encoding klingon
        parse g.pcfg --kbest 2 --decode mbr
        score sums.pcfg
        convert quote.cfg
        sample cycle.cfg
        sample g.pcfg --given a
        check undefined.gbnf
        check range.gbnf
        eval gold.mrg short.mrg
        eval gold.mrg other.mrg
        extract open.mrg -o out.pcfg
        sentences text.txt
        export g.pcfg
        export missing --prune 2
        inspect missing
        draw gold.mrg --chart
        draw gold.mrg --only 3
        draw gold.mrg -o trees.png";
    insta::assert_snapshot!(refusals(&folder, lines));
}

#[test]
#[cfg(feature = "neural")]
fn errors_with_models() {
    let folder = crate::models::workshop(20, "max_steps = 1");
    folder.ok(
        "induce train.txt --config tiny.toml --model neural --out neural",
        "",
    );
    folder.ok("induce train.txt --config tiny.toml --out compound", "");
    std::fs::write(folder.path("words.txt"), "one\nword\n").unwrap();
    let lines = "induce train.txt --config tiny.toml --out neural
        induce words.txt --out new
        induce train.txt --out new --batch-size 0
        parse .
        parse neural --kbest 2
        score neural --count
        export neural --given a
        export compound --given dog
        sample neural --max-depth 1
        inspect neural train.txt --z-table z.tsv
        inspect compound words.txt
        inspect compound --html gold.mrg
        draw neural --gold gold.mrg";
    insta::assert_snapshot!(refusals(&folder, lines));
}
