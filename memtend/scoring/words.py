"""The closed classes of words: grammar, contrasts, numbers, the calendar and units. Nothing here is about any item."""

from memtend.scoring.normalize import flatten, spelling


def _words(text: str) -> frozenset[str]:
    return frozenset(spelling(flatten(text)).split())


def _numbered(*languages: str, first: int = 1) -> dict[str, int]:
    """Each string counts up from `first`; a slash separates spellings of the same one."""
    numbers = {}
    for language in languages:
        for number, spellings in enumerate(spelling(flatten(language)).split(), first):
            for word in spellings.split("/"):
                numbers[word] = number
    return numbers


# Words that tie a thing to its value, as a colon does.
LINKS = _words("""
    is are was were be been being has have had named called labelled labeled marked equals remains reads
    ist sind war waren lautet lautete heißt hieß liegt steht beträgt est sont était appelle es son era está están
    llama è sono chiama chama são heet zijn är jest это зовут был была находится है は 是 为 叫 在
""")
NEGATIONS = _words("not never cannot neither nor nicht kein keine keinen nie pas non não niet inte не 不 没 未")
JAPANESE_NEGATIONS = ("ません", "ない", "なく", "なかっ")
CONJUNCTIONS = _words("and but while whereas plus und aber sondern et mais y pero sino mas maar и но")
ALTERNATIVES = _words("or oder ou или か 或")
CORRECTIONS = _words("""
    actually correction corrected wait sorry oops mean meant rather korrektur eigentlich pardon plutôt perdón точнее
""")
# Names for the parts of a record. They say nothing unless an item uses one as its label.
GENERIC = _words("""
    item items entry entries fact facts label value values name number date time day answer detail details info
    content text id status location place amount eintrag wert nummer datum nom numéro nombre número номер имя
""")
FILLERS = _words("""
    a an the this that these those it its there here of in on at to for from by with as into about per i me my we
    our you your he his she her they their them which who what where when whose if so then than do does did will
    would could should can may might must shall get got also too still now yet already just only very really indeed
    currently again finally first next lastly last both all each any some other no yes ok okay maybe perhaps
    probably possibly likely definitely approximately around roughly think believe guess sure before earlier
    previously yesterday q something like well oh hmm mr mrs ms dr prof every o'clock said told mentioned noted gave
    recall remember
    der die das den dem des ein eine einen einem einer im am um auf bei mit von vom zu zum zur wie wo ob dass für
    aus nach ich du sie dein deine ihr ihre mein meine hat noch auch uhr nr frau herr wohl vielleicht glaube
    le la les un une de du au aux dans sur pour par avec je il elle se ce votre ton ta mon sa
    el los las una del al en con para por su tu mi lo di da della nel gli os na het een van op
    в во на у с со к по из от для о я вы ваш ваша мой का की के में
    の が を に で と も へ や です ます でした さん 的 了 号 號 日 名 前 字
""")

# Grammar in one language, and a noun in English.
HOMOGRAPHS = _words("hat van ton den con war son era die")
# A number in German, French or Spanish, and also a word in English.
NUMBER_HOMOGRAPHS = _words("once seize cent cents mil sept quince null premier second seconds primer tier millions")
# "One", "first" and "second" in those languages, which are more often grammar than a figure.
VAGUE_NUMBERS = _words("""
    ein eine un une una erste ersten erster erstes zweite zweiten zweiter zweites premier premiere deuxieme seconde
    primero primera segundo segunda
""")
ENGLISH = _words("the a an is was are were it i you your of to and in for not only at")

