from tools.build_plugins import build_chimerax_wheel

from .chimerax_session import add_bundle, start_session
from .driver import BaseDriver, Refused


class Driver(BaseDriver):
    package, session_suffix, qt = "chimerax.foldstates", ".cxs", "PyQt6"

    def __init__(self, folder):
        self.session = start_session(folder)
        add_bundle(self.session, build_chimerax_wheel(folder))
        self.workspace = self.plugin("commands").workspace_of(self.session)

    def clear(self):
        self.type("close")
        self.session.messages.clear()

    def load(self, path):
        return f"#{self.type(f'open {str(path)!r}')[0].id_string}"

    def type(self, line):
        from chimerax.atomic import check_for_changes
        from chimerax.core.commands import run
        from chimerax.core.errors import UserError

        try:
            return run(self.session, line, log=False)
        except UserError as error:
            raise Refused(str(error)) from error
        finally:
            check_for_changes(self.session)  # As a redraw would. Without it `sel` can be stale.

    def log(self):
        return "".join(text for _, text in self.session.messages)

    def redraw(self):
        self.session.triggers.activate_trigger("new frame", None)

    def names(self):
        return [model.name for model in self.session.models if len(model.id) == 1]

    def _atoms(self, selection):
        from chimerax.atomic import AtomsArg

        atoms = AtomsArg.parse(selection, self.session)[0]
        return atoms.filter(atoms.residues.polymer_types == 1)

    def _alpha_carbons(self, selection):
        atoms = self._atoms(selection)
        return atoms.filter(atoms.names == "CA")

    def atoms(self, selection, frame=1):
        atoms = self._atoms(selection)
        structure = atoms[0].structure
        if structure.num_coordsets > 1:
            structure.active_coordset_id = frame
        labels = (f"{residue.number}{residue.insertion_code}" for residue in atoms.residues)
        return dict(zip(zip(labels, atoms.names, strict=True), atoms.scene_coords, strict=True))

    def frames(self, selection):
        return self._atoms(selection)[0].structure.num_coordsets

    def colours(self, selection):
        colours = self._alpha_carbons(selection).residues.ribbon_colors
        return [f"#{bytes(colour[:3]).hex()}" for colour in colours]

    def b_factors(self, selection):
        return self._alpha_carbons(selection).bfactors.tolist()

    def helices(self, selection):
        return self._alpha_carbons(selection).residues.is_helix.tolist()

    def is_displayed(self, selection):
        return self._atoms(selection)[0].structure.visible

    def residues(self, selection, first, last):
        return f"{selection}:{first}-{last}"

    def select(self, selection):
        self.type(f"select {selection}")

    def shift(self, selection):
        from chimerax.geometry import rotation, translation

        place = translation((40, 0, 0)) * rotation((0, 1, 0), 70)
        self._atoms(selection)[0].structure.position = place

    def delete(self, selection):
        self.type(f"close {selection}")

    def save_session(self, path):
        self.type(f"save {str(path)!r}")

    def open_session(self, path):
        self.type(f"open {str(path)!r}")
