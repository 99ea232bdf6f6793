"""Keeps users' text from running as a formula when a spreadsheet opens it."""

import re

# Apostrophes that the text already had are guarded too, so that the guard can be undone.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")


def guard_formula(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