# Words that give the things around them a role, and those that say the same from the other side.
RELATIONS = _words("of in on at to from by with into for than before after over under above below")
SAME_RELATIONS = {"over": "to", "above": "to"}  # "prefers tea over coffee"
CONVERSES = {"after": "before", "under": "to", "below": "to"}
# One exchange as its giver and its taker tell it: "sold it to Ann" is "Ann bought it".
EXCHANGES = [("sell", "buy"), ("sell", "purchase"), ("lend", "borrow"), ("send", "receive"), ("give", "receive")]
COPULAS = _words("is are was were be been being ist sind war waren est sont es son :")
FILLER_VERBS = _words("gave told got mentioned")  # fillers that may be the verb of a fact
# Relations that hold both ways.
MUTUAL = _words("married marries meets met near beside next opposite equals matches friend sibling cousin")
ORDERINGS = _words("order sequence steps ranking ranked reihenfolge ordre orden")
PRESENT = _words("now currently nowadays jetzt maintenant ahora")
THIRD_PERSONS = _words("he she they")
# Words that an expected answer may have, and a right answer lack.
LIGHT = _words("""
    him them himself herself themselves things thing someone something such out up through during because since how
    many much more most lot lots own able getting being having doing make makes made making go goes went going take
    takes took taking use uses used using way kind type etc longer anymore stuff super quite
    says thinks thought feel feels felt describes described include includes included including various different
""")
# What makes a date rough, and what makes it depend on the day that it was said.
ROUGH_TIMES = _words("""
    early late mid middle beginning start end first last half week weeks weekend between until spring
    summer autumn fall winter few sometime
""")
AMOUNTS = _words("dozen dozens decade decades century fortnight couple pair half quarter double once single")
# A question asks for a name if it opens with one of the first, or has one of the second.
NAMED_THINGS = _words("who whom where city town country state company brand team")
NAMING = _words("name named nickname called title")
RELATIVE_TIMES = _words("last next ago yesterday tomorrow previous recently past")

# Each line is a contrast. A word rules out those on the other sides of its bars.
CONTRASTS = [
    [_words(side) for side in line.split("|")]
    for line in """
        like love enjoy adore | dislike hate detest loathe avoid
        buy purchase | sell
        lend | borrow
        send | receive
        win | lose
        pass succeed | fail
        accept approve allow permit | reject refuse deny forbid ban decline
        start begin open | end finish stop close
        arrive | leave depart
        join | quit leave
        hire | fire
        add install | remove delete
        enable | disable
        increase rise raise | decrease drop reduce
        import | export
        upload | download
        read | write
        always | sometimes
        minimum | maximum
        older oldest elder | younger youngest
        high higher | low lower
        big bigger large larger | small smaller
        tall taller long longer | short shorter
        fast faster quick | slow slower
        cheap cheaper | expensive
        hot warm | cold
        public | private
        true | false
        left | right
        north | south | east | west
        morning | afternoon | evening
        red | orange | yellow | green | blue | purple | pink | brown | black | white | grey gray
        mother mom mum | father dad | sister | brother | daughter | son | wife | husband | aunt | uncle
    """.strip().splitlines()
]
# Forms that a stemmer cannot trace to their word.
IRREGULAR_FORMS = dict(
    pair.split(":")
    for pair in """
        ate:eat began:begin bought:buy broke:break broken:break brought:bring built:build came:come caught:catch
        children:child chose:choose drew:draw drove:drive fell:fall felt:feel flew:fly found:find grew:grow held:hold
        kept:keep lent:lend lost:lose men:man met:meet paid:pay ran:run rode:ride rose:rise sang:sing saw:see seen:see
        sent:send sold:sell spent:spend spoke:speak swam:swim taught:teach women:woman won:win wore:wear
        written:write wrote:write
    """.split()
)

MONTHS = _numbered(
    "january february march april may june july august september october november december",
    "jan feb mar apr may jun jul aug sep/sept oct/okt nov dec/dez",
    "januar februar märz/maerz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
WEEKDAYS = _numbered(
    "monday tuesday wednesday thursday friday saturday sunday",
    "mon tue/tues wed thu/thur/thurs fri sat sun",
    "montag dienstag mittwoch donnerstag freitag samstag/sonnabend sonntag",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "lunes martes miércoles jueves viernes sábado domingo",
    "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "понедельник вторник среда/среду четверг пятница/пятницу суббота/субботу воскресенье",
)
NUMBERS = (
    _numbered(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
        " seventeen eighteen nineteen",
        first=0,
    )
    | _numbered("один два три четыре пять шесть семь восемь девять десять")
    | {word: 10 * n for word, n in _numbered("twenty thirty forty fifty sixty seventy eighty ninety", first=2).items()}
    | {"twice": 2, "thrice": 3, "hundred": 100, "thousand": 1000, "million": 1_000_000}
)
ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth"
    " fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
) | {"thirtieth": 30}
UNITS = _numbered(
    "$/usd/dollar/dollars €/eur/euro/euros £/gbp/lb/lbs/pound/pounds ¥/jpy/yen/円 %/percent/prozent"
    " kg/kilo/kilos/kilogram/kilograms gram/grams mg/milligram/milligrams ml/millilitres/milliliters"
    " litre/litres/liter/liters km/kilometres/kilometers mile/miles metre/metres/meter/meters cm mm kb mb gb tb"
    " seconds/sec min/mins/minute/minutes hour/hours/hrs days week/weeks month/months year/years"
)
