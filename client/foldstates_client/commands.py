"""The viewers' commands, declared once. `actions/` has the work of each, as `do_NAME`.

Viewers import this as they start, so it loads neither NumPy nor pyzmq.
"""

from __future__ import annotations

from typing import NamedTuple

from .settings import GROUPING_OPTIONS, OPTIONS, STRATEGIES, YES_OR_NO, option_help


class Argument(NamedTuple):
    name: str
    kind: str  # What a viewer must parse: a selection, a file, a flag and so on.
    meaning: str
    choices: tuple[str, ...] = ()


class Command(NamedTuple):
    module: str
    summary: str
    required: tuple[Argument, ...] = ()
    optional: tuple[Argument, ...] = ()
    keywords: tuple[Argument, ...] = ()

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (*self.required, *self.optional, *self.keywords)

    @property
    def can_go_on(self) -> bool:
        """Whether it may return at once, and go on in the background."""
        return any(argument.name == "wait" for argument in self.keywords)


def _setting(name: str) -> Argument:
    kind = OPTIONS[name].metadata["kind"]
    by_placeholder = {"FILE": "backend_file", "N": "integer", "F": "number"}
    typed = "choice" if kind.choices else by_placeholder.get(kind.placeholder, "text")
    if kind in (YES_OR_NO, STRATEGIES):
        return Argument(name, "flag" if kind is YES_OR_NO else "text", option_help(name))
    return Argument(name, typed, option_help(name), kind.choices)


COLOURINGS = ("state", "plddt", "displacement")
_WAIT = Argument("wait", "flag", "return only when it has ended, as a script needs")
_RUN = Argument("run", "run", "which run; the latest unless given")
_END = "a chain, or one of a run's models, such as state_1, sample_7 or crystal_2"
_MODELS = "any of states, state_1, members_1, sample_7, crystals, crystal_2, morph, domains or none"
_COMPARE = Argument("compare", "selections", "structures to score against, a chain of each")
_ENDS = (Argument("start", "end", _END), Argument("end", "end", "the same"))

COMMANDS = {
    "sample": Command(
        "sampling",
        "Sample a chain's conformations. Its states appear as they are found, then a morph.",
        optional=(Argument("selection", "selection", "one chain, or a stretch of it"),),
        keywords=(
            Argument(
                "msa", "msa", "a file; server, which sends the sequence away; jackhmmer; hhblits"
            ),
            _COMPARE,
            Argument("sequence", "text", "a mutant, trimmed or completed sequence to fold instead"),
            Argument("superpose", "flag", "first move the compared structures onto the chain"),
            Argument("show", "words", "what to display as it arrives: states, morph or both"),
            *map(_setting, OPTIONS),
            _WAIT,
        ),
    ),
    "cancel": Command("control", "Stop what this viewer has started. States found so far stay."),
    "wait": Command("control", "Return when all that this viewer has started has ended."),
    "open": Command(
        "sampling",
        "Show an earlier run, or pick up one that is still going.",
        optional=(Argument("folder", "folder", "the run's folder; else the backend's latest"),),
        keywords=(_WAIT,),
    ),
    "compare": Command(
        "sampling",
        "Score a finished run against more structures.",
        required=(Argument("selection", "selection", "structures, a chain of each"),),
        keywords=(Argument("superpose", "flag", "also move them onto the run"), _RUN, _WAIT),
    ),
    "cluster": Command(
        "grouping",
        "Find the states among models that were made elsewhere.",
        required=(Argument("path", "file", "a folder, an archive or a file of many models"),),
        keywords=(
            Argument("chain", "text", "which chain of each model, if they have several"),
            _COMPARE,
            *map(_setting, GROUPING_OPTIONS),
            _WAIT,
        ),
    ),
    "recluster": Command(
        "grouping",
        "Find a run's states again, without sampling. Region all is the whole chain.",
        optional=(Argument("selection", "selection", "residues to find the states by"),),
        keywords=(*map(_setting, GROUPING_OPTIONS), _RUN, _WAIT),
    ),
    "motion": Command(
        "measuring",
        "Show the rigid domains, hinges and axes between two chains, and name the change.",
        required=_ENDS,
        keywords=(_WAIT, _RUN),
    ),
    "distance": Command(
        "measuring",
        "Measure the distance between two residues in every sample of a run.",
        optional=(Argument("selection", "selection", "two residues; those selected unless given"),),
        keywords=(Argument("residues", "words", "or their two numbers in the run"), _RUN, _WAIT),
    ),
    "report": Command(
        "measuring",
        "Open a run's report in the browser, or save it.",
        optional=(Argument("file", "new_file", "a new HTML file to save it as"),),
        keywords=(_RUN, _WAIT),
    ),
    "table": Command("display", "Log a run's states, and what made them.", optional=(_RUN,)),
    "show": Command(
        "display",
        "Display some of a run's models, and hide its others.",
        optional=(Argument("models", "words", f"{_MODELS}; states unless given"),),
        keywords=(_RUN, _WAIT),
    ),
    "crystals": Command(
        "display",
        "Display or hide the structures that a run is compared with.",
        required=(Argument("shown", "flag", "whether they are to be seen"),),
        keywords=(_RUN, _WAIT),
    ),
    "color": Command(
        "display",
        "Colour a run's models.",
        required=(Argument("by", "choice", "state, plddt or displacement", COLOURINGS),),
        keywords=(_RUN,),
    ),
    "superpose": Command(
        "placing",
        "Lay a run's models and its loaded crystal structures on each other.",
        optional=(Argument("selection", "selection", "residues to fit; else the rigid core"),),
        keywords=(_RUN, _WAIT),
    ),
    "morph": Command(
        "placing",
        "Morph between two chains of one protein: states, crystal structures or both.",
        required=_ENDS,
        keywords=(
            Argument("frames", "integer", "from 2 to 500 (default: 30)"),
            _WAIT,
            Argument("run", "run", "the run whose morph it replaces"),
        ),
    ),
    "export": Command(
        "exporting",
        "Write a run's models as they now lie, its tables and its landscape.",
        required=(Argument("folder", "new_folder", "a new or empty folder"),),
        keywords=(
            Argument("axes", "words", "two crystals, as in crystal_1 and crystal_2, or pca"),
            _RUN,
        ),
    ),
    "install": Command(
        "backend", "Install the backend in an environment of its own.", keywords=(_WAIT,)
    ),
    "backend": Command(
        "backend",
        "Show which backend program is used, or choose one from now on.",
        optional=(Argument("program", "file", "the path of a foldstates program"),),
        keywords=(_WAIT,),
    ),
    "connect": Command(
        "backend",
        "Use a backend on another machine, through an SSH tunnel, from now on.",
        required=(Argument("file", "file", "a copy of its connection file"),),
        keywords=(Argument("port", "integer", "the tunnel's port here, if it differs"), _WAIT),
    ),
    "disconnect": Command(
        "backend", "Use this machine's backend again. Runs elsewhere go on.", keywords=(_WAIT,)
    ),
    "doctor": Command(
        "backend", "Check the backend, and say what to do about each problem.", keywords=(_WAIT,)
    ),
}
