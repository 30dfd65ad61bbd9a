"""Times one program on one problem, in a process of its own. ColabFold's has no FoldStates."""

import json
import pickle
import resource
import sys
import time
from pathlib import Path
from types import SimpleNamespace

STARTED = time.perf_counter()


def foldstates_side(problem, options):
    from foldstates.network import evoformer

    evoformer.EVOFORMER_BLOCKS, evoformer.EXTRA_BLOCKS = problem["blocks"]
    from foldstates.engines.network import NetworkEngine
    from foldstates.engines.plan import plan_samples
    from foldstates.network import device
    from foldstates.runs.job import job_from_files
    from foldstates_client.settings import Settings

    # Enough to fill every core, or as many as the presets make of one depth.
    at_once = len(device.lanes(1)) if device.on_cpu() else 13
    settings = {key: problem[key] for key in ("weights", "depths", "recycles")}
    settings = Settings.parse(settings | options | {"samples": at_once})
    job = job_from_files(problem["msa"], None, [], settings)
    engine, plan = NetworkEngine(job.chain, job.msa, settings, print), plan_samples(settings)
    yield list(engine.samples(plan[:1]))[:1]
    while True:
        yield [step for step in engine.samples(plan) if step.outcome is not None]


def colabfold_side(problem, options):
    import jax

    from tests.support.colabfold_network import ColabFoldNetwork

    if options.get("use_pallas"):
        options["compute_capability"] = round(10 * float(jax.devices()[0].compute_capability))
    parameters, features = (
        pickle.loads(Path(problem[name]).read_bytes()) for name in ("weights", "features")
    )
    network = ColabFoldNetwork(parameters, problem["blocks"], **options)
    network.parameters = jax.device_put(network.parameters)
    while True:
        *_, last = network.passes([SimpleNamespace(**features)] * (problem["recycles"] + 1))
        yield [last]


def main(side, problem, options):
    rounds = {"foldstates": foldstates_side, "colabfold": colabfold_side}[side](problem, options)
    (first,) = next(rounds)
    result, seconds = {"first": time.perf_counter() - STARTED}, []
    for _ in range(problem["rounds"]):
        start = time.perf_counter()
        samples = len(next(rounds))
        seconds.append((time.perf_counter() - start) / samples)
    import jax

    on_card = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    result["bytes"] = on_card or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if side == "colabfold":
        result["positions"] = first["structure_module"]["final_atom_positions"].tolist()
    print(json.dumps(result | {"warm": min(seconds, default=None)}))


if __name__ == "__main__":
    main(sys.argv[1], *map(json.loads, sys.argv[2:]))
