"""A language model turns a word problem into an expression, and ordinary code evaluates it."""

import operator
import re
from collections.abc import Callable
from fractions import Fraction

from generate import arguments, load_grammar, sample, valid_texts

TASK = "Write the word problem as one arithmetic expression. Bracket every operation."
SHOTS = [
    ("Mia has 8 pens and loses 3. How many are left?", "(8-3)"),
    ("Tom has 4 eggs and buys 2 boxes of 6 eggs. How many has he now?", "(4+(2*6))"),
]
PROBLEM = "Ann has 3 apples and buys 5 bags of 2 apples. How many has she now?"
OPERATIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


def evaluate(expression: str) -> Fraction:
    """The value of a text of the grammar, in which each `)` closes exactly one operation."""
    values: list[Fraction] = []
    operations: list[str] = []
    for piece in re.findall(r"\d+|[-+*/)]", expression):
        if piece == ")":
            right = values.pop()
            values.append(OPERATIONS[operations.pop()](values.pop(), right))
        elif piece in OPERATIONS:
            operations.append(piece)
        else:
            values.append(Fraction(piece))
    return values[0]


def main() -> None:
    args = arguments(__doc__, PROBLEM, tokens=32)
    grammar = load_grammar("arithmetic.gbnf")
    for expression in valid_texts(sample(args, grammar, TASK, SHOTS), grammar):
        try:
            print(f"{expression} = {evaluate(expression)}")
        except ZeroDivisionError:
            print(f"{expression} divides by zero")


if __name__ == "__main__":
    main()
