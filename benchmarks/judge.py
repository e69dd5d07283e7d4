"""Has a judge review real corrections: each false line, and the line that its maintainer put in its place.

Usage: python -m benchmarks.judge SOURCES LABELS CLONES CHECKOUTS (--base URL --model NAME | --judge-command CMD)

SOURCES, CLONES and CHECKOUTS are as for `benchmarks.evidence`, and LABELS gives each line's `fix_commit`. Up to two
lines are taken from each repository, if the correction changed no code and the contradicting source is in the prompt.
So this measures the judge and not the search. No finding of git's is shown, so a verdict needs its quote.
"""

import argparse
import json
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.corpus import Row, find_clones
from benchmarks.evidence import is_shown, memory_at, move_to
from memtend.audit.calibrate.revisions import revised_lines
from memtend.clients.llm import Endpoint, Reply
from memtend.errors import BadReplyError
from memtend.garden.evidence import fit, gather
from memtend.garden.judge import Judge, ModelJudge, Query, judge_of
from memtend.garden.models import Case
from memtend.garden.review import SCHEMA, review, room_for_evidence, stated_verdict
from memtend.git import Git, History, WorkingTree
from memtend.models import Memory
from memtend.search import find_due
from memtend.secrets import masked
from memtend.settings import load_settings
from memtend.stores.base import LoadResult
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.targets import resolve_targets

# The trial prompts differ only after the evidence, so that a server's cache reads it once for them all.
ROLE = "You check a note about a repository against evidence from that repository."
SHORT = """Compare the note with the evidence. Answer in JSON: "reason" (one sentence), "quote" (the line of the \
evidence that contradicts the note, or ""), "verdict" (still_true, needs_update, obsolete or unsure) and "confidence" \
(low, medium or high)."""
SHORT_KEYS = ["reason", "quote", "verdict", "confidence"]
SHORT_SCHEMA = SCHEMA | {"required": SHORT_KEYS, "properties": {key: SCHEMA["properties"][key] for key in SHORT_KEYS}}
# Each question, with the answer that speaks against the note. Asking both ways shows a model that always says yes.
YES_OR_NO = {
    "contradicted?": ("Does the evidence contradict the note? Answer yes or no.", "yes"),
    "true?": ("According to the evidence, is the note true? Answer yes or no.", "no"),
}
PROMPTS = ["product", "short", *YES_OR_NO]
AGAINST = ("needs_update", "obsolete")


def read_rows(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]


def place_of(row: Row) -> tuple[str, str, int]:
    return row["commit"], row["file"], row["line"]


def load_line(checkout: Path, file: str, line: int) -> Memory | None:
    """The memory on that line, unless it has more lines, which the correction does not vouch for."""
    loaded = LoadResult()
    MarkdownStore(resolve_targets([checkout / file], None, {})).load(loaded)
    memory = memory_at({"file": file, "line": line}, loaded.memories)
    return memory if memory and "\n" not in memory.text else None


def corrected_line(row: Row, clone: Git) -> int | None:
    """Where the correction put the line's new form, if it changed no code: that form is then true of the same tree."""
    commit = History.read(clone, row["fix_commit"]).commits[0]
    for revised in revised_lines(clone, commit, [row["file"]]):
        if revised.old.number == row["line"] and revised.docs_only and revised.new:
            return revised.new.number
    return None


def pair_of(row: Row, clone: Path, checkout: Path, judge: Judge) -> dict[str, Case] | None:
    if not (new_line := corrected_line(row, Git(clone))):
        return None
    move_to(row["commit"], checkout, clone)
    git, file = Git(checkout), row["file"]
    false = load_line(checkout, file, row["line"])
    git.run("restore", "--source", row["fix_commit"], "--", file)
    true = load_line(checkout, file, new_line)
    git.run("restore", "--", file)
    if not (false and true):
        return None
    tree = WorkingTree.of(git)
    case = Case(false, tuple(find_due([false], tree, {}, {false.id})))
    evidence = fit(gather(case), room_for_evidence(case, judge))
    if not any(is_shown(source, evidence, tree) for source in row["sources"]):
        return None
    return {"false": case, "true": replace(case, memory=true)}


def pairs(rows: list[Row], clones: Path, checkouts: Path, judge: Judge) -> Iterator[tuple[Row, dict[str, Case]]]:
    found = find_clones(clones, {row["commit"] for row in rows})
    taken: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        notes = taken[row["repo"]]
        pair = pair_of(row, found[row["commit"]], checkouts / row["repo"], judge) if len(notes) < 2 else None
        if pair and pair["false"].memory.text not in notes:
            notes.add(pair["false"].memory.text)
            yield row, pair


