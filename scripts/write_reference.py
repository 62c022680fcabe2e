"""Writes docs/commands.md and docs/api.md from the code: python scripts/write_reference.py"""

import dataclasses
import inspect
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

import click

import airmeld
from airmeld.cli import main

DOCS = Path(__file__).parents[1] / "docs"
_ORIGIN = "`python scripts/write_reference.py` writes this page from the code."
_SHARED_BY = 4
"""An option that this many commands have alike is described once."""


def pages() -> dict[str, str]:
    parts = {"commands.md": _commands_page(), "api.md": _api_page()}
    return {name: "\n\n".join(filter(None, each)) + "\n" for name, each in parts.items()}


def _commands_page() -> list[str]:
    commands = dict(sorted(main.commands.items()))
    rows = {name: list(_option_rows(command)) for name, command in commands.items()}
    uses = Counter(row for each in rows.values() for row in each)
    shared = [row for row, count in uses.items() if count >= _SHARED_BY and "-o," not in row[0]]
    parts = [
        "# Commands",
        f"{_ORIGIN}\nA default is in square brackets. Bad input exits with status 2 and one "
        "message.",
        " · ".join(f"[{name}](#{name})" for name in commands),
    ]
    for name, command in commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        also = ", ".join(f"`{row[0].strip('`').split()[0]}`" for row in rows[name] if row in shared)
        parts += [
            f"## {name}",
            f"    airmeld {name} {usage}",
            inspect.cleandoc(command.help or ""),
            _table("Option", [row for row in rows[name] if row not in shared]),
            also and f"[Shared options](#shared-options): {also}.",
        ]
    return [*parts, "## Shared options", _table("Option", shared)]


def _option_rows(command: click.Command) -> Iterable[tuple[str, str]]:
    for option in command.params:
        if isinstance(option, click.Option):
            names = ", ".join(option.opts + option.secondary_opts)
            value = "" if option.is_flag else f" {option.metavar or option.type.name.upper()}"
            notes = " Required." * option.required + " Repeats." * option.multiple
            yield f"`{names}{value}`", f"{option.help or ''}{notes}".strip()


def _api_page() -> list[str]:
    names = [name for name in airmeld.__all__ if inspect.isfunction(getattr(airmeld, name))]
    parts = [
        "# Python API",
        f"{_ORIGIN}\nEach [command](commands.md) is a function of the same name, with `_` for `-` "
        "in its options.\nFunctions never print or exit, and write files only if asked. Bad input "
        "raises `airmeld.InputError`.",
        " · ".join(f"[{name}](#{name})" for name in names),
    ]
    keywords = {}
    for name in names:
        function = getattr(airmeld, name)
        signature = inspect.signature(function)
        parts += [f"## {name}", _call(name, signature), *_described(function)]
        if dataclasses.is_dataclass(result := signature.return_annotation):
            fields = (f"`{f.name}`" for f in dataclasses.fields(result) if f.name[0] != "_")
            parts.append(f"The result has {', '.join(fields)}.")
        for parameter in signature.parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                group = get_args(parameter.annotation)[0]
                keywords[group.__name__] = group
                link = f"[{group.__name__}](#{group.__name__.lower()})"
                parts.append(f"`**{parameter.name}` takes the {link}.")
    for name, group in sorted(keywords.items()):
        keys = ", ".join(f"`{key}`" for key in group.__annotations__)
        parts += [f"## {name}", f"{keys}.", *_described(group)]
    return parts


def _call(name: str, signature: inspect.Signature) -> str:
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = f"airmeld.{name}{inspect.Signature(bare)}"
    lines = [""]
    for piece in re.split(r"(?<=,) (?=[\w*]+[=,)])", call):
        if len(lines[-1]) + len(piece) > 90:
            lines.append("   ")
        lines[-1] += f" {piece}" if lines[-1] else piece
    return "\n".join(f"    {line}" for line in lines)


def _described(thing: Any) -> Iterable[str]:
    """A docstring's paragraphs, with a list of `name: meaning` as a table."""
    text = re.sub(r"docs/([\w-]+)\.md", r"[\1](\1.md)", inspect.cleandoc(thing.__doc__ or ""))
    for paragraph in text.split("\n\n"):
        body = inspect.cleandoc("\n" + paragraph.removeprefix("Args:\n"))
        if paragraph.startswith("Returns:"):
            yield "Returns: " + " ".join(paragraph.split()[1:])
        elif re.match(r"[a-z_*, ]+: ", body):
            entries = (" ".join(e.split()).split(": ", 1) for e in re.split(r"\n(?! )", body))
            yield _table("Argument", [(f"`{name}`", meaning) for name, meaning in entries])
        else:
            yield paragraph


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines]) if rows else ""


if __name__ == "__main__":
    for file, text in pages().items():
        (DOCS / file).write_text(text, encoding="utf-8")
