"""Histories in which it is known what changed, and judges of known worth."""

import json
import random
import re

# For each language: a constant, and a function.
LANGUAGES = {
    "py": ("{name} = {value}", "def {name}(order):\n    return order"),
    "go": ("const {name} = {value}", "func (s *Shop) {name}(order Order) error {{\n\treturn nil\n}}"),
    "ts": ("export const {name}: number = {value};", "export async function {name}(order: Order) {{\n  return 1;\n}}"),
    "rs": ("pub const {name}: usize = {value};", "pub fn {name}(order: &Order) -> bool {{\n    true\n}}"),
    "rb": ("  {name} = {value}", "  def {name}\n    order\n  end"),
    "java": (
        "  private static final int {name} = {value};",
        "  public int {name}(Order order) {{\n    return 1;\n  }}",
    ),
    "c": ("#define {name} {value}", "static int {name}(int order) {{\n    return 1;\n}}"),
}


def churn(repo, before, after):
    """Three commits change each file. The second turns it from one text into the other."""
    for step, files in enumerate((before, before, after, after)):
        repo.commit({path: f"{text}\n\nstep({step})\n" for path, text in files.items()}, days_ago=9 - step)


def shop(repo, files):
    """Each file keeps a constant and a function, changes a constant and loses a function. Names say nothing."""
    before, after, truth = {}, {}, {}
    for number in range(files):
        extension = list(LANGUAGES)[number % len(LANGUAGES)]
        constant, function = LANGUAGES[extension]
        one, other = random.Random(number).sample("AB", 2)
        kept, changed = f"LIMIT_{one}{number}", f"LIMIT_{other}{number}"
        stays, goes = f"pack{one}{number}", f"pack{other}{number}"
        path, lasting = (
            f"src/part{number}.{extension}",
            [constant.format(name=kept, value=7), function.format(name=stays)],
        )
        before[path] = "\n\n".join([*lasting, constant.format(name=changed, value=30), function.format(name=goes)])
        after[path] = "\n\n".join([*lasting, constant.format(name=changed, value=45)])
        truth |= {kept: "value_kept", changed: "value_changed", stays: "symbol_kept", goes: "symbol_removed"}
    churn(repo, before, after)
    return truth


def corrected(repo):
    """The code changes, and a later commit puts the note right."""
    code, note = (
        "def open_sessions():\n    return connect_{}(sessions_url)\n",
        "- Sessions are opened with `connect_{}`.\n",
    )
    repo.commit({"src/sessions.py": code.format("redis"), "AGENTS.md": note.format("redis")}, days_ago=3)
    repo.commit({"src/sessions.py": code.format("postgres")}, days_ago=2)
    repo.commit({"AGENTS.md": note.format("postgres")}, "Correct the note", days_ago=1)


def reply(outcome, quote="", **rest):
    return json.dumps(verdict(outcome, **rest) | {"quote": quote})


def verdict(outcome, confidence="high", edits=(), reason="So it seems."):
    return {"verdict": outcome, "confidence": confidence, "reason": reason, "edits": list(edits)}


def reader(request):
    """Knows nothing but the prompt, and reads its diff."""
    prompt = request["messages"][-1]["content"]
    name = re.search(r" note\n.*?`((?:LIMIT_|pack)\w+)`", prompt)[1]
    lost, gained = (re.search(rf"^\{sign}.*\b{name}\b(.*)", prompt, re.MULTILINE) for sign in "-+")
    if not lost:
        return verdict("still_true")
    if not gained:
        return verdict("obsolete")
    old, new = (re.search(r"\d+", line[1])[0] for line in (lost, gained))
    return verdict("needs_update", edits=[{"find": f"`{old}`", "replace": f"`{new}`"}])


def guesser(request):
    chance = random.Random(json.dumps(request["messages"][-1]["content"].split("\n")[5]))
    return verdict(chance.choice(["still_true", "obsolete"]), chance.choice(["low", "medium", "high"]))
