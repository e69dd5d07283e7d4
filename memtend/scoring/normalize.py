"""Rewrites an answer into one plain form, in such a way that offsets into it still hold."""

import re
import unicodedata
from collections.abc import Sequence

_LOOK_ALIKES = dict.fromkeys("‐‑‒–−﹣", "-") | dict.fromkeys("’‘ʼ´", "'") | dict.fromkeys("“”„«»「」『』", '"')
_LOOK_ALIKES |= {"、": ",", "،": ",", "؟": "?", "।": "。", "ς": "σ", "\r": "\n", "\u2028": "\n"}
_ACCENT = re.compile("[\u0300-\u036f]")
_COLOUR = r"\x1b\[[0-?]{0,40}[@-~]"
_LETTER = re.compile(_COLOUR + "|.[\\u0300-\\u036f\\u1160-\\u11ff\\u3099\\u309a]{0,4}", re.DOTALL)
_THINK_BLOCK = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_THINK_END = re.compile(r"</think>", re.IGNORECASE)
_HTML_TAG = re.compile(r"</?(?:b|i|u|em|strong|code|span|p|ul|ol|li|br) ?/?>", re.IGNORECASE)


def flatten(text: str) -> str:
    """Return the text in lower case, with no accents, and one form of each digit, dash and quote."""
    return text.translate(_FLATTENED)


def spelling(word: str) -> str:
    """Return one spelling for a flattened word, where that takes a change of length: ß, ligatures, loose accents."""
    if word.isascii():
        return word
    printed = "".join(character for character in word if unicodedata.category(character) != "Cf")
    return flatten(unicodedata.normalize("NFKC", _ACCENT.sub("", printed)).casefold())


def composed(text: str) -> tuple[str, Sequence[int]]:
    """Join loose accents to their letters and drop terminal codes. Return that text, and each offset's old place."""
    if unicodedata.is_normalized("NFC", text) and "\x1b" not in text:
        return text, range(len(text) + 1)
    printed = (letter for letter in _LETTER.finditer(text) if not letter[0].startswith("\x1b"))
    letters = [(letter.start(), unicodedata.normalize("NFC", letter[0])) for letter in printed]
    origins = []
    for start, letter in letters:
        origins += [start] * len(letter)
    return "".join(letter for _, letter in letters), [*origins, len(text)]


def visible(answer: str) -> str:
    """Return the answer with its reasoning and its HTML tags blanked out."""
    for_people = _without_reasoning(answer).replace("\r\n", " \n").replace("\r", "\n")
    return _HTML_TAG.sub(_blank_tag, for_people)


class _Flattened(dict[int, str]):
    """A table for `str.translate` that fills itself as characters are met."""

    def __missing__(self, point: int) -> str:
        self[point] = _flatten_character(chr(point))
        return self[point]


_FLATTENED = _Flattened()


def _flatten_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", character).lower()))
    return plain if len(plain) == 1 else character


def _without_reasoning(answer: str) -> str:
    text = _THINK_BLOCK.sub(lambda block: "\n" * len(block[0]), answer)
    # A lone closing tag is left when the chat template opened the block in the prompt.
    start = max((tag.end() for tag in _THINK_END.finditer(text)), default=0)
    return "\n" * start + text[start:]


def _blank_tag(tag: re.Match[str]) -> str:
    name = tag[0].lower()
    if name == "<li>":
        return "\n-  "
    ends_line = name.startswith(("<br", "</p", "</li"))
    return ("\n" if ends_line else "").ljust(len(name))
