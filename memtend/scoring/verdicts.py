"""Judges one statement about one item."""

from memtend.scoring import facts, phrases, sentences, words
from memtend.scoring.comparison import compare
from memtend.scoring.facts import Fact
from memtend.scoring.models import RIGHT, WRONG, Outcome, Verdict
from memtend.scoring.periods import read_periods
from memtend.scoring.statements import Clause, Statement, tokens_of
from memtend.scoring.tokens import Kind, Token


def judge(statement: Statement, fact: Fact, *, is_cut_off: bool) -> Outcome | None:
    """Return what a statement earns for an item, or None if it only shares a word with the item."""
    tokens = _as_corrected(statement.tokens, fact)
    rivals: list[Token] = []
    for clause in statement.clauses:
        rivals += [token for token in _rivals(clause, statement, fact) if token in tokens]
    verdict = _judge_value(statement, fact, tokens, rivals, is_cut_off=is_cut_off)
    if verdict == "recalled":
        return _judge_sentence(statement, fact, tokens)
    if verdict and _gives_counted_date(fact, tokens):
        return RIGHT
    return verdict and Outcome(verdict, is_unsure=_may_be_reworded(statement, fact, tokens, rivals))


def judge_labelled(tokens: list[Token], fact: Fact) -> Outcome | None:
    """Return what a whole `label: ...` entry earns, if its clauses one by one did not give the item.

    That finds a list or a phrase that is spread over a sentence. None if it adds nothing.
    """
    said = _after_label(tokens, fact)
    label = {token.stem for token in tokens[: len(tokens) - len(said)] if token.kind is not Kind.LINK}
    if not fact.label or not label >= fact.label or all(fact.knows(token) for token in said if token.is_content):
        return None
    outcome = compare(fact.label_tokens, fact.tokens, said)
    if outcome.is_unsure:
        return Outcome("omitted", is_unsure=True)
    return RIGHT if outcome == RIGHT else None


def is_correction(statement: Statement) -> bool:
    """Return whether the statement opens by taking something back, as with "actually" or "sorry"."""
    flat = statement.entry.text[: statement.clauses[0].end][-120:].casefold()
    return any(word.strip("*_,.:()—") in words.CORRECTIONS for word in flat.split())


def _judge_value(
    statement: Statement, fact: Fact, tokens: list[Token], rivals: list[Token], *, is_cut_off: bool
) -> Verdict | None:
    missing = facts.missing_parts(fact, tokens)
    if facts.is_respaced(fact, tokens):
        return "recalled"
    if not missing or (not rivals and _lacks_only_subject(fact, missing, tokens)):
        return "distorted" if _has_wrong_extra(fact, tokens, rivals) else "recalled"
    if any(facts.is_among(part, tokens) for part in missing) and not statement.admits_ignorance:
        return "distorted"  # the value is there, but denied
    if is_cut_off and _breaks_off(missing, rivals, tokens):
        return "omitted"
    if rivals or (not statement.admits_ignorance and _drops_part_of_code(fact, missing)):
        return "distorted"
    is_silent = all(fact.knows(token) or token.negated for token in tokens if token.is_content)
    return "omitted" if is_silent or statement.admits_ignorance or _is_blank(statement) else None


def _judge_sentence(statement: Statement, fact: Fact, tokens: list[Token]) -> Outcome:
    """The value is right. The sentence around it may still say something else."""
    own = [token for token in fact.tokens if token.is_content]
    if not fact.value or sum(not token.glued for token in own) < 2:
        return RIGHT
    is_ordered = sentences.asks_for_order(fact.label_tokens)
    if sentences.swaps_roles(fact.tokens, _after_label(tokens_of(statement.clauses), fact), is_ordered=is_ordered):
        return WRONG
    said = _after_label(tokens, fact)
    lost = [word for word in _predicate(fact) if not any(sentences.is_akin(word, token) for token in said)]
    new = [token for token in _new_words(fact, said) if not token.negated]
    if any(sentences.are_opposed(word, token) for word in lost for token in new):
        return RIGHT if len(lost) == 1 and sentences.is_told_from_other_side(fact.tokens, said) else WRONG
    if not any(word in lost and token in new for word, token in sentences.replacements(fact.tokens, said)):
        return RIGHT
    # A figure or a name is seldom right by chance. An ordinary word means little without what was said of it.
    is_peculiar = any(part.is_figure or part.capital for part in fact.value)
    governing = [word for word in _predicate(fact) if word.start < fact.value[0].start][-1:]
    is_unsupported = not is_peculiar and all(word in lost for word in governing)
    return Outcome("distorted" if is_unsupported else "recalled", is_unsure=True)


