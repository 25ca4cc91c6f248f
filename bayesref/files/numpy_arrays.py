"""NumPy's files: one array in .npy, or named arrays in .npz. Pickled objects are never loaded."""

import io
import zipfile
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, Final

from numpy.lib import format as npy
from numpy.typing import NDArray

from bayesref.errors import InvalidError, at_key, quoted
from bayesref.files.chains import MAX_DRAWS
from bayesref.files.opening import NPY_SIGNATURE, ZIP_SIGNATURE, open_bytes
from bayesref.files.table_scan import check_size

# NumPy refuses a header of more than 10,000 bytes, but only after it has read all of it.
_HEADER_BYTES: Final = 2**14
# Python unpacks a zip's other methods with no bound on the size. NumPy writes only these.
_METHODS: Final = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# What `numpy.savez` calls an array that was given no name.
_UNNAMED: Final = "arr_0"
# What zipfile and NumPy raise for a damaged file. An array's header is a Python literal.
_DAMAGE: Final = (zipfile.BadZipFile, RuntimeError, SyntaxError, TokenError, TypeError, ValueError)


def is_numpy(opening: bytes) -> bool:
    """Whether a file that begins like this is .npy, or a zip archive whose first member is."""
    # In a zip's first header, the name's length is at byte 26 and the name at byte 30.
    first_member = opening[30:][: int.from_bytes(opening[26:28], "little")]
    is_npz = opening.startswith(ZIP_SIGNATURE) and first_member.endswith(b".npy")
    return is_npz or opening.startswith(NPY_SIGNATURE)


def read_arrays(path: Path, opening: bytes) -> NDArray[Any] | dict[str, NDArray[Any]]:
    """The arrays by name, or the only array if it has no name."""
    with open_bytes(path) as stream, at_key(str(path)):
        try:
            return _array(stream) if opening.startswith(NPY_SIGNATURE) else _archive(stream)
        except InvalidError:
            raise
        except _DAMAGE as error:
            raise InvalidError(f"it is truncated or damaged: {quoted(str(error), 160)}") from None


def _archive(stream: IO[bytes]) -> NDArray[Any] | dict[str, NDArray[Any]]:
    arrays, size = {}, 0
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if member.compress_type not in _METHODS:
                raise InvalidError("it is not compressed as numpy.savez_compressed does it")
            with archive.open(member) as contents:
                arrays[name] = _array(contents, size)
                # Only a member that is read to its end is compared with its checksum.
                if contents.read(1):
                    raise ValueError(f"{name} is longer than its header says")
            size += arrays[name].nbytes
    return arrays[_UNNAMED] if list(arrays) == [_UNNAMED] else arrays


def _array(stream: IO[bytes], bytes_before: int = 0) -> NDArray[Any]:
    """The limits are checked on the header, before anything is unpacked."""
    header = io.BytesIO(stream.read(_HEADER_BYTES))
    is_version_1 = npy.read_magic(header) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(header)
    if dtype.hasobject:
        raise InvalidError(
            "it holds pickled Python objects, which are never loaded; save arrays of numbers,"
            " and a dict of them with numpy.savez(file, **samples)"
        )
    check_size(bytes_before + prod(shape) * max(dtype.itemsize, 1))
    if not all(0 <= length <= MAX_DRAWS for length in shape):
        raise InvalidError(f"an array of shape {shape} is past the limit of {MAX_DRAWS:,} draws")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