def reworded(query: Query, case: Case, request: str, schema: dict[str, Any]) -> Query:
    question = f"{query.question}\n\nThe note says: {masked(case.memory.text)}\n\n{request}"
    return Query(ROLE, question, schema, query.schema_name)


def ask(prompt: str, case: Case, replies: list[Reply], judge: Judge, query: Query) -> Reply:
    """Ask in the prompt's way, and keep the reply as the judge gave it."""
    if prompt in YES_OR_NO:
        request, against = YES_OR_NO[prompt]
        reply = judge.ask(reworded(query, case, request, {"type": "string", "enum": ["yes", "no"]}))
        if not (answer := re.search(r"\b(yes|no)\b", reply.text.lower())):
            raise BadReplyError(f"{reply.model} said neither yes nor no")
        reply = replace(reply, text=json.dumps({"verdict": "obsolete" if answer[1] == against else "still_true"}))
    else:
        reply = judge.ask(reworded(query, case, SHORT, SHORT_SCHEMA) if prompt == "short" else query)
    replies.append(reply)
    return reply


def judged(prompt: str, case: Case, judge: Judge) -> Row:
    """What the judge said, and what is left of that after the checks. A bare yes or no never passes them."""
    replies: list[Reply] = []
    try:
        judgement = review(case, judge, partial(ask, prompt, case, replies))
    except BadReplyError as error:
        return {"said": "no verdict", "verdict": "no verdict", "reason": str(error)}
    return {"said": stated_verdict(replies[0]) if replies else "no verdict"} | judgement.to_json()


def print_results(results: list[Row]) -> None:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for result in results:
        tally = counts[result["prompt"], result["line_is"]]
        tally["cases"] += 1
        tally["called wrong"] += result["said"] in AGAINST
        tally["past the checks"] += result["verdict"] in AGAINST
        tally["called true"] += result["said"] == "still_true"
        tally["unsure"] += result["said"] == "unsure"
        tally["no verdict"] += result["said"] == "no verdict"
    for (prompt, line_is), tally in sorted(counts.items(), key=lambda item: PROMPTS.index(item[0][0])):
        print(f"{prompt}, {line_is} lines: " + ", ".join(f"{title} {number}" for title, number in tally.items()))


def judge_named(options: argparse.Namespace) -> Judge:
    """The context may be smaller than the settings allow, so that a slow machine can finish."""
    if options.judge_command:
        os.environ["MEMTEND_JUDGE_COMMAND"] = options.judge_command
        judge = judge_of(load_settings({"timeout_seconds": options.timeout}))
        return replace(judge, context_tokens=options.context, max_reply_tokens=options.reply)
    if not (options.base and options.model):
        sys.exit("give --base and --model, or --judge-command")
    endpoint = Endpoint(options.base, options.model, timeout_seconds=options.timeout, context_tokens=options.context)
    return ModelJudge(endpoint, options.reply)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("sources", "labels", "clones", "checkouts"):
        parser.add_argument(name, type=Path)
    for name in ("--base", "--model", "--judge-command"):
        parser.add_argument(name)
    parser.add_argument("--pairs", type=int, default=10, help="the most pairs to judge")
    parser.add_argument("--prompts", nargs="+", choices=PROMPTS, default=PROMPTS)
    parser.add_argument("--context", type=int, default=4096, metavar="TOKENS")
    parser.add_argument("--reply", type=int, metavar="TOKENS")
    parser.add_argument("--timeout", type=float, default=900, metavar="SECONDS")
    parser.add_argument("--skip", action="append", default=[], metavar="REPO", help="leave out this OWNER/NAME")
    options = parser.parse_args()
    judge = judge_named(options)
    fixes = {place_of(row): row["fix_commit"] for row in read_rows(options.labels) if row["label"] == "stale"}
    rows = [row for row in read_rows(options.sources) if row["sources"] and row["repo"] not in options.skip]
    rows = [row | {"fix_commit": fixes[place_of(row)]} for row in rows]

    results = []
    for row, pair in islice(pairs(rows, options.clones, options.checkouts.resolve(), judge), options.pairs):
        for line_is, case in pair.items():
            for prompt in options.prompts:
                about = {"repo": row["repo"], "note": case.memory.text, "line_is": line_is, "prompt": prompt}
                results.append(about | judged(prompt, case, judge))
                print(json.dumps(results[-1], ensure_ascii=False), file=sys.stderr, flush=True)
    print_results(results)


if __name__ == "__main__":
    main()