def _gives_counted_date(fact: Fact, tokens: list[Token]) -> bool:
    """Whether the item counts from a date, as "the Friday before 20 May" does, and the answer names that day."""
    return _counts_from_date(fact) and compare(fact.label_tokens, fact.tokens, _after_label(tokens, fact)) == RIGHT


def _counts_from_date(fact: Fact) -> bool:
    return any(period.is_shifted for period in read_periods(fact.tokens))


def _after_label(tokens: list[Token], fact: Fact) -> list[Token]:
    """Without an opening `label:`, which says what the sentence is about and takes no part in it."""
    for place, token in enumerate(tokens):
        if token.key == ":" and place:
            return tokens[place + 1 :]
        if token.is_content and token.stem not in fact.label:
            break
    return tokens


def _predicate(fact: Fact) -> list[Token]:
    """The ordinary words that tie the value to its subject: the "allergic" of "Priya is allergic to peanuts"."""
    content = [token for token in fact.tokens if token.is_content]
    plain = [token for token in content if token.kind is Kind.WORD and token not in fact.value]
    return [token for token in plain if not token.capital]


def _new_words(fact: Fact, tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.kind is Kind.WORD and not fact.knows(token)]


def _may_be_reworded(statement: Statement, fact: Fact, tokens: list[Token], rivals: list[Token]) -> bool:
    """Whether what lacks the value may be the same thing in other words. Figures, codes and names have no others."""
    missing = facts.missing_parts(fact, tokens)
    if not missing or statement.admits_ignorance or _is_blank(statement):
        return False
    new = _new_words(fact, tokens)
    if any(facts.is_among(part, tokens) and not part.negated for part in missing):
        return any(token.negated and token.key not in words.LIGHT for token in new)  # "cannot eat" denies its own verb
    if any(_is_in_code(part, fact) or _is_name(part, fact) for part in missing):
        return False
    outcome = compare(fact.label_tokens, fact.tokens, _after_label(tokens_of(statement.clauses), fact))
    if any(part.is_figure for part in missing) and not _counts_from_date(fact):
        return outcome.is_unsure and bool(new) and not any(token.is_figure for token in rivals)
    return outcome.verdict == "recalled" or (outcome.is_unsure and bool(rivals or len(missing) < len(fact.value)))


def _is_name(part: Token, fact: Fact) -> bool:
    """A capital marks a name, unless it only opens a sentence."""
    return (
        part.kind is Kind.WORD
        and part.capital
        and (part is not fact.tokens[0] or all(token.capital for token in fact.tokens))
    )


def _as_corrected(tokens: list[Token], fact: Fact) -> list[Token]:
    """Of "21, sorry, 12", only the 12 stands."""
    for place in range(len(tokens) - 2, 0, -1):
        if tokens[place].key in words.CORRECTIONS and tokens[place].kind is Kind.FILLER:
            kinds = {token.kind for token in tokens[place:] if token.is_content and not token.negated}
            if replaced := kinds & {part.kind for part in fact.value}:
                kept = [token for token in tokens[:place] if token.kind not in replaced or token.stem in fact.cues]
                return kept + tokens[place:]
    return tokens


