"""Draws in .npy and .npz files."""

import gzip
import io
import json
import zipfile

import numpy as np
import pytest

from bayesref.cli import main
from bayesref.draws.sources import as_chains
from bayesref.errors import InvalidError
from bayesref.files import table_scan

NOISE = np.random.default_rng(1).normal(size=(4, 500, 3))


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def header(shape, descr="<f8"):
    stream = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def npz(method=zipfile.ZIP_DEFLATED, **members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(f"{name}.npy", contents)
    return stream.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("shape", [(4, 500), (2000,)])
def test_an_archive_is_read_as_the_mapping_that_was_saved(save, shape, tmp_path):
    b, diverging = NOISE.reshape(*shape, 3), np.arange(2000).reshape(shape) < 3
    save(tmp_path / "a.npz", mu=b[..., 0].astype(np.float32), b=b, diverging=diverging, seed=1)
    chains = as_chains(tmp_path / "a.npz", ["mu", "b[2]"])
    assert chains.lengths == shape[-1:] * (2000 // shape[-1])
    assert np.array_equal(chains.read("b[2]"), NOISE[..., 2].ravel())
    assert np.array_equal(chains.read("mu"), NOISE[..., 0].ravel().astype(np.float32))
    assert (chains.divergent.sum(), chains.source) == (3, str(tmp_path / "a.npz"))


def test_an_array_without_a_name_has_the_parameters_on_its_last_axis(tmp_path):
    records = np.rec.fromarrays(np.moveaxis(NOISE, -1, 0)[::-1], names="z,y,x")
    files = {
        "a.npy": npy(NOISE),
        "fortran.npy": npy(np.asfortranarray(NOISE).astype(">f8")),
        "a.npy.gz": gzip.compress(npy(NOISE)),
        "a.npz": npz(arr_0=npy(NOISE)),
        "records.npy": npy(records),
    }
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
        chains = as_chains(tmp_path / name, ["x", "y", "z"])
        assert chains.lengths == (500,) * 4
        assert np.array_equal(chains.read("z"), NOISE[..., 2].ravel())


def test_the_command_takes_each_file_for_a_chain(tmp_path, capsys):
    np.savez(tmp_path / "1.npz", x=NOISE[0, :, 0])
    np.save(tmp_path / "2.npy", NOISE[1, :, 0])
    np.savetxt(tmp_path / "3.csv", NOISE[2, :, 0], header="x")
    words = ["draws", *map(str, sorted(tmp_path.iterdir())), "--json", "--expect"]
    assert main([*words, "x=normal(mean=0, sd=1)"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["chains"] == 3
    assert document["parameters"]["x"]["mean"] == pytest.approx(NOISE[:3, :, 0].mean())
    assert main([*words, "x=normal(mean=0.5, sd=1)"]) == 1


def test_a_pickle_is_never_loaded(tmp_path):
    class Unpickled:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    np.save(tmp_path / "a.npy", {"x": Unpickled()})
    np.savez(tmp_path / "a.npz", x=NOISE[0, :, 0], settings=Unpickled())
    for name in ("a.npy", "a.npz"):
        with pytest.raises(InvalidError, match=r"pickled .* numpy\.savez\(file, \*\*samples\)"):
            as_chains(tmp_path / name, ["x"])
    assert not (tmp_path / "opened").exists()


WHOLE = npz(zipfile.ZIP_STORED, x=npy(NOISE[0, :, 0]))
REFUSED = {
    "cut array": (npy(NOISE)[:-8], "truncated or damaged"),
    "cut archive": (WHOLE[:-100], "truncated or damaged"),
    "changed byte": (WHOLE[:999] + bytes([WHOLE[999] ^ 1]) + WHOLE[1000:], "Bad CRC"),
    "changed shape": (npz(x=header((9,)) + bytes(80)), "longer than its header says"),
    "large array": (header((30_000, 10_000)), "past the limit of 2 GiB"),
    "large member": (npz(x=header((30_000, 10_000))), "past the limit of 2 GiB"),
    "long empty axis": (header((10**12, 0)), "past the limit of 100,000,000 draws"),
    "bzip2": (npz(zipfile.ZIP_BZIP2, x=npy(NOISE)), "savez_compressed"),
    "draws first": (npy(np.zeros((500, 4))), "transpose it"),
}


@pytest.mark.parametrize(("contents", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_refused_is_named_with_its_file(contents, cause, tmp_path):
    (tmp_path / "fit").write_bytes(contents)
    with pytest.raises(InvalidError, match=f"fit: .*{cause}"):
        as_chains(tmp_path / "fit", ["x"])


def test_the_limit_is_on_all_the_arrays_once_unpacked(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(1000), y=np.zeros(1000))
    monkeypatch.setattr(table_scan, "MAX_BYTES", 16_000)
    assert as_chains(tmp_path / "a.npz", ["x"]).lengths == (1000,)
    monkeypatch.setattr(table_scan, "MAX_BYTES", 15_999)
    with pytest.raises(InvalidError, match="past the limit"):
        as_chains(tmp_path / "a.npz", ["x"])
