"""The run folder: a run's inputs, its record and its samples. See docs/run-folder.md."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool

from foldstates_client.settings import GROUPING_OPTIONS, IMPORTED, USUAL_CUTOFF, Settings

from ..engines.engine import Setup
from ..engines.plan import PlannedSample
from ..errors import FoldStatesError
from ..events import Event
from ..files import SCRATCH_FILES, write_atomically
from ..msa.alignment import Alignment
from ..msa.reading import parse_msa
from ..structures.chain import Chain
from ..structures.reading import read_chain, read_frames, read_prediction, read_provenance
from ..structures.region import residues_in
from ..structures.writing import to_mmcif
from .job import Job
from .record import FORMAT_VERSION, new_record, record_references, write_record
from .tables import read_table

# File managers leave these in a folder that the user sees as empty.
CLUTTER = (".DS_Store", "Thumbs.db", "desktop.ini", SCRATCH_FILES)
_FAILED = ".failed"
_MODES_CUTOFF_PER_RADIUS, _MODES_SAMPLES_THAT_FILL = 0.34, 78


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.record: dict[str, Any] = json.loads((path / "run.json").read_bytes())
            too_new = self.record["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FoldStatesError(f"{path} is not a FoldStates run.") from error
        if too_new:
            raise FoldStatesError(f"{path} was made by a newer FoldStates. Update to open it.")

    @classmethod
    def start(cls, path: Path, job: Job) -> "RunFolder":
        """Make a folder for the job, or take up the same job where it stopped."""
        inputs = dict(job.input_files)
        record = new_record(job, inputs)
        if (path / "run.json").exists() and (earlier := cls(path)).has_results:
            earlier._check_same_job(record)
            record = {**earlier.record, "settings": record["settings"]}
        elif (path / "run.json").exists():
            earlier._remove_inputs()
        elif path.exists() and (
            not path.is_dir() or not all(any(map(entry.match, CLUTTER)) for entry in path.iterdir())
        ):
            raise FoldStatesError(f"{path} already holds other files. Choose a new folder.")

        inputs |= record_references(job.references, record["references"])
        write_record(path, record)
        for name, content in inputs.items():
            write_atomically(path / "inputs" / name, content, durable=True)
        # What a killed process was writing goes, and what failed gets another try.
        for pattern in (SCRATCH_FILES, f"*/{SCRATCH_FILES}", f"samples/*{_FAILED}"):
            for leftover in path.glob(pattern):
                leftover.unlink()
        return cls(path)

    @cached_property
    def settings(self) -> Settings:
        stored = self.record["settings"]
        if stored["engine"] == IMPORTED:  # No user can ask for this engine.
            return replace(Settings.parse({**stored, "engine": None}), engine=IMPORTED)
        return Settings.parse(stored)

    @property
    def as_computed(self) -> Settings:
        """The settings, in the precision of the samples so far. The default follows the device."""
        precision = self.record["precision"] if self.has_results else self.settings.precision
        return replace(self.settings, precision=precision)

    @cached_property
    def region(self) -> Bool[np.ndarray, " residues"] | None:
        return residues_in(self.chain, self.settings.region) if self.settings.region else None

    @property
    def linkage(self) -> str:
        """Complete linkage divides a continuum evenly. Average linkage would leave one lump."""
        return "complete" if self.settings.engine == "modes" else "average"

    @cached_property
    def cutoff(self) -> float:
        """`modes` samples fill a continuum. A cutoff that follows its size gives a few states."""
        if self.settings.cutoff or self.settings.engine != "modes" or self.settings.region:
            return self.settings.cutoff or USUAL_CUTOFF
        radius = np.sqrt(np.nanvar(self.chain.alpha_carbons, axis=0).sum())
        filled = min(1, len(self.plan) / _MODES_SAMPLES_THAT_FILL) ** (1 / 3)
        return round(max(0.5, float(_MODES_CUTOFF_PER_RADIUS * radius * filled)), 1)

    @cached_property
    def sources(self) -> list[str]:
        """What each planned sample comes from."""
        if self.settings.engine == IMPORTED:
            return [row["source"] for row in read_table(self.path / "inputs/sources.tsv")]
        return [planned.strategy for planned in self.plan]

    @cached_property
    def plan(self) -> list[PlannedSample]:
        seeds, engine = self.record["seeds"], self.settings.engine
        # A stored run may list neither strategies nor turns, and then has only the one.
        only = engine if engine in ("modes", IMPORTED) else self.settings.strategy
        strategies = self.record.get("strategies") or [only] * len(seeds)
        columns = (
            seeds,
            self.record["depths"],
            strategies,
            self.record.get("turns") or range(len(seeds)),
        )
        return [PlannedSample(n, *row) for n, row in enumerate(zip(*columns, strict=True), 1)]

    @cached_property
    def chain(self) -> Chain:
        if "chain.cif" not in self.record["inputs"]:
            chain = Chain.from_sequence(self.record["name"], self.record["sequence"])
            ids = [tuple(pair) for pair in self.record.get("residue_ids", chain.residue_ids)]
            return replace(chain, residue_ids=ids)
        return replace(read_chain(self.path / "inputs/chain.cif"), name=self.record["name"])

    @cached_property
    def _crystal_files(self) -> dict[str, str]:
        files = {entry["name"]: entry["file"] for entry in self.record["references"]}
        if self._start_name:
            files.setdefault(self._start_name, "chain.cif")
        return files

    @property
    def _start_name(self) -> str | None:
        """The start chain's name as a crystal. Another structure may have its own already."""
        name, sha256 = self.record["name"], self.record["inputs"].get("chain.cif")
        others = [entry["name"] for entry in self.record["references"] if entry["sha256"] != sha256]
        return sha256 and (f"{name} (start)" if name in others else name)

    @property
    def crystal_names(self) -> list[str]:
        """What samples are scored against: the references, then the start chain."""
        return list(self._crystal_files)

    @cached_property
    def crystals(self) -> list[Chain]:
        return [
            replace(read_chain(self.path / "inputs" / file), name=name)
            for name, file in self._crystal_files.items()
        ]

    @cached_property
    def anchor(self) -> Chain:
        """What the states are superposed on."""
        if self.chain.resolved.any():
            return self.chain
        samples = self.finished_samples()
        return self.read_sample(samples[0]) if samples else self.read_state(1)

    def with_references(self, references: Sequence[Chain]) -> "RunFolder":
        # The tables may hold scores under the start chain's name.
        entries, taken = self.record["references"], self.crystal_names
        for name, content in record_references(references, entries, taken).items():
            write_atomically(self.path / "inputs" / name, content)
        write_record(self.path, self.record)
        return RunFolder(self.path)

    def record_event(self) -> Event:
        crystals = sorted(self.crystal_names, key=lambda name: name != self._start_name)
        return {"type": "record", "record": self.record, "crystals": crystals}

    def read_msa(self) -> Alignment:
        path = self.path / "inputs/msa.a3m"
        return parse_msa(path.read_bytes(), str(path))

    @property
    def provenance(self) -> dict[str, str]:
        """What every model and table says about where it came from."""
        weights = self.record["weights"]
        return {
            "engine": self.settings.engine,
            "weights": f"sha256:{weights['sha256']}" if weights else "none",
        }

    def record_setup(self, setup: Setup) -> None:
        def arithmetic(record: dict[str, Any]) -> tuple[object, object]:
            return record["precision"], record["weights"] and record["weights"]["sha256"]

        updated = {**self.record, **setup._asdict()}
        if self.has_results and arithmetic(updated) != arithmetic(self.record):
            raise FoldStatesError(
                f"{self.path} holds samples from other weights or another precision. "
                "Choose a new folder."
            )
        if self.has_results and setup.kernels and (earlier := self.record.get("kernels")):
            updated["kernels"] = "+".join(dict.fromkeys([*earlier.split("+"), setup.kernels]))
        self.record = updated
        write_record(self.path, updated)

    def sample_file(self, number: int) -> Path:
        return self.path / "samples" / f"{self._sample_name(number)}.cif"

    def distogram_file(self, number: int) -> Path:
        return self.path / "distograms" / f"{self._sample_name(number)}.npz"

    def state_file(self, number: int) -> Path:
        return self.path / "states" / f"state_{number}.cif"

    @property
    def morph_file(self) -> Path:
        return self.path / "morph.cif"

    def finished_samples(self) -> list[int]:
        return self._samples_with(".cif")

    def failed_samples(self) -> dict[int, str]:
        """The reasons, by number."""
        return {
            number: self.sample_file(number).with_suffix(_FAILED).read_text("utf-8").strip()
            for number in self._samples_with(_FAILED)
        }

    def missing_samples(self) -> list[PlannedSample]:
        dealt_with = {*self.finished_samples(), *self._samples_with(_FAILED)}
        return [planned for planned in self.plan if planned.number not in dealt_with]

    def record_failure(self, number: int, reason: str) -> None:
        write_atomically(self.sample_file(number).with_suffix(_FAILED), f"{reason}\n".encode())

    def write_sample(self, number: int, sample: Chain, *, durable: bool = True) -> None:
        content = to_mmcif([sample], self.provenance)
        write_atomically(self.sample_file(number), content, durable=durable)

    def stored_states(self) -> set[int]:
        names = (re.fullmatch(r"state_([1-9]\d*)\.cif", p.name) for p in self.path.glob("states/*"))
        return {int(name[1]) for name in names if name}

    def remove_summaries(self) -> None:
        """They describe states that are about to change."""
        for path in (self.morph_file, self.path / "report.html"):
            path.unlink(missing_ok=True)

    @property
    def has_results(self) -> bool:
        # The states count too: a user may have deleted the samples to save space.
        return bool(self.finished_samples()) or (self.path / "states").exists()

    def read_sample(self, number: int) -> Chain:
        return read_prediction(self.sample_file(number))

    def read_state(self, number: int) -> Chain:
        return replace(read_prediction(self.state_file(number)), name=f"state {number}")

    def read_morph(self) -> tuple[list[Chain], list[tuple[int, str]]] | None:
        """Its frames, and the number and name of those that are real structures."""
        path = self.morph_file
        if not path.exists():
            return None
        stops = re.findall(r"(.+?) at model (\d+)(?:, |$)", read_provenance(path)["stops"])
        return read_frames(path), [(int(frame), name) for name, frame in stops]

    def write_morph(self, frames: Sequence[Chain], stops: Sequence[tuple[int, str]]) -> None:
        listed = ", ".join(f"{name} at model {frame}" for frame, name in stops)
        self.write_models(self.morph_file, frames, stops=listed)

    def write_models(self, path: Path, frames: Sequence[Chain], **details: str) -> None:
        write_atomically(path, to_mmcif(frames, {**self.provenance, **details}))

    def _samples_with(self, suffix: str) -> list[int]:
        names = {path.stem for path in (self.path / "samples").glob(f"*{suffix}")}
        return [one.number for one in self.plan if self._sample_name(one.number) in names]

    def _sample_name(self, number: int) -> str:
        return f"sample_{number:0{max(3, len(str(len(self.plan))))}}"

    def _check_same_job(self, record: dict[str, Any]) -> None:
        # Files may have moved, and are compared by their hashes. Grouping changes no sample.
        differences = [
            name
            for name, value in record["settings"].items()
            if name not in ("weights", "database", *GROUPING_OPTIONS)
            and value != self.record["settings"].get(name)
        ] + [part for part in ("sequence", "inputs") if record[part] != self.record[part]]
        if differences:
            raise FoldStatesError(
                f"{self.path} holds a different run (it differs in: {', '.join(differences)}). "
                "Choose a new folder."
            )

    def _remove_inputs(self) -> None:
        """A run that never made a sample, say for want of weights, gives way to the next."""
        for name in [*self.record["inputs"], *(ref["file"] for ref in self.record["references"])]:
            (self.path / "inputs" / Path(name).name).unlink(missing_ok=True)
