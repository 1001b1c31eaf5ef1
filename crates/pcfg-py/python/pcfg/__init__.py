"""Context-free grammars: exact parsing, and exact token masks for language models.

>>> import pcfg
>>> grammar = pcfg.Grammar.from_nltk("S -> S S [0.25] | 'a' [0.75]")
>>> grammar.parse("a a").tree
'(S (S a) (S a))'
"""

from ._generation import Generation, LogitsProcessor, allocate_mask, apply_mask
from ._native import (
    Constraint,
    Grammar,
    GrammarError,
    Matcher,
    Parse,
    TokenError,
    Vocabulary,
    __version__,
    fill_masks,
)

__all__ = [
    "Constraint",
    "Generation",
    "Grammar",
    "GrammarError",
    "LogitsProcessor",
    "Matcher",
    "Parse",
    "TokenError",
    "Vocabulary",
    "__version__",
    "allocate_mask",
    "apply_mask",
    "fill_masks",
]
