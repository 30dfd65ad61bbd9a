"""A backend on another machine, which an SSH tunnel brings to a port on this one."""

from __future__ import annotations

import json
import shlex
from pathlib import Path

from .errors import FoldStatesError
from .home import settings_folder

_KEYS = ("server_public_key", "client_public_key", "client_secret_key")


def remote_file() -> Path | None:
    """The connection file to use, if the user has chosen another machine."""
    return _stored_file() if _stored_file().exists() else None


def choose_remote(connection_file: Path, port: int | None) -> None:
    """Only loopback is ever dialled, whatever address the file gives."""
    try:
        details = json.loads(connection_file.read_bytes())
        far_port = int(details["address"].rpartition(":")[2])
        kept = {key: str(details[key]) for key in _KEYS}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FoldStatesError(f"{connection_file} is not a backend's connection file.") from error
    host, near_port = str(details.get("host", "HOST")), port or far_port
    tunnel = f"ssh -N -L {near_port}:127.0.0.1:{far_port} {shlex.quote(host)}"
    kept.update(address=f"tcp://127.0.0.1:{near_port}", host=host, tunnel=tunnel)
    _stored_file().touch(mode=0o600)
    _stored_file().write_text(json.dumps(kept), "utf-8")


def forget_remote() -> None:
    _stored_file().unlink(missing_ok=True)


def remote_host() -> str:
    return str(json.loads(_stored_file().read_bytes())["host"])


def silence_text() -> str:
    tunnel = json.loads(_stored_file().read_bytes())["tunnel"]
    return (
        f"The backend on {remote_host()} does not answer. Is the tunnel open ({tunnel})? If the "
        "backend has been restarted, connect again with its new connection file."
    )


def _stored_file() -> Path:
    return settings_folder() / "remote.json"
