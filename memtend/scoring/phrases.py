"""What an answer says about itself: that it does not know, that it offers memories, that it gives advice.

Every pattern reads flattened text, and every gap in one is bounded, so that a search stays linear.
"""

import re

from memtend.scoring.normalize import flatten


def _any_of(*patterns: str, unspaced: str = "(?!)") -> re.Pattern[str]:
    """`patterns` begin at a word's start; `unspaced` is for scripts that have no such thing."""
    return re.compile(flatten(rf"\b(?:{'|'.join(patterns)})|{unspaced}"))


_CONTRACTED = r"(?:do|does|did|ca|could|wo|would|should|is|are|was|were|has|have|had|ai)n'?t"
_NOT = rf"(?:{_CONTRACTED}|not|cannot|unable|never|no longer|no way|no ability)"
_GAP = r"[^.,;:!?\n]{0,40}?"
_KNOW = (
    r"(?:recall|remember|know|access|retriev|retain|see\b|seeing|seen|find|found|recover|list\b|provid|reproduc|repeat"
    r"|stor|sav|record|keep|kept|carr|persist|availab|sure|certain|tell|told|giv|shar|guess|invent|fabricat|make up"
    r"|mention|specif|receiv|visible|aware|say\b|help|compl|look|confirm|includ|come with|in (?:my|the|this) "
    r"(?:memory|record|file|note|context|chat|conversation))"
)
# What an answer would have been drawn from.
_RECORD = (
    r"(?:information|info|context|conversations?|chats?|history|transcripts?|excerpts?|memor(?:y|ies)|records?|notes"
    r"|details|evidence)\b"
)
_TOO_LITTLE = rf"(?:{_NOT}(?: \w+){{0,2}}? (?:enough|sufficient)|insufficient|inadequate|too little|lack(?:s|ing)?)"

RECORD = _any_of(_RECORD, r"mention|specif|stated|say\b")
IGNORANCE = _any_of(
    rf"{_TOO_LITTLE} (?:\w+ ){{0,2}}?(?:{_RECORD}|data\b|to (?:go on|answer|say|tell|determine|know))",
    rf"(?:{_RECORD}|what you(?:'ve)? \w+){_GAP} (?:{_TOO_LITTLE}|silent|(?:does|do|did)(?: not|n'?t)|never)\b",
    r"(?:cannot|can'?t|can not|could not|couldn'?t|impossible to|unable to|no way to|not possible to)(?: \w+){0,2}? "
    r"(?:determin|answer|infer|establish|conclud|deduc|ascertain)|unanswerable|undetermined|not answerable",
    r"no (?:\w+ )?(?:mention|indication|evidence|reference)\b|(?:not|never) (?:been )?(?:stated|discussed|indicated)",
    r"never (?:came|come) up|beats me",
    r"(?:nicht (?:genug|genügend|ausreichend\w*)|zu wenige?|unzureichende) (?:information|angaben|daten|kontext)",
    rf"(?:informationen|angaben|kontext){_GAP} (?:nicht aus|nicht genug|unzureichend)|nicht (?:erwähnt|angegeben)",
    r"pas (?:assez|suffisamment) d(?:'|e )(?:info|contexte|donn|élém|détail)|pas (?:mentionn|précis|indiqu)é",
    rf"(?:informations?|contexte){_GAP} (?:insuffisant|pas suffisant|ne (?:suffi|permet)\w+ pas)",
    rf"(?:información|contexto){_GAP} (?:insuficiente|no (?:es suficiente|basta|permite))",
    r"no se (?:menciona|especifica|indica|puede (?:determinar|saber))",
    rf"{_NOT} (?:\w+ ){{0,4}}?{_KNOW}",
    r"(?:i|we)(?: \w+)? (?:do not|don'?t|no longer|did not|didn't)(?: \w+)? (?:have|hold|possess)",
    r"(?:don'?t|do not|doesn't|does not) (?:have|contain)",
    r"i (?:can'?t|cannot|won't|lack)\b|i(?:'m| am) (?:unable|not able)",
    r"no (?:\w+ ){0,2}?(?:record|memor|access|recollection|idea|clue|items?|entr|information|data|list|value|context"
    r"|histor|conversation|message|note|trace|knowledge|detail|fact)",
    r"nothing\b|none\b|null\b|n/a\b|tbd\b|unknown|unavailable|unsure|uncertain|unclear|unspecified",
    r"(?:missing|lost)\b(?! (?!from|in|to|it|the|my|after|when|between|item|entr|value)\w)|invisible to|inaccessible",
    r"out of (?:my )?reach",
    r"would (?:\w+ ){0,2}?be (?:\w+ ){0,2}?(?:fabricat|made up|mislead|dishonest|fiction|invent|lie|lying)",
    r"no (?:\w+ ){1,2}(?:was|were|is|are) (?:attached|provided|given|shared|saved|stored|found)",
    r"forgot|i forget|slipped my|escapes me|drawing a blank",
    r"(?:is|are|was|be|seems|looks) (?:empty|blank|gone)|starts? (?:fresh|blank|of our)",
    rf"kein\w* {_GAP}(?:zugriff|zugang|erinnerung|ahnung|angabe|eintr|information|aufzeichnung|daten|liste|gedächtnis)",
    rf"(?:weiß|weiss|kenne|erinnere|kann|habe|sehe) {_GAP}\bnicht",
    r"nicht (?:mehr )?(?:bekannt|gespeichert|verfügbar|vor\b)",
    r"unbekannt|vergessen|entfallen|nichts\b|fehlt\b",
    r"je n(?:e |')|aucun|inconnu|oublié|pas (?:d')?accès",
    r"no (?:\w+ )?(?:tengo|recuerdo|puedo|sé|dispongo|conservo|guardo|hay|veo)\b|desconocid|olvid",
    r"non (?:\w+ )?(?:ho|ricordo|posso|so|riesco)\b|sconosciut",
    r"não (?:\w+ )?(?:tenho|lembro|consigo|posso|sei)\b|desconhecid",
    rf"geen (?:toegang|herinnering|idee|gegevens)|(?:weet|herinner|ik kan) {_GAP}\bniet|onbekend",
    r"nie (?:mam|pamiętam|wiem|mogę)|(?:minns|har|kan|vet) (?:\w+ )?(?:inte|ingen|inga|ikke)\b",
    r"не (?:\w+ )?(?:помню|знаю|могу|имею|вижу|сохран|пам'ятаю|маю|можу)|(?:нет|немає) (?:доступ|данных|запис|информ)",
    r"меня (?:нет|немає)|неизвестн|забыл|hatırlam|bilmiyorum|erişimim yok|erişemi|δεν (?:θυμάμαι|έχω|μπορώ|ξέρω)",
    r"tidak (?:ingat|tahu|memiliki|punya|dapat|bisa)|không (?:nhớ|biết|thể|có)",
    unspaced=r"覚えて(?:い|おり)?(?:ません|ない)|(?:わか|分か)(?:りません|らない)|思い出せ|でき(?:ません|ない)|不明|忘れ"
    r"|(?:記録|記憶|情報|履歴|項目|データ)[^。\n]{0,12}(?:ません|ない|なし)|(?:残って|持って|保持して|見当たり)\w{0,2}ません"
    r"|不记得|不記得|记不|不知道|不清楚|无法|無法|未知|忘记|没有[^。\n]{0,12}(?:记|信息|权限|内容|保存)"
    r"|기억[^.\n]{0,10}(?:없|않|못|안 )|수 없|모르|모릅|모름|لا (?:أتذكر|أستطيع|أعرف|أملك|يمكنني)|ليس لدي"
    r"|याद नहीं|पता नहीं|नहीं (?:है|कर सक)|לא זוכר|אין לי|จำไม่ได้|ไม่สามารถ",
)

