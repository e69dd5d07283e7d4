"""memtend score"""

import json

import click


@click.command()
@click.argument("file", type=click.Path(allow_dash=True))
def score(file: str) -> None:
    """Score answers gathered elsewhere.

    FILE (- for standard input) is JSON Lines, each with `items` and `answer`. One JSON line comes out for each.

    \b
    memtend score answers.jsonl
    """
    from memtend import scoring
    from memtend.scoring.cases import read_cases

    for case in read_cases(file):
        identity = {"id": case["id"]} if "id" in case else {}
        click.echo(json.dumps(identity | scoring.score(case["items"], case["answer"]).to_json()))
