"""A run's models as PyMOL objects in one group: `GROUP.state_1`, `GROUP.morph` and so on."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chempy
from chempy.models import Indexed

from .client.model import Model
from .client.run import DOMAINS, MODEL_KEY, MORPH, key_order
from .client.viewer import Steps
from .storage import stored

_DIRECT_COLOUR = 0x40000000  # Marks a colour index as being 0xRRGGBB itself.
_ITEMS_PER_STEP = 1000


class PymolGroup:
    def __init__(self, cmd: Any, name: str, record: dict[str, Any]) -> None:
        self._cmd, self.name, self.title, self.record = cmd, name, name, record

    @property
    def exists(self) -> bool:
        # A renamed group's members keep their names.
        is_there = self.name in self._cmd.get_names() or bool(self.contents())
        return is_there and stored(self._cmd, "runs").get(self.name) is self.record

    def contents(self) -> list[str]:
        pattern = re.compile(rf"{re.escape(self.name)}\.({MODEL_KEY}|{MORPH}|{DOMAINS})")
        return [found[1] for found in map(pattern.fullmatch, self._cmd.get_names()) if found]

    def selection(self, key: str) -> str:
        return f"%{self._object(key)}"

    def put(self, key: str, model: Model, titles: Mapping[int, str]) -> Steps:
        cmd, name = self._cmd, self._object(key)
        # PyMOL lists no object whose name starts like this, so a half-built one is never seen.
        incoming = f"_foldstates_{id(model)}"
        built = yield from _chempy_model(model)
        try:
            cmd.load_model(built, incoming, state=1, zoom=0, quiet=1)
            cmd.disable(incoming)
            yield
            for frame, coordinates in enumerate(model.coordinates[1:], 2):
                if incoming not in cmd.get_names("objects"):
                    return
                with self._silence():
                    cmd.load_coordset(coordinates, incoming, frame)
                yield
            if key != MORPH and key in self.contents():
                # Updating by atom name keeps whatever colours and edits the user has made.
                cmd.update(f"%{name}", f"%{incoming}", 1, 1, quiet=1)
                if model.plddt is not None:
                    plddt = dict(zip((r.label for r in model.residues), model.plddt.tolist()))
                    cmd.alter(f"%{name}", "b = plddt.get(resi, b)", space={"plddt": plddt})
                cmd.dss(f"%{name}", 1)
            else:
                self._adopt(incoming, key, titles)
        finally:
            cmd.delete(incoming)

    def remove(self, key: str) -> None:
        self._cmd.delete(self._object(key))

    def paint(self, key: str, colours: Mapping[str, int], otherwise: int) -> None:
        carbons = f"{self.selection(key)} and elem C"
        space = {"colours": colours, "otherwise": otherwise, "direct": _DIRECT_COLOUR}
        self._cmd.alter(carbons, "color = direct | colours.get(resi, otherwise)", space=space)
        self._cmd.recolor(self._object(key))

    def add_axis(
        self, key: str, number: int, tail: Sequence[float], head: Sequence[float], colour: int
    ) -> None:
        cmd, axis = self._cmd, f"{self.selection(key)} and resn AXS and resi {number}"
        for name, point in (("TAIL", tail), ("HEAD", head)):
            place = {"resn": "AXS", "resi": str(number), "chain": "z", "pos": list(point)}
            cmd.pseudoatom(self._object(key), name=name, vdw=1.2, state=1, **place)
        cmd.bond(f"{axis} and name TAIL", f"{axis} and name HEAD")
        cmd.show_as("sticks", axis)
        cmd.show("spheres", f"{axis} and name HEAD")
        cmd.set_bond("stick_radius", 0.5, axis)
        cmd.color(f"0x{colour:06x}", axis)

    def frame(self) -> tuple[int, int]:
        count = self._cmd.count_states(self._object(MORPH))
        return min(self._cmd.get_state(), count), count

    def set_frame(self, frame: int) -> None:
        self._cmd.set("state", frame) if self._cmd.get_movie_length() else self._cmd.frame(frame)

    def offer_player(self) -> None:
        name = self._object(MORPH)
        print(f" FoldStates: Press play to see {name}. It is an interpolation, not a pathway.")

    def save(self, key: str, path: Path) -> None:
        path.write_text(self._cmd.get_pdbstr(self.selection(key), 0), "utf-8")

    def bring_into_view(self) -> None:
        self._cmd.zoom(f"{self.name}.*")

    def close(self) -> None:
        self._cmd.delete(self.name)

    def _object(self, key: str) -> str:
        return f"{self.name}.{key}"

    def _adopt(self, incoming: str, key: str, titles: Mapping[int, str]) -> None:
        cmd, name = self._cmd, self._object(key)
        cmd.delete(name)
        cmd.set_name(incoming, name)
        # Else all frames' cartoons are built at once. Set for one object, it leaves frames blank.
        if key == MORPH and not cmd.get_setting_int("defer_builds_mode"):
            cmd.set("defer_builds_mode", 1)
        cmd.dss(f"%{name}", 1)
        cmd.show_as("cartoon", f"%{name}")
        for frame, title in titles.items():
            cmd.set_title(name, frame, title)
        parent = self._object("samples") if key.startswith("sample") else self.name
        cmd.group(parent, name)
        if parent != self.name:
            cmd.group(self.name, parent)
        cmd.order(" ".join(map(self._object, sorted(self.contents(), key=key_order))))

    @contextmanager
    def _silence(self) -> Iterator[None]:
        """PyMOL 2 logs a line for each frame, even when it is told to be quiet."""
        self._cmd.feedback("push")
        self._cmd.feedback("disable", "all", "actions warnings")
        try:
            yield
        finally:
            self._cmd.feedback("pop")


def _chempy_model(model: Model) -> Generator[None, None, Any]:
    """With its bonds given, since PyMOL's guess from distances fails where a prediction clashes."""
    built = Indexed()
    atoms = zip(model.atom_names, model.atom_residues.tolist(), model.coordinates[0].tolist())
    for name, residue, position in atoms:
        atom = chempy.Atom()
        atom.name, atom.symbol, atom.coord = name, name[0], position
        atom.resn, atom.resi_number, atom.ins_code = model.residues[residue]
        atom.chain, atom.hetatm = model.chain_id, 0
        atom.b = 0.0 if model.plddt is None else float(model.plddt[residue])
        if built.add_atom(atom) % _ITEMS_PER_STEP == 0:
            yield
    assert model.bonds is not None
    for pair in model.bonds.tolist():
        bond = chempy.Bond()
        bond.index = pair
        built.add_bond(bond)
    yield
    return built
