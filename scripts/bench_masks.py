"""Times token masks beside llguidance and XGrammar; `cargo xtask bench masks` runs it.

Every engine is called from Python on the same tokens, on one thread. A step is filling the mask and
taking the token. Each round compiles the grammar afresh, so the first masks are counted.
"""

import argparse
import base64
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import pcfg

# How each vocabulary's tokenizer splits text before it merges bytes.
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LEAD, CLITIC = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
VOCABULARIES = {
    "gpt2": (
        "r50k_base",
        r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    ),
    "o200k": (
        "o200k_base",
        rf"{LEAD}{UPPER}*{LOWER}+{CLITIC}|{LEAD}{UPPER}+{LOWER}*{CLITIC}|\p{{N}}{{1,3}}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ),
}
CASES = {
    "json": "gbnf/llamacpp_json.gbnf",
    "c": "gbnf/llamacpp_c.gbnf",
    "expr": "masks/expr.gbnf",
    "arith": "gbnf/llamacpp_arithmetic.gbnf",
}
COLUMNS = [
    "Tokens",
    "Mean, µs",
    "p99, µs",
    "Warm, µs",
    "Compile and first mask, ms",
    "llguidance mean",
    "Ratio",
    "XGrammar mean",
]
SAMPLED_TOKENS = 400
# XGrammar can take many seconds a document, so it is stopped after this long and timed once.
XGRAMMAR_SECONDS = 1.0

# Fills the mask and takes a token; False if the token is refused.
Step = Callable[[int], bool]
# From a grammar's text to a function that starts a document.
Engine = Callable[[str], Callable[[], Step]]


def ours(tokens: list[bytes]) -> Engine:
    vocabulary = pcfg.Vocabulary(tokens, ends=[len(tokens) - 1])
    mask = pcfg.allocate_mask(vocabulary)

    def compile_grammar(text: str) -> Callable[[], Step]:
        constraint = pcfg.Constraint(pcfg.Grammar.from_gbnf(text), vocabulary)

        def start() -> Step:
            matcher = constraint.matcher()

            def step(token: int) -> bool:
                matcher.fill_mask(mask)
                matcher.advance(token)
                return True

            return step

        return start

    return compile_grammar


def llguidance_engine(encoding: Any) -> Engine:
    import llguidance
    import llguidance.tiktoken

    tokenizer = llguidance.tiktoken.lltokenizer_from_encoding(encoding)
    mask = np.zeros((encoding.n_vocab + 31) // 32, dtype=np.int32)

    def compile_grammar(text: str) -> Callable[[], Step]:
        grammar = llguidance.grammar_from("gbnf", text)
        matcher = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
        address, size = mask.ctypes.data, mask.nbytes

        def step(token: int) -> bool:
            matcher.unsafe_compute_mask_ptr(address, size)
            return bool(matcher.consume_token(token))

        def start() -> Step:
            matcher.reset()
            return step

        return start

    return compile_grammar


def xgrammar_engine(tokens: list[bytes]) -> Engine:
    import xgrammar

    info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[len(tokens) - 1])
    mask = xgrammar.allocate_token_bitmask(1, len(tokens))

    def compile_grammar(text: str) -> Callable[[], Step]:
        compiler = xgrammar.GrammarCompiler(info, max_threads=1, cache_enabled=False)
        # It cannot read an empty first alternative.
        compiled = compiler.compile_grammar(text.replace("::= |", '::= "" |'))

        def start() -> Step:
            matcher = xgrammar.GrammarMatcher(compiled)

            def step(token: int) -> bool:
                matcher.fill_next_token_bitmask(mask)
                return bool(matcher.accept_token(token))

            return step

        return start

    return compile_grammar


@dataclass
class Timing:
    """Microseconds."""

    mean: float
    p99: float
    first: float
    warm: float


def walk(start: Callable[[], Step], documents: list[list[int]], seconds: float) -> list[float]:
    times = []
    clock = time.perf_counter_ns
    deadline = clock() + seconds * 1e9
    for document in documents:
        step = start()
        for token in document:
            before = clock()
            is_taken = step(token)
            after = clock()
            if not is_taken:
                raise ValueError("a valid token is refused")
            times.append((after - before) / 1e3)
            if after > deadline:
                return times
    return times


def measure(
    engine: Engine, grammar: str, documents: list[list[int]], rounds: int, seconds: float = 1e9
) -> Timing | None:
    """The medians over the rounds, or None if the engine refuses the grammar or a document."""
    results = []
    for _ in range(rounds):
        try:
            before = time.perf_counter()
            start = engine(grammar)
            compiling = (time.perf_counter() - before) * 1e6
            cold = walk(start, documents, seconds)
            warm = walk(start, documents, seconds) if rounds > 1 else cold
        except (ValueError, RuntimeError):
            return None
        results.append((np.mean(cold), np.percentile(cold, 99), compiling + cold[0], np.mean(warm)))
    return Timing(*np.median(np.array(results), axis=0))


def sampled_cases(folder: Path) -> dict[str, tuple[str, list[str]]]:
    cases = {}
    for path in sorted(folder.glob("gbnf/*.gbnf")):
        try:
            grammar = pcfg.Grammar.load(path)
        except pcfg.GrammarError:
            continue
        if f"gbnf/{path.name}" not in CASES.values():
            cases[path.stem] = (path.read_text("utf-8"), grammar.sample(SAMPLED_TOKENS, seed=1))
    return cases


def quotations() -> list[str]:
    """Strings of 20 to 200 characters."""
    prose = "A grammar describes a language, and a mask keeps a model inside it. " * 3
    return [f'"{prose[:length]}"' for length in range(200, 10, -10)]


def first_tokens(documents: list[list[int]], count: int) -> list[list[int]]:
    kept = []
    for document in documents:
        kept.append(document[:count])
        count -= len(kept[-1])
    return [document for document in kept if document]


def report(args: argparse.Namespace, name: str) -> None:
    import tiktoken

    file, pattern = VOCABULARIES[name]
    lines = (args.assets / f"{file}.tiktoken").read_text().splitlines()
    tokens = [base64.b64decode(line.split()[0]) for line in lines]
    encoding = tiktoken.Encoding(
        name,
        pat_str=pattern,
        mergeable_ranks={token: rank for rank, token in enumerate(tokens)},
        special_tokens={"<|endoftext|>": len(tokens)},
    )
    tokens.append(b"<|endoftext|>")
    engine = ours(tokens)
    llguidance = llguidance_engine(encoding) if "llguidance" in args.peers else None
    xgrammar = xgrammar_engine(tokens) if "xgrammar" in args.peers else None

    def read(path: str) -> str:
        return str((args.cases / path).read_text("utf-8"))

    given = {case: (read(path), [read(f"masks/{case}.txt")]) for case, path in CASES.items()}
    strings = {
        f"string{repeat}": (rf'root ::= "\"" [^"]{repeat} "\""', quotations())
        for repeat in ["*", "{10,200}"]
    }
    for kind in args.documents:
        print(f"\n| {name}, {kind} | {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|---|")
        ratios = []
        cases = {"given": given, "strings": strings}.get(kind) or sampled_cases(args.cases)
        for case, (grammar, texts) in cases.items():
            documents = [encoding.encode_ordinary(text) for text in texts]
            if kind != "given":
                documents = first_tokens(documents, SAMPLED_TOKENS)
            own = measure(engine, grammar, documents, args.rounds)
            assert own is not None, f"pcfg refuses {case}"
            peers = ["-", "-", "-"]
            if llguidance and kind != "strings":
                peer = measure(llguidance, grammar, documents, args.rounds)
                peers[0] = f"{peer.mean:.1f}" if peer else "refuses"
                if peer:
                    ratios.append(peer.mean / own.mean)
                    peers[1] = f"{ratios[-1]:.1f}"
            if xgrammar and kind == "given":
                peer = measure(xgrammar, grammar, documents, 1, XGRAMMAR_SECONDS)
                peers[2] = f"{peer.mean:.0f}" if peer else "refuses"
            figures = f"{own.mean:.2f} | {own.p99:.0f} | {own.warm:.2f} | {own.first / 1e3:.2f}"
            count = sum(map(len, documents))
            print(f"| {case} | {count} | {figures} | {' | '.join(peers)} |", flush=True)
        if ratios:
            print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder that holds masks/ and gbnf/")
    parser.add_argument("assets", type=Path, help="a folder of .tiktoken files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--vocabularies", nargs="+", choices=VOCABULARIES, default=VOCABULARIES)
    for option, choices in [
        ("peers", ["llguidance", "xgrammar"]),
        ("documents", ["given", "sampled", "strings"]),
    ]:
        parser.add_argument(f"--{option}", nargs="*", choices=choices, default=choices)
    args = parser.parse_args()
    for peer in [peer for peer in args.peers if not importlib.util.find_spec(peer)]:
        print(f"{peer} is not installed, so its column is empty")
        args.peers = [other for other in args.peers if other != peer]
    for name in args.vocabularies:
        report(args, name)


if __name__ == "__main__":
    main()
