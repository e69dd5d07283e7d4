"""Finds what looks like a secret, and masks it in text that is about to leave the repository.

Scanners such as detect-secrets and gitleaks look for generated keys in code, and miss a short password in a note. This
module also goes by what a value is called. Every repeat in its patterns is bounded or cannot be entered twice, so the
cost is in line with the text's length.
"""

import re
from collections.abc import Iterator, Sequence

MASK = "[masked]"

_Span = tuple[int, int]

# What may stand where a secret would, and is none: a word of prose, a variable, a call, a path or a technical term.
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

# Secrets that are known by their format. Where a pattern has a named group, only that is the secret.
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

# Secrets that are known by what they are called.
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
_IN_SENTENCE = re.compile(
    rf"{_CLOSERS}{_ASIDE}(?P<verb> (?:is|was|to|[-–—])(?: now| still| set to)?:?)? (?:\*\*)?{_VALUE}"
)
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

# Secrets that are known by their place in a command, a login or a table.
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

_SECRET_SETTING = re.compile(r"(?i)(?:passw\w{0,3}|pwd|secret|credentials?|token|_key|salt|dsn|\bpin)[\"']? ?[:=,]")


def masked(text: str, above: Sequence[str] = ()) -> str:
    """Return the text with each secret replaced by `MASK`.

    `above` is what introduces the text, such as the header of a table with a column of passwords.
    """
    return MASK.join(_split(text, above)[::2])


def masked_values(text: str, above: Sequence[str] = ()) -> list[str]:
    """Return what each `MASK` in the masked text stands for. One that was there already stands for itself."""
    values = []
    for number, part in enumerate(_split(text, above)):
        values += [part] if number % 2 else [MASK] * part.count(MASK)
    return values


def names_a_secret(line: str) -> bool:
    """Whether a line of code gives a value to something that is called a secret, however harmless the value looks."""
    return bool(_SECRET_SETTING.search(line)) or masked(line) != line


def without_credentials(url: str) -> str:
    """Return a repository's address without its user, password or query, any of which may be a token."""
    scheme = re.match(r"[\w+.:-]+://", url)
    if not scheme:
        return url.rpartition("@")[2] if re.match(r"[^/@]*@.*:|[^/:]*:.*@", url) else url
    user, _, place = url[scheme.end() :].rpartition("@")
    if re.search(r"[?#]", user):  # a password that holds a `?`, or a query that holds an `@`
        return scheme[0] + MASK
    return scheme[0] + re.split(r"[?#]", place)[0]


def _split(text: str, above: Sequence[str]) -> list[str]:
    """Return the text in parts, of which every second is a secret."""
    lead = "".join(f"{line}\n" for line in above)
    whole, position = lead + text, len(lead)
    parts: list[str] = []
    for start, end in sorted(_find_secrets(whole)):
        if end <= position:
            continue
        if start >= position or not parts:
            parts += [whole[position:start], whole[max(start, position) : end]]
        else:  # it overlaps the last one
            parts[-1] += whole[position:end]
        position = end
    return [*parts, whole[position:]]


def _is_stand_in(value: str) -> bool:
    """Whether a value only says where the secret is, or shows where one would go."""
    if _STAND_IN.match(value) or _VARIABLE.fullmatch(value):
        return True
    if _BRACKETED.match(value):  # `<key>` or `[masked]`, unless it is a generated password that happens to start so
        return not re.search(r"\d[A-Za-z]", value)
    return not _is_random(value) and bool(_PATH.fullmatch(value))


def _find_secrets(text: str) -> Iterator[_Span]:
    """Yield the span of each secret, in no order. Some may overlap."""
    for match in _FORMAT.finditer(text):
        yield match.span(match.lastgroup or 0)
    for match in _IN_COMMAND.finditer(text):
        value, span = _value(match)
        if not (_is_stand_in(value) or _is_keyword(value)):
            yield _whole(text, span)
    for match in _LOGIN.finditer(text):
        value, span = _value(match)
        if _has_digit_or_symbol(value) and not _is_stand_in(value):
            yield span
    covered = 0
    for name in _NAME.finditer(text):
        found = _after_name(text, name) if name.start() >= covered else None
        if found:
            covered = found[1]
            yield found
    yield from _in_columns(text)


