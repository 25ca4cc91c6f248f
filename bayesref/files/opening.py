"""Opening a user's file, compressed or not, and naming the formats that cannot be read."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Final, TextIO

from bayesref.errors import InvalidError

OPENING_BYTES: Final = 4096
NPY_SIGNATURE: Final = b"\x93NUMPY"
ZIP_SIGNATURE: Final = b"PK\x03\x04"

_UNPACKERS: Final[dict[str, Callable[..., Any]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_AS_CSV: Final = "save it as CSV in UTF-8"
# By the bytes with which each format begins.
_OTHER_FORMATS: Final = {
    ZIP_SIGNATURE: f"a workbook such as Excel's .xlsx, or another zip archive; {_AS_CSV}",
    b"\xd0\xcf\x11\xe0": f"an Excel workbook (.xls); {_AS_CSV}",
    b"\x1f\x8b": "compressed with gzip; end its name in .gz, or for R's .rds use write.csv",
    NPY_SIGNATURE: f"a NumPy array (.npy), which is read only as draws; {_AS_CSV}",
    b"PAR1\x15": f"a Parquet file; {_AS_CSV}",
    b"\x89HDF": f"netCDF or HDF5, which is read only as draws and only uncompressed; {_AS_CSV}",
}


def plain_name(path: Path) -> Path:
    """`path` without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """A file, unpacked if its suffix says that it is compressed."""
    try:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except EOFError:
        raise InvalidError(f"{path} is truncated: its compressed data stop short") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidError(f"cannot read {path}: {cause}") from None


def opening(path: Path) -> bytes:
    """The first bytes of a file, unpacked. A pipe can be read only once, so it gives none."""
    # Unlike `Path.is_file`, this never raises, so the cause is named when the file is opened.
    if not os.path.isfile(path):  # noqa: PTH113
        return b""
    with open_bytes(path) as stream:
        return stream.read(OPENING_BYTES)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, unpacked. Whatever keeps it from being read is an `InvalidError`."""
    start = opening(path)
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InvalidError(f"{path} is {description}")
    try:
        with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise InvalidError(f"{path} is not UTF-8 text; save it in UTF-8") from None
