"""A language model writes nested JSON: each page has a title, and links to a page or to null."""

import json

from generate import arguments, load_grammar, sample, valid_texts

TASK = "Answer in JSON. A page has a title and a link, which is another page or null."
SHOTS = [
    (
        "A page on the Moon that links to one on tides.",
        '{"title":"Moon","link":{"title":"Tides","link":null}}',
    ),
]
REQUEST = "A page on France that links to one on Paris, which links to one on the Louvre."


def main() -> None:
    args = arguments(__doc__, REQUEST, tokens=64)
    grammar = load_grammar("pages.gbnf")
    for text in valid_texts(sample(args, grammar, TASK, SHOTS), grammar):
        page, titles = json.loads(text), []
        while page is not None:
            titles.append(repr(page["title"]))
            page = page["link"]
        print(" -> ".join(titles))


if __name__ == "__main__":
    main()