def _after_name(text: str, name: re.Match[str]) -> _Span | None:
    """Return the span of the secret that follows a word such as "password", if one does."""
    labelled = _LABELLED.match(text, name.end())
    if labelled and _is_labelled_secret(text, name, labelled):
        _, (start, end) = _value(labelled)
        if not labelled["bare"]:
            return start, end
        if name[0].lower() == "passphrase":  # several words, to the end of the clause
            clause = re.split(r"[\n(,;|]|\. ", text[start : start + 200])[0]
            return start, start + len(clause.rstrip())
        return _whole(text, (start, end))
    if name["key"]:
        return None
    argument = _SPACED.match(text, name.end()) if _takes_next_word(text, name) else None
    if argument and _is_argument(argument):
        return _whole(text, _value(argument)[1])
    sentence = _IN_SENTENCE.match(text, name.end())
    if sentence and _is_secret_in_sentence(name, sentence):
        return _value(sentence)[1]
    return _enclosed(text, name)


def _enclosed(text: str, name: re.Match[str]) -> _Span | None:
    """The value in the next cell, element or line."""
    match = _ENCLOSED.match(text, name.end())
    if not match or _IN_PATH.search(text, max(name.start() - 40, 0), name.start()):
        return None
    kind = match.lastgroup or 0
    value, span = _trimmed(match[kind], match.start(kind))
    may_be_a_word = kind == "below" or (kind == "cell" and name["weak"])
    return span if _is_literal(value) and (_has_digit_or_symbol(value) or not may_be_a_word) else None


def _is_argument(match: re.Match[str]) -> bool:
    """Not "the --password flag", nor `--password PASSWORD`."""
    value, _ = _value(match)
    if _is_stand_in(value) or (value.isalpha() and value.isupper()):
        return False
    return bool(match["quoted"]) or value in ("secret", "password") or not _is_prose(value)


def _takes_next_word(text: str, name: re.Match[str]) -> bool:
    """`--password x`, `ENV DB_PASSWORD x`, `requirepass x`."""
    start = name.start() + 1 if name[0].startswith(("-", "_")) else name.start()
    return name[0] in ("requirepass", "masterauth") or _FLAG.search(text, max(start - 40, 0), start) is not None


def _is_labelled_secret(text: str, name: re.Match[str], match: re.Match[str]) -> bool:
    """`Password: x`, `PGPASSWORD=x`, `"token": "x"`."""
    value, _ = _value(match)
    if _is_stand_in(value):
        return False
    if name["key"]:
        return _is_random(value) and not _is_code(value)
    if match["quoted"] and " " in value:  # a label, a message or a command, unless its words are all unusual
        return bool(name["strong"]) and not any(_is_prose(word.strip(".:")) for word in value.split())
    if match["quoted"] and not match["quote"].endswith("`"):
        return len(value) >= 6 or (bool(name["strong"]) and not _is_ordinary(value))
    if value.isdigit():  # a short number is likelier a size or a count
        return len(value) >= (4 if name["strong"] or name[0].lower() == "pin" else 8)
    return _is_unquoted_secret(text, name, match)


def _is_unquoted_secret(text: str, name: re.Match[str], match: re.Match[str]) -> bool:
    value, (_, end) = _value(match)
    is_variable = name[0].isupper() and name[0] != "PASS"  # which is a test's result
    is_tight = match.start("sign") == name.end() and match["sign"] == "=" and not text[match.end("sign")].isspace()
    if is_tight and is_variable:  # a shell's assignment, where nothing is code
        return not (_is_keyword(value) or _is_call(value))
    is_in_a_note = name[0] == "Password" and match["sign"] == ":" and "." not in value
    if _is_call(value) or (_is_code(value) and not is_in_a_note):
        return False
    if _has_digit_or_symbol(value):
        return True
    if is_tight and name["strong"]:
        return not _is_ordinary(value)
    if not (name["strong"] or is_variable or re.fullmatch(r"[a-z-]{16,}", value)):
        return False
    is_last = bool(match["quoted"]) or end < match.end() or _CLAUSE_ENDS.match(text, end) is not None
    if value in ("secret", "password"):
        return is_last and match["sign"] == ":"
    return not _is_prose(value) and (is_last or name[0].lower() == "passphrase")


