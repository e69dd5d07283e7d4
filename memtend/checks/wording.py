"""What the words around a mention say of it. They can lower a finding, and never make one.

"We removed `old.py`" is true because the file is absent, and "`old.py` holds the pool" is not. The cues that tell
them apart are data: `data/cues.toml` has a short list for each language.
"""

import re
import tomllib
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any

from memtend.checks.mentions import CITED, blot_code, mentions_in
from memtend.models import Form, Memory

_REACH = 300  # characters on either side that can bear on a mention
_SAMPLE = 6000  # characters of a file from which its language is told
_LEAST_COMMON_SHARE = 0.1

_SENTENCE_END = re.compile(
    r"[.!?;](?=\s|$)(?<!\be\.g.)(?<!\bi\.e.)(?<!\betc.)(?<!\bvs.)|[。；！？]|\n\s*(?:[-*+]|\d+\.) "
)
_ITEM = re.compile(r"([ \t]*)(?:[-*+]|\d+\.) ")
_CLAUSE_END = re.compile(r"[,，|—–]| - |: (?=\w)")
_MENTIONS = re.compile(rf"{CITED}+(?:[\s,/、]*(?:and|or|nor)?\s*{CITED}+)*")
_REMARK = re.compile(r"^[ \t]*(?:#|//) (.*)", re.MULTILINE)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?:(?<!\d)20\d\d[-_./年][01]?\d(?:[-_./月][0-3]?\d)?(?!\d)|(?<!\d)20\d\d[01]\d[0-3]\d(?!\d)"
    rf"|\b(?:\d\d?\w{{0,2}} )?{_MONTH},? (?:\d\d?\w{{0,2}},? )?20\d\d|\b\d\d?[./]\d\d?[./]20\d\d)"
)
_STILL_CURRENT = re.compile(r"verified|updated|as of|current|checked|confirmed|since|reviewed")
_JOURNAL_FILE = re.compile(
    rf"{_DATE}[^/]*$|\b(?:change_?log|changes|history|journal|diary|dreams)\.\w+$|/(?:archived?|journals?|diary)/"
)
_JOURNAL_TITLE = (  # a template for `Cues.pattern`
    r"^\W*(?:(?:recent\w*|previous|past|latest|key|version|session) )?{}\W*(?:work|tasks|features|log)?\W*(?:\(|$)"
)
_DATED_TITLE = rf"{_DATE}|\((?:completed?|done|removed|historical)\)"
_DATED_OPENING = rf"[\W_]*(?:(?:on|in) )?(?:{_DATE}|{_MONTH},? (?:we|i)\b)|\[x\]"
_IS_GOING = re.compile(r"\W*(?:is |are |will be |to be )(?:now )?(?:deprecated|removed|deleted)")
_ELSEWHERE = re.compile(
    r"(?:^the|\b(?:in|of|from)(?: the| our)?) (?!(?:this|the|a|each|your|same|main|git) )(\S+) repo(?:sitory)?\b"
)