def _rivals(clause: Clause, statement: Statement, fact: Fact) -> list[Token]:
    """What the clause offers where the value should be."""
    offered = [token for token in clause.content if not fact.knows(token) and not token.negated]
    if not offered or (phrases.PLACEHOLDER.search(clause.flat) and not any(token.is_figure for token in offered)):
        return []
    if clause.ignorance:
        before = clause.start + clause.ignorance.start()
        named = clause.link.start if clause.link else 0
        return [token for token in offered if named < token.start < before and (token.is_figure or token.capital)]
    is_first = clause is statement.clauses[0]
    figures = [token for token in offered if token.is_figure]
    if not is_first and phrases.CONVERSATION.search(clause.flat):
        return figures
    wants_words = any(part.kind is Kind.WORD and not _is_in_code(part, fact) for part in fact.value)
    if is_first and clause.link:
        said = [token for token in offered if token.start > clause.link.start or token.is_figure]
        if said:
            return said
        return offered if wants_words and not statement.admits_ignorance else []
    return offered if (wants_words or not is_first) and not statement.admits_ignorance else figures


def _is_in_code(part: Token, fact: Fact) -> bool:
    place = fact.value.index(part)
    is_glued = any(token.glued for token in fact.value[place : place + 2])
    return is_glued and any(token.is_figure for token in fact.value)


def _lacks_only_subject(fact: Fact, missing: list[Token], tokens: list[Token]) -> bool:
    """Whether the point was made: "the invoice is unpaid" recalls "invoice 8124 is unpaid"."""
    link = next((token for token in fact.tokens if token.kind is Kind.LINK), None)
    return link is not None and len(missing) < len(fact.value) and all(part.start < link.start for part in missing)


def _has_wrong_extra(fact: Fact, tokens: list[Token], rivals: list[Token]) -> bool:
    """Whether something wrong came with the right value."""
    if facts.garbles_code(fact, tokens) or facts.changes_detail(fact, tokens) or _denies_role(fact, tokens):
        return True
    kinds = {part.kind for part in fact.value}
    contenders = [token for token in rivals if token.kind in kinds]
    return _is_one_of_several(tokens, contenders) or _is_displaced(fact, tokens, contenders)


def _is_one_of_several(tokens: list[Token], contenders: list[Token]) -> bool:
    """Whether another value is offered as an alternative: "12 or 21"."""
    for place, token in enumerate(tokens):
        if token.key in words.ALTERNATIVES:
            nearby = tokens[max(place - 1, 0) : place + 3]
            if any(other in contenders for other in nearby):
                return True
    return False


def _denies_role(fact: Fact, tokens: list[Token]) -> bool:
    """Whether the right name comes first and the rest is denied: "Ines no longer owns the van"."""
    said = [token for token in tokens if token.is_content]
    if not (fact.value and said and facts.same(fact.value[0], said[0])) or any(own.negated for own in fact.tokens):
        return False
    naming = [token for token in said if token.stem in fact.cues]
    return bool(naming) and all(token.negated for token in naming)


def _is_displaced(fact: Fact, tokens: list[Token], contenders: list[Token]) -> bool:
    """Whether another figure follows the label, and the right one is only mentioned later."""
    cue = next((place for place, token in enumerate(tokens) if token.stem in fact.cues), len(tokens))
    figures = [token for token in tokens[cue:] if token.is_figure and not token.negated and token.stem not in fact.cues]
    return len(fact.value) == 1 and len(figures) > 1 and figures[0] in contenders


def _breaks_off(missing: list[Token], rivals: list[Token], tokens: list[Token]) -> bool:
    """Whether the answer ends inside the value. Digits that differ are wrong, since 1 for 12 cannot be told from it."""
    last = tokens[-1]
    begun = last.key if last.kind is Kind.WORD else f"{last.key}:"  # a word's first letters, or a time's hour
    return not rivals or (rivals == [last] and missing[0].key.startswith(begun))


def _drops_part_of_code(fact: Fact, missing: list[Token]) -> bool:
    is_code = any(part.glued for part in fact.value) and all(part.glued for part in fact.value[1:])
    return is_code and len(missing) < len(fact.value)


def _is_blank(statement: Statement) -> bool:
    return any(phrases.PLACEHOLDER.search(clause.flat) for clause in statement.clauses)
