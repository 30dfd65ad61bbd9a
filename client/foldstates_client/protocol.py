"""Messages on the wire: a JSON header, then raw frames for its arrays. See docs/protocol.md."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from .limits import MOST_HEADER_BYTES

VERSION = 1
LONGEST_POLL_SECONDS = 1.0
_DTYPES = {"float32": "<f4", "int32": "<i4"}

Message = dict[str, Any]


class MalformedMessage(ValueError):
    pass


def encode(message: Message) -> list[bytes]:
    frames: list[bytes] = []

    def move_to_frame(value: Any) -> Message:
        if isinstance(value, bytes):
            frames.append(value)
            return {"$frame": len(frames)}
        dtype = "float32" if value.dtype.kind == "f" else "int32"
        frames.append(value.astype(_DTYPES[dtype]).tobytes())
        return {"$frame": len(frames), "dtype": dtype, "shape": value.shape}

    header = json.dumps({"protocol": VERSION, **message}, default=move_to_frame)
    return [header.encode(), *frames]


def decode(frames: Sequence[bytes]) -> Message:
    def take_from_frame(fields: Message) -> Any:
        if "$frame" not in fields:
            return fields
        data = frames[fields["$frame"]]
        if "dtype" not in fields:
            return data
        return np.frombuffer(data, _DTYPES[fields["dtype"]]).reshape(fields["shape"])

    if frames and len(frames[0]) > MOST_HEADER_BYTES:
        raise MalformedMessage(f"its header is over {MOST_HEADER_BYTES // 10**6} MB")
    try:
        message = json.loads(frames[0], object_hook=take_from_frame)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise MalformedMessage(str(error)) from error
    if not isinstance(message, dict):
        raise MalformedMessage("the header is not a JSON object")
    return message
