"""Whether this installation can do its work, and what to do where it cannot."""

import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version

from foldstates_client.connection import Connection, NoAnswer
from foldstates_client.errors import FoldStatesError
from foldstates_client.home import default_connection_file
from foldstates_client.setup.gpu import find_gpu
from foldstates_client.setup.health import Check
from foldstates_weights import CATALOGUE

from .events import Event
from .places import cache_folder, cached_weights, runs_folder

_LEAST_FREE_GB = 1


def checks() -> Iterator[Check]:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "numpy", "gemmi", "pyzmq"))
    text = f"FoldStates {version('foldstates')}, Python {platform.python_version()}, {libraries}"
    yield Check("Backend", "ok", text)
    yield (found := _device())
    if found.status != "problem":
        yield _kernels()
    yield _weights()
    yield _disk()
    yield _server()


def _device() -> Check:
    try:
        from .network import device

        device.measured_product_rates(rounds=1)  # Proves that it computes.
    except Exception as error:  # A broken driver or JAX fails in many ways.
        advice = "Install the backend again. With an NVIDIA GPU, update its driver first."
        return Check("Device", "problem", f"JAX does not work: {error}", advice)
    text = f"{device.device_name()}, in {device.default_precision()}"
    if not device.on_cpu():
        return Check("Device", "ok", text)
    gpu = find_gpu()
    if gpu is None:
        advice = "Cfold takes up to minutes for each sample on a CPU. Start with the quick preset."
        return Check("Device", "note", f"{text}. No NVIDIA GPU was found.", advice)
    advice = gpu.obstacle or (
        "Install the backend again from the viewer's Setup tab, which adds GPU support, or run: "
        f'{sys.executable} -m pip install "jax[cuda12]=={version("jax")}"'
    )
    return Check("Device", "note", f"{text}. The {gpu.name} is not in use.", advice)


def _kernels() -> Check:
    from .network import device
    from .network.choice import chosen_compute
    from .network.fused.wanted import wanted_kernels

    said: list[Event] = []
    kernels = chosen_compute(None, said.append).kernels
    if kernels != "plain":
        return Check("Kernels", "ok", f"{kernels.capitalize()}, and they agree with plain XLA.")
    if said:
        return Check("Kernels", "note", said[-1]["text"], "A newer NVIDIA driver may help.")
    if device.on_cpu() or not device.has_bfloat16() or wanted_kernels(None) != "plain":
        return Check("Kernels", "ok", "Plain XLA. The fused kernels need an Ampere or newer GPU.")
    advice = (
        "Unless FOLDSTATES_KERNELS forbids them, install the backend again from the viewer's Setup "
        'tab, or run pip install ".[cuda]" in a clone.'
    )
    return Check("Kernels", "note", "Plain XLA. The faster fused kernels are not in use.", advice)


def _weights() -> Check:
    present = [name for name, entry in CATALOGUE.items() if cached_weights(entry).exists()]
    if "cfold" in present:
        return Check("Weights", "ok", f"{', '.join(present)}, in {cache_folder() / 'weights'}")
    return Check(
        "Weights",
        "note",
        "Cfold's are not downloaded yet.",
        "The first Cfold run downloads them, about 370 MB. On a machine with no internet, copy "
        f"{CATALOGUE['cfold'].url} here and choose it as the weights option.",
    )


def _disk() -> Check:
    elsewhere = "or set FOLDSTATES_HOME to a folder on another disk."
    for folder in (cache_folder(), runs_folder()):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            text = f"{folder} cannot be written: {error.strerror}."
            return Check("Disk", "problem", text, f"Allow writing there, {elsewhere}")
        free = shutil.disk_usage(folder).free / 1e9
        if free < _LEAST_FREE_GB:
            text = f"Only {free:.1f} GB is free in {folder}."
            return Check("Disk", "problem", text, f"Make room, {elsewhere}")
    return Check("Disk", "ok", f"{free:.0f} GB free for runs, in {runs_folder()}")


def _server() -> Check:
    try:
        with Connection(default_connection_file()) as connection:
            running = connection.request("ping", timeout=1)["version"]
    except NoAnswer:
        return Check("Server", "ok", "Not running. A viewer starts it when it is needed.")
    except FoldStatesError:
        running = "another release"
    if running == version("foldstates"):
        return Check("Server", "ok", "Running.")
    advice = "Let its runs finish, then install the backend again or run: foldstates serve --stop"
    return Check("Server", "problem", f"The one that is running is {running}.", advice)
