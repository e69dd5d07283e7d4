"""Times the search for pairs of memories at two sizes, and counts the planted contradictions that it finds.

The contradictions in labels/pairs.jsonl are made up and model-labelled. They are planted in one scope of one store,
among made-up memories or, with --among, among the memories of real repositories. No model is called.
With --list, it only prints the candidates in each repository, for someone to read.
Usage: python benchmarks/pairs.py [--memories N] [--among PATH ...] [--list PATH ...]
"""

import argparse
import json
import time
from itertools import accumulate
from pathlib import Path
from random import Random

from memtend.garden.pairs.candidates import find_candidates
from memtend.garden.pairs.reach import reaches
from memtend.models import Form, Memory, Record
from memtend.stores.markdown.discovery import load
from memtend.stores.targets import resolve_targets

PLANTED = [json.loads(line) for line in (Path(__file__).parent / "labels/pairs.jsonl").read_text("utf-8").splitlines()]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def made_up(total: int) -> list[str]:
    """Sentences whose words are as unevenly common as a language's. The planted words are among them."""
    random = Random(1)
    words = ["".join(random.choices(SYLLABLES, k=3)) for _ in range(20_000)]
    for word in sorted({word for pair in PLANTED for word in " ".join(pair).lower().split() if word.isalpha()}):
        words[random.randrange(3000)] = word
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [" ".join(random.choices(words, cum_weights=weights, k=random.randint(6, 24))) for _ in range(total)]


def real(paths: list[str]) -> list[str]:
    memories = load(resolve_targets(paths, None, {})).memories
    texts = sorted({memory.text for memory in memories if memory.form in (Form.PARAGRAPH, Form.ITEM)})
    Random(1).shuffle(texts)
    return texts


def measure(others: list[str]) -> float:
    """Print what is found among these texts, and return the processor's seconds."""
    texts = others + [text for pair in PLANTED for text in pair]
    Random(2).shuffle(texts)
    memories = [
        Memory(str(key), "store", f"store:{key}", 1, text, Form.PARAGRAPH, record=Record(str(key), text, "user"))
        for key, text in enumerate(texts)
    ]
    start = time.process_time()
    candidates = find_candidates(memories, reaches(memories, []))
    seconds = time.process_time() - start
    ranks = {frozenset((texts[int(c.first)], texts[int(c.second)])): rank for rank, c in enumerate(candidates, 1)}
    found = [ranks[frozenset(pair)] for pair in PLANTED if frozenset(pair) in ranks]
    print(
        f"{len(texts):,} memories: {seconds:.2f} s, {len(candidates):,} candidates; {len(found)} of {len(PLANTED)} "
        f"planted are among them, {sum(rank <= 100 for rank in found)} in the first 100"
    )
    for pair in PLANTED:
        if frozenset(pair) not in ranks:
            print(f"  missed: {pair}")
    return seconds


def show(path: str) -> None:
    memories = load(resolve_targets([path], None, {})).memories
    places = {memory.id: memory.place for memory in memories}
    candidates = find_candidates(memories, reaches(memories, [Path(path)]))
    certain = sum(candidate.is_certain for candidate in candidates)
    print(f"{path}: {len(memories):,} memories, {len(candidates):,} candidates, {certain} certain")
    for candidate in candidates:
        print(f"  {'sure' if candidate.is_certain else f'{candidate.score:.2f}'}")
        print(f"    {places[candidate.first]}: {candidate.first_sentence!r}")
        print(f"    {places[candidate.second]}: {candidate.second_sentence!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--among", nargs="+", metavar="PATH")
    parser.add_argument("--list", nargs="+", metavar="PATH")
    options = parser.parse_args()
    if options.list:
        for path in options.list:
            show(path)
        return
    texts = (real(options.among) if options.among else made_up(options.memories))[: options.memories]
    small, large = measure(texts[: len(texts) // 10]), measure(texts)
    print(f"ten times the memories took {large / small:.1f} times as long")


if __name__ == "__main__":
    main()
