"""A message on the wire: a topic frame, a msgpack header, and one frame for each array."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

VERSION = 1
MAX_FRAME_BYTES = 256 << 20
# Pulse indices stay exact as floating-point times, and never overflow when added.
MAX_PULSE = 1 << 53
_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAME_BYTES)]
DataType = Literal["<c8", "<f4", "<i8", "|u1", "|b1"]


class MalformedError(Exception):
    """The frames are not a message of this format."""


class Body(msgspec.Struct):
    """The body of the messages on one `topic`."""

    topic: ClassVar[str]


B = TypeVar("B", bound=msgspec.Struct)
# A body as it travels: a map that any program can write or read.
Fields = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def fields_of(body: msgspec.Struct) -> Fields:
    return msgspec.to_builtins(body, builtin_types=(bytes, memoryview))


@dataclass(slots=True)
class Message:
    topic: str
    pulse: int = 0
    body: Fields = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)
    stream: str = ""

    @classmethod
    def of(cls, body: Body, pulse: int = 0, arrays: Arrays | None = None) -> "Message":
        return cls(body.topic, pulse, fields_of(body), arrays or {})

    @property
    def array_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def read(self, kind: type[B]) -> B:
        """The body as a `kind`. Raises MalformedError if it is not one."""
        try:
            return msgspec.convert(self.body, kind)
        except msgspec.ValidationError as error:
            raise MalformedError(str(error)) from None


class _Array(msgspec.Struct):
    name: str
    dtype: DataType
    shape: Annotated[tuple[_Count, ...], msgspec.Meta(max_length=4)]


class _Header(msgspec.Struct):
    version: int
    stream: str
    pulse: Annotated[int, msgspec.Meta(ge=0, le=MAX_PULSE)]
    body: Fields = {}
    arrays: list[_Array] = []


_decoder = msgspec.msgpack.Decoder(_Header)


def encode(message: Message) -> list[Any]:
    """Arrays are sent without a copy, so they must not be changed afterwards."""
    arrays = {name: np.ascontiguousarray(array) for name, array in message.arrays.items()}
    described = [_Array(name, a.dtype.str, a.shape) for name, a in arrays.items()]  # pyright: ignore
    header = _Header(VERSION, message.stream, message.pulse, message.body, described)
    return [message.topic.encode(), msgspec.msgpack.encode(header), *arrays.values()]


def decode(frames: Sequence[Any]) -> Message:
    """Arrays are views of their frames."""
    try:
        topic, packed, *payloads = map(memoryview, frames)
        header = _decoder.decode(packed)
        if header.version != VERSION:
            raise ValueError(f"its format version is {header.version}, not {VERSION}")
        if len(payloads) != len(header.arrays):
            raise ValueError(f"it lists {len(header.arrays)} arrays and has {len(payloads)}")
        arrays = {}
        for array, payload in zip(header.arrays, payloads, strict=True):
            if math.prod(array.shape) * np.dtype(array.dtype).itemsize != payload.nbytes:
                raise ValueError(
                    f"{array.name} is not {array.shape}: it has {payload.nbytes} bytes"
                )
            values = np.frombuffer(payload, array.dtype).reshape(array.shape)
            arrays[array.name] = values if values.flags.aligned else values.copy()
        return Message(str(topic, "utf-8"), header.pulse, header.body, arrays, header.stream)
    except (ValueError, TypeError, RecursionError, msgspec.DecodeError) as error:
        raise MalformedError(str(error)) from None
