"""xarray's objects, as ArviZ holds draws, and the netCDF files that they are saved to."""

import numpy as np
import pytest

from bayesref.draws.sources import as_chains
from bayesref.errors import InvalidError

xr = pytest.importorskip("xarray")
pytest.importorskip("h5netcdf")

MU = [0, 1, 2, 3, 4, 5]


@pytest.fixture
def posterior():
    mu = np.arange(6.0).reshape(2, 3)
    variables = {
        "mu": (("draw", "chain"), mu.T, {"units": "days"}),
        "b": (("chain", "draw", "k"), mu[..., None] + [10, 20, 30]),
        "a": (("school", "chain", "draw", "row"), np.stack([mu, -mu])[..., None]),
        "z": (("chain", "draw"), mu * 1j),
        "constant": ("k", [7, 8, 9]),
        "pooled": ("draw", [1, 2, 3]),
    }
    coordinates = {"chain": [0, 1], "draw": [0, 1, 2], "k": [1, 2, 3], "school": ["Oak", "Elm"]}
    return xr.Dataset(variables, coordinates)


@pytest.fixture
def saved(tmp_path):
    def saved(data, **options):
        data.to_netcdf(tmp_path / "fit.nc", **{"engine": "h5netcdf"} | options)
        return tmp_path / "fit.nc"

    return saved


def column(draws, name):
    chains = as_chains(draws, [name])
    return chains.read(chains.find(name)).tolist()


def test_an_object_and_its_file_give_the_same_draws(posterior, saved):
    statistics = xr.Dataset({"log_weight": -posterior.mu, "energy": posterior.mu})
    tree = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})
    for draws in (tree, saved(tree)):
        chains = as_chains(draws, ["mu"])
        assert chains.lengths == (3, 3)
        assert " ".join(chains.names) == "mu b[1] b[2] b[3] a[Oak,0] a[Elm,0] z pooled log_weight"
        assert column(draws, "mu") == column(draws, "a[Oak, 0]") == MU
        assert column(draws, "b[1]") == [10, 11, 12, 13, 14, 15]
        assert column(draws, "a[1,0]") == column(draws, "log_weight") == [-each for each in MU]
        for name, cause in [("b[0]", "not in"), ("z", "real numbers"), ("pooled", "run over")]:
            with pytest.raises(InvalidError, match=cause):
                column(draws, name)
    saved(tree)  # The file was not left open.


@pytest.mark.parametrize("elements", [0, 1, 2, 7, 15])
def test_elements_are_the_same_in_blocks_of_any_size(elements, saved, monkeypatch):
    monkeypatch.setattr("bayesref.files.labelled._BLOCK_VALUES", 8 * elements)
    values = np.arange(120.0).reshape(5, 4, 3, 2)
    chains = as_chains(saved(xr.Dataset({"b": (("i", "draw", "j", "chain"), values)})), ["b[0,0]"])
    for i, j in np.ndindex(5, 3):
        assert np.array_equal(chains.read(f"b[{i},{j}]"), values[i, :, j].T.ravel())


def test_stacked_draws_are_put_back_into_their_chains(posterior, saved):
    shuffled = posterior.stack(sample=("chain", "draw")).isel(sample=[4, 0, 5, 2, 3])
    for draws in (shuffled, shuffled.mu, saved(shuffled.reset_index("sample"))):
        assert as_chains(draws, ["mu"]).lengths == (2, 3)
        assert column(draws, "mu") == [0, 2, 3, 4, 5]


def test_one_selected_chain(posterior, saved):
    one = posterior.sel(chain=1).drop_vars("z")
    for draws in (one, one.mu, {"mu": one.mu}, saved(one, engine="scipy")):
        assert column(draws, "mu") == [3, 4, 5]


def test_runs_that_were_joined_are_not_interleaved(posterior):
    assert (
        column(
            xr.concat(
                [posterior.mu[:, 0], posterior.mu[:, 1]],
                "draw",
                coords="minimal",
                compat="override",
            ),
            "mu",
        )
        == MU
    )
    assert as_chains(xr.concat([posterior.mu] * 2, "chain"), ["mu"]).lengths == (3,) * 4


def test_a_bare_labelled_array_takes_the_names_that_are_graded(posterior):
    assert column(posterior.mu, "theta") == MU
    assert as_chains(posterior.b, ["x", "y", "z"]).read("y")[0] == 20
    assert column(posterior.b, "b[2]")[0] == 20


def test_packed_values_are_unpacked(posterior, saved):
    packing = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 100.0, "_FillValue": -999}
    assert column(saved(posterior, group="posterior", encoding={"mu": packing}), "mu") == MU


@pytest.mark.parametrize("limit", ["MAX_DRAWS", "MAX_COLUMNS"])
def test_a_file_past_a_limit_is_refused(posterior, saved, limit, monkeypatch):
    monkeypatch.setattr(f"bayesref.files.labelled.{limit}", 2)
    with pytest.raises(InvalidError, match=r"not 1 to 2|limit of 2 parameters"):
        column(saved(posterior), "mu")


def test_a_file_that_is_truncated_or_has_no_posterior_is_named(posterior, saved):
    path = saved(posterior, group="prior")
    with pytest.raises(InvalidError, match=r"fit\.nc has no posterior"):
        column(path, "mu")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InvalidError, match=r"fit\.nc is truncated"):
        column(path, "mu")