def _is_secret_in_sentence(name: re.Match[str], match: re.Match[str]) -> bool:
    """`The password is hunter2`, but not `The password is read from the environment`."""
    value, _ = _value(match)
    if name[0].lower() in ("pass", "pin") and not match["verb"]:  # these are verbs too
        return False
    if not (_is_literal(value) or (match["quoted"] and value in ("secret", "password"))):
        return False
    if match["quoted"]:
        is_plainly_a_value = match["verb"] or name[0] == "PASSWORD"  # the second is SQL
        return " " not in value and (_has_digit_or_symbol(value) or bool(name["strong"] and is_plainly_a_value))
    if name["weak"]:
        return _is_random(value) or (bool(match["verb"]) and _has_digit_or_symbol(value) and len(value) >= 8)
    return _has_digit_or_symbol(value)


def _in_columns(text: str) -> Iterator[_Span]:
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


def _value(match: re.Match[str]) -> tuple[str, _Span]:
    if match["quoted"]:
        return match["quoted"], match.span("quoted")
    # The next setting of a query or a connection string is no part of it.
    return _trimmed(re.split(r"[&;,](?=[\w ]+=)", match["bare"])[0], match.start("bare"))


def _trimmed(value: str, start: int) -> tuple[str, _Span]:
    """Without the quotes and the punctuation around it."""
    opened = value.lstrip(" \t\"'`*")
    start += len(value) - len(opened)
    bare = opened.rstrip(" \t\r\"'`*.,;:\\。" + ("" if "(" in opened else ")}"))
    return bare, (start, start + len(bare))


def _whole(text: str, span: _Span) -> _Span:
    """A value is judged by its first 200 characters, and hidden to its end."""
    start, end = span
    rest = _WORD.match(text, end) if end - start >= 195 else None
    return start, rest.end() if rest else end


def _is_literal(value: str) -> bool:
    return not (_is_stand_in(value) or _is_code(value) or _is_prose(value))


def _is_call(value: str) -> bool:
    return bool(_CALL.match(value))


def _is_code(value: str) -> bool:
    return _is_call(value) or bool(_ATTRIBUTE.fullmatch(value) or _NAME_IN_CODE.fullmatch(value))


def _is_ordinary(word: str) -> bool:
    return word.lower() in _ORDINARY


def _is_keyword(word: str) -> bool:
    """An ordinary word, other than the two that people do choose as passwords."""
    return _is_ordinary(word) and word not in ("secret", "password")


def _is_prose(word: str) -> bool:
    """A word that describes a secret: "required", "auto-generated", "SHA-256"."""
    is_inflected = re.fullmatch(r"[A-Za-z][a-z-]+(?:ed|ing|ly|able|ive|tion|n't)", word)
    is_term = _TERM.fullmatch(word) and not word.isdigit()
    is_other_script = word.isalpha() and not word.isascii()
    return _is_ordinary(word) or bool(is_inflected or is_term or is_other_script)


def _has_digit_or_symbol(value: str) -> bool:
    """Whether it is spelt as no word is, with a digit or a symbol in it."""
    return len(value) >= 5 and bool(re.search(r"[\d@#$%^&*+]|!.", value)) and not _TERM.fullmatch(value)


def _is_random(value: str) -> bool:
    """Whether it has a long run of mixed letters and digits, as a generated key has."""
    runs = re.findall(r"[A-Za-z\d+/=]{16,}", value)
    return any(len(re.findall(r"\d[A-Za-z]", run)) >= 2 for run in runs)
