"""PyMOL drops a PDB file's deposited sequence, so the plugin notes it as the file is loaded."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pymol import cmd, importing

from .client.seqres import read_seqres
from .storage import stored


def watch_pdb_files() -> None:
    load = importing.loadfunctions["pdb"]

    # PyMOL passes the arguments that a loader's signature names.
    def load_and_note(
        contents: bytes,
        oname: str,
        state: int = 0,
        finish: int = 1,
        discrete: int = 0,
        quiet: int = 1,
        zoom: int = -1,
        multiplex: int = -2,
        _self: Any = cmd,
    ) -> Any:
        result = load(contents, oname, state, finish, discrete, quiet, zoom, multiplex, _self=_self)
        _note(_self, _self.get_legal_name(oname), contents)
        return result

    if load.__module__ != __name__:
        importing.loadfunctions["pdb"] = load_and_note


def deposited_residues(
    pymol_cmd: Any, name: str, chain_id: str, residues: Iterable[tuple[str, str]]
) -> list[str] | None:
    """`residues` are the resi and resn of the chain's Cα atoms, as they are now."""
    files, now = stored(pymol_cmd, "seqres"), {f"{resi} {resn}" for resi, resn in residues}
    # An object may have been renamed, and its name may have passed to something else.
    renamed = [] if name in files else sorted(files.keys() - set(pymol_cmd.get_names()))
    for source in [name] if name in files else renamed:
        chain = files[source].get(chain_id)
        loaded = set(chain["loaded"].split(",")) if chain else set()
        # Some residues may have been removed or mutated since.
        if chain and (now == loaded if renamed else len(now & loaded) >= 0.9 * len(now)):
            return list(chain["deposited"].split())
    return None


def _note(pymol_cmd: Any, name: str, contents: bytes) -> None:
    deposited = read_seqres(contents.decode("latin-1")) if b"SEQRES" in contents else {}
    chains = {key: {"deposited": " ".join(names), "loaded": ""} for key, names in deposited.items()}
    if chains and name in pymol_cmd.get_names():
        loaded: dict[str, list[str]] = {chain_id: [] for chain_id in chains}
        pymol_cmd.iterate(
            f"%{name} and polymer.protein and name CA",
            "loaded.get(chain, []).append(resi + ' ' + resn)",
            space={"loaded": loaded},
        )
        for chain_id, residues in loaded.items():
            chains[chain_id]["loaded"] = ",".join(residues)
    stored(pymol_cmd, "seqres")[name] = chains
