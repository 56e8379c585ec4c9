"""Lays SQL out for reading. Templates nest, so none knows how far it will be indented."""

import re

QUOTED = r""""[^"]*"|`[^`]*`|--[^\n]*"""
CLAUSE = r"(?:WITH|SELECT|FROM|WHERE|GROUP|HAVING|WINDOW|ORDER|LIMIT|OFFSET|UNION|WHEN|ELSE)\b|, \w+ AS \("
BREAK = rf"[ \t]*\n\s*(?:(?P<closes>\)|END\b)|(?P<clause>{CLAUSE}))?"
BRACKET = r"[()]|\b(?:CASE|END)\b"


def tidy(sql: str, string: str) -> str:
    """Changes only the white space at line breaks outside quotes. `string` is the pattern of a string literal."""
    margins: list[int] = []  # of the line on which each open bracket or CASE began
    margin = 0

    def lay_out(token: re.Match[str]) -> str:
        nonlocal margin
        text = token[0]
        if text in ("(", "CASE"):
            margins.append(margin)
        elif text in (")", "END"):
            del margins[-1:]
        elif text[0].isspace():
            inner = margins[-1] + 4 if margins else 0
            margin = margins.pop() if token["closes"] and margins else inner if token["clause"] else inner + 2
            margins.extend([margin] * text.endswith("("))
            return "\n" + " " * margin + text.lstrip()
        return text

    return re.sub("|".join([string, QUOTED, BREAK, BRACKET]), lay_out, sql)
