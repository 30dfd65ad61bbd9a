import sys
import zipfile

from pymol import cmd

from tools.build_plugins import build_pymol_zip

from .driver import BaseDriver, Refused


class Driver(BaseDriver):
    package, session_suffix, qt = "foldstates_pymol", ".pse", "PySide6"

    def __init__(self, folder):
        zipfile.ZipFile(build_pymol_zip(folder)).extractall(folder)
        sys.path.insert(0, str(folder))
        __import__(self.package).__init_plugin__()
        self.workspace = self.plugin("commands").workspace_of(cmd)

    def clear(self):
        cmd.reinitialize()

    def load(self, path):
        before = cmd.get_names()
        cmd.load(str(path))
        return next(name for name in cmd.get_names() if name not in before)

    def type(self, line):
        start = len(self.log())
        cmd.do(line, echo=0)
        cmd.sync()
        if "Error:" in (printed := self.log()[start:]):
            raise Refused(printed)

    def log(self):
        self.logged += "".join(self.capture.readouterr())
        return self.logged

    def redraw(self):
        """With no window, the plugin goes on in a thread."""

    def names(self):
        return cmd.get_names("objects")

    def atoms(self, selection, frame=1):
        atoms = cmd.get_model(f"({selection}) and polymer", frame).atom
        return {(atom.resi, atom.name): atom.coord for atom in atoms}

    def frames(self, selection):
        return cmd.count_states(selection)

    def _of_alpha_carbons(self, selection, expression):
        values = []
        cmd.iterate(f"{selection} and name CA", f"add({expression})", space={"add": values.append})
        return values

    def colours(self, selection):
        tuples = map(cmd.get_color_tuple, self._of_alpha_carbons(selection, "color"))
        return ["#" + bytes(round(255 * part) for part in colour).hex() for colour in tuples]

    def b_factors(self, selection):
        return self._of_alpha_carbons(selection, "b")

    def helices(self, selection):
        return self._of_alpha_carbons(selection, "ss == 'H'")

    def is_displayed(self, selection):
        return selection.lstrip("%") in cmd.get_names(enabled_only=1)

    def residues(self, selection, first, last):
        return f"{selection} and resi {first}-{last}"

    def select(self, selection):
        cmd.select("sele", selection, enable=1)

    def shift(self, selection):
        cmd.translate([40, 0, 0], object=selection, camera=0)
        cmd.rotate("y", 70, object=selection)

    def delete(self, selection):
        cmd.delete(selection.lstrip("%"))

    def save_session(self, path):
        cmd.save(str(path))

    def open_session(self, path):
        cmd.load(str(path))
