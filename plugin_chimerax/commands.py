"""The shared commands in ChimeraX's syntax."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from chimerax.core import commands as syntax
from chimerax.core.errors import UserError

from .client.commands import COMMANDS, Argument
from .client.errors import FoldStatesError
from .client.run import MODEL_KEY
from .client.settings import MSA_SEARCHES

if TYPE_CHECKING:
    from .client.workspace import Workspace


class _SpecText(syntax.AtomSpecArg):
    """An atom spec that is checked, but handed on as it was typed."""

    @classmethod
    def parse(cls, text: str, session: Any) -> tuple[str, str, str]:
        _, used, rest = syntax.AtomSpecArg.parse(text, session)
        return re.sub(r"^([\"'])(.*)\1$", r"\2", used.strip()), used, rest


class _End(_SpecText):
    name = "an atom specifier, or a name such as state_1"

    @classmethod
    def parse(cls, text: str, session: Any) -> tuple[str, str, str]:
        key = re.match(rf"{MODEL_KEY}\b", text)
        return (key[0], key[0], text[key.end() :]) if key else super().parse(text, session)


class _Msa(syntax.OpenFileNameArg):
    name = "a file, server, jackhmmer or hhblits"

    @classmethod
    def parse(cls, text: str, session: Any) -> tuple[str, str, str]:
        word, used, rest = syntax.StringArg.parse(text, session)
        return (word, used, rest) if word in MSA_SEARCHES else super().parse(text, session)


class _Words(syntax.StringArg):
    name = "names, with commas between them"

    @classmethod
    def parse(cls, text: str, session: Any) -> tuple[list[str], str, str]:
        word, used, rest = syntax.StringArg.parse(text, session)
        return re.findall(r"[^\s,]+", word), used, rest


class _BackendFile(syntax.OpenFileNameArg):
    check_existence = False  # The backend may be on another machine.


class _RunFolder(syntax.OpenFolderNameArg):
    check_existence = False


_ANNOTATIONS = {
    "selection": _SpecText,
    "selections": syntax.RepeatOf(_SpecText),
    "end": _End,
    "msa": _Msa,
    "words": _Words,
    "flag": syntax.BoolArg,
    "integer": syntax.IntArg,
    "number": syntax.FloatArg,
    "text": syntax.StringArg,
    "run": syntax.StringArg,
    "file": syntax.OpenFileNameArg,
    "backend_file": _BackendFile,
    "folder": _RunFolder,
    "new_file": syntax.SaveFileNameArg,
    "new_folder": syntax.SaveFolderNameArg,
}
# Two atom specs in a row would be read as one, and `sel` as short for a keyword `selection`.
_RENAMED = {"end": "to", "selection": "atoms"}


def workspace_of(session: Any) -> Workspace:
    from .client.workspace import Workspace
    from .viewer import ChimeraXViewer

    if not hasattr(session, "_foldstates_workspace"):
        session._foldstates_workspace = Workspace(ChimeraXViewer(session))
    return session._foldstates_workspace


def name_of(command: str) -> str:
    return "foldstates" if command == "sample" else f"foldstates {command}"


def command_line(command: str, arguments: Mapping[str, Any]) -> str:
    """What a user would type."""
    declared, words = COMMANDS[command], [name_of(command)]
    for argument in declared.arguments:
        value = arguments.get(argument.name)
        if value is None:
            continue
        for one in value if argument.kind == "selections" else [value]:
            if _is_keyword(command, argument):
                name = _RENAMED.get(argument.name, argument.name)
                words.append(re.sub("_(.)", lambda letter: letter[1].upper(), name))
            if argument.kind in ("selection", "selections", "end", "run"):
                words.append(one)
            elif argument.kind in ("words", "flag"):
                words.append(
                    ",".join(one) if argument.kind == "words" else str(one in (True, "yes")).lower()
                )
            else:
                words.append(syntax.StringArg.unparse(str(one)))
    return " ".join(words)


def register_command(name: str, logger: Any) -> None:
    command = next(command for command in COMMANDS if name_of(command) == name)
    declared = COMMANDS[command]

    def function(session: Any, **given: Any) -> Any:
        own_names = {renamed: own for own, renamed in _RENAMED.items()}
        arguments = {own_names.get(key, key): value for key, value in given.items()}
        # With no window nothing is redrawn, so nothing would go on after the command.
        wait = arguments.pop("wait", not (session.ui.is_gui and declared.can_go_on))
        try:
            return workspace_of(session).perform(command, arguments, wait=wait)
        except FoldStatesError as error:
            raise UserError(str(error)) from None

    def typed(arguments: list[Argument]) -> list[tuple[str, Any]]:
        return [(_RENAMED.get(one.name, one.name), _annotation(one)) for one in arguments]

    description = syntax.CmdDesc(
        required=typed([one for one in declared.required if not _is_keyword(command, one)]),
        optional=typed(list(declared.optional)),
        keyword=typed([one for one in declared.arguments if _is_keyword(command, one)]),
        required_arguments=["to"] * any(one.name == "end" for one in declared.required),
        synopsis=declared.summary,
    )
    syntax.register(name, description, function, logger=logger)


def _is_keyword(command: str, argument: Argument) -> bool:
    return argument in COMMANDS[command].keywords or argument.name == "end"


def _annotation(argument: Argument) -> Any:
    return syntax.EnumOf(argument.choices) if argument.choices else _ANNOTATIONS[argument.kind]
