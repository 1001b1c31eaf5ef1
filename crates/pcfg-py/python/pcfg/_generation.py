"""Holds a language model to a grammar. Works on torch tensors and NumPy arrays alike."""

from __future__ import annotations

from contextlib import suppress
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ._native import Constraint, Matcher, TokenError, Vocabulary, fill_masks

# NumPy takes longer to import than all the rest, and parsing has no use for it.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Scores = TypeVar("Scores")


def allocate_mask(vocabulary: Vocabulary, rows: int = 1) -> NDArray[np.int32]:
    """An array with room for the masks of `rows` matchers."""
    import numpy as np

    return np.zeros((rows, vocabulary.mask_words), dtype=np.int32)


def apply_mask(scores: Scores, mask: Any) -> Scores:
    """A copy of the scores with `-inf` for each token that the mask does not allow.

    Models often have more scores than their tokenizer has tokens; the extra ones get `-inf` too.
    """
    import numpy as np

    logits: Any = scores
    words = np.asarray(mask).astype("<u4", copy=False)
    rows, wanted = prod(words.shape[:-1]), prod(logits.shape[:-1])
    if rows != wanted:
        raise ValueError(f"the mask has {rows} rows and the scores {wanted}; give one for each")
    words = words.reshape(*logits.shape[:-1], -1)
    bits = np.unpackbits(words.view(np.uint8), axis=-1, count=logits.shape[-1], bitorder="little")
    if isinstance(logits, np.ndarray):
        logits = np.where(bits.view(np.bool_), logits, logits.dtype.type(-np.inf))
    else:
        import torch

        allowed = torch.from_numpy(bits.view(np.bool_)).to(logits.device)
        logits = torch.where(allowed, logits, -torch.inf)
    masked: Scores = logits
    return masked


class Generation(NamedTuple):
    """What a model wrote after its prompt."""

    text: str
    complete: bool
    """True if the text is in the language and was not cut off by the token limit."""


class LogitsProcessor:
    """A logits processor for `generate` in Hugging Face `transformers`.

    A row is known by its tokens and not by its place, so beams may be reordered, copied or dropped,
    and drafted tokens taken back. Input that does not follow from the last starts a new generation.
    """

    def __init__(self, constraint: Constraint) -> None:
        if not constraint.vocabulary.ends:
            raise ValueError("generation could never stop: give the vocabulary its `ends`")
        self._constraint = constraint
        self._ends = set(constraint.vocabulary.ends)
        self.reset()

    def reset(self) -> None:
        """Takes the next input as a prompt, even if it continues the last one."""
        self._prompts: set[bytes] = set()
        self._prompt_length = 0
        # The matcher for each distinct row of the last step, by the row's tokens after the prompt.
        self._matchers: dict[bytes, Matcher] = {}

    def __call__(self, input_ids: Any, scores: Scores) -> Scores:
        rows = _as_array(input_ids)
        matchers = self._follow(rows)
        if matchers is None:
            self._prompts = {row.tobytes() for row in rows}
            self._prompt_length = rows.shape[1]
            matchers = {b"": self._constraint.matcher()}
        self._matchers = matchers

        written = rows[:, self._prompt_length :]
        mask = allocate_mask(self._constraint.vocabulary, len(matchers))
        fill_masks(list(matchers.values()), mask)
        for words, matcher in zip(mask, matchers.values(), strict=True):
            # Padding follows an end, and beam search keeps impossible beams when it has too few.
            # A vocabulary without a token for every byte can also run out of ways to go on.
            if matcher.taken < written.shape[1] or not words.any():
                words[:] = 0
                for end in self._ends:
                    words.view("u4")[end // 32] |= 1 << end % 32
        places = {key: place for place, key in enumerate(matchers)}
        return apply_mask(scores, mask[[places[row.tobytes()] for row in written]])

    def results(self, sequences: Any) -> list[Generation]:
        """The text of each row that the latest `generate` returned, and whether it is complete."""
        rows = _as_array(getattr(sequences, "sequences", sequences))
        return [self._result(row) for row in rows[:, self._prompt_length :].tolist()]

    def _result(self, tokens: list[int]) -> Generation:
        matcher = self._constraint.matcher()
        with suppress(TokenError):
            for token in tokens:
                matcher.advance(token)
        text = self._constraint.vocabulary.decode(tokens[: matcher.taken])
        # `12` is a number, but if the limit fell there the model may have meant `123`.
        complete = matcher.has_ended() or (
            matcher.taken == len(tokens)
            and matcher.is_complete()
            and self._ends.issuperset(matcher.allowed_tokens())
        )
        return Generation(text.decode(errors="replace"), complete)

    def _follow(self, rows: NDArray[np.int64]) -> dict[bytes, Matcher] | None:
        """The matchers for rows that each add a token to a beginning of an earlier row."""
        start = self._prompt_length
        if rows.shape[1] <= start or any(r[:start].tobytes() not in self._prompts for r in rows):
            return None
        matchers: dict[bytes, Matcher] = {}
        inherited: set[int] = set()
        for row in rows[:, start:]:
            key, before = row.tobytes(), row[:-1].tobytes()
            if key in matchers:
                continue
            longer = (one for old, one in self._matchers.items() if old.startswith(before))
            parent = self._matchers.get(before) or next(longer, None)
            if parent is None:
                return None
            # A copy costs more as the text grows, so the first child takes the parent itself.
            matcher = matchers[key] = parent.fork() if id(parent) in inherited else parent
            inherited.add(id(parent))
            if matcher.taken >= len(row) - 1:
                matcher.rollback(matcher.taken - (len(row) - 1))
                with suppress(TokenError):
                    matcher.advance(int(row[-1]))
        return matchers


def _as_array(ids: Any) -> NDArray[np.int64]:
    import numpy as np

    return np.atleast_2d(np.asarray(ids.cpu() if hasattr(ids, "cpu") else ids, dtype=np.int64))
