"""Which chains a selection means."""

from __future__ import annotations

from .errors import FoldStatesError
from .model import Model
from .viewer import Viewer


def chain_name(structure: str, chain_id: str) -> str:
    return f"{structure}:{chain_id}" if chain_id.strip() else structure


def selected_chains(viewer: Viewer, selection: str, *, trace: bool = False) -> list[Model]:
    """One chain from each structure. Where it has several, they must have the same sequence."""
    structures = viewer.read(selection, trace=trace)
    if not structures and selection == viewer.current_selection:
        raise FoldStatesError("No protein is selected. Select some residues in the viewer first.")
    if not structures:
        raise FoldStatesError(f"{selection!r} selects no protein.")
    for chains in structures:
        if len({tuple(_residue_names(chain)) for chain in chains}) > 1:
            listed = ", ".join(f"{m.name} ({len(_residue_names(m))} residues)" for m in chains)
            examples = [one.selection for one in viewer.chains() if one.name == chains[0].name]
            raise FoldStatesError(
                f"{selection!r} selects different protein chains. Choose among {listed}"
                + "".join(f", as in: {example}" for example in examples[:1])
            )
    return [chains[0] for chains in structures]


def selected_chain(viewer: Viewer, selection: str, *, trace: bool = False) -> Model:
    first, *others = selected_chains(viewer, selection, trace=trace)
    if others:
        names = ", ".join(model.name for model in (first, *others))
        raise FoldStatesError(f"{selection!r} selects chains in several objects: {names}.")
    return first


def _residue_names(model: Model) -> list[str]:
    return model.deposited or [residue.name for residue in model.residues]
