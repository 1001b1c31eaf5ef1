#!/usr/bin/env python3
"""Runs the PyTorch baseline on the weights of one of our steps, and compares loss and gradients.

    compare_gradients.py torch_baseline.py STEP.safetensors

The ignored test in crates/neural/src/network/tests/baseline.rs writes the step and calls this.
"""

import json
import runpy
import sys
from unittest import mock

import torch
from safetensors import safe_open

TOLERANCE = 1e-4
# At the first weights the root's gradient is a tiny difference of numbers near 1 / 30, so errors
# are measured against at least this norm.
SMALLEST_NORM = 0.01


def our_names(compound: bool) -> dict[str, list[str]]:
    """For each of the baseline's parameters, ours that make it up when joined side by side."""
    names: dict[str, list[str]] = {}

    def linear(theirs: str, ours: str, joint: bool = False) -> None:
        latent = [f"{ours}.latent_weight"] if joint and compound else []
        names[f"{theirs}.weight"] = [f"{ours}.weight", *latent]
        names[f"{theirs}.bias"] = [f"{ours}.bias"]

    for index, head in [(0, "root"), (2, "words")]:
        names[f"symbols.{index}"] = [f"{head}.input.symbols"]
        linear(f"heads.{index}.0", f"{head}.input", joint=True)
        for block, layer in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            linear(f"heads.{index}.{block + 1}.body.{2 * layer}", f"{head}.residual{block}.{layer}")
        linear(f"heads.{index}.3", f"{head}.output")
    names["symbols.1"] = ["rules.symbols"]
    linear("heads.1", "rules", joint=True)
    names["embed.weight"] = ["encoder.embedding"]
    linear("posterior", "encoder.posterior")
    for suffix, side in [("", "forward"), ("_reverse", "backward")]:
        for short, part in [("ih", "input"), ("hh", "hidden")]:
            for kind in ["weight", "bias"]:
                names[f"read.{kind}_{short}_l0{suffix}"] = [f"encoder.{side}.{part}_{kind}"]
    return names


def main() -> None:
    baseline = runpy.run_path(sys.argv[1])
    with safe_open(sys.argv[2], "pt") as file:
        step = json.loads(file.metadata()["pcfg"])["note"]
        ours = {name: file.get_tensor(name) for name in list(file.keys())}
    tokens = torch.tensor(step["sentences"])
    noise = torch.tensor(step["noise"]).view(len(tokens), len(step["noise"]) // len(tokens))
    names = our_names(compound=noise.numel() > 0)

    def joined(name: str, prefix: str = "") -> torch.Tensor:
        return torch.cat([ours[prefix + part] for part in names[name]], -1)

    model = baseline["Grammar"](len(ours["words.output.bias"]), noise.shape[1]).double()
    model.load_state_dict({name: joined(name) for name in model.state_dict()})
    with mock.patch("torch.randn_like", return_value=noise.double()):
        loss = model(tokens).mean()
    loss.backward()

    errors = {
        name: float((joined(name, "gradient.") - weight.grad).norm())
        / max(float(weight.grad.norm()), SMALLEST_NORM)
        for name, weight in model.named_parameters()
    }
    worst = max(errors, key=lambda name: errors[name])
    errors["loss"] = abs(step["loss"] / loss.item() - 1)
    print(
        f"relative error: loss {errors['loss']:.1e}, worst gradient {errors[worst]:.1e} ({worst})"
    )
    sys.exit(not all(error < TOLERANCE for error in errors.values()))


if __name__ == "__main__":
    main()
