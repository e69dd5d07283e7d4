"""Finds the secrets in notes, commands and diffs, by their format or by what they are called.

Scanners such as detect-secrets and gitleaks look for generated keys in code, and miss a short password in a note.
Here every repeat is bounded or cannot be entered twice, so the cost is in line with the text's length.
"""

import re
from collections.abc import Iterator

from memtend.text import secret_values as values

Span = tuple[int, int]

_FORMAT = re.compile(
    "|".join(
        (
            r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,8}-----[\s\S]*?(?:-----END [A-Z ]{0,50}-----|\Z)",
            r"\b(?:sk|rk)[-_](?:[a-z]{2,6}[-_])?[\w-]{16,}",
            r"\b(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|xox[a-z]-|xapp-|hf_|npm_|pypi-Ag|whsec_|GOCSPX-|ya29\."
            r"|do[opr]_v1_|shp(?:at|ss|ca)_|dckr_pat_|lin_api_|hv[sb]\.|AGE-SECRET-KEY-|tskey-|sntry[su]_)[\w-]{16,}",
            r"\b(?:gsk_|xai-|pplx-|r8_|pn[ub]_|sbp_|ntn_|dapi)[A-Za-z\d]{30,}|\bSG\.[\w-]{20,30}\.[\w-]{30,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|(?<!\d)\d{8,10}:AA[\w-]{30,}",
            r"(?:(?<![\w-])eyJ[\w-]{8,}+|\beyJ[\w-]{8,500}+)\.[\w-]{8,}+\.[\w-]{8,}",
            r"://[^\s:/@]{0,100}:(?P<address>[^\s/]{1,200})(?=@)",
            r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<hook>[\w/-]{20,})",
            r"\b(?:Bearer|Basic) (?=\S{0,200}\d)(?P<bearer>[\w.+/=-]{16,})",
            r"[?&](?:sig|X-Amz-Signature)=(?P<signature>[\w%+/=-]{16,})",
        )
    )
)

# After a `strong` name even a plain word is a secret. The others also name harmless things: a parser's token.
_NAME = re.compile(
    r"(?i)(?:(?P<strong>pass(?:word|wd|phrase|code|wort)|pwd|(?:[_-]|pg|ssh|store|key|require)pass|_pw|masterauth"
    r"|(?:api|access|secret|private|signing|encryption|master|licen[cs]e|account)[ _-]?key|client[ _-]?secret"
    r"|kennwort|contraseña|senha|mot de passe|пароль|密码|密碼|パスワード|비밀번호)"
    r"|(?P<weak>secret|token|credentials?|\b(?:creds|pass|pw|pin)|_auth|_salt)|(?P<key>(?<![a-z])key))"
    r"(?:[_-]?key)?(?:[_-](?:base|value|prod|production|dev|staging|test|local))?(?:_?\d)?(?![a-z\d_-])"
)
_QUOTED = r"""(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,200}+)(?P=quote)"""
_VALUE = rf"""(?:{_QUOTED}|["'`]?(?P<bare>[^\s"'`]{{1,200}}+))"""
_GAP = r"[ \t]{0,40}+"
_CLOSERS = r"""(?:\\?["'`\]*_]){0,4}+"""
_ASIDE = r"(?: \([^()\n]{1,30}\)| (?:for|of|on|to) (?:[\w.`@-]{1,30} ){0,3}?[\w.`@-]{1,30})?"
_TYPE = r"(?:: ?&?(?:str|[sS]tring)| string)?"
_LABELLED = re.compile(
    rf"{_CLOSERS}{_ASIDE}{_CLOSERS}{_TYPE}{_GAP}(?P<sign>=>|[:?=]=|:-(?=[^\s-])|[:=：](?!:))"
    rf"(?:[*_]{{1,2}}(?=\s))?{_GAP}(?:\*\*)?{_VALUE}"
)
_TOLD = re.compile(rf"{_CLOSERS}{_ASIDE}(?P<verb> (?:is|was|to|[-–—])(?: now| still| set to)?:?)? (?:\*\*)?{_VALUE}")
_SPACED = re.compile(rf"""(?:["'],)?[ \t]{{1,8}}(?:\\\n[+-]?{_GAP})?(?!["']?-){_VALUE}""")
_ENCLOSED = re.compile(
    rf"{_CLOSERS}(?: \([^()\n]{{1,30}}\))?{_GAP}\|{_GAP}(?P<cell>[^\s|]{{1,200}}+){_GAP}(?:\||$)"
    r"(?![^\n]{0,300}\n\|? ?:?--)"  # which would make it a table's header
    r"|>(?P<element>[^\s<]{1,200}+)</"
    rf"""|["']?,?\s{{1,40}}+[+-]?{_GAP}"?value"?[:=] ?(?P<setting>[^\s>]{{1,200}}+)"""
    rf"|{_CLOSERS}:?{_CLOSERS}\n{{1,2}}[+-]?{_GAP}(?P<below>[^\s:=]{{1,200}}+)$",
    re.MULTILINE,
)
_FLAG = re.compile(r"""(?<![^\s"'`\[+])--?(?!-?(?:no|ask|with|show|prompt)-)(?:\w[\w-]*)?$|\b(?:ENV|set|setx) \w*$""")
_IN_PATH = re.compile(r"(?<!<)/[\w-]*$")
_CLAUSE_ENDS = re.compile(r"[ \t]*(?:$|[\r\n(|#\"'`]|//|[-–—] )| (?:for|on|in|at|and)\b")

