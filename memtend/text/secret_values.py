"""Tells a secret from the other things that stand where one might: a variable, a path, a type or a word of prose."""

import re

_ORDINARY = frozenset(
    """
    a about above after again all also always an and any are arg args argument as ask async at auth authentication
    auto available await bcrypt be bearer because before below blank bool boolean both but by bytes can char check
    comes config configuration contact copy create default defaults depends do does each either else empty enter env
    environment error every example expires false field file first flag flags for from function generate get given has
    have header here hidden if in input instead int integer into invalid is it its jwt key keychain keyring let lives
    login manager mandatory match may must n/a name needs never new next nil no none not null number object of off ok on
    one only option optional options or own parameter pass password policy prompt prompts put random read reset rotate
    run same secret secretstr see self sent set sets should so ssm stdin str string support takes tbd text than that the
    their then there these this to todo token true type under unknown unless unset until use user username uses value
    varchar variable vault via void was we when where which while will with without works yes you your
    """.split()
)
_SECRET_WORD = r"(?:pass|pwd|secret|token|key|cred)"
# `$VAR`, `${VAR}`, `{{ var }}`, `%s`, `***`, `your-key`, and an address.
_STAND_IN = re.compile(
    r"\$(?:[{(]|[A-Z_][A-Z\d_]*$|[a-z_:]+$|\d$|env:)|\{\{|%(?:\w+%|\(|[sv]$)|[\W_]*$|x{3,}$|\w+://|(?i:your)[-_]\D*$"
)
_BRACKETED = re.compile(r"#?[{<\[(]")
_CALL = re.compile(r"[&*$]?[A-Za-z_](?:[A-Za-z_.:?!>-]*(?:[(\[<]|\)[.)])|[\w.:?!>-]*(?:[(\[]$|\(.*\)))")
_ATTRIBUTE = re.compile(r"[&*@$]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+)+!?")
_VARIABLE = re.compile(rf"(?=.*{_SECRET_WORD.upper()})[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|[A-Z]+(?:_[A-Z]+)+")
_NAME_IN_CODE = re.compile(rf"(?=(?i:.*{_SECRET_WORD}))_?[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+")
_PATH = re.compile(
    r"(?:~|\.\.?)?(?:/[a-z_.][\w.-]*)+/?|\.env[\w.]*|[\w./-]+\.(?:env|json|ya?ml|toml|ini|conf|txt|md|pem|key|p12|py|[jt]s|go|rb|sh)"
)
_TERM = re.compile(
    r"(?i)(?:sha|md|argon|pbkdf|base|utf|oauth|[hre]s|aes|rsa|ed|u?int|[iuf]|v|k)-?\d+(?:id|s)?(?:-[a-z]+)*"
    r"|1password|2fa|\d{1,4}[-+]?(?:[a-z]|ms|min|(?:byte|bit|char|digit|hour|day)s?)?|\d{4}-\d\d-\d\d|\d+(?:\.\d+)+"
)


def is_stand_in(value: str) -> bool:
    """Whether it only says where the secret is, or shows where one would go."""
    if _STAND_IN.match(value) or _VARIABLE.fullmatch(value):
        return True
    if _BRACKETED.match(value):  # `<key>` or `[masked]`, unless it is a generated password that happens to start so
        return not re.search(r"\d[A-Za-z]", value)
    return not is_random(value) and bool(_PATH.fullmatch(value))


def is_call(value: str) -> bool:
    return bool(_CALL.match(value))


def is_code(value: str) -> bool:
    return is_call(value) or bool(_ATTRIBUTE.fullmatch(value) or _NAME_IN_CODE.fullmatch(value))


def is_ordinary(word: str) -> bool:
    return word.lower() in _ORDINARY


def is_keyword(word: str) -> bool:
    """An ordinary word, other than the two that people do choose as passwords."""
    return is_ordinary(word) and word not in ("secret", "password")


def is_prose(word: str) -> bool:
    """A word that describes a secret: "required", "auto-generated", "SHA-256"."""
    is_inflected = re.fullmatch(r"[A-Za-z][a-z-]+(?:ed|ing|ly|able|ive|tion|n't)", word)
    is_term = _TERM.fullmatch(word) and not word.isdigit()
    is_other_script = word.isalpha() and not word.isascii()
    return is_ordinary(word) or bool(is_inflected or is_term or is_other_script)


def is_odd(value: str) -> bool:
    """Whether it is spelt as no word is, with a digit or a symbol in it."""
    return len(value) >= 5 and bool(re.search(r"[\d@#$%^&*+]|!.", value)) and not _TERM.fullmatch(value)


def is_random(value: str) -> bool:
    """Whether it has a long run of mixed letters and digits, as a generated key has."""
    runs = re.findall(r"[A-Za-z\d+/=]{16,}", value)
    return any(len(re.findall(r"\d[A-Za-z]", run)) >= 2 for run in runs)
