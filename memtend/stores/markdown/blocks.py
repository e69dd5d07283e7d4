"""A memory's place in its file."""

from dataclasses import dataclass

from memtend.memory import Form


@dataclass
class Block:
    """A memory's text runs from `column` of line `first` to the line before `end`, counted from 0."""

    form: Form
    first: int
    end: int
    column: int
    text: str
    headings: tuple[str, ...] = ()
    lead: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    children_end: int = 0  # past the last line that hangs from it
    wrapper: tuple[int, int] | None = None  # the fence or table that would be empty without it
    container: tuple[int, int] | None = None  # the fence or table that it is in
    section: tuple[int, int] | None = None  # the lines of the heading that it is under, and of all else under that
    ignored: bool = False

    @classmethod
    def at(cls, form: Form, lines: list[str], first: int, end: int, column: int) -> "Block":
        return cls(form, first, end, column, "\n".join(lines[first:end])[column:].rstrip())