_ARGUMENTS = r"\b(?:\\\n|[^\n|;]){0,300}?[ \t]"
_BEFORE_VALUE = "|".join(
    (
        rf"(?:\b(?:curl|https?|xh){_ARGUMENTS}|\\\n[+-]?{_GAP})"
        r"""(?:-[a-zA-Z]{0,4}[uU] ?|-a |--(?:proxy-)?user[ =]|--auth[ =])["']?[\w.@${}\\-]{0,100}:(?!//)""",
        rf"\b(?:mysql\w{{0,8}}|mariadb|7z){_ARGUMENTS}-p",
        rf"\b(?:sshpass|mongo\w{{0,8}}|(?:docker|podman|az|oc|registry) login){_ARGUMENTS}-p ?",
        rf"\b(?:(?:redis|valkey)-cli{_ARGUMENTS}-a|ldap[a-z]{{3,8}}{_ARGUMENTS}-w|(?:sqlcmd|zip|unzip){_ARGUMENTS}-P) ",
        r"\bhtpasswd -\w{0,4}b\w{0,4} \S{1,100} \S{1,100} ",
        r"-pass(?:in|out)? pass:",
        r"\bmachine \S{1,100}\s{1,9}login \S{1,100}\s{1,9}password ",
        r"(?i:\bidentified (?:with \w{1,40} )?by )(?=['\"])",
        r"""(?i:\bauthorization["']?[:=] ?["']?(?:bearer|basic|token|apikey|bot) )""",
        r"\bCookie: \w{1,40}=",
    )
)
_IN_COMMAND = re.compile(f"(?:{_BEFORE_VALUE}){_VALUE}")
_LOGIN = re.compile(
    r"(?i)\b(?:log ?in|cred(?:ential)?s|user(?:name)? ?/ ?pass(?:word)?)\**:\** `?[\w.@+-]{1,60}`?(?: / |[:/])(?!/)"
    + _VALUE
)
_COLUMN = re.compile(r"(?i)[\s*`]*(?:\w+[ _]){0,2}(?:pass(?:word|phrase)?|pwd|secret|token|api[ _-]?key)[\s*`]*")
_WORD = re.compile(r"""[^\s"'`]*""")


def find_secrets(text: str) -> Iterator[Span]:
    """In no order, and some may overlap."""
    for match in _FORMAT.finditer(text):
        yield match.span(match.lastgroup or 0)
    for match in _IN_COMMAND.finditer(text):
        value, span = _value(match)
        if not (values.is_stand_in(value) or values.is_keyword(value)):
            yield _whole(text, span)
    for match in _LOGIN.finditer(text):
        value, span = _value(match)
        if values.is_odd(value) and not values.is_stand_in(value):
            yield span
    covered = 0
    for name in _NAME.finditer(text):
        if name.start() >= covered and (found := _after_name(text, name)):
            covered = found[1]
            yield found
    yield from _in_columns(text)


def _after_name(text: str, name: re.Match[str]) -> Span | None:
    if (match := _LABELLED.match(text, name.end())) and _is_labelled_secret(text, name, match):
        span = _value(match)[1]
        if match["bare"] and name[0].lower() == "passphrase":
            return span[0], span[0] + len(re.split(r"[\n(,;|]|\. ", text[span[0] : span[0] + 200])[0].rstrip())
        return _whole(text, span) if match["bare"] else span
    if name["key"]:
        return None
    if _takes_next_word(text, name) and (match := _SPACED.match(text, name.end())) and _is_argument(match):
        return _whole(text, _value(match)[1])
    if (match := _TOLD.match(text, name.end())) and _is_told_secret(name, match):
        return _value(match)[1]
    return _enclosed(text, name)


def _enclosed(text: str, name: re.Match[str]) -> Span | None:
    """The value in the next cell, element or line."""
    match = _ENCLOSED.match(text, name.end())
    if not match or _IN_PATH.search(text, max(name.start() - 40, 0), name.start()):
        return None
    kind = match.lastgroup or 0
    value, span = _trimmed(match[kind], match.start(kind))
    may_be_a_word = kind == "below" or (kind == "cell" and name["weak"])
    return span if _is_literal(value) and (values.is_odd(value) or not may_be_a_word) else None


def _is_argument(match: re.Match[str]) -> bool:
    """Not "the --password flag", nor `--password PASSWORD`."""
    value, _ = _value(match)
    if values.is_stand_in(value) or (value.isalpha() and value.isupper()):
        return False
    return bool(match["quoted"]) or value in ("secret", "password") or not values.is_prose(value)


