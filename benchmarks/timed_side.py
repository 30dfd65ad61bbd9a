"""Times one program on one problem, in a process of its own. ColabFold's has no FoldStates."""

import json
import os
import pickle
import resource
import sys
import time
from pathlib import Path
from types import SimpleNamespace

STARTED = time.perf_counter()


def since_start():
    return time.perf_counter() - STARTED


def least_seconds(work, rounds):
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def peak_bytes():
    import jax

    on_card = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return on_card or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def our_engine(problem, options):
    from foldstates.engines.network import NetworkEngine
    from foldstates.engines.plan import plan_samples
    from foldstates.runs.job import job_from_files
    from foldstates_client.settings import Settings

    settings = Settings.parse({key: problem[key] for key in ("weights", "recycles")} | options)
    job = job_from_files(problem["msa"], None, [], settings)
    return NetworkEngine(job.chain, job.msa, settings, print), plan_samples(settings)


def foldstates(problem, options):
    """The engine at one depth, with a sample on each core."""
    from foldstates.network import device

    at_once = len(device.lanes(1))
    engine, plan = our_engine(problem, options | {"depths": problem["depths"], "samples": at_once})
    list(engine.samples(plan[:1]))
    first = since_start()
    warm = least_seconds(lambda: list(engine.samples(plan)), problem["rounds"]) / at_once
    return {"first": first, "warm": warm, "bytes": peak_bytes(), **engine.setup._asdict()}


def foldstates_run(problem, options):
    """A whole `standard` run, with its states and report. The engine then knows its warm pace."""
    from foldstates import sample

    marks = {}
    run = sample(
        problem["msa"],
        Path(os.environ["FOLDSTATES_HOME"], f"run-{os.getpid()}"),
        weights=problem["weights"],
        recycles=problem["recycles"],
        on_event=lambda event: marks.setdefault(event["type"], since_start()),
    )
    whole, (engine, plan) = since_start(), our_engine(problem, options)
    warm = sum(map(engine.estimated_seconds, plan))
    return {
        "first": marks["sample"],
        "whole": whole,
        "warm": warm,
        "kernels": run.record["kernels"],
    }


def colabfold(problem, options):
    import jax

    from tests.support.colabfold_network import ColabFoldNetwork

    if options.get("use_pallas"):
        options["compute_capability"] = round(10 * float(jax.devices()[0].compute_capability))
    parameters, features = (
        pickle.loads(Path(problem[name]).read_bytes()) for name in ("weights", "features")
    )
    network = ColabFoldNetwork(parameters, problem["blocks"], **options)
    network.parameters, features = jax.device_put(network.parameters), SimpleNamespace(**features)
    loading = since_start()
    compiling = least_seconds(lambda: network.compile(features), 1)
    print("compiled", flush=True)
    input()  # Several may compile at once, but they take the device in turn.

    def one_sample():
        *_, last = network.passes([features] * (problem["recycles"] + 1))
        return last

    start = time.perf_counter()
    positions = one_sample()["structure_module"]["final_atom_positions"].tolist()
    return {
        "first": loading + compiling + time.perf_counter() - start,
        "loading": loading,
        "compiling": compiling,
        "warm": least_seconds(one_sample, problem["rounds"]),
        "bytes": peak_bytes(),
        "positions": positions,
    }


def main(side, problem, options):
    if side != "colabfold":
        from foldstates.network.blocks import BLOCKS

        BLOCKS["evoformer_iteration"], BLOCKS["extra_msa_stack"] = problem["blocks"]
    sides = {one.__name__: one for one in (foldstates, foldstates_run, colabfold)}
    print(json.dumps(sides[side](problem, options)))


if __name__ == "__main__":
    main(sys.argv[1], *map(json.loads, sys.argv[2:]))
