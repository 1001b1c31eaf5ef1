"""Checks and times training on a GPU, and prints Markdown tables.

    cargo xtask setup --cuda && cargo xtask corpora
    python3 scripts/gpu_checks.py --tn-pcfg /path/to/TN-PCFG

1. The gradient and chart tests, which use the first GPU, and short runs on both devices.
2. Each model's training speed.
3. The simple PCFG at the paper's size, beside TN-PCFG's Triton code, in float32 and in TF32.

Only --tn-pcfg needs `torch` and `triton` in this Python. Memory is read from `nvidia-smi`, so
nothing else may use the GPU. `--device cpu` tries the script itself on a machine with none.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KINDS = ["scalar", "neural", "compound", "simple", "rank"]
PARTS = ["agreement", "speed", "large"]
# Relative. Training lets rounding errors grow, so it is compared after a few steps only.
TOLERANCE = 1e-3
COMPARED_STEPS = 3
VALIDATION_LINES = 50
TF32 = "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"


@dataclass
class Checks:
    pcfg: Path
    text: Path
    device: str
    steps: int
    scratch: Path

    def megabytes(self, process: int | None) -> float:
        """What is in use on the GPU, or else the process's peak resident size."""
        if self.device == "cpu":
            try:
                status = Path(f"/proc/{process}/status").read_text()
                return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
            except (OSError, IndexError):
                return 0.0
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", f"--id={gpu}"]
        return float(subprocess.check_output(["nvidia-smi", *query])) * 2**20 / 1e6

    def run(self, *command: object) -> tuple[list[Any], float]:
        """A command's JSON lines and its peak memory."""
        before = peak = self.megabytes(None)
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen([str(part) for part in command], stdout=output)
            while process.poll() is None:
                peak = max(peak, self.megabytes(process.pid))
                time.sleep(0.1)
            if process.returncode != 0:
                sys.exit(f"failed: {process.args!r}")
            output.seek(0)
            return [json.loads(line) for line in output], peak - before

    def train(self, device: str, steps: int, *options: object) -> tuple[list[Any], float]:
        """The run's metrics and peak memory. It leaves its model in `scratch / device`."""
        out = self.scratch / device
        _, megabytes = self.run(
            *(self.pcfg, "induce", self.text, "--valid", self.scratch / "valid.txt", "--quiet"),
            *("--out", out, "--overwrite", "--device", device, "--max-steps", steps, *options),
        )
        lines = (out / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines], megabytes

    def speed(self, *options: object) -> tuple[float, float]:
        """Sentences a second and peak memory. Taking off a shorter run removes the warm-up."""
        warm_up = max(1, self.steps // 10)
        short, _ = self.train(self.device, warm_up, *options)
        long, megabytes = self.train(self.device, warm_up + self.steps, *options)
        sentences, seconds = (
            sum(line[key] for line in long) - sum(line[key] for line in short)
            for key in ["sentences", "train_seconds"]
        )
        return sentences / seconds, megabytes

    def agreement(self) -> bool:
        table("Model", "Perplexity, relative difference", "Log probabilities", "Same trees")
        agrees, devices = True, ["cpu", self.device]
        for kind in KINDS:
            runs = [self.train(device, COMPARED_STEPS, "--model", kind)[0] for device in devices]
            trained = abs(runs[1][-1]["valid_perplexity"] / runs[0][-1]["valid_perplexity"] - 1)
            parse = [self.pcfg, "parse", self.scratch / "cpu", "-i", self.scratch / "valid.txt"]
            parse += ["--decode", "mbr", "--format", "jsonl", "--quiet", "--device"]
            pairs = list(zip(*(self.run(*parse, device)[0] for device in devices), strict=True))
            scored = max(abs(b["logprob"] / a["logprob"] - 1) for a, b in pairs if a["logprob"])
            # A barely trained model has near ties, so a few trees may differ.
            same = sum(a["tree"] == b["tree"] for a, b in pairs)
            row(kind, f"{trained:.1e}", f"{scored:.1e}", f"{same} of {len(pairs)}")
            agrees &= trained < TOLERANCE and scored < TOLERANCE
        return agrees

    def speeds(self) -> None:
        table("Model, default settings", "Sentences/s", "Peak MB")
        for kind in KINDS:
            row(kind, *(f"{value:.0f}" for value in self.speed("--model", kind)))

    def large(self, nonterminals: int, width: int, checkout: Path | None) -> None:
        config = self.scratch / "large.toml"
        config.write_text(
            f"[model]\nkind = 'simple'\nnonterminals = {nonterminals}\n"
            f"preterminals = {2 * nonterminals}\nwidth = {width}\n"
        )
        table(f"Simple, N = {nonterminals}", "Sentences/s", "Peak MB", "Ours over theirs")
        for products, allowed in [("float32", "0"), ("TF32", "1")]:
            os.environ[TF32] = allowed
            speed, megabytes = self.speed("--config", config)
            row(f"pcfg, {products}", f"{speed:.1f}", f"{megabytes:.0f}", "")
            if checkout:
                [line], memory = self.run(
                    *(sys.executable, ROOT / "scripts/factored_baseline.py", self.text),
                    *("--tn-pcfg", checkout, "--config", config),
                    *("--device", self.device, "--steps", self.steps),
                )
                theirs = line["sentences"] / line["seconds"]
                ratios = f"{speed / theirs:.2f} in speed, {megabytes / memory:.2f} in memory"
                row(f"TN-PCFG, {products}", f"{theirs:.1f}", f"{memory:.0f}", ratios)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def table(*header: str) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tn-pcfg", type=Path, metavar="DIR", help="a checkout to compare with")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--text", type=Path, default=ROOT / "data/wsj-open/train.txt")
    parser.add_argument("--steps", type=int, default=300, help="to time in each run")
    parser.add_argument("--nonterminals", type=int, default=4096, help="of the large model")
    parser.add_argument("--width", type=int, default=512, help="of the large model")
    parser.add_argument("--pcfg", type=Path, help="a binary to use: no build, and no Rust tests")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    args = parser.parse_args()
    if not args.text.exists():
        parser.error(f"{args.text} is missing; run `cargo xtask corpora`, or give --text")

    os.environ[TF32] = "0"
    if not args.pcfg:
        for cargo in ["build --release -p pcfg-cli", "test --release -p neural --lib"]:
            subprocess.run(["cargo", *cargo.split()], cwd=ROOT, stdout=sys.stderr, check=True)
        args.pcfg = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/pcfg"
    with tempfile.TemporaryDirectory() as scratch, args.text.open("rb") as text:
        checks = Checks(args.pcfg, args.text, args.device, args.steps, Path(scratch))
        Path(scratch, "valid.txt").write_bytes(b"".join(islice(text, VALIDATION_LINES)))
        if "agreement" in args.only and not checks.agreement():
            sys.exit(f"the devices differ by more than {TOLERANCE}")
        if "speed" in args.only:
            checks.speeds()
        if "large" in args.only:
            checks.large(args.nonterminals, args.width, args.tn_pcfg)


if __name__ == "__main__":
    main()