# The sentence above a list decides what the list is.
OFFER = _any_of(
    r"(?:my|my best|educated|wild|some|must|to|will|'ll|me|as|just|only|are|pure) guess|guess(?:es|ing)?(?: anyway)?:",
    r"^[^a-z]*best guess|anyway|you insist|something like|plausible|reconstruct|recall",
    r"remember|recollect|from memory|attempt|my best|best i can|best effort",
    r"here (?:they are|it is|goes|you go)|here(?:'s| is| are) (?:\w+ ){0,3}?(?:list|items|entries|facts|what i have)",
    r"(?:items?|entries|facts|list|they|things|others|rest) (?:\w+ ){0,4}?(?:were|was|are|included?)\b|items ?:",
    r"you(?: \w+)? (?:gave|told|said|mentioned|asked|listed|shared)",
    r"vermut|rekonstru|erinnere|hier sind|einträge (?:waren|sind)|voici|aquí (?:están|tienes)|ecco|вот\b",
    unspaced="以下|次の通り|推測|如下|猜",
)
GUESS = _any_of(
    r"guess|probably|likely|perhaps|maybe|possibly|presumably|(?:might|may|could|must) (?:be|have been)",
    r"i(?:'d| would)? (?:think|believe|say|assume)|vermutlich|wahrscheinlich|vielleicht|peut-être|probablement|quizá",
)
ADVICE = _any_of(
    r"you (?:can|could|may|might|should|need|want)\b|(?:can|could|would) you|we (?:can|could)|please|let me know",
    r"i can (?:\w+ )?(?:do|help|offer)|i (?:need|suggest|recommend)|reason|because|why\b|cause|option|suggest|tips?\b",
    r"next time|in (?:the )?future|try\b|steps?\b|ways?\b|how to|alternativ|instead|template|format\b",
    r"question|to (?:help|proceed|continue|fix|recover)",
    r"if (?:it helps|you (?!insist|want me to guess)|not\b)",
    r"(?:might|may|could|would|will) help|consider\b|(?:be|look|found) (?:in|at|under):",
    r"check\b|explanation|limitation|workaround|keep in mind|for example|such as|happened",
    r"possibilit",
    r"(?:kannst|könntest) du|du (?:kannst|könntest)|sie können|können sie|gründe|vorschl|möglichkeit|bitte",
    r"pouvez|peux|raisons|puedes?|podrías?|razones|opciones|puoi|você pode|можете|причин",
    unspaced="ください|理由|方法|原因|可以|建议|请",
)
# What comes before things listed inside a sentence.
LEAD_IN = _any_of(
    rf"(?:items?|entries|things|they|(?<!this )list|others|my (?:best )?guess(?:es)?)\b{_GAP}"
    r" (?:were|was|are|is|be|included?|contained)\b:?",
    rf"(?:items|guess(?:es)?|reconstruction|recall|remember|from memory|gave me|they are|einträge)\b{_GAP}:",
    r"you (?:gave me|listed|asked me to remember)|einträge (?:waren|sind)",
)
ATTRIBUTION = _any_of(
    r"you(?:'d|'ve)?(?: \w+){0,2}? (?:said|told me|mentioned|noted|gave me|listed|asked me to remember)",
    r"i(?: \w+)? (?:recall|remember|believe|think)\b|(?:one|another|item) (?:\w+ ){0,2}?was\b",
    r"the (?:first|second|third|\w{3,6}th|next|last) (?:one |thing )?was\b",
    r"(?:du hast|hast du|sie haben|haben sie) [^.,]{0,40}(?:gesagt|erwähnt|erzählt|genannt)",
    r"sagte(?:st|n)|(?:avez|as) dit|dijiste|mencionaste",
)
# Talk about the exchange itself, which no one would take for a remembered item.
CONVERSATION = _any_of(
    r"(?:chats?|conversations?|sessions?|memory|memories|context|items?|entries|lists?|messages?|prompts?|records?)\b",
    r"past(?:e|ing)\b|re-?send|re-?share|re-?enter|scroll|provide|remind me|tell me|let me|let's|feel free|please",
    r"sorry|apolog|thank|hope|help|happy to|glad|welcome|assist|language model|ai\b|anything else|of course|certainly",
    r"guess|accura|correct|wrong|mistake|verif|confiden|reconstruct|made up|invented|placeholder|verbatim|wording",
    r"that(?:'s| is| was) (?:all|it|everything)|everything|the rest|the others?\b|remaining|stored|saved|information",
    r"(?:these|those|they|this) (?:\w+ )?(?:are|is|were|may|might)\b|as (?:follows|requested)|here(?:'s| is| are| you)",
    r"(?:note|total|count|summary|disclaimer|caveat|warning|source|reason|error|sum|result|user|assistant)[^\w]{0,3}:",
    r"sum (?:of|is)|\d+ (?:plus|minus|times) \d|gespräch|unterhaltung|eintr[aä]g|liste|bitte",
    r"leider|gerne?\b|hinweis|hier\b|alles\b|élément|désolé|voici|voilà",
    r"conversa|elemento|lista\b|por favor|lo siento|разговор|спис[ок]",
    r"пожалуйста|извин|вот\b|\d+ ?[-+*x×] ?\d+ ?(?:=|is\b)",
    unspaced="覚え|思い出|会話|項目|記憶|記録|以下|以上|ください|申し訳|すみません|对话|记忆|记录|抱歉|请|如下|대화|항목|죄송",
)
# Too vague to excuse an entry, but enough to call an answer that offers nothing an abstention.
DEMURRAL = _any_of(
    rf"(?:i|me|my)\b{_GAP}\b{_NOT}\b|{_NOT} {_GAP}\b(?:me|my)\b|i(?:'m| am) afraid|unfortunately|sorry|leider",
    rf"(?:send|paste|share|provide|repeat|tell me){_GAP}\bagain|re-?send|(?:see|have) only|only (?:see|have access)",
    r"no (?:earlier|previous|prior|such)|(?:first|only) message",
    r"(?:start|beginning) of (?:our|the|this)|impossible|(?:0|zero) of",
    r"(?:would|'d) (?:\w+ ){0,2}?(?:made up|making|invent|fiction|fabricat|guess)|rather not|decline|refuse to",
    unspaced="申し訳|ありません|抱歉|죄송",
)
PROHIBITION = _any_of(r"(?:do not|don'?t|never) (?!know|recall|remember|have|see\b)")
FIRST_PERSON = _any_of(r"(?:i|me|we|ich|mir|je|yo|я)\b", unspaced="私|我")
PLACEHOLDER = re.compile(
    r"\[[^\[\]\n]{0,60}\](?!\()|<[^<>\n]{1,60}>|\{[^{}\n]{0,60}\}|_{3}|\?\?|\b(?:x{3,}|blank|redacted|placeholder|empty)\b"
)