def _takes_next_word(text: str, name: re.Match[str]) -> bool:
    """`--password x`, `ENV DB_PASSWORD x`, `requirepass x`."""
    start = name.start() + name[0].startswith(("-", "_"))
    return name[0] in ("requirepass", "masterauth") or _FLAG.search(text, max(start - 40, 0), start) is not None


def _is_labelled_secret(text: str, name: re.Match[str], match: re.Match[str]) -> bool:
    """`Password: x`, `PGPASSWORD=x`, `"token": "x"`."""
    value, _ = _value(match)
    if values.is_stand_in(value):
        return False
    if name["key"]:
        return values.is_random(value) and not values.is_code(value)
    if match["quoted"] and " " in value:  # a label, a message or a command, unless its words are all unusual
        return bool(name["strong"]) and not any(values.is_prose(word.strip(".:")) for word in value.split())
    if match["quoted"] and not match["quote"].endswith("`"):
        return len(value) >= 6 or (bool(name["strong"]) and not values.is_ordinary(value))
    if value.isdigit():  # a short number is likelier a size or a count
        return len(value) >= (4 if name["strong"] or name[0].lower() == "pin" else 8)
    return _is_unquoted_secret(text, name, match)


def _is_unquoted_secret(text: str, name: re.Match[str], match: re.Match[str]) -> bool:
    value, (_, end) = _value(match)
    is_variable = name[0].isupper() and name[0] != "PASS"  # which is a test's result
    is_tight = match.start("sign") == name.end() and match["sign"] == "=" and not text[match.end("sign")].isspace()
    if is_tight and is_variable:  # a shell's assignment, where nothing is code
        return not (values.is_keyword(value) or values.is_call(value))
    is_in_a_note = name[0] == "Password" and match["sign"] == ":" and "." not in value
    if values.is_call(value) or (values.is_code(value) and not is_in_a_note):
        return False
    if values.is_odd(value):
        return True
    if is_tight and name["strong"]:
        return not values.is_ordinary(value)
    if not (name["strong"] or is_variable or re.fullmatch(r"[a-z-]{16,}", value)):
        return False
    is_last = bool(match["quoted"]) or end < match.end() or _CLAUSE_ENDS.match(text, end) is not None
    if value in ("secret", "password"):
        return is_last and match["sign"] == ":"
    return not values.is_prose(value) and (is_last or name[0].lower() == "passphrase")


def _is_told_secret(name: re.Match[str], match: re.Match[str]) -> bool:
    """`The password is hunter2`, but not `The password is read from the environment`."""
    value, _ = _value(match)
    if name[0].lower() in ("pass", "pin") and not match["verb"]:  # these are verbs too
        return False
    if not (_is_literal(value) or (match["quoted"] and value in ("secret", "password"))):
        return False
    if match["quoted"]:
        is_plainly_a_value = match["verb"] or name[0] == "PASSWORD"  # the second is SQL
        return " " not in value and (values.is_odd(value) or bool(name["strong"] and is_plainly_a_value))
    if name["weak"]:
        return values.is_random(value) or (bool(match["verb"]) and values.is_odd(value) and len(value) >= 8)
    return values.is_odd(value)


def _in_columns(text: str) -> Iterator[Span]:
    """The cells under a table's heading such as "Password"."""
    columns: set[int] | None = None
    line_start = 0
    for line in text.split("\n"):
        cells = line.split("|")
        if len(cells) == 1:
            columns = None
        elif columns is None:
            columns = {n for n, cell in enumerate(cells) if len(cell) < 80 and _COLUMN.fullmatch(cell.strip())}
        elif columns:
            start = line_start
            for number, cell in enumerate(cells):
                if number in columns and len(cell.split()) == 1:
                    value, span = _trimmed(cell, start)
                    if _is_literal(value[:200]):
                        yield span
                start += len(cell) + 1
        line_start += len(line) + 1


def _is_literal(value: str) -> bool:
    return not (values.is_stand_in(value) or values.is_code(value) or values.is_prose(value))


def _value(match: re.Match[str]) -> tuple[str, Span]:
    if match["quoted"]:
        return match["quoted"], match.span("quoted")
    # The next setting of a query or a connection string is no part of it.
    return _trimmed(re.split(r"[&;,](?=[\w ]+=)", match["bare"])[0], match.start("bare"))


def _trimmed(value: str, start: int) -> tuple[str, Span]:
    """Without the quotes and the punctuation around it."""
    opened = value.lstrip(" \t\"'`*")
    start += len(value) - len(opened)
    bare = opened.rstrip(" \t\r\"'`*.,;:\\。" + ("" if "(" in opened else ")}"))
    return bare, (start, start + len(bare))


def _whole(text: str, span: Span) -> Span:
    """A value is judged by its first 200 characters, and hidden to its end."""
    start, end = span
    rest = _WORD.match(text, end) if end - start >= 195 else None
    return start, rest.end() if rest else end
