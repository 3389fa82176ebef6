"""A file that grows by whole lines or rows, through a crash or a full disk."""

import os
from collections import Counter
from pathlib import Path

# What waits in memory for room on the disk. Past this, what is new is lost, and counted.
MAX_WAITING_BYTES = 16 << 20


class AppendedFile:
    """Of lines, or of rows of `row_bytes`. `heading` starts an empty file.

    `known` is its size when its writer last saved its place. The writer starts again from that
    place, so the rows after it are passed over when they are added a second time.
    """

    def __init__(
        self, path: Path, known: int = 0, heading: bytes = b"", row_bytes: int = 0
    ) -> None:
        self.path, self._heading, self._row_bytes = path, heading, row_bytes
        self._file = path.open("a+b", buffering=0)
        self.size = self._file.seek(0, os.SEEK_END)
        start = min(known, self.size)
        *rows, partial = self._rows(os.pread(self._file.fileno(), self.size - start, start))
        self.size = self._file.truncate(self.size - len(partial))
        self._written, self.lost = Counter(rows), 0
        self._waiting = bytearray(b"" if self.size else heading)

    def add(self, data: bytes) -> None:
        """Nothing reaches the disk before `flush`."""
        if self._written:
            data = b"".join(row for row in self._rows(data) if not self._was_written(row))
        if self._waiting and len(self._waiting) + len(data) > MAX_WAITING_BYTES:
            self.lost += len(self._rows(data)) - 1
        else:
            self._waiting += data

    def flush(self) -> None:
        """If this raises OSError, the file is as it was, and the rows wait for the next try."""
        done = 0
        try:
            while done < len(self._waiting):
                done += self._file.write(self._waiting[done:])
        except OSError as error:
            self._file.truncate(self.size)
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        self.size += done
        self._waiting.clear()

    def rotate(self, to: Path) -> None:
        """Move what is written to `to`, and start afresh."""
        self.path.rename(to)
        try:
            fresh = self.path.open("a+b", buffering=0)
        except OSError:
            to.rename(self.path)
            raise
        self._file.close()
        self._file, self.size, self._waiting[:0] = fresh, 0, self._heading

    def close(self) -> None:
        self._file.close()

    def _rows(self, data: bytes) -> list[bytes]:
        """The whole rows, and then what is left over."""
        if size := self._row_bytes:
            return [data[at : at + size] for at in range(0, len(data) + 1, size)]
        *lines, rest = data.split(b"\n")
        return [*(line + b"\n" for line in lines), rest]

    def _was_written(self, row: bytes) -> bool:
        if row not in self._written:
            return False
        self._written[row] -= 1
        if not self._written[row]:
            del self._written[row]
        return True
