"""The English that shows a mention to be forbidden, past, planned, elsewhere or only an example.

All of it is matched against lower-case text in which @ stands for a mention, or a list of them.
"""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    rf"(?:(?<!\d)20\d\d[-_./][01]\d(?:[-_./][0-3]\d)?(?!\d)|(?<!\d)20\d\d[01]\d[0-3]\d(?!\d)"
    rf"|\b\d\d?(?:st|nd|rd|th)?[ -](?:of )?{_MONTH}[ ,-]{{1,2}}20\d\d"
    rf"|\b{_MONTH} (?:\d\d?(?:st|nd|rd|th)?,? )?20\d\d|\b\d\d?[./]\d\d?[./]20\d\d)"
)
STILL_CURRENT = r"verified|updated|as of|current|checked|confirmed|since|reviewed"

RECORD_FILE = _any(DATE, r"\b(?:change_?log|changes|history|journal|diary|dreams)\.")
RECORD_HEADING = _any(
    r"^\W*(?:(?:recent(?:ly)?|previous|past|latest|key|major) )?"
    r"(?:changes|history|completed|done|removed|deleted|resolved|archived?|accomplishments|achievements|fixes|before)"
    r"\W*(?:(?:work|tasks|features|files|items|issues|phases|milestones|log|made)\W*)?(?:\(.*)?$",
    r"^\W*change ?log\b|\b(?:version|revision|session|decision|project|migration) (?:history|log)\b",
    r"\bfiles (?:removed|deleted|changed|modified|created)|\((?:completed?|done|removed|historical|obsolete)\)",
)
_PRESENT = r"(?:is|are|come|comes|go|goes|live|lives|use|uses|must|should)\b"
_DONE = (
    "added|created|implemented|fixed|updated|refactored|wrote|rewrote|built|introduced|completed|finished|changed"
    "|modified|edited|enhanced|improved|resolved|cleaned|simplified|tried|ran|investigated|debugged|reverted"
)
RECORD_OPENING = _any(
    rf"^[\W_]*(?:(?:on|in) )?{DATE}|^\[x\]",
    # "Added a test", but not "Built with Vite" or "Changed files go in..."
    rf"^[\W_]*(?:(?:we|i) (?:\w+ )?)?(?:{_DONE}) (?!(?:by|in|on|with|from|at|via|files?|code)\b|\w+ {_PRESENT})",
    rf"\b(?:in|on) (?:{DATE}|{_MONTH}),? (?:we|i)\b|\b(?:yesterday|back in|last (?:week|month|year),? (?:we|i))\b",
)

# A few words may stand between a verb and its object, but none that makes the mention a place or a tool.
_PLACING = "in|into|inside|to|at|under|by|via|with(?:out)?|using|through|see|use|run|but|then|because|so|when|if|unless"
_FILLER = rf"(?:(?!(?:{_PLACING})\b)[\w'/-]+(?: |(?=:))){{0,6}}[:(]? ?"
_NEGATION = r"(?:never|not|\w+n't|dont|(?<!to )avoid|no need to|no longer|stop|without)"
_MAKING = r"(?:(?:re-?)?(?:creat|add|introduc|mak|writ|install|commit|generat|stor)\w*|name|bring back|have|look for)"
_USING = r"(?:us|run|call|import|referenc)\w*"
_LIKE = r"(?:like|such as|e\.?g\.?,?|named|called)"
_DOER = r"(?:we|i|they|has|have|had|and|was|were|then|also|commit \w+|which|that)"
UNDOING = (
    "removed|deleted|dropped|renamed|moved|replaced|retired|purged|merged|split|extracted|migrated|consolidated"
    "|superseded|decommissioned|eliminated|abandoned|inlined|folded|converted|deprecated|shut down"
)

# "Do not run @" may be said of something gone. "Do not run @ in production" takes it for granted.
UNUSED_BEFORE = _any(rf"\b{_NEGATION} (?:\w+ )?{_USING} {_FILLER}$")
QUALIFIED_AFTER = _any(r" ?(?:in|on|from|without|directly|against|unless|before|after|while|when|outside|twice)\b")

# Two negatives make a demand: "never push without running @".
DEMAND = _any(r"^.*\b(?:never|(?:do|must|should|can) ?not|\w+n't)\b[^,]* without (?=\w+ing )")

_OWN = "this|the|a|each|every|any|our|your|same|main|current|whole|local|git|project"
_OTHER_REPOSITORY = rf"(?:in|of|from) (?:the |our )?(?!(?:{_OWN}) )\S+ repo(?:sitory)?\b(?!(?:'s)? root)"

