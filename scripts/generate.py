"""What the two examples share: sampling from a chat model, with a grammar or without."""

import argparse
from pathlib import Path

import pcfg

# Worked examples for the model, as (request, answer).
Shots = list[tuple[str, str]]


def arguments(description: str | None, request: str, tokens: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("request", nargs="?", default=request)
    parser.add_argument("-n", type=int, default=1, help="how many answers to sample")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--max-tokens", type=int, default=tokens)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unconstrained", action="store_true", help="sample with no grammar")
    return parser.parse_args()


def load_grammar(name: str) -> pcfg.Grammar:
    return pcfg.Grammar.load(Path(__file__).parent / "grammars" / name)


def sample(
    args: argparse.Namespace, grammar: pcfg.Grammar, task: str, shots: Shots
) -> list[pcfg.Generation]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    chat = [{"role": "system", "content": task}]
    for request, answer in shots:
        chat += [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]
    chat.append({"role": "user", "content": args.request})
    prompt = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )["input_ids"]

    # All answers share the prompt, so the model reads it once.
    cache = DynamicCache()
    with torch.no_grad():
        model(prompt[:, :-1], cache=cache)
    cache.batch_repeat_interleave(args.n)
    prompts = prompt.repeat(args.n, 1)

    vocabulary = pcfg.Vocabulary.from_tokenizer(tokenizer)
    processor = pcfg.LogitsProcessor(pcfg.Constraint(grammar, vocabulary))
    torch.manual_seed(args.seed)
    output = model.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        cache=cache,
        logits_processor=[] if args.unconstrained else [processor],
        do_sample=True,
        max_new_tokens=args.max_tokens,
    )
    if not args.unconstrained:
        return processor.results(output)
    return [
        pcfg.Generation(
            tokenizer.decode(row, skip_special_tokens=True), tokenizer.eos_token_id in row
        )
        for row in output[:, prompt.shape[1] :].tolist()
    ]


def valid_texts(generations: list[pcfg.Generation], grammar: pcfg.Grammar) -> list[str]:
    """Reports what went wrong, and returns the finished texts that are in the language."""
    valid = []
    for text, complete in generations:
        if not complete:
            print(f"cut off by the token limit: {text!r}")
        elif not grammar.accepts(text):
            print(f"not in the language: {text!r}")
        else:
            valid.append(text)
    finished = sum(generation.complete for generation in generations)
    print(
        f"{finished} of {len(generations)} finished, and {len(valid)} of those are in the language"
    )
    return valid