class Cues:
    """The cues of one or more languages."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self._tables = [_languages()[language] for language in languages]
        self.verb_last = any(table.get("verb_last") for table in self._tables)
        self._patterns: dict[tuple[str, str], re.Pattern[str]] = {}

    def pattern(self, name: str, template: str = "{}") -> re.Pattern[str]:
        """Return a pattern that matches any cue of that name, at the place of `{}` in the template."""
        if (name, template) not in self._patterns:
            choices = [_as_pattern(table[name], table) for table in self._tables if name in table]
            any_cue = "|".join(choices) or "(?!)"  # with no cues, it never matches
            self._patterns[name, template] = re.compile(template.replace("{}", f"(?:{any_cue})"))
        return self._patterns[name, template]

    def has(self, name: str, text: str) -> bool:
        """Return whether the text has any cue of that name."""
        return bool(self.pattern(name).search(text))


class Wording:
    """What the sentence around one mention says of it.

    `before` and `after` are the two halves of that sentence, in lower case and with @ for whatever else is cited.
    `document` is the text of the memory's file, which tells its language better than one line can.
    """

    def __init__(self, memory: Memory, start: int, end: int, document: str = "") -> None:
        self._memory, self._start = memory, start
        prose = mentions_in(memory).prose
        above = " ".join([*memory.headings, *memory.lead, prose])
        self._languages = {*_languages_in(document[:_SAMPLE]), *_languages_in(above[-_SAMPLE:])}
        self.cues = cues_of(*sorted(self._languages | {"en"}))
        earlier = _SENTENCE_END.split(prose[max(0, start - _REACH) : start])
        self.before = _plain(earlier[-1] + CITED).removesuffix("@").rstrip("([ ")
        later = _SENTENCE_END.split(CITED + prose[end : end + _REACH])
        self.after = _plain(later[0]).removeprefix("@")
        self._is_first, self._is_sentence = len(earlier) == 1, len(later) > 1

    @property
    def is_understood(self) -> bool:
        """Whether its language has cues. A sentence in any other might say anything."""
        words = self.before + self.after
        is_label = words.isascii() and not self._is_sentence
        return bool(self._languages) or is_label or not re.search(r"[^\W\d_]{2}", words)

    @cached_property
    def is_history(self) -> bool:
        """Whether it is an entry of a journal, which opens with a date, a ticked box or what was done."""
        if self._memory.record:  # a store recalls it as current, whatever it opens with
            return False
        done = self.cues.pattern("done", r"^[\W_]*(?:(?:we|i) )?{} (?!(?:by|in|on|with|from|files?)\b|\w+ (?:is|are) )")
        for text in (self._memory.text, *self._memory.lead[-1:]):
            opening = text[:_REACH].lower().replace("*", "")
            is_done = done.match(opening) and (self._is_first or text is not self._memory.text)
            if re.match(_DATED_OPENING, opening) or is_done:
                return True
        return False

    @cached_property
    def is_rejected(self) -> bool:
        """Whether the thing itself is forbidden or about to go, so that its going leaves the line true."""
        governing = self._governing or self._introduction
        is_qualified = bool(self.cues.pattern("place", r" ?{}").match(self.after))
        denial = list(self.cues.pattern("denial").finditer(governing))
        if denial:
            rest = governing[denial[-1].end() :].strip(" :")
            if rest in ("", "a", "an", "the", "any") or (self.cues.has("using", rest) and not is_qualified):
                return True
        if self.cues.pattern("instead", r"(?:[,—–(]| -| and) ?{} ?$").search(self.before):
            return True
        is_being_removed = self.cues.pattern("removing", r"{}(?: the| old)?\W*$").search(self.before or governing)
        is_going = is_being_removed or _IS_GOING.match(self.after)
        return bool(is_going and not denial) or self.is_elsewhere or self._is_in_old_column

    @property
    def may_be_made(self) -> bool:
        """Whether it may be planned, optional, or made at run time."""
        return self.cues.has("plan", self._nearby)

    @cached_property
    def may_be_gone(self) -> bool:
        """Whether anything near it denies it or puts it in the past."""
        denying = f"{self._governing} {self._introduction} {self.after if self.cues.verb_last else ''}"
        return (
            self.is_rejected
            or self.cues.has("past", self._nearby)
            or self.cues.has("denial", denying)
            or bool(re.match(r" ?(?:→|->|=>)", self.after))
        )

    @property
    def touches_on_past(self) -> bool:
        """Whether its sentence, its table's titles or its heading speak of the past, however far from the mention."""
        above = _plain(blot_code(" ".join([*self._memory.headings[-1:], *self._memory.lead[-1:]])[-_REACH:]))
        is_of_versions = bool(re.search(r"\d\.x\b|\bv\d", above))
        return is_of_versions or self.cues.has("past", f"{above} {self.before} @ {self.after}")

    @property
    def is_denied(self) -> bool:
        """Whether the line forbids it or puts it in the past. For a claim that history cannot date, such as a host."""
        nearby = " ".join([*self._governing.split()[-3:], "@", *self.after.split()[:4]])
        return self.is_history or self.is_rejected or self.cues.has("past", f"{self._introduction} {nearby}")

    @cached_property
    def is_example(self) -> bool:
        """Whether it is only an illustration: in a code block, after "e.g.", or under a heading of examples."""
        memory = self._memory
        if memory.form is Form.CODE or "e.g." in memory.text[max(0, self._start - 80) : self._start]:
            return True
        if re.search(r"[a-z](?:Exception|Error): ", memory.text[max(0, self._start - 120) : self._start]):
            return True  # a quoted message
        above = " ".join([memory.file, *memory.headings[-2:], memory.text[: self._start]]).lower()
        return (
            bool(re.search(r"[/ <](?:examples?|evals)[/>]|-example\.", above))
            or self.cues.has("example", "".join(memory.headings[-1:]).lower())
            or self.cues.has("example", f"{self._introduction} {self.before} {self.after[:6]}")
        )

    def says(self, name: str) -> bool:
        """Return whether its sentence, or what leads into it, has a cue of that name which is not denied."""
        sentence = f"{self._introduction}. {self.before} @ {self.after.lstrip()}"
        denied = self.cues.pattern("denial", r"(?:{}|until|once|when|if)(?: (?:yet|been|be|is|it|@))* $")
        return any(not denied.search(sentence, 0, cue.start()) for cue in self.cues.pattern(name).finditer(sentence))

    @cached_property
    def _nearby(self) -> str:
        return " ".join([self._introduction, *self.before.split(" ")[-10:], "@", *self.after.split(" ")[:8]])

    @cached_property
    def _governing(self) -> str:
        """The words just before the mention, back to where the clause starts or a word makes it a mere place."""
        clause = _CLAUSE_END.split(self.before)[-1]
        # Two negatives make a demand: "never push without running X".
        clause = re.sub(r".*(?:never|not|n't).* without\b", "", clause)
        ends = [match.end() for match in self.cues.pattern("place").finditer(clause) if match[0] != "without"]
        return clause[max(ends, default=0) :] or ("." if self.before else "")

    @cached_property
    def _introduction(self) -> str:
        """What leads into the list or block that the mention opens: a sentence, a comment, or else the heading."""
        memory = self._memory
        if memory.record and not self.before:
            return _plain(blot_code(_line_above_list(memory.text[: self._start]))).strip("#:-*+ ")
        if memory.form is Form.CODE and (remarks := _REMARK.findall(memory.text, 0, self._start)):
            return _plain(remarks[-1]).strip(": ")
        if not self._is_first or (len(self.before.split()) > 2 and memory.form is not Form.CODE):
            return ""
        above = [text for text in memory.lead if not text.startswith(("```", "|"))] or memory.headings
        sentences = _SENTENCE_END.split(blot_code(above[-1][-_REACH:]).rstrip(". ")) if above else [""]
        return _plain(sentences[-1]).strip("#: ")

    @property
    def is_elsewhere(self) -> bool:
        """Whether the line puts it in another repository. Outside notes say "in the shop repo" of their own too."""
        named = _ELSEWHERE.search(f"{self.before} @ {self.after}")
        return named is not None and not any(name.lower() in named[1] for name in self._memory.repo_names)

    @property
    def _is_in_old_column(self) -> bool:
        """Whether it is on the old side of a table that sets the old way beside the new."""
        if self._memory.form is not Form.ROW:
            return False
        titles = self._memory.lead[-1].lower().split("|")
        column = self._memory.text.replace("\\|", "  ").count("|", 0, self._start)
        title = titles[column].strip(" *") if column < len(titles) else ""
        return self.cues.has("past", title) or self.cues.has("denial", title) or title in ("before", "from")


