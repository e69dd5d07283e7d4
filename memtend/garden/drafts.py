"""An agent's draft of the rewrite for an open question. It is checked and stored, and only a person can accept it."""

import time
import unicodedata
from dataclasses import replace
from pathlib import Path

from memtend.checks.runner import check_memories
from memtend.checks.wording import Wording
from memtend.errors import UnwritableError, UsageError
from memtend.garden.answers import objection
from memtend.garden.ledger import Ledger
from memtend.garden.models import Draft, Proposal, State
from memtend.home import Home
from memtend.models import Finding, Memory, Status
from memtend.secrets import MASK, masked, masked_values

MAX_DRAFT_LENGTH = 8000

_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
_NEEDED_IN_TEXT = "\n\t\u200c\u200d"  # the two joiners are part of Persian words and of emoji


def save_draft(home: Home, proposal: Proposal, text: str, by: str) -> Draft:
    """Store the text as the question's draft, in place of any earlier one. Return it, checked.

    The text may have `MASK` wherever the agent was shown one. A draft that could never be written is refused. One that
    is itself stale is stored with those findings, since the person may know better than the checks.
    """
    memory = proposal.memory
    text = text.replace("\r\n", "\n").strip()
    _require_readable(text, memory)
    text = _with_secrets_restored(text, memory)
    if text == memory.text.strip():
        raise UsageError("the draft is the memory's present text; change what the findings say is wrong")
    if reason := objection(memory, text):
        raise UnwritableError(f"the draft could not be written in the memory's place: {reason}")
    draft = _checked(proposal, text, by)
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        latest = ledger.proposal(proposal.id)
        if latest.state is not State.OPEN:
            raise UsageError(f"a person has answered {proposal.id} meanwhile, so it takes no draft")
        ledger.save(replace(latest, draft=draft))
    return draft


def masked_like(text: str, memory: Memory) -> str:
    """Return a text that stands, or would stand, in the memory's place, with its secrets masked."""
    return masked(text, above=_above(memory))


def is_not_found(finding: Finding) -> bool:
    """Return whether a finding is of something that the repository never had, as an invented name would be."""
    return finding.status is Status.UNVERIFIED and finding.commit is None


def _checked(proposal: Proposal, text: str, by: str) -> Draft:
    """New words get the benefit of the doubt, so a stale claim that the draft repeats is checked at its old age too."""
    memory, settings = proposal.memory, proposal.check_settings
    as_new = check_memories([_as_written_now(memory, text)], settings, {})
    stale = {finding.claim: finding for finding in as_new.findings if finding.status is Status.STALE}
    in_place = replace(memory, text=text)
    repeated = {finding.claim for finding in proposal.findings if _asserts(in_place, finding.claim)} - stale.keys()
    if repeated:
        as_old = check_memories([in_place], settings, {})
        stale |= {found.claim: found for found in as_old.findings if found.is_evident and found.claim in repeated}
    new = [finding for finding in as_new.findings if finding.claim not in memory.text]
    not_found = tuple(finding.claim for finding in new if is_not_found(finding))
    return Draft(text, by, time.time(), tuple(stale.values()), not_found, as_new.problems)


def _asserts(memory: Memory, claim: str) -> bool:
    """Whether the memory makes the claim, and does not just say that it is no longer so."""
    start = memory.text.find(claim)
    return start >= 0 and not Wording(memory, start, start + len(claim)).may_be_gone


def _require_readable(text: str, memory: Memory) -> None:
    """A person must be able to read all that they accept."""
    if not text:
        raise UsageError("the draft is empty; if the memory should go, tell the user, who can forget it in review")
    limit = max(MAX_DRAFT_LENGTH, 2 * len(memory.text))
    if len(text) > limit:
        raise UsageError(f"the draft has {len(text):,} characters, and may have {limit:,}; rewrite only this memory")
    for character in set(text) - set(memory.text) - set(_NEEDED_IN_TEXT):
        if unicodedata.category(character) in _HIDDEN_CATEGORIES:
            raise UsageError(f"the draft holds U+{ord(character):04X}, which a person could not see; leave it out")


def _with_secrets_restored(text: str, memory: Memory) -> str:
    """Put the memory's secrets back where the text has masks, provided that none is lost, swapped or exposed."""
    secrets = masked_values(memory.text, above=_above(memory))
    if MASK not in text and all(secret in text for secret in secrets):
        return text  # the agent may have read the file itself
    if not secrets:
        raise UsageError(f"the draft holds {MASK}, but the memory has no secret for it to stand for")
    *leads, rest = text.split(MASK)
    rule = f"keep each {MASK} of the memory, in the same order and after the same words"
    if len(leads) != len(secrets):
        raise UsageError(f"the memory has {len(secrets)} masked, and the draft has {len(leads)}; {rule}")
    restored = "".join(lead + secret for lead, secret in zip(leads, secrets, strict=True)) + rest
    old_leads = masked_like(memory.text, memory).split(MASK)[:-1]
    is_reordered = len(secrets) > 1 and _last_words(leads) != _last_words(old_leads)
    still_masked = masked_values(restored, above=_above(memory))
    if is_reordered or not set(secrets) <= set(still_masked):
        raise UsageError(f"the draft parts a secret from the words that name it; {rule}")
    return restored


def _last_words(texts: list[str]) -> list[list[str]]:
    return [text.lower().split()[-2:] for text in texts]


def _above(memory: Memory) -> tuple[str, ...]:
    return *memory.headings, *memory.lead


def _as_written_now(memory: Memory, text: str) -> Memory:
    """Blame would date the text from the line that it replaces, so it is put in a new file beside that one."""
    source = memory.source if memory.record else str(Path(memory.source).with_name("<draft>"))
    return replace(memory, text=text, source=source, written_at=time.time(), verification=None)
