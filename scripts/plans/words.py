"""Choosing and quoting the words of a test."""

import shlex
from random import Random


def pick(rng: Random, words: str) -> str:
    """Choose one of the blank-separated words; repeating a word makes it likelier."""
    return rng.choice(words.split())


def some(rng: Random, *options: tuple[float, str]) -> list[str]:
    """Keep each option with its own probability."""
    return [option for chance, option in options if rng.random() < chance]


def quote(text: str) -> str:
    """Make text one word on one line."""
    if "\n" not in text and "\t" not in text:
        return shlex.quote(text)
    escapes = {"\\": r"\\", "'": r"\'", "\n": r"\n", "\t": r"\t"}
    return f"$'{text.translate(str.maketrans(escapes))}'"


def here_string(text: str) -> str:
    """Quote text as a test's standard input."""
    return f"<<< {quote(text)}"
