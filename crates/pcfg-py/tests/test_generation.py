import json
from pathlib import Path

import numpy as np
import pytest

import pcfg

GRAMMARS = Path(__file__).parents[3] / "scripts/grammars"
TOKENS = [b"<pad>", b"</s>", *(bytes([b]) for b in b"()+*12 a"), b"))", b"+(", b"1+", b"2)"]
PAD, END, OPEN, CLOSE, PLUS, _, ONE = range(7)
GRAMMAR = pcfg.Grammar.load(GRAMMARS / "arithmetic.gbnf")
VOCABULARY = pcfg.Vocabulary(TOKENS, ends=[END], special=[PAD])
CONSTRAINT = pcfg.Constraint(GRAMMAR, VOCABULARY)
# Wider than the vocabulary and than its one word of mask, as models' scores often are.
WIDTH = 40


def allowed(processor, rows):
    scores = processor(np.array(rows), np.zeros((len(rows), WIDTH), np.float32))
    return [np.flatnonzero(row == 0).tolist() for row in scores]


def replayed(tokens):
    matcher = CONSTRAINT.matcher()
    try:
        for token in tokens:
            matcher.advance(token)
    except pcfg.TokenError:
        return [END]
    return matcher.allowed_tokens()


def test_rows_may_be_reordered_copied_padded_and_taken_back():
    random, processor = np.random.default_rng(0), pcfg.LogitsProcessor(CONSTRAINT)
    for _ in range(30):
        rows = [[PAD, 9], [8, 9], [8, 9], [9, 9]]
        for _ in range(15):
            masks = allowed(processor, rows)
            assert masks == [replayed(row[2:]) for row in rows]
            kept = len(rows[0]) if random.random() < 0.8 else random.integers(2, len(rows[0]) + 1)
            parents = [rows[parent][:kept] for parent in random.integers(4, size=4)]
            rows = [
                [*row, random.choice(replayed(row[2:])) if random.random() < 0.95 else PAD]
                for row in parents
            ]


def test_a_longer_conversation_is_a_new_prompt():
    processor = pcfg.LogitsProcessor(CONSTRAINT)
    for rows in [[[9]], [[9, ONE]], [[9, ONE, END, 9, 9]]]:
        masks = allowed(processor, rows)
    assert masks == [replayed([])]


def test_the_caller_is_told_of_text_that_was_cut_off():
    processor = pcfg.LogitsProcessor(CONSTRAINT)
    allowed(processor, [[9]])
    rows = [[ONE, END, PAD, PAD, PAD], [OPEN, ONE, PLUS, ONE, CLOSE], [OPEN] * 5, [ONE] * 5]
    results = processor.results(np.array([[9, *row] for row in rows]))
    assert results == [("1", True), ("(1+1)", True), ("(((((", False), ("11111", False)]


def test_every_page_is_json():
    for text in pcfg.Grammar.load(GRAMMARS / "pages.gbnf").sample(200):
        assert list(json.loads(text)) == ["title", "link"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_sample": True, "num_return_sequences": 8},
        {"num_beams": 12, "num_return_sequences": 3},
        {"num_beams": 4, "do_sample": True},
        {"prompt_lookup_num_tokens": 3},
    ],
)
def test_generate_in_transformers(settings):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    ids = {"bos_token_id": END, "eos_token_id": END, "pad_token_id": PAD}
    config = transformers.GPT2Config(vocab_size=WIDTH, n_embd=16, n_layer=1, n_head=2, **ids)
    model = transformers.GPT2LMHeadModel(config).eval()
    prompts = torch.tensor([[PAD, PAD, 9, 8], [OPEN, CLOSE, ONE, PLUS]])
    prompts = prompts[1:] if "prompt_lookup_num_tokens" in settings else prompts
    processor = pcfg.LogitsProcessor(CONSTRAINT)
    for _ in range(2):
        output = model.generate(
            prompts,
            attention_mask=prompts != PAD,
            logits_processor=[processor],
            max_new_tokens=20,
            **settings,
        )
        for row, (text, complete) in zip(output[:, 4:], processor.results(output), strict=True):
            assert text.encode() == VOCABULARY.decode(row.tolist())
            assert GRAMMAR.accepts(text) if complete else END not in row


def test_a_vocabulary_that_cannot_go_on_stops_as_incomplete():
    processor = pcfg.LogitsProcessor(
        pcfg.Constraint(pcfg.Grammar.from_gbnf('root ::= "1?"'), VOCABULARY)
    )
    assert [allowed(processor, rows) for rows in ([[9]], [[9, ONE]])] == [[[ONE]], [[END]]]
    assert processor.results(np.array([[9, ONE, END]])) == [("1", False)]
