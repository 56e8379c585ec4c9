"""The kinds of value that a setting may take. Each is parsed from text or from a Python value."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple

from sqlclf.errors import DataError, listed
from sqlclf.features.columns import Label, find_class


class Kind(NamedTuple):
    allowed: str
    parse: Callable[[Any], Any]  # raises ValueError or TypeError

    def __or__(self, other: "Kind") -> "Kind":
        def either(value: Any) -> Any:
            try:
                return self.parse(value)
            except (TypeError, ValueError):
                return other.parse(value)

        return Kind(f"{self.allowed}, or {other.allowed}", either)


def setting(default: Any, kind: Kind, meaning: str) -> Any:
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


def _checked(allowed: str, convert: Callable[[Any], Any], test: Callable[[Any], bool]) -> Kind:
    def parse(value: Any) -> Any:
        if not test(converted := convert(value)):
            raise ValueError(value)
        return converted

    return Kind(allowed, parse)


def choice(*options: str) -> Kind:
    return _checked(" or ".join(options), lambda value: str(value).lower(), options.__contains__)


NONE = Kind("none", lambda value: choice("none").parse(value) and None)
FLAG = Kind("true or false", lambda value: choice("true", "false").parse(value) == "true")


def whole(least: int, most: float = math.inf) -> Kind:
    limits = f"from {least} to {most:,}" if most < math.inf else f"from {least} up"
    return _checked(f"a whole number {limits}", lambda value: int(str(value)), lambda n: least <= n <= most)


def number(least: float, most: float = math.inf) -> Kind:
    limits = f"from {least} to {most}" if most < math.inf else f"from {least} up"
    return _checked(f"a number {limits}", float, lambda x: least <= x <= most and math.isfinite(x))


POSITIVE = _checked("a number above 0", float, lambda x: 0 < x < math.inf)


def several(kind: Kind) -> Kind:
    def parse(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = value.strip("()[], ").replace("x", ",").split(",")
        return [kind.parse(item) for item in (value if hasattr(value, "__iter__") else [value])]

    return _checked(f"a list of which each is {kind.allowed}", parse, bool)


def class_numbers(word: str) -> Kind:
    """A number for each class, by label or in the order of the labels; or a word that stands for some."""

    def by_label(value: Any) -> dict[str, float]:
        if isinstance(value, str):
            pairs = (item.replace("=", ":").rsplit(":", 1) for item in value.split(","))
            value = json.loads(value) if value.startswith("{") else dict(pairs)
        if not isinstance(value, Mapping):
            raise TypeError(value)
        return {str(label): POSITIVE.parse(amount) for label, amount in value.items()}

    kind = NONE | choice(word) | Kind("", by_label) | several(POSITIVE)
    return Kind(f"none, {word}, or numbers above 0 by class, as in yes:3,no:1", kind.parse)


def per_class(given: Any, classes: Sequence[Label], name: str, default: float | None = None) -> list[float]:
    """What `class_numbers` parsed, in the order of the classes."""
    if not isinstance(given, Mapping):
        if len(given) != len(classes):
            raise DataError(f"{name} lists {len(given)} numbers for the classes {listed(c.label for c in classes)}.")
        return list(given)
    by_id = {find_class(classes, label, name).id: amount for label, amount in given.items()}
    if default is None and (absent := [label.label for label in classes if label.id not in by_id]):
        raise DataError(f"{name} must name every class, and lacks {listed(absent)}.")
    return [by_id.get(label.id) or default or 0.0 for label in classes]