@cache
def cues_of(*languages: str) -> Cues:
    """Return the cues of these languages, or of all if none is named."""
    return Cues(languages or tuple(_languages()))


@cache
def number_words() -> dict[str, int]:
    """Return the value of each number that is written as a word, from two upwards, in every language."""
    numbers = {}
    for table in _languages().values():
        if "numbers" in table:
            for number, word in enumerate(table["numbers"].split(", "), 2):
                numbers[word] = number
    return numbers


def is_in_journal(memory: Memory) -> bool:
    """Return whether the memory is in a journal or changelog, where what has since gone is no error."""
    return not memory.record and _is_journal(memory.file, memory.headings)


@lru_cache(maxsize=1024)
def _is_journal(file: str, headings: tuple[str, ...]) -> bool:
    if _JOURNAL_FILE.search(f"/{file.lower()}"):
        return True
    for title in map(str.lower, headings):
        cues = cues_of("en") if title.isascii() else cues_of()
        if cues.pattern("record", _JOURNAL_TITLE).search(title):
            return True
        if re.search(_DATED_TITLE, title) and not _STILL_CURRENT.search(title):
            return True
    return False


def _line_above_list(text: str) -> str:
    """What introduces the list item in which the text ends. A record holds its whole list, where a file splits it."""
    *above, own = text.split("\n")
    item = _ITEM.match(own)
    if item is None:
        return ""
    for line in reversed(above):
        other = _ITEM.match(line)
        if line.strip() and (other is None or len(other[1]) < len(item[1])):
            return line
    return ""


def _plain(text: str) -> str:
    text = re.sub('[@*"“”]|__', "", text).lower().replace("’", "'")
    return re.sub(r"\s+", " ", _MENTIONS.sub("@", text))


@cache
def _languages() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files("memtend.data") / "cues.toml").read_text(encoding="utf-8"))


def _as_pattern(phrases: str, table: dict[str, Any]) -> str:
    choices = []
    for entry in phrases.split(","):
        phrase = " ".join(entry.split())
        choice = re.escape(phrase).replace(r"\*", r"\w*")
        if not table.get("unspaced") and phrase[0].isalpha():
            choice = ("" if phrase.startswith("n't") else r"(?<![\w-])") + choice + r"(?![\w-])"
        choices.append(choice)
    return "|".join(choices)


@lru_cache(maxsize=256)
def _languages_in(text: str) -> tuple[str, ...]:
    """The languages whose common words make up a fair share of the text."""
    prose = blot_code(re.sub(r"(?s)```.*?```", "", text)).lower()
    words = re.findall(r"[^\W\d_]+", prose)
    found = []
    for language, table in _languages().items():
        common = [word.strip() for word in table["common"].split(",")]
        if table.get("unspaced"):
            is_used = any(word in prose for word in common)
        else:
            exact, beginnings = set(common), tuple(word[:-1] for word in common if word.endswith("*"))
            used = sum(word in exact or word.startswith(beginnings) for word in words)
            is_used = used > _LEAST_COMMON_SHARE * len(words)
        if is_used:
            found.append(language)
    return tuple(found)
