import copy
import json
import threading
import time

import numpy as np
import pytest

import pcfg

VOCABULARY = pcfg.Vocabulary([b"(", b")", b"x", b"x)", b"<s>", b"</s>"], ends=[5], special=[4])
NESTED = pcfg.Constraint(pcfg.Grammar.from_gbnf('root ::= "x" | "(" root ")"'), VOCABULARY)


def test_a_matcher_from_start_to_end():
    matcher = NESTED.matcher()
    matcher.advance(np.int64(0))
    fork = copy.deepcopy(matcher)
    with pytest.raises(pcfg.TokenError):
        matcher.advance(1)
    matcher.advance(2)
    assert (matcher.forced_bytes(), matcher.is_complete()) == (b")", False)
    matcher.advance(1)
    assert (matcher.allowed_tokens(), matcher.is_complete()) == ([5], True)
    matcher.advance(5)
    assert matcher.has_ended() and matcher.taken == 4
    matcher.rollback(3)
    assert matcher.allowed_tokens() == fork.allowed_tokens() == [0, 2, 3]


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_masks_are_filled_in_place(library):
    arrays = pytest.importorskip(library)
    mask = arrays.full((3, 2), -1, dtype=arrays.int32)
    inside = NESTED.matcher()
    inside.advance(0)
    inside.fill_mask(mask, row=2)
    assert mask.tolist() == [[-1, -1], [-1, -1], [0b1101, 0]]
    pcfg.fill_masks([NESTED.matcher(), inside], mask)
    assert mask.tolist() == [[0b101, 0], [0b1101, 0], [0b1101, 0]]
    scores = pcfg.apply_mask(arrays.zeros(70, dtype=arrays.float16), mask[0])
    assert scores.dtype == arrays.float16
    assert [token for token, score in enumerate(scores.tolist()) if score == 0] == [0, 2]


def test_a_mask_for_another_number_of_rows_is_refused():
    with pytest.raises(ValueError, match="4 rows and the scores 2"):
        pcfg.apply_mask(np.zeros((2, 32)), np.zeros((4, 1), np.int32))


def test_unusable_masks_are_refused():
    matcher, mask = NESTED.matcher(), np.zeros((2, 4), np.int32)
    frozen = np.broadcast_to(mask, (2, 4))
    for bad in [
        [0],
        mask.astype("f4"),
        mask.astype("i8"),
        mask.astype(">i4"),
        mask[:, ::2],
        frozen,
    ]:
        with pytest.raises(TypeError, match="allocate_mask"):
            matcher.fill_mask(bad)
    with pytest.raises(ValueError, match="2 rows"):
        matcher.fill_mask(mask, 2)
    with pytest.raises(ValueError, match="twice"):
        pcfg.fill_masks([matcher, matcher], mask)


def test_a_tokenizer_file(tmp_path):
    added = [{"id": 2, "content": "</s>", "special": True}]
    file = {"model": {"vocab": {"Ġa": 0, "Ċ": 1}}, "decoder": {"type": "ByteLevel"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps({**file, "added_tokens": added}))
    vocabulary = pcfg.Vocabulary.load(tmp_path / "tokenizer.json")
    assert (len(vocabulary), vocabulary.ends, vocabulary.decode([0, 1, 2])) == (3, [2], b" a\n")


def test_other_threads_run_while_it_works():
    grammar = pcfg.Grammar.from_gbnf('root ::= "a"*')
    worker = threading.Thread(target=grammar.accepts, args=["a" * 30_000_000])
    worker.start()
    turns = 0
    while worker.is_alive():
        turns += 1
        time.sleep(0)
    # Had the call kept the GIL, this thread would have had a turn before it and one after.
    assert turns > 5
