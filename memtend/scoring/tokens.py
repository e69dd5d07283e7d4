"""Turns text into tokens that compare equal however a word, number, time or date was spelt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from memtend.scoring import numerals, words
from memtend.scoring.normalize import flatten, spelling

_HAN_DIGITS = "〇一二三四五六七八九"
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:[,.' ]\d{3})+)(?:[.,](\d{1,2}))?")
_DECIMAL = re.compile(r"(\d+)[.,](\d+)")
_HAN_NUMERALS = _HAN_DIGITS + "".join(_HAN_POWERS)

_UNSPACED = "\u0e00-\u0e7f\u3005\u3400-\u9fff"  # Thai and Han, read a character at a time
_KANA = "\u3040-\u30ff\uff66-\uff9f"
_MARKS = "\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0980-\u0dff\u200b-\u200d\u2060"
_LETTER = rf"[^\W\d_{_UNSPACED}{_KANA}]"
_HALF = r"[ap]\.?m\b|in the (?:morning|afternoon|evening)|at night"
_MONTHS_DOT = r"(?:(?<=\b(?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec))|(?<=\bsept))\.[ ]\d"  # Nov. 8
_TOKEN = re.compile(
    rf"""(?=[\d午])(?:
        (?P<date>\d{{4}}[-/]\d\d?[-/]\d\d?(?!\d) | \d\d?/\d\d?(?:/\d{{4}}|/\d\d)?(?![\d/])
            | \d\d?\.\d\d?\.\d{{4}} | (?:[0-2]?\d|3[01])\.(?:0?[1-9]|1[0-2])\.(?!\d)(?<=\.0\d\.))
      | (?P<han_month>\d\d?)[ ]?[月월]
      | (?P<time>(?P<han_half>午[前後])?(?P<hour>[01]?\d|2[0-4])
            (?: (?:[:h]|\.(?=\d\d[ ]?(?:[ap]\.?m|uhr))|[時点])(?P<minute>[0-5]\d)(?::00|分)?(?!\d)
              | [時点]半? | (?=[ ]?(?:[ap]\.?m\b|uhr\b|o'clock)) )
            (?:[ ]?(?P<half>{_HALF.replace(" ", "[ ]")}))?)
      | (?P<number>\d{{1,3}}(?:\.\d{{1,3}})?k\b | [1-9]\d{{0,2}}(?:[,.' ]\d{{3}}(?![\d:])){{1,5}}(?:[.,]\d\d?(?!\d))?
            | \d+(?:\.\d+|,\d\d?(?![\d,]))?)(?:(?:st|nd|rd|th|er)\b)? )
    | (?<=[ ])(?P<negative>-\d+(?:\.\d+)?)(?![\d:])
    | (?P<word>(?:[a-z]{{1,2}}-(?=[a-z]{{2}}))?{_LETTER}(?:{_LETTER}|[{_MARKS}])*(?:'(?:s|t|m|d|ll|re|ve|clock)\b)?)
    | (?P<han_weekday>[月火水木金土日]曜日?|(?:星期|周|週)[一二三四五六日天])
    | (?P<han_number>[{_HAN_NUMERALS}]{{1,12}})
    | (?P<kana>[\u30a1-\u30fa\u30fc\uff66-\uff9f\u3099\u309a]+
        | (?:で|じゃ)は?(?:ありません|ない|なく) | です|でした|さん|[はのがをにでともへや]
        | [\u3041-\u3096]+?(?=です|でした|[はのがを]|[^\u3041-\u3096]|$))
    | (?P<character>[{_UNSPACED}$€£¥%])
    | (?P<link>[:=→—⇒\t]|--?>|(?<=[ ])-{{1,3}}(?=[ ]))
    | (?P<stop>[,;|。·•]|(?!{_MONTHS_DOT})[.!?](?!\w)|(?<=[ ])/(?=[ ]))""",
    re.VERBOSE,
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|en|es|e|(?<!s)s|ами|ом|ои|[аеиоуыья])$")
_KOREAN_PARTICLE = re.compile(r"(?<=[가-힣])(?:입니다|이에요|예요|이다|에서|은|는|을|를|의|에)$|(?<=[가-힣]{2})[이가]$")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]{2,}(?:[A-Z][a-z]{2,})+")
_HUMP = re.compile(r"[A-Za-z][a-z]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}
_LONGEST_NUMBER = 12  # words


class Kind(Enum):
    """What sort of thing a token is."""

    WORD = auto()
    NUMBER = auto()
    TIME = auto()
    CALENDAR = auto()  # a month or a weekday
    UNIT = auto()
    FILLER = auto()
    LINK = auto()  # a colon, or a verb that does a colon's job
    BREAK = auto()  # ends a clause
    NOT = auto()


_FIGURES = (Kind.NUMBER, Kind.TIME, Kind.CALENDAR)
_CONTENT = (Kind.WORD, *_FIGURES)
_Reading = tuple[Kind, tuple[str, ...]]


@dataclass(slots=True, eq=False)
class Token:
    """A word, figure or mark, with where it stands in the text."""

    kind: Kind
    keys: tuple[str, ...]  # its readings, the likeliest first
    stem: str
    start: int
    end: int
    capital: bool = False
    glued: bool = False  # part of one code with the token before, as in B47 or fig-19
    owns: bool = False  # a possessive
    negated: bool = False

    @property
    def key(self) -> str:
        return self.keys[0]

    @property
    def is_figure(self) -> bool:
        return self.kind in _FIGURES

    @property
    def is_content(self) -> bool:
        return self.kind in _CONTENT


def tokenize(text: str) -> list[Token]:
    """Cut text into tokens, marking the parts of codes and whatever is negated."""
    flat = flatten(text)
    tokens: list[Token] = []
    for match in _TOKEN.finditer(flat):
        tokens += _tokens_of(match, text)
    _mark_codes(tokens, flat)
    _settle_ambiguous_words(tokens)
    tokens = list(_with_spelt_numbers(_with_foreign_numbers(tokens, text)))
    _mark_negated(tokens)
    return tokens


def _tokens_of(match: re.Match[str], text: str) -> Iterator[Token]:
    start, end = match.span()
    if match.lastgroup == "word" and _CAMEL_CASE.fullmatch(text, start, end):
        for hump in _HUMP.finditer(text, start, end):
            kind, keys, stem = _read_word(hump[0])
            yield Token(kind, keys, stem, hump.start(), hump.end())
    elif match.lastgroup in ("word", "kana", "character"):
        kind, keys, stem = _read_word(text[start:end])
        is_katakana = "\u30a1" <= match[0][0] <= "\u30fa"  # which marks names, as a capital does
        capital = text[start].isupper() or is_katakana
        yield Token(kind, keys, stem, start, end, capital=capital, owns=match[0].endswith("'s"))
    else:
        for kind, keys in _read_symbols(match):
            yield Token(kind, keys, keys[0], start, end)


def _read_symbols(match: re.Match[str]) -> list[_Reading]:
    group = match.lastgroup or ""
    written = match[group]
    match group:
        case "date":
            return _read_date(written)
        case "time":
            return [(Kind.TIME, _read_time(match))]
        case "number":
            return [(Kind.NUMBER, tuple(_number_keys(written)))]
        case "negative":
            return [(Kind.NUMBER, (written,))]
        case "han_number":
            return [(Kind.NUMBER, (_han_number(written),))]
        case "han_month":
            return [(Kind.CALENDAR, (_month_key(int(written)),))]
        case "han_weekday":
            return [(Kind.CALENDAR, (_weekday_key(_han_weekday(written)),))]
        case "link":  # an arrow may also put things in order
            return [(Kind.LINK, (":", "then") if written[-1] in "→⇒>" else (":",))]
    return [(Kind.BREAK, (written,))]


def _han_weekday(written: str) -> int:
    """Japanese names the day by its first character, and Chinese numbers it by its last, but for Sunday."""
    for names, character in (("月火水木金土日", written[0]), ("一二三四五六", written[-1])):
        if character in names:
            return names.index(character) + 1
    return 7


def _read_date(written: str) -> list[_Reading]:
    """Day and month in digits. Where their order is in doubt, each may be read as the month."""
    parts = [int(part) for part in re.findall(r"\d+", written)]
    months = [1] if parts[0] > 31 or "." in written else [0, 1]
    readings: list[_Reading] = []
    for place, part in enumerate(parts):
        may_be_month = place in months and part <= 12
        keys = (str(part), _month_key(part)) if may_be_month else (str(part),)
        readings.append((Kind.NUMBER, keys))
    return readings


def _read_time(match: re.Match[str]) -> tuple[str, ...]:
    half = match["half"] or match["han_half"]
    if half:
        half = "a" if re.match(r"a\.?m|in the m|午前", half) else "p"
    minute = int(match["minute"] or (30 if "半" in match[0] else 0))
    return tuple(_time_keys(int(match["hour"]), minute, half))


@lru_cache(maxsize=8192)
def _read_word(written: str) -> tuple[Kind, tuple[str, ...], str]:
    word = spelling(flatten(written)).replace("-", "")  # Wi-Fi is wifi
    if written == "e":  # "and" in Italian and Portuguese, where with an accent it is "is"
        return Kind.BREAK, (word,), word
    if word.endswith("n't"):
        return Kind.NOT, ("not",), "not"
    word = word if word in words.FILLERS else _KOREAN_PARTICLE.sub("", word.partition("'")[0])
    if figure := _as_figure(word):
        return figure[0], (figure[1], word), figure[1]
    keys = tuple(dict.fromkeys([word, spelling(flatten(written.lower().translate(_UMLAUTS)))]))
    return _kind_of(word), keys, _stem(word)


def _stem(word: str) -> str:
    """Without its inflection, and the same in British and American spelling."""
    american = re.sub(r"(?<=\w{3})our", "or", word)
    uninflected = _ENDING.sub("", american)
    return re.sub(r"(?<=\w{3})ll$", "l", uninflected)


def _as_figure(word: str) -> tuple[Kind, str] | None:
    if word in words.MONTHS:
        return Kind.CALENDAR, _month_key(words.MONTHS[word])
    day = words.WEEKDAYS.get(word)
    if day is None and len(word) > 5:
        day = words.WEEKDAYS.get(word.removesuffix("s"))  # Mondays
    if day:
        return Kind.CALENDAR, _weekday_key(day)
    if word in words.UNITS:
        return Kind.UNIT, f"unit {words.UNITS[word]}"
    return (Kind.TIME, _NAMED_TIMES[word]) if word in _NAMED_TIMES else None


def _kind_of(word: str) -> Kind:
    if word in words.NEGATIONS or word.endswith(words.JAPANESE_NEGATIONS):
        return Kind.NOT
    if word in words.LINKS:
        return Kind.LINK
    if word in words.CONJUNCTIONS:
        return Kind.BREAK
    classes = (words.FILLERS, words.GENERIC, words.ALTERNATIVES, words.CORRECTIONS)
    return Kind.FILLER if any(word in members for members in classes) else Kind.WORD


def _month_key(number: int) -> str:
    return f"month {number}"


def _weekday_key(number: int) -> str:
    return f"weekday {number}"


def _number_keys(text: str) -> list[str]:
    """The readings of a written number, the likeliest first."""
    if text.endswith("k"):
        return [f"{(Decimal(text[:-1]) * 1000).normalize():f}"]
    if grouped := _GROUPED.fullmatch(text):
        return [_decimal(re.sub(r"\D", "", grouped[1]), grouped[2] or "")]
    if decimal := _DECIMAL.fullmatch(text):
        whole, fraction = decimal.groups()
        as_time = [f"{int(whole)}:{fraction}"] if len(whole) <= 2 and len(fraction) == 2 else []
        return [_decimal(whole, fraction), *as_time]
    # 07 is seven, but 0412 is a code and differs from 412.
    return [str(int(text)) if len(text) == 2 else text]


def _decimal(whole: str, fraction: str) -> str:
    return f"{whole}.{fraction}".rstrip("0").rstrip(".")


def _time_keys(hour: int, minute: int, half: str | None) -> list[str]:
    """The readings of a time of day. `half` starts with a or p on a twelve-hour clock."""
    if half is None:
        return [f"{hour}:{minute:02}"]
    exact = hour % 12 + (12 if half.startswith("p") else 0)
    # People say 3:30 for the afternoon, but not 9:30 for the evening.
    spoken = [f"{hour}:{minute:02}"] if 13 <= exact <= 18 else []
    return [f"{exact}:{minute:02}", *spoken]


def _spelt_number(values: Sequence[int]) -> str:
    """Number words as digits: [60, 8] is 68, [12, 100, 50] is 1250, and [7, 7, 3, 1] is read out."""
    if len(values) > 1 and max(values) < 10:
        return "".join(map(str, values))
    total = group = 0
    for value in values:
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif value == 100:
            group = (group or 1) * 100
        else:
            group += value
    return str(total + group)


def _han_number(text: str) -> str:
    if not _HAN_POWERS.keys() & set(text):
        return "".join(str(_HAN_DIGITS.index(character)) for character in text)
    total = digit = 0
    for character in text:
        if character in _HAN_POWERS:
            total, digit = total + (digit or 1) * _HAN_POWERS[character], 0
        else:
            digit = _HAN_DIGITS.index(character)
    return str(total + digit)


def _mark_codes(tokens: list[Token], flat: str) -> None:
    for before, token in pairwise(tokens):
        joint = flat[before.end : token.start]
        if joint not in ("", "-", "_", ".", "@") or before.start == token.start:
            continue
        left, right = flat[before.end - 1], flat[token.start]
        if not all(edge.isalnum() and edge < "\u0e00" for edge in (left, right)) or token.kind is Kind.UNIT:
            continue
        token.glued = True
        if left.isalpha() and right.isalpha():  # pass-phrase is passphrase
            before.keys += (before.key + token.key,)
        if left.isdigit() or right.isdigit():
            for part in (before, token):  # the A of A4 is no article, and the KM of KM-402 no unit
                part.kind = part.kind if part.is_content else Kind.WORD


def _settle_ambiguous_words(tokens: list[Token]) -> None:
    """Words such as may, sat and sun name a day only with a capital or beside a number."""
    for place, token in enumerate(tokens):
        beside = tokens[max(place - 1, 0) : place + 2]
        if token.kind is Kind.CALENDAR and token.end - token.start == 3 and token.keys[-1].isascii():
            is_date = token.capital or any(other.kind in (Kind.NUMBER, Kind.TIME) for other in beside)
            if not is_date and len(token.keys) > 1:
                word = token.keys[1]
                token.kind, token.keys, token.stem = _kind_of(word), (word,), word
        elif _is_letter_as_name(token, beside[-1]) or _is_english_noun(token, beside):
            token.kind = Kind.WORD
        elif _negates(token, beside[-1]):
            token.kind = Kind.NOT


def _negates(token: Token, following: Token) -> bool:
    """The no of "no longer" but not of "no. 7", and the rather of "rather than"."""
    if token.key == "no":
        return following.kind is Kind.WORD or following.key in ("es", "esta")
    return token.key in ("instead", "rather") and following.key in ("of", "than")


def _is_letter_as_name(token: Token, following: Token) -> bool:
    """The A of "row A", but not of "A lamp"."""
    is_letter = token.capital and token.end - token.start == 1 and token.key.isascii() and token.key != "i"
    return is_letter and (following is token or following.kind is Kind.BREAK)


def _is_english_noun(token: Token, beside: list[Token]) -> bool:
    """Hat and van are grammar in German and Dutch, but not after an English article or at the end."""
    return token.key in words.HOMOGRAPHS and (beside[0].key in ("a", "the", "your") or beside[-1] is token)


def _with_foreign_numbers(tokens: list[Token], text: str) -> list[Token]:
    """Put one token in the place of each number in German, French or Spanish words."""
    result: list[Token] = []
    place = 0
    while place < len(tokens):
        first, length = tokens[place], 1
        if numerals.starts_number(text[first.start : first.end]):
            run = _unpunctuated(tokens[place : place + _LONGEST_NUMBER], text)
            digits, length = numerals.read_number([text[token.start : token.end] for token in run]) or ("", 1)
            first = _foreign_number(digits, tokens, place, length)
        result.append(first)
        place += length
        _join_spoken_time(result)
    return result


def _unpunctuated(tokens: list[Token], text: str) -> list[Token]:
    for place, (before, token) in enumerate(pairwise(tokens), 1):
        if text[before.end : token.start] not in (" ", "-"):
            return tokens[:place]
    return tokens


def _foreign_number(digits: str, tokens: list[Token], place: int, length: int) -> Token:
    """The token for the words that read as these digits. Where they may be something else, both readings stand."""
    run, following = tokens[place : place + length], tokens[place + length : place + length + 1]
    first, word = run[0], run[0].keys[-1]
    if length == 1 and word in words.NUMBERS:
        return first
    if length == 1 and word in words.NUMBER_HOMOGRAPHS | words.VAGUE_NUMBERS:
        nearby = tokens[max(place - 4, 0) : place + 4]
        is_english = any(token.key in words.ENGLISH for token in nearby)
        is_month = first.kind is Kind.CALENDAR and any(token.kind is Kind.NUMBER for token in nearby)
        is_article = word in words.VAGUE_NUMBERS and any(token.kind is Kind.WORD for token in following)
        if not (is_english or is_month or is_article):
            first.keys = (first.key, digits, *first.keys[1:])
        return first
    is_also_english = word in words.NUMBERS and run[-1].key in words.NUMBER_HOMOGRAPHS  # "six cents"
    keys = (digits, str(words.NUMBERS[word])) if is_also_english else (digits,)
    return Token(Kind.NUMBER, keys, digits, first.start, run[-1].end, glued=first.glued)


def _join_spoken_time(tokens: list[Token]) -> None:
    """Make one time of a closing "vierzehn Uhr dreißig" or "quatorze heures trente"."""
    if len(tokens) < 3 or tokens[-2].key not in ("uhr", "heure", "heures"):
        return
    hour, _, minute = tokens[-3:]
    if all(part.kind is Kind.NUMBER and part.key.isdecimal() and len(part.key) <= 2 for part in (hour, minute)):
        time = f"{int(hour.key)}:{int(minute.key):02}"
        tokens[-3:] = [Token(Kind.TIME, (time,), time, hour.start, minute.end)]


def _with_spelt_numbers(tokens: list[Token]) -> Iterator[Token]:
    place = 0
    while place < len(tokens):
        run = _number_words(tokens, place)
        first = tokens[place]
        if run:
            values = [words.NUMBERS.get(token.key) or words.ORDINALS.get(token.key, 0) for token in run]
            digits = _spelt_number(values)
            # Alone, "one" and the ordinals are more often grammar than a figure.
            vague = len(run) == 1 and first.key in ("one", "first", "second")
            first = Token(Kind.FILLER if vague else Kind.NUMBER, (digits,), digits, first.start, run[-1].end)
        yield first
        place += len(run) or 1


def _number_words(tokens: list[Token], start: int) -> list[Token]:
    run: list[Token] = []
    for token in tokens[start : start + _LONGEST_NUMBER]:
        if token.key in words.ORDINALS:
            return [*run, token]
        if token.key not in words.NUMBERS and not (token.key == "and" and run and run[-1].key == "hundred"):
            break
        run.append(token)
    return run


def _mark_negated(tokens: list[Token]) -> None:
    """A negation reaches to the end of its clause, or to the next link after a word: "don't forget, X is Y"."""
    negating = passed_word = False
    for place, token in enumerate(tokens):
        if token.kind is Kind.NOT and token.key.endswith(words.JAPANESE_NEGATIONS):
            _negate_backwards(tokens, place)
        elif token.kind is Kind.NOT:
            negating, passed_word = True, False
        elif token.kind is Kind.BREAK or token.key == ":" or (token.kind is Kind.LINK and passed_word):
            negating = False
        else:
            token.negated = negating
            passed_word |= token.is_content


def _negate_backwards(tokens: list[Token], place: int) -> None:
    for token in reversed(tokens[max(place - 8, 0) : place]):
        if token.kind in (Kind.LINK, Kind.BREAK):
            return
        token.negated = True