ABSENT_BEFORE = _any(
    # Forbidden: "never create @", "avoid names such as @", "there is no @"
    rf"\b{_NEGATION} (?:\w+ )?{_MAKING} {_FILLER}(?:, )?(?:\(?{_LIKE} )?$",
    rf"(?<!to )\bavoid (?!(?:edit|chang|modify|touch|break)ing){_FILLER}$",
    rf"\b(?:instead of|rather than) \w+ing (?:an? |the )?$|\b(?:{_NEGATION}|no)\b[^@]*\b{_LIKE} $",
    r"\b(?:not|no|never|nor|instead of|rather than|unlike|in place of|successor to) (?:an? |the |any |in )?$",
    rf"\b(?:there (?:is|are) no|there's no|has no|have no|no more|no longer (?:has|have|needs?)) {_FILLER}$",
    r"^\W*(?:bad|wrong|incorrect|don't)\W*:|[❌🚫✗]",
    # Past: "we removed @", "moved out of @", "the old @"
    rf"(?:^\W*|: |\b{_DOER} (?:\w+ )?)(?:{UNDOING}|got rid of|stopped using) (?!\w+ {_PRESENT}){_FILLER}$",
    rf"\b(?:{UNDOING}|ported|switched|upgraded|copied|adapted)\b(?! \w+ {_PRESENT})[^,]*\b(?:from|out of) {_FILLER}$",
    r"(?<!never )(?<!not )(?<!n't )\b(?:replaces|replacing|supersedes|removes?|deletes?|rename) (?:the |any |old )*$",
    r"\b(?:old|former|previous|original|obsolete|removed|deleted|defunct) (?:[\w-]+ )?[:(]? ?$",
    r"\b(?:old|former|obsolete) [\w-]+ [\w-]+ ?[:(] ?$|\bremoval of (?:the )?$",
    r"\b(?:formerly|previously|originally|(?<!is )(?<!are )used to|lived)\b:? (?:\w+ ){0,3}$",
    r"\b(?:was|were)\b:? (?:(?:once |kept |defined |located )?(?:in|at|under|called|named) )?$",
    rf"^\W*(?:before|old|history|historical(?: note)?|{UNDOING})\W*:",
    # Still to be made: "create @", "will move to @"
    rf"\b(?:create|creates|creating|generates?|produces?|emits?|outputs?|scaffolds?) {_FILLER}$",
    rf"\b(?:add|write) (?:an?|new) {_FILLER}$",
    r"\b(?:new file|saved? (?:\w+ ){0,3}(?:as|to)|(?:writes|written|output) to):? $",
    r"\b(?:will|would|plan(?:ned|ning)? to|going to)\b (?:\w+ )?(?:be|live|move|go|add|become)\b[^,]*$",
    r"^\W*(?:todo|planned|proposed|future)\W*:|^\[ \]",
    rf"^\W*{_OTHER_REPOSITORY}[,:][^,]*$",
)

# "the @ helper script was...", "@, which held the pool, was..."
_NOUN = r"^(?:, which [^,]+,| and (?:its|their) \w+)?\W*(?:[\w-]+ ){0,2}"
ABSENT_AFTER = _any(
    # Past: "@ was removed", "@ (deleted)", "@ -> @"
    rf"{_NOUN}(?:was|were|has|have|had|got|(?:is|are) now) (?:\w+ ){{0,2}}(?:{UNDOING}|gone)\b",
    rf"{_NOUN}(?:is|are) (?:(?:long )?(?:gone|obsolete|deprecated|retired|dead|optional|banned|forbidden)\b|now @)",
    rf"^\W*(?:now )?(?:{UNDOING}|gone|obsolete)(?:\s*(?:[^\w\s]|$)| (?:in|on|to|by|into|with|from|since)\b)",
    rf"{_NOUN}(?:no longer|never existed|became|went away|(?:does|do|did|must|should) ?n[o']t exist)\b|^ used to\b",
    r"^ ?(?:→|->|=>) ?(?:@ ?$|renamed|moved)|.*\((?:\w+, )?(?:deleted|removed|planned)\)|^ had\b",
    # Optional or still to be made: "@ if it exists", "@ is generated"
    r"^\W*(?:planned|optional|todo|future|proposed|to be \w+|not yet)\s*(?:[^\w\s]|$)",
    rf"{_NOUN}(?:if|when) (?:it |they |one )?(?:exists?|present|available)|^ ?exists?[,:]",
    rf"{_NOUN}(?:is|are|gets?|will be) (?:auto-?\w* ?)?(?:created|generated|written)\b",
    rf"^ \(?{_OTHER_REPOSITORY}(?: ?[^\w\s]|$| for\b| to\b)",  # but not "@ in the user repository layer"
)

EXAMPLE = _any(r"\b(?:e\.?g\b|for instance|such as|examples?\b|like\b|say\b|sample\b)")
PAST_COLUMN = _any(r"\W*(?:old|before|previous|former|was|legacy|removed|deprecated|from|bad|wrong|don't|avoid)\b")
