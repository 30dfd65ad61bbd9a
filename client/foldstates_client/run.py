"""A run in a viewer: its record, which sessions store, and the look of its models."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import palette
from .errors import FoldStatesError
from .model import Model
from .protocol import Message
from .viewer import Group, Steps, Viewer

# Saved sessions hold the record. See docs/run-folder.md before changing it.
RECORD_FORMAT = 1
MORPH, DOMAINS, ALL_STATES = "morph", "domains", "states"
MODEL_KEY = r"(?:state|sample|crystal)_\d+"
_MOST_MEMBERS_SHOWN = 50
_MORPH_COLOUR = 0xF0E6D2


def key_order(key: str) -> tuple[int, int]:
    kind, _, number = key.partition("_")
    return ("state", MORPH, DOMAINS, "crystal", "sample").index(kind), int(number or 0)


class Run:
    def __init__(self, viewer: Viewer, group: Group) -> None:
        self.viewer, self.group, self.record = viewer, group, group.record

    @classmethod
    def create(cls, viewer: Viewer, name: str, loaded: Sequence[str] = ()) -> Run:
        record: dict[str, Any] = {
            "format": RECORD_FORMAT,
            "folder": None,
            "provenance": None,  # run.json
            "summary": None,  # The last `states` event, without its models.
            "landscape": None,
            "crystals": [],  # Names, which crystal_1, crystal_2 and so on stand for.
            "loaded": list(loaded),  # Those that came from the viewer's own structures.
            "measures": {},  # By model key: pLDDT and displacement, by residue label.
            "stops": [],
            "shown": [ALL_STATES, MORPH],
            "crystals_shown": [],
            "colouring": "state",
            "displacement_scale": 10,
            "onto": None,  # The trace that the user last superposed on,
            "region": None,  # and the labels of the residues that were fitted.
            # The last `motion` and `distances` events. A saved session may lack both keys.
            "motion": None,
            "distances": None,
        }
        return cls(viewer, viewer.new_group(name, record))

    @property
    def states(self) -> list[Message]:
        return self.record["summary"]["states"] if self.record["summary"] else []

    @property
    def samples(self) -> list[Message]:
        return self.record["landscape"]["samples"] if self.record["landscape"] else []

    @property
    def crystals(self) -> dict[str, str]:
        """Names by key."""
        return {f"crystal_{n}": name for n, name in enumerate(self.record["crystals"], 1)}

    def loaded_crystals(self) -> dict[str, str]:
        """By key, the selections of the crystal structures that the user still has open."""
        chains = self.viewer.chains()
        matches = {
            key: [chain.selection for chain in chains if chain.name == name]
            for key, name in self.crystals.items()
            if name in self.record["loaded"]
        }
        return {key: found[0] for key, found in matches.items() if len(found) == 1}

    def selections(self) -> dict[str, str]:
        """By key, all that the viewer has of the run."""
        own = {key: self.group.selection(key) for key in self.group.contents()}
        return {**own, **self.loaded_crystals()}

    def keys_for(self, words: Sequence[str]) -> list[str]:
        """The models that words such as states, members_2 and sample_7 stand for."""
        states = [f"state_{state['state']}" for state in self.states]
        meanings = {ALL_STATES: states, "crystals": list(self.crystals), "none": []}
        meanings.update({key.replace("state", "members"): [] for key in states})
        for sample in self.samples:
            key = f"sample_{sample['sample']}"
            meanings[key] = [key]
            meanings.get(f"members_{sample['state']}", []).append(key)
        meanings.update({key: [key] for key in (*states, *self.crystals, MORPH, DOMAINS)})
        keys = []
        for word in words:
            if word not in meanings:
                raise FoldStatesError(
                    f"This run has no {word}. Try states, state_1, members_1, sample_1, "
                    "crystals, crystal_1, morph, domains or none."
                )
            many = meanings[word]
            thinning = math.ceil(len(many) / _MOST_MEMBERS_SHOWN) if "members" in word else 1
            keys += many[:: thinning or 1]
        return list(dict.fromkeys(keys))

    def put(self, key: str, entry: Message) -> Steps:
        """Add or update a model from an event's `model` and `displacement`."""
        model = Model.from_message(entry["model"])
        is_new = key == MORPH or key not in self.group.contents()
        yield from self.group.put(key, model, dict(entry.get("stops", ())))
        plddt = [] if model.plddt is None else model.plddt.astype(float).round(2).tolist()
        self.record["measures"][key] = {
            "plddt": dict(zip((residue.label for residue in model.residues), plddt)),
            "displacement": entry["displacement"],
        }
        if key == MORPH:
            self.record["stops"] = entry["stops"]
        if key in self.group.contents() and (is_new or self.record["colouring"] != "state"):
            self.paint(key)
            if is_new:
                self.viewer.display(self.group.selection(key), self.is_wanted(key))
        yield

    def remove(self, key: str) -> None:
        self.record["measures"].pop(key, None)
        if key in self.group.contents():
            self.group.remove(key)

    def display(self, words: list[str]) -> None:
        """These alone, now or as they arrive. Crystal structures have `display_crystals`."""
        self.record["shown"] = words
        for key in set(self.group.contents()) - set(self.crystals):
            self.viewer.display(self.group.selection(key), self.is_wanted(key))

    def display_crystals(self, keys: list[str]) -> None:
        self.record["crystals_shown"] = keys
        present = {key: at for key, at in self.selections().items() if key in self.crystals}
        # Two may be chains of one structure, which is then to be seen if either is.
        for key in sorted(present, key=keys.__contains__):
            self.viewer.display(present[key], key in keys)

    def is_wanted(self, key: str) -> bool:
        shown = self.record["crystals_shown" if key in self.crystals else "shown"]
        return key in shown or (key.startswith("state_") and ALL_STATES in shown)

    def repaint(self) -> Steps:
        moves = [
            distance
            for measures in self.record["measures"].values()
            for distance in measures["displacement"].values()
        ]
        # A few flailing residues should not wash out the rest.
        self.record["displacement_scale"] = max(2, math.ceil(np.quantile(moves or [0], 0.95)))
        for key in self.group.contents():
            if key in self.group.contents():  # The user can delete one between two steps.
                self.paint(key)
            yield

    def paint(self, key: str) -> None:
        colouring, scale = self.record["colouring"], self.record["displacement_scale"]
        if key == DOMAINS:
            motion = self.record["motion"]
            by_domain = {at: palette.domain_colour(n) for at, n in motion["domain_of"].items()}
            hinges = dict.fromkeys(motion["hinges"], palette.HINGE)
            self.group.paint(key, {**by_domain, **hinges}, palette.NEUTRAL)
            return
        if colouring == "state":
            self.group.paint(key, {}, self.colour_of(key))
            return
        values = self.record["measures"].get(key, {}).get(colouring, {})
        colours = {
            label: palette.plddt_colour(value)
            if colouring == "plddt"
            else palette.displacement_colour(value / scale)
            for label, value in values.items()
        }
        self.group.paint(key, colours, palette.NEUTRAL)

    def colour_of(self, key: str) -> int:
        kind, _, number = key.partition("_")
        if kind == "state":
            return palette.state_colour(int(number))
        if kind == "sample":
            state = next((s["state"] for s in self.samples if s["sample"] == int(number)), None)
            return palette.blend(palette.state_colour(state), 0xFFFFFF, 0.35)
        return _MORPH_COLOUR if kind == MORPH else palette.NEUTRAL

    def title_of(self, key: str) -> str:
        return self.crystals.get(key, key.replace("_", " "))


def is_model_key(text: str) -> bool:
    return re.fullmatch(MODEL_KEY, text) is not None
