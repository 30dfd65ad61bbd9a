"""How long a viewer's main thread is held while 104 samples of 500 residues arrive.

Run it in a viewer that has the plugin and a backend. It closes what is open, and quits at the end:

    chimerax --script benchmarks/viewer_pauses.py
    pymol -r benchmarks/viewer_pauses.py

A heartbeat timer finds the pauses. They include the viewer's own drawing, which is slow without a
GPU. So beside them stand the time in the plugin, the pause for merely turning the final scene and,
where the viewer lets it be timed, the longest pause less its OpenGL calls.
"""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

RESIDUES, SAMPLES = 500, 104


def long_chain(path, example):
    """Copies of the kinase side by side, as one chain."""
    atoms = [line for line in example.read_text().splitlines() if line.startswith("ATOM")]
    lines = [
        f"{line[:22]}{number:4}{line[26:30]}{float(line[30:38]) + 34 * copy:8.3f}{line[38:]}\n"
        for copy in range(3)
        for line in atoms
        if (number := int(line[22:26]) + 214 * copy) <= RESIDUES
    ]
    path.write_text("".join(lines))
    return path


def measure(package, workspace, type_in, verbs, examples, view):
    """A generator that is advanced at each heartbeat."""
    folder = Path(tempfile.mkdtemp())
    for name in ("4ake", "1ake"):
        type_in(f"{verbs['open']} {long_chain(folder / f'{name}.pdb', examples / f'{name}.pdb')}")
    type_in(verbs["panel"])
    qt = import_module(f"{package}.client.panel.qt")
    panel = next(w for w in qt.QtWidgets.QApplication.allWidgets() if type(w).__name__ == "Panel")
    own, drawing, undrawn = [], [], []

    def timed(function, times=own):
        def call(*arguments, **named):
            start = time.perf_counter()
            result = function(*arguments, **named)
            times.append(time.perf_counter() - start)
            return result

        return call

    def pauses_while(is_busy):
        pauses, last = [], time.perf_counter()
        while is_busy():
            yield
            pauses.append(time.perf_counter() - last)
            undrawn.append(pauses[-1] - sum(drawing))
            drawing.clear()
            last = time.perf_counter()
        return sorted(pauses)

    yield from pauses_while(lambda: workspace.tasks or not panel.run_page.run.isEnabled())
    workspace.step, panel.refresh = timed(workspace.step), timed(panel.refresh)
    if view:
        view._draw_scene = timed(view._draw_scene, drawing)
        view.render.swap_buffers = timed(view.render.swap_buffers, drawing)
    undrawn.clear()
    start, other = (chain.selection for chain in workspace.viewer.chains())
    options = {"engine": "modes", "samples": SAMPLES, "superpose": True, "show": ["states"]}
    panel.do("sample", selection=start, compare=[other], **options)
    pauses = yield from pauses_while(lambda: workspace.tasks)
    turns = iter(range(20, -1, -1))
    turning = yield from pauses_while(lambda: next(turns) and not type_in("turn y 1"))
    run = workspace.runs()[-1]
    print(
        f"{len(run.samples)} samples, {len(run.states)} states\n"
        f"Longest call into the plugin: {1000 * max(own):.0f} ms\n"
        f"Longest pause: {1000 * pauses[-1]:.0f} ms; "
        f"{sum(pause > 0.1 for pause in pauses)} of {len(pauses)} were over 100 ms\n"
        f"Longest pause less OpenGL: {f'{1000 * max(undrawn):.0f} ms' if view else 'not timed'}\n"
        f"Longest pause in turning the final scene: {1000 * turning[-1]:.0f} ms",
        file=sys.__stdout__,
        flush=True,
    )
    type_in(verbs["quit"])


def start(package, viewer, type_in, verbs, script):
    workspace = import_module(f"{package}.commands").workspace_of(viewer)
    examples, view = Path(script).parents[1] / "examples", getattr(viewer, "main_view", None)
    steps = measure(package, workspace, type_in, verbs, examples, view)
    qt = import_module(f"{package}.client.panel.qt")
    timer = qt.QtCore.QTimer(qt.QtWidgets.QApplication.instance())
    timer.timeout.connect(lambda: steps.gi_running or next(steps, None))
    timer.start(5)


if "chimerax" in sys.modules:
    from chimerax.core.commands import run

    def type_in_chimerax(line, session=session):
        run(session, line, log=False)

    verbs = {"open": "open", "panel": "ui tool show FoldStates", "quit": "exit"}
    session.benchmark = dict(globals())  # ChimeraX clears a script's names when it returns.
    start("chimerax.foldstates", session, type_in_chimerax, verbs, Path(__file__).absolute())
else:
    from pymol import cmd

    def type_in_pymol(line):
        cmd.do(line, echo=0)

    verbs = {"open": "load", "panel": "foldstates_panel", "quit": "quit"}
    script = Path(__script__).absolute()
    start("pmg_tk.startup.foldstates_pymol", cmd, type_in_pymol, verbs, script)
