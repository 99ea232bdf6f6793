"""Translate words, given only each language's word vectors.

    python examples/translate_words.py en.vec es.vec house water --dictionary en-es.txt

The dictionary, of one `word translation` pair a line, only scores the result.
"""

import argparse

import cospace
from cospace import View


def main() -> None:
    parser = argparse.ArgumentParser(description="Translate words without a dictionary.")
    parser.add_argument("source", help="word vectors, most frequent word first")
    parser.add_argument("target", help="the other language's word vectors")
    parser.add_argument("words", nargs="*", help="source words to translate")
    parser.add_argument("--rows", type=int, default=10_000, help="how many words to read of each")
    parser.add_argument("--dictionary", help="known translations to score against")
    arguments = parser.parse_intermixed_args()

    top = {"row_limit": arguments.rows}
    result = cospace.align(View(arguments.source, read=top), View(arguments.target, read=top))
    print(f"Verdict: {result.verdict}.", *result.reasons, *result.advice)

    matches = result.model.match("source", "target", k=3)
    translations = dict(zip(result.ids("source") or [], matches.ids, strict=False))
    for word in arguments.words:
        found = translations.get(word, [f"(not among the first {arguments.rows} words)"])
        print(f"{word}:", ", ".join(map(str, found)))

    if arguments.dictionary:
        scores = result.model.evaluate("source", "target", pairs=arguments.dictionary)
        print(f"precision@1 {scores['precision_at']['1']:.1%} on {scores['pairs']} known pairs")


if __name__ == "__main__":
    main()
