"""The shared commands in PyMOL's syntax. NumPy and pyzmq load on first use, not as it starts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Callable

from pymol import CmdException, cmd

from .client.commands import COMMANDS, Argument
from .client.errors import FoldStatesError
from .client.settings import MSA_SEARCHES

if TYPE_CHECKING:
    from .client.workspace import Workspace

_FLAGS = {"1": True, "true": True, "yes": True, "on": True}
_FLAGS.update(dict.fromkeys(("0", "false", "no", "off"), False))
_LIST_OPTIONS: tuple[str, ...] = ("depths", "strategy", "region", "residues")
_TYPED = {
    "flag": "0|1",
    "selections": "selection, or [selection, ...]",
    "end": "selection or name",
    "msa": "source",
    "words": "names",
    "new_folder": "folder",
    "new_file": "file",
    "backend_file": "file",
    "run": "group",
}
_EXAMPLES = {
    "sample": (
        "4ake and chain A, engine=modes, compare=1ake and chain A",
        "4ake and chain A, msa=adk.a3m, preset=quick, depths=16+32",
    ),
    "show": ("state_1 members_1",),
    "superpose": ("4ake and resi 120-160",),
    "morph": ("4ake, 1ake", "state_1, crystal_2, frames=60"),
    "cluster": ("colabfold_results, compare=1ake and chain A",),
    "recluster": ("cutoff=1.5", "region=118-155", "sele"),
    "motion": ("4ake, 1ake", "state_1, state_2"),
    "distance": ("sele", "residues=55+169"),
}


@cache
def workspace_of(pymol_cmd: Any) -> Workspace:
    from .client.workspace import Workspace
    from .viewer import PymolViewer

    return Workspace(PymolViewer(pymol_cmd))


def keyword_of(command: str) -> str:
    return "foldstates" if command == "sample" else f"foldstates_{command}"


def command_line(command: str, arguments: Mapping[str, Any]) -> str:
    """What a user would type."""
    declared = COMMANDS[command]
    parts: list[str] = []
    for place, (name, kind, *_) in enumerate(declared.arguments):
        value = arguments.get(name)
        if value is None:
            continue
        if kind == "selections":
            text = value[0] if len(value) == 1 else f"[{', '.join(value)}]"
        elif kind in ("words", "flag"):
            text = " ".join(value) if kind == "words" else str(int(value in (True, "yes")))
        elif kind in ("selection", "end") or re.fullmatch(r"[\w./:+-]+", str(value)):
            text = str(value)
        else:
            text = f'"""{value}"""' if '"' in value else f'"{value}"'
        is_positional = place == len(parts) < len(declared.required + declared.optional)
        parts.append(text if is_positional else f"{name}={text}")
    return f"{keyword_of(command)} {', '.join(parts)}".strip()


def _parsed(argument: Argument, value: Any) -> Any:
    if not isinstance(value, str):  # From Python.
        return value
    if argument.kind in ("selection", "end"):
        return value.strip()
    if argument.kind == "selections":
        return [part.strip() for part in value.strip().strip("[]").split(",") if part.strip()]
    text = value.strip().strip("'\"")  # PyMOL hands over quotation marks as they were typed.
    if argument.kind == "words":
        return re.findall(r"[^\s+,]+", text)
    if argument.kind == "flag" or argument.choices:
        meanings = {choice: choice for choice in argument.choices} or _FLAGS
        if text.lower() not in meanings:
            expected = " or ".join(argument.choices or "10")
            raise FoldStatesError(f"{argument.name} must be {expected}, not {text!r}.")
        return meanings[text.lower()]
    return text


def _arguments(command: str, unnamed: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    by_name = {argument.name: argument for argument in COMMANDS[command].arguments}
    lists = [name for name in _LIST_OPTIONS if name in named]
    kept = int(command in ("sample", "cluster"))  # A selection or path comes first.
    if lists and len(unnamed) > kept:  # PyMOL cuts a list at its commas.
        for piece in unnamed[kept:]:
            name = _list_of(piece, lists)
            named[name] = f"{named[name]},{piece}"
        unnamed = unnamed[:kept]
    elif command == "sample" and len(unnamed) > 1:
        raise FoldStatesError(f"{unnamed[1]!r} needs a name, as in engine=modes or msa=FILE.")
    elif command == "show" and len(unnamed) > 1:
        unnamed = (" ".join(unnamed),)
    given = {**dict(zip(by_name, unnamed)), **named}
    for name in given.keys() - by_name.keys():
        raise FoldStatesError(f"There is no option {name!r}. Try {', '.join(by_name)}.")
    missing = [argument for argument in COMMANDS[command].required if argument.name not in given]
    if missing or len(unnamed) > len(by_name):
        raise FoldStatesError(f"The usage is: {_usage(command)}")
    return {name: _parsed(by_name[name], value) for name, value in given.items()}


def _list_of(piece: str, lists: list[str]) -> str:
    """PyMOL does not say which list a piece was cut from, but its form does."""
    if "-" in piece and "region" in lists:
        return "region"
    return next((name for name in lists if (name == "strategy") == piece[:1].isalpha()), lists[0])


def _usage(command: str) -> str:
    _, _, required, optional, keywords = COMMANDS[command]
    words = [argument.name for argument in required]
    words += [f"[{argument.name}]" for argument in optional]
    words += ["[option=value ...]"] if len(keywords) > 3 else [f"[{a.name}=...]" for a in keywords]
    return f"{keyword_of(command)} {', '.join(words)}".strip()


def _help(command: str) -> str:
    declared = COMMANDS[command]
    sections = {
        "DESCRIPTION": [declared.summary],
        "USAGE": [_usage(command)],
        "ARGUMENTS": [
            f"{one.name} = {'|'.join(one.choices) or _TYPED.get(one.kind, one.kind)}: {one.meaning}"
            for one in declared.arguments
        ],
        "EXAMPLES": [f"{keyword_of(command)} {example}" for example in _EXAMPLES.get(command, ())],
        "SEE ALSO": [", ".join(keyword_of(other) for other in COMMANDS if other != command)],
    }
    return "".join(
        f"\n{title}\n\n" + "".join(f"    {line}\n" for line in lines)
        for title, lines in sections.items()
        if lines
    )


def _function(command: str) -> Callable[..., Any]:
    def function(*unnamed: Any, _self: Any = cmd, quiet: object = 1, **named: Any) -> Any:
        try:
            arguments = _arguments(command, unnamed, named)
            wait = bool(arguments.pop("wait", not COMMANDS[command].can_go_on))
            return workspace_of(_self).perform(command, arguments, wait=wait)
        except FoldStatesError as error:  # PyMOL prints this kind as one line.
            raise CmdException(str(error), "FoldStates-Error") from None

    function.__name__, function.__doc__ = keyword_of(command), _help(command)
    return function


def _completer(argument: Argument, is_sample_option: bool) -> list[Any] | None:
    """PyMOL completes file names where it is given nothing else."""
    if is_sample_option:
        options = COMMANDS["sample"].keywords
        words = [f"{o.name}={choice}" for o in options for choice in o.choices or ("",)]
        return [cmd.Shortcut([*words, *(f"msa={search}" for search in MSA_SEARCHES)]), "option", ""]
    if argument.kind in ("selection", "end"):
        return cmd.auto_arg[0]["zoom"]
    if argument.kind == "words":
        return [cmd.Shortcut(["states", "state_", "members_", "crystals", "morph"]), "model", ""]
    return [cmd.Shortcut(argument.choices), "choice", ""] if argument.choices else None


def register() -> None:
    for command, declared in COMMANDS.items():
        keyword = keyword_of(command)
        setattr(cmd, keyword, cmd.extend(keyword, _function(command)))
        for place, (completers, argument) in enumerate(zip(cmd.auto_arg, declared.arguments)):
            if completer := _completer(argument, command == "sample" and place > 0):
                completers[keyword] = completer
