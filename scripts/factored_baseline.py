"""Times the training of a simple or rank-space PCFG in plain PyTorch, with autograd.

The networks, the recipe and the text's treatment follow `pcfg induce`. With --tn-pcfg the model is
instead the simple PCFG of a checkout of sustcsonglin/TN-PCFG, whose chart is written in Triton.
Prints {"sentences": ..., "seconds": ...}.
"""

import argparse
import importlib
import json
import random
import sys
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace

import torch
from torch import Tensor, nn

DEFAULTS = {"nonterminals": 256, "preterminals": 512, "width": 256, "rank": 128}
VOCABULARY = 10_000
MAX_LENGTH = 30
WARM_UP_STEPS = 2

Loss = Callable[[Tensor], Tensor]


def read_batches(path: Path, size: int) -> tuple[list[list[list[int]]], int]:
    """Shuffled batches, each of one length, and the number of words."""
    lines = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    common = Counter(word for line in lines for word in line).most_common(VOCABULARY)
    ids = {word: number for number, (word, _) in enumerate(common, 1)}
    by_length = defaultdict(list)
    for line in lines:
        if 2 <= len(line) <= MAX_LENGTH:
            by_length[len(line)].append([ids.get(word, 0) for word in line])
    batches = [
        group[first : first + size]
        for group in by_length.values()
        for first in range(0, len(group), size)
    ]
    random.Random(1).shuffle(batches)
    return batches, len(ids) + 1


def inside(tags: Tensor, words: Tensor, phrases: Tensor, top: Tensor) -> Tensor:
    """Each sentence's log probability, in probabilities with one scale a span."""
    length, states = tags.shape[1], len(top)
    scale = tags.detach().amax(-1, keepdim=True)
    # For each width: the weights as a left and as a right child, and their log scales.
    cells = {1: (*((tags - scale).exp() @ words).split(states, -1), scale)}
    for width in range(2, length + 1):
        count = length - width + 1
        splits = range(1, width)
        logs = torch.stack([cells[k][2][:, :count] + cells[width - k][2][:, k:] for k in splits])
        scale = logs.amax(0)
        weights = (logs - scale).exp()
        total = torch.zeros((), device=tags.device)
        for k in splits:
            left, right = cells[k][0][:, :count], cells[width - k][1][:, k:]
            total = total + left * right * weights[k - 1]
        peak = total.detach().amax(-1, keepdim=True)
        total, scale = total / peak, scale + peak.log()
        if width < length:
            cells[width] = (*(total @ phrases).split(states, -1), scale)
    return (total[:, 0] @ top).log() + scale[:, 0, 0]


def plain(kind: str, sizes: dict[str, int], vocabulary: int) -> tuple[nn.Module, Loss]:
    count, width, is_simple = sizes["nonterminals"], sizes["width"], kind == "simple"

    def deep(blocks: int) -> nn.ModuleList:
        return nn.ModuleList(nn.Linear(width, width) for _ in range(1 + 2 * blocks))

    def apply(layers: nn.ModuleList, x: Tensor) -> Tensor:
        x = layers[0](x)
        for first, second in zip(layers[1::2], layers[2::2], strict=True):
            x = x + second(first(x).relu()).relu()
        return x

    model = nn.Module()
    model.symbols = nn.Parameter(torch.empty(count + sizes["preterminals"], width))
    model.root = nn.Parameter(torch.empty(1, width))
    model.left, model.right, model.parent = (nn.Linear(width, width) for _ in range(3))
    model.lexicon, model.words = deep(3 if is_simple else 2), nn.Linear(width, vocabulary)
    if not is_simple:
        model.ranks = nn.Parameter(torch.empty(sizes["rank"], width))
        model.root_layers, model.root_output = deep(2), nn.Linear(width, count)
    for weight in model.parameters():
        if weight.dim() > 1:
            nn.init.xavier_uniform_(weight)
    if not is_simple:
        nn.init.normal_(model.symbols)

    def loss(batch: Tensor) -> Tensor:
        symbols = model.symbols
        nonterminals, preterminals = symbols[:count], symbols[count:]
        sides = [model.left(symbols).relu(), model.right(symbols).relu()]
        parents = model.parent(nonterminals).relu()
        features = apply(model.lexicon, preterminals)
        if is_simple:
            sides = [side + symbols for side in sides]
            keys, features = parents + nonterminals, features + preterminals
            top = (nonterminals @ model.root[0]).softmax(0)
        else:
            keys = model.ranks
            top = model.root_output(apply(model.root_layers, model.root[0])).softmax(0)
        children = torch.cat([side @ keys.T for side in sides], 1).softmax(0)
        phrases = children[:count]
        if not is_simple:
            ranks = (parents @ keys.T).softmax(1)
            phrases, top = ranks.T @ phrases, top @ ranks
        tags = model.words(features).log_softmax(1).T[batch]
        return -inside(tags, children[count:], phrases, top).mean()

    return model, loss


def tn_pcfg(checkout: Path, sizes: dict[str, int], vocabulary: int) -> tuple[nn.Module, Loss]:
    sys.path.insert(0, str(checkout))
    # Its chart imports a name from `turtle` and never uses it; a server has no Tk for that module.
    sys.modules["turtle"] = ModuleType("turtle")
    vars(sys.modules["turtle"])["pd"] = None
    model = importlib.import_module("parser.model.SN_PCFG").Simple_N_PCFG(
        SimpleNamespace(NT=sizes["nonterminals"], T=sizes["preterminals"], s_dim=sizes["width"]),
        SimpleNamespace(device=None, word_vocab=range(vocabulary)),
    )

    def loss(batch: Tensor) -> Tensor:
        lengths = torch.full((len(batch),), batch.shape[1], device=batch.device)
        return model.loss({"word": batch, "seq_len": lengths})

    return model, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", choices=["simple", "rank"], default="simple")
    parser.add_argument("--config", type=Path, help="sizes, as for `pcfg induce`")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--steps", type=int, default=25)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tn-pcfg", type=Path, metavar="DIR")
    args = parser.parse_args()

    torch.manual_seed(1)
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    settings = tomllib.loads(args.config.read_text(encoding="utf-8")) if args.config else {}
    sizes = DEFAULTS | settings.get("model", {})
    batches, vocabulary = read_batches(args.text, args.batch_size)
    if args.tn_pcfg:
        model, loss = tn_pcfg(args.tn_pcfg, sizes, vocabulary)
    else:
        model, loss = plain(args.model, sizes, vocabulary)
    model.to(args.device)
    adam = torch.optim.Adam(model.parameters(), lr=0.002, betas=(0.75, 0.999), fused=True)

    def step(sentences: list[list[int]]) -> None:
        adam.zero_grad()
        value = loss(torch.tensor(sentences, device=args.device))
        value.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 3.0)
        adam.step()
        if not value.isfinite():
            sys.exit("the loss is not finite")

    timed = batches[: args.steps]
    # Triton compiles a kernel for each new shape, so it sees every length before the clock starts.
    each_length = list({len(batch[0]): batch for batch in timed}.values())
    for batch in each_length if args.tn_pcfg else each_length[:WARM_UP_STEPS]:
        step(batch)
    start = time.perf_counter()
    for batch in timed:
        step(batch)
    seconds = time.perf_counter() - start
    print(json.dumps({"sentences": sum(map(len, timed)), "seconds": seconds}))


if __name__ == "__main__":
    main()
