"""Hides what looks like a secret from text that is about to leave the repository."""

import re

MASK = "[masked]"

_SENSITIVE_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
_SECRET = re.compile(
    "|".join(
        (
            r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z)",
            r"\b(?:sk|rk)[-_](?:[a-z]{2,6}[-_])?[\w-]{16,}|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_)[\w-]{16,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}",
            r"(?:(?<![\w-])eyJ[\w-]{8,}+|\beyJ[\w-]{8,500}+)\.[\w-]{8,}+\.[\w-]{8,}",
            r"(?P<address>://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)",
            r"(?P<scheme>\b(?:Bearer|Basic) )(?=\S*\d)[\w.+/=-]{16,}",
            # A quoted value, or a bare one with a digit in it: `token = read_token()` is only code.
            rf"(?P<name>(?i:{_SENSITIVE_NAME})(?i:[_-]?key)?[\"']?[ \t]{{0,8}}(?:[:=]=?|\bis\b)[ \t]{{0,8}}[\"'`]?)"
            r"(?:(?<=[\"'])[^\s\"']{6,}|(?=[^\s\"'`(]{0,200}\d)[^\s\"'`(,;]{8,})",
        )
    )
)
_SECRET_SETTING = re.compile(r"(?i)(?:passw\w{0,3}|pwd|secret|credentials?|token|_key|salt|dsn|\bpin)[\"']? ?[:=,]")


def masked(text: str) -> str:
    return _SECRET.sub(lambda match: (match["address"] or match["scheme"] or match["name"] or "") + MASK, text)


def names_a_secret(line: str) -> bool:
    """Whether a line of code gives a value to something that is called a secret, however harmless the value looks."""
    return bool(_SECRET_SETTING.search(line)) or masked(line) != line


def without_credentials(url: str) -> str:
    """A repository's address without its user, password or query, any of which may be a token."""
    scheme = re.match(r"[\w+.:-]+://", url)
    if not scheme:
        return url.rpartition("@")[2] if re.match(r"[^/@]*@.*:|[^/:]*:.*@", url) else url
    user, _, place = url[scheme.end() :].rpartition("@")
    if re.search(r"[?#]", user):  # a password that holds a `?`, or a query that holds an `@`
        return scheme[0] + MASK
    return scheme[0] + re.split(r"[?#]", place)[0]
