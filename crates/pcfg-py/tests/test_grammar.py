import doctest
import math
import subprocess
import sys

import pytest

import pcfg

PAIRS = "S -> S S [0.25] | 'a' [0.75]"


def test_the_first_example_runs():
    assert doctest.testmod(pcfg) == (0, 3)


def test_parse_and_score():
    grammar = pcfg.Grammar.from_nltk(PAIRS)
    one_tree = math.log(0.25**2 * 0.75**3)
    assert grammar.parse("a a a").logprob == pytest.approx(one_tree)
    assert grammar.score(["a", "a", "a"]) == pytest.approx(one_tree + math.log(2))
    assert len({parse.tree for parse in grammar.kbest("a a a", 5)}) == 2
    assert (grammar.parse("a b"), grammar.kbest("", 1), grammar.score("b")) == (None, [], -math.inf)
    assert [parse and parse.tree for parse in grammar.parse_all(["a", ["b"]])] == ["(S a)", None]
    assert grammar.score_all(["a", "b"]) == [pytest.approx(math.log(0.75)), -math.inf]
    with pytest.raises(TypeError):
        grammar.parse_all("a a")
    with pytest.raises(ValueError, match="tokens"):
        grammar.parse("a " * 100_000)


def test_formats_agree(tmp_path):
    grammar = pcfg.Grammar.from_nltk(PAIRS)
    (tmp_path / "pairs.gbnf").write_text(grammar.to_gbnf(), encoding="utf-16")
    (tmp_path / "pairs.pcfg").write_text(grammar.to_nltk())
    for name in ["pairs.gbnf", "pairs.pcfg"]:
        loaded = pcfg.Grammar.load(tmp_path / name)
        assert all(map(loaded.accepts, grammar.sample(20))) and not loaded.accepts("aa")
    assert pcfg.Grammar.from_gbnf("root ::= [a-z]+").parse("hi").tree == "(root h i)"


def test_errors(tmp_path):
    with pytest.raises(pcfg.GrammarError, match="line 1, column 10: the rule x is undefined"):
        pcfg.Grammar.from_gbnf("root ::= x")
    with pytest.raises(FileNotFoundError, match="absent.gbnf"):
        pcfg.Grammar.load(tmp_path / "absent.gbnf")


def test_the_stubs_match_the_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "pcfg._native"]
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-torch.*]\nfollow_imports = skip\nignore_missing_imports = True"
    )
    subprocess.run([*command, "--mypy-config-file", "mypy.ini"], cwd=tmp_path, check=True)
