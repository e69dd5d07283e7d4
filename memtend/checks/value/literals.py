"""Compares a value as a person wrote it with a value in code."""

import math
import re

NUMBER = r"-?\d{1,15}(?:[_,]\d{3}){0,4}(?:\.\d{1,15})?"

_NUMBER_IN_CODE = r"-?\d[\d_]{0,20}(?:\.\d{1,15})?(?:e-?\d{1,2})?"
_PRODUCT = re.compile(rf"(?<![\w.]){_NUMBER_IN_CODE}(?: ?\* ?{_NUMBER_IN_CODE}){{0,5}}")
_BOOLEANS = {"true": "true 1 yes on", "false": "false 0 no off"}

# The sizes of the units of each dimension, with the names that people give them.
_DIMENSIONS = (
    {0.001: "ms millisecond", 1: "s sec second", 60: "m min minute", 3600: "h hr hour", 86400: "d day"},
    {1: "b byte", 1000: "k kb", 1000**2: "m mb million", 1000**3: "gb"},
    {1: "b byte", 1024: "k kb kib", 1024**2: "m mb mib", 1024**3: "gb gib"},
    {1: "", 0.01: "% percent"},
)


def as_number(text: str) -> float | None:
    return float(re.sub("[_,]", "", text)) if re.fullmatch(NUMBER, text) else None


def scales(unit: str) -> set[float]:
    """What a number in that unit may be multiplied by in code, which can count in any unit of the dimension."""
    spellings = {unit.lower(), unit.lower().removesuffix("s")} - {""}
    return {1} | {
        size / other
        for dimension in _DIMENSIONS
        for size, names in dimension.items()
        if spellings & set(names.split())
        for other in dimension
    }


def appears_in(code: str, value: str, unit: str) -> bool:
    """Generously: whether a piece of code could be giving this value."""
    number = as_number(value)
    if number is None:
        spellings = _BOOLEANS.get(value.lower(), re.escape(value)).split() if " " not in value else [re.escape(value)]
        return bool(re.search(rf"(?<![\w-])(?:{'|'.join(spellings)})(?![\w-])", code, re.IGNORECASE))
    factors = scales(unit) if unit else {1, 1000, 0.001}  # seconds and milliseconds often go unsaid
    return any(math.isclose(number * factor, found) for found in _numbers(code) for factor in factors)


def _numbers(code: str) -> list[float]:
    numbers = []
    for product in _PRODUCT.findall(code):
        factors = [float(factor.replace("_", "")) for factor in product.split("*")]
        numbers += [factors[0], math.prod(factors)]
    return numbers
