"""The commands that users type. NumPy and pyzmq load on first use, not as PyMOL starts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pymol import CmdException, cmd

from .client.errors import FoldStatesError
from .client.settings import OPTIONS, option_help

if TYPE_CHECKING:
    from .client.controller import Task

_tasks: list[Task] = []


@contextmanager
def _as_command() -> Iterator[None]:
    """PyMOL prints a CmdException as one line, with no traceback."""
    try:
        if find_spec("zmq") is None:
            raise FoldStatesError("This PyMOL's Python lacks pyzmq. Install it: pip install pyzmq")
        yield
    except (FoldStatesError, OSError) as error:
        raise CmdException(str(error), "FoldStates") from None


def _launch(request: dict[str, Any], group: str, wait: object, _self: Any) -> Task:
    from .client.controller import Task
    from .view import GroupView

    task = Task(request, GroupView(_self, group))
    _tasks[:] = [*(earlier for earlier in _tasks if not earlier.finished.is_set()), task]
    if str(wait).strip().lower() in ("1", "true", "yes", "on"):
        task.run()
    else:
        task.start()
    return task


def _unquoted(value: object) -> object:
    """PyMOL hands over quotation marks as they were typed."""
    return value.strip("'\"") if isinstance(value, str) else value


def foldstates(
    selection: str = "polymer.protein",
    *unnamed: str,
    compare: str = "",
    msa: str = "",
    wait: object = 0,
    _self: Any = cmd,
    **options: object,
) -> str | None:
    """
    DESCRIPTION

        Sample a chain's conformations. Its states appear in a group as they are
        found, superposed on the chain, followed by a morph through them.

    USAGE

        foldstates selection [, msa=FILE] [, compare=selection] [, option=value ...]

    EXAMPLES

        foldstates 4ake and chain A, engine=modes, compare=1ake and chain A
        foldstates 4ake and chain A, msa=adk.a3m, preset=quick

    ARGUMENTS

        msa = the chain's alignment, as an A3M file; server sends the sequence away for one
        compare = structures to score the states against, one chain from each object
        wait = 1 holds PyMOL until the run ends, for scripts (default: 0)
        {options}

    SEE ALSO

        foldstates_cancel, foldstates_morph, foldstates_backend
    """
    with _as_command():
        from .chains import selected_chain, selected_chains
        from .client.controller import sampling_request

        options.pop("quiet", None)
        chain = selected_chain(_self, selection)
        references = selected_chains(_self, compare) if compare else []
        given = {name: _unquoted(value) for name, value in options.items()}
        if unnamed and "depths" in given:  # PyMOL cuts depths=16,32 at the comma.
            given["depths"] = ",".join([str(given["depths"]), *unnamed])
        elif unnamed:
            raise FoldStatesError(f"{unnamed[0]!r} needs a name, as in engine=modes or msa=FILE.")
        request = sampling_request(chain, references, str(_unquoted(msa)), given)
        return _launch(request, f"{chain.name}_states", wait, _self).folder


def foldstates_morph(
    start: str, end: str, frames: object = 30, wait: object = 0, _self: Any = cmd
) -> None:
    """
    DESCRIPTION

        Morph between two chains of one protein: states, crystal structures or both.

    USAGE

        foldstates_morph start, end [, frames [, wait]]
    """
    with _as_command():
        from .chains import selected_chain
        from .client.controller import morph_request

        first, last = selected_chain(_self, start), selected_chain(_self, end)
        _launch(morph_request(first, last, frames), "foldstates_morph", wait, _self)


def foldstates_cancel(_self: Any = cmd) -> None:
    """
    DESCRIPTION

        Stop the runs that were started from this PyMOL. The states found so far stay.
    """
    running = [task for task in _tasks if not task.finished.is_set()]
    for task in running:
        task.cancel()
    if not running:
        print(" FoldStates: nothing is running.")


def foldstates_backend(program: str = "", _self: Any = cmd) -> None:
    """
    DESCRIPTION

        Show which backend program the plugin starts, or choose one from now on.

    USAGE

        foldstates_backend [/path/to/.venv/bin/foldstates]
    """
    with _as_command():
        from .client.launcher import backend_program, choose_backend

        if program:
            choose_backend(str(_unquoted(program)))
        print(f" FoldStates: the backend is {backend_program()}")


def register() -> None:
    # Python 3.13 and later strip a docstring's indentation as they compile it.
    indent = re.findall(r"( *)\{options", str(foldstates.__doc__))[0]
    options = f"\n{indent}".join(
        f"{name} = {option.metadata['kind'].placeholder.replace(',', '+')}: {option_help(name)}"
        for name, option in OPTIONS.items()
    )
    foldstates.__doc__ = str(foldstates.__doc__).replace("{options}", options)
    for command in (foldstates, foldstates_morph, foldstates_cancel, foldstates_backend):
        cmd.extend(command.__name__, command)
    for position, name in ((0, "foldstates"), (0, "foldstates_morph"), (1, "foldstates_morph")):
        cmd.auto_arg[position][name] = cmd.auto_arg[0]["zoom"]
