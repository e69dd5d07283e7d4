"""What became of one flagged memory, as an entry of the report's `findings`."""

import re
from itertools import takewhile
from typing import Any

from memtend.garden.asking import Outcome
from memtend.gardener.signals import SHORT_HASH, Signal
from memtend.settings import Confidence
from memtend.text.masking import masked


def finding_json(outcome: Outcome, task_id: str | None, bar: Confidence, *, judging: bool) -> dict[str, Any]:
    memory = outcome.case.memory
    assert memory.record is not None
    signals = dict.fromkeys(Signal.of(memory, finding) for finding in outcome.case.findings)
    optional = {
        "verdict": _verdict(outcome, bar) if judging and not outcome.waits else None,
        "task_id": task_id,
        "error": outcome.error and masked(str(outcome.error)),
    }
    return {
        "memory_id": memory.record.key,
        "scope": memory.record.scope,
        "summary": masked(memory.record.summary) or masked(memory.text).partition("\n")[0][:100],
        "signals": [_signal_json(signal) for signal in sorted(signals, key=lambda signal: -signal.strength)],
    } | {key: value for key, value in optional.items() if value}


def _signal_json(signal: Signal) -> dict[str, object]:
    version = {"version": signal.commit[:SHORT_HASH]} if signal.commit else {}
    described = {"kind": signal.kind, "target": signal.target, "detail": masked(signal.detail)}
    return {**described, "strength": signal.strength, **version}


def _verdict(outcome: Outcome, bar: Confidence) -> dict[str, object] | None:
    judgement, proposal = outcome.judgement, outcome.proposal
    verdict: dict[str, object]
    if judgement:
        is_sure = judgement.holds("still_true", "needs_update", "obsolete", at=bar)
        name = judgement.verdict if is_sure else "unsure"
        verdict = {"verdict": name, "confidence": judgement.confidence, "reason": masked(judgement.reason)}
    elif proposal:  # git or DNS proved it, with no need of the model
        reason = "; ".join(f"{finding.claim}: {finding.detail}" for finding in proposal.findings)
        verdict = {"verdict": "needs_update", "confidence": "high", "reason": masked(reason)}
    else:
        return None
    if proposal and proposal.replacement:
        before, after = masked(proposal.memory.text), masked(proposal.replacement)
        verdict |= {"edits": [_edit(before, after)], "replacement": after}
    return verdict


def _edit(before: str, after: str) -> dict[str, str]:
    """The whole change as one edit of whole words, widened until its `find` occurs exactly once."""
    old, new = re.findall(r"\s+|\S+", before), re.findall(r"\s+|\S+", after)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    while True:
        find, replace = ("".join(words[head : len(words) - tail]) for words in (old, new))
        if not (head or tail) or (find.strip() and before.find(find) == before.rfind(find)):
            return {"find": find, "replace": replace}
        head, tail = max(head - 1, 0), max(tail - 1, 0)


def _shared(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
