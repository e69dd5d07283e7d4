"""Tells the story again and again, killing it at other points each time."""

import random
from collections import Counter

from tests.promises.crashes.story import story


def sweep(victims, shop, folder, store, inbox, *, rounds=None, seed=0):
    """Up to `rounds` seeded points of each phase, or every one. Gives the kills survived and the points, by phase."""

    def tell(name, kills):
        with story(victims, shop, folder / f"{store}-{inbox}-{name}", store, inbox) as told:
            return told.tell(kills, f"{seed} {name}")

    points = {phase: ended.points for phase, ended in tell("undisturbed", {}).items()}
    turns = {phase: _turns(names, random.Random(f"{seed} {store} {inbox} {phase}")) for phase, names in points.items()}
    survived = Counter()
    for number in range(max(map(len, turns.values())))[:rounds]:
        ends = tell(number, {phase: turn[number] for phase, turn in turns.items() if number < len(turn)})
        survived.update(phase for phase, ended in ends.items() if ended.killed)
    return {phase: (survived[phase], len(names)) for phase, names in points.items()}


def _turns(names, generator):
    """The points' numbers, shuffled, with one of each sort before a second of any: a rare sort is soon reached."""
    seen, ranks = Counter(), {}
    for number in generator.sample(range(len(names)), len(names)):
        ranks[number] = seen[names[number]]
        seen[names[number]] += 1
    return sorted(ranks, key=ranks.get)
