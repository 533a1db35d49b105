"""A learning curve as TensorBoard's event file.

The few fields are encoded here because the libraries' writers start a thread and a queue for each
run, of which a job may have hundreds. The tests read the files with TensorBoard itself.
"""

import struct
import time
from array import array
from contextlib import suppress
from pathlib import Path

from gengap.training.curve import Curve


class Board:
    """Each job starts a new file with the whole curve, so no point of a lost job stays behind."""

    def __init__(self, folder: Path, curve: Curve) -> None:
        self._curve, self._shown = curve, 0
        self._file = folder / f"events.out.tfevents.{time.time_ns()}.gengap"
        with suppress(OSError):  # a full disk must not end the training
            folder.mkdir(exist_ok=True)
            for earlier in folder.glob("events.out.tfevents.*.gengap"):
                earlier.unlink()
            self._file.write_bytes(_event(0, _field(3, b"brain.Event:2")))

    def show(self, steps: int) -> None:
        """Add the points that no episode after so many `steps` can change."""
        rows = [row for row in self._curve.rows() if self._shown < row["step"] <= steps]
        if rows:
            with suppress(OSError), self._file.open("ab") as file:
                file.write(b"".join(_scalars(**row) for row in rows))
                self._shown = int(rows[-1]["step"])


def _scalars(step: float, **values: float) -> bytes:
    """`Event.summary`, with a `Summary.Value` of `tag` and `simple_value` for each."""
    entries = (  # `struct` would refuse a value beyond float32
        _field(1, tag.encode()) + b"\x15" + array("f", [value]).tobytes()
        for tag, value in values.items()
    )
    return _event(int(step), _field(5, b"".join(_field(1, entry) for entry in entries)))


def _event(step: int, content: bytes) -> bytes:
    """The protocol buffer `Event`, with `wall_time` and `step`, framed as a TFRecord."""
    event = b"\x09" + struct.pack("<d", time.time()) + b"\x10" + _varint(step) + content
    return _checked(struct.pack("<Q", len(event))) + _checked(event)


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _checked(data: bytes) -> bytes:
    """Followed by its CRC-32C, masked as TFRecord asks."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
