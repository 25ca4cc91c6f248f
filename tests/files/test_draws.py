from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from bayesref.errors import InvalidError
from bayesref.files.draws import read_draws

STAN_DATA = Path(__file__).parents[3] / "shared" / "data" / "stan"
needs_stan_data = pytest.mark.skipif(not STAN_DATA.is_dir(), reason=f"{STAN_DATA} is missing")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def column(chains, name):
    return chains.read(chains.find(name)).tolist()


def test_each_plain_file_is_a_chain_whatever_the_order_of_its_columns(write):
    chains = read_draws([write("a.csv", "x,y\n1,2\n3,4\n"), write("b.csv", "Y;X\n6;5\n")])
    assert (chains.names, chains.lengths) == (("x", "y"), (2, 1))
    assert column(chains, "x") == [1, 3, 5]


@pytest.mark.parametrize("header", ["chain,draw", "Chain,Iteration", ".chain,.iteration"])
def test_rows_are_sorted_into_chains_and_into_order(write, header):
    chains = read_draws([write("a.csv", f"{header},x\nb,10,4\na,1,5\nb,9,3\na,2,6\nb,1,2\n")])
    assert (chains.names, chains.lengths) == (("x",), (3, 2))
    assert column(chains, "x") == [2, 3, 4, 5, 6]


def test_stacked_chains_without_a_chain_column_are_not_interleaved(write):
    with pytest.raises(InvalidError, match="draw 1 comes twice"):
        read_draws([write("a.csv", "draw,x\n1,5\n2,6\n1,7\n2,8\n")])


def test_a_column_of_words_matters_only_if_it_is_read(write):
    chains = read_draws([write("a.csv", "x,label\n1,one\n2,two\n")])
    assert column(chains, "x") == [1, 2]
    with pytest.raises(InvalidError, match="line 2"):
        column(chains, "label")


def test_nan_is_a_draw_but_a_gap_is_an_error(write):
    chains = read_draws([write("a.csv", "x,y\nNaN,1\n2,\n")])
    assert np.isnan(column(chains, "x")[0])
    with pytest.raises(InvalidError, match="line 3: 'y' is missing"):
        column(chains, "y")


def test_a_row_of_nan_as_pandas_writes_it_is_not_dropped(write):
    with pytest.raises(InvalidError, match="line 4: every cell is empty"):
        read_draws([write("a.csv", "x,y\n1,2\n3,4\n,\n")])
    for blank in ("draw,x\n1,2\n,\n3,4\n", ",x\n1,2\n,\n3,4\n", "x,y\n2,1\n\n4,3\n"):
        assert column(read_draws([write("a.csv", blank)]), "x") == [2, 4]


def test_a_row_of_units_is_named_as_the_cause(write):
    with pytest.raises(InvalidError, match="line 1 was taken for a title"):
        read_draws([write("a.csv", "x,y\nkg,cm\n1,2\n3,4\n")]).find("x")


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("b.1", "b[1]"),
        ("b[1,2]", "b.1.2"),
        ("(Intercept)", "Intercept"),
        ("X.Intercept.", "intercept"),
    ],
)
def test_spellings_of_one_name(write, written, asked):
    assert read_draws([write("a.csv", f'"{written}",b.12\n1,2\n')]).find(asked) == written


def test_a_missing_parameter_is_named_with_its_file(write):
    chains = read_draws([write("a.csv", "theta,x\n1,2\n"), write("b.csv", "theta\n1\n")])
    with pytest.raises(InvalidError, match=r"'thetta' is not in .*did you mean theta"):
        chains.find("thetta")
    with pytest.raises(InvalidError, match=r"'x' is not in .*b\.csv"):
        column(chains, "x")


def test_a_table_cut_inside_its_last_number_is_named(write):
    whole = "x\n" + "\n".join(f"0.{i}2345e-07" for i in range(10, 50))
    assert read_draws([write("whole.csv", whole)]).lengths == (40,)
    with pytest.raises(InvalidError, match=r"cut\.csv, line 41: the file is truncated"):
        read_draws([write("cut.csv", whole[:-4])])


def stan_file(settings, warmup, draws, adapted=True):
    lines = ["# stan_version_major = 2", *(f"#   {each}" for each in settings.split(";"))]
    lines += ["lp__,divergent__,b.1.2", *["0,1,-1"] * warmup]
    lines += ["# Adaptation terminated", "# Step size = 0.7"] * adapted
    return "\n".join([*lines, *(f"0,0,{i}" for i in range(draws)), "# Elapsed Time: 1", ""])


@pytest.mark.parametrize(
    ("settings", "warmup", "adapted"),
    [
        ("num_samples = 4;num_warmup = 9 (Default);save_warmup = 0 (Default)", 0, True),
        ("num_samples = 10;num_warmup = 7;save_warmup = 1;thin = 3", 3, True),
        ("num_samples = 10;num_warmup = 7;save_warmup = true;thin = 3", 3, False),
        ("num_samples = 4;num_warmup = 7;save_warmup = 1;algorithm = fixed_param", 0, False),
        ("iter=9;warmup=5;save_warmup=1;thin=1", 5, False),
        ("method = variational;iter = 10000;output_samples = 4", 1, False),
    ],
)
def test_stan_rows_that_are_not_draws_are_left_out(write, settings, warmup, adapted):
    chains = read_draws([write("a.csv", stan_file(settings, warmup, 4, adapted))])
    assert chains.names == ("b[1,2]",)
    assert column(chains, "b[1,2]") == [0, 1, 2, 3]
    assert not any("divergent" in note for note in chains.notes)


def test_a_stan_file_with_too_few_rows_is_truncated(write):
    with pytest.raises(InvalidError, match=r"a\.csv is truncated: it has 4 whole draws of the 5"):
        read_draws([write("a.csv", stan_file("num_samples = 5", 0, 4))])


def test_an_optimum_is_not_a_draw(write):
    with pytest.raises(InvalidError, match="optimize"):
        read_draws([write("a.csv", stan_file("method = optimize", 0, 1))])


@needs_stan_data
@pytest.mark.parametrize(
    ("pattern", "lengths", "first"),
    [
        ("bern-?.csv", (100,) * 4, 0.419069),
        ("bern_variational_params.csv", (1000,), 0.10881),
        ("bern_fitted_params_thin.csv", (100,), None),
    ],
)
def test_files_that_stan_wrote(pattern, lengths, first):
    paths = sorted(STAN_DATA.glob(pattern))
    chains = read_draws(paths)
    assert (chains.names, chains.lengths) == (("theta",), lengths)
    rows = [line for line in paths[0].read_text().splitlines() if line[:1] in "-0" and line]
    assert column(chains, "theta")[0] == (first or float(rows[100].split(",")[-1]))


INDEX = "b[1,2] 1 2\ntau 3 4\n"


def test_coda_files_in_any_order(write):
    files = [
        write("index.txt", INDEX),
        write("one.txt", "11  0.1\n12  0.2\n11  5\n12  6\n"),
        write("two.txt", "11\t0.3\n12\t0.4\n11\t7\n12\t8e-07\n"),
    ]
    for order in permutations(files):
        chains = read_draws(order)
        pairs = zip(column(chains, "b[1,2]"), column(chains, "tau"), strict=True)
        assert sorted(pairs) == [(0.1, 5), (0.2, 6), (0.3, 7), (0.4, 8e-7)]
        assert chains.lengths == (2, 2)


def test_coda_variables_monitored_at_different_times_are_aligned(write):
    chain = write("one.txt", "1 0.1\n2 0.2\n3 0.3\n2 5\n3 6\n")
    chains = read_draws([write("index.txt", "a 1 3\nb 4 5\n"), chain])
    assert (column(chains, "a"), column(chains, "b")) == ([0.2, 0.3], [5, 6])


@pytest.mark.parametrize(
    ("index", "chain", "message"),
    [
        (INDEX, "1 0.1\n2 0.2\n1 5\n", r"one\.txt is truncated"),
        ("b 1 2\n", "1 0.1\n2 0.2\n1 5\n2 6\n", "the index is truncated"),
        ("a 1 3\nb 4 4\n", "1 0.1\n2 0.2\n1 5\n2 6\n", "another run"),
        ("a 1 2\nb 4 5\n", "1 0.1\n", "should start at 3"),
        (INDEX, None, "give its chain files"),
        (None, "1 0.1\n2 0.2\n", "give its index file"),
    ],
)
def test_coda_files_that_do_not_fit(write, index, chain, message):
    texts = {"index.txt": index, "one.txt": chain}
    with pytest.raises(InvalidError, match=message):
        read_draws([write(name, text) for name, text in texts.items() if text])


@pytest.fixture
def netcdf(tmp_path):
    h5netcdf, h5py = pytest.importorskip("h5netcdf"), pytest.importorskip("h5py")
    with h5netcdf.File(tmp_path / "fit.nc", "w") as file:
        group = file.create_group("posterior")
        group.dimensions = {"chain": 2, "draw": 3, "school": 2, "row": 1}
        group.create_variable("chain", ("chain",), data=[0, 1])
        group.create_variable("school", ("school",), h5py.string_dtype())[:] = ["Oak", "Elm"]
        group.create_variable("mu", ("draw", "chain"), data=np.arange(6.0).reshape(3, 2))
        dimensions = ("chain", "draw", "school", "row")
        group.create_variable("b", dimensions, data=np.arange(12).reshape(2, 3, 2, 1))
    return tmp_path / "fit.nc"


def test_netcdf_elements_are_named_by_their_coordinates(netcdf):
    chains = read_draws([netcdf])
    assert (chains.names, chains.lengths) == (("mu", "b[Oak,0]", "b[Elm,0]"), (3, 3))
    assert column(chains, "mu") == [0, 2, 4, 1, 3, 5]
    assert column(chains, "b[Elm, 0]") == [1, 3, 5, 7, 9, 11]


@pytest.mark.parametrize("limit", ["MAX_DRAWS", "MAX_COLUMNS"])
def test_a_netcdf_file_past_a_limit_is_refused(netcdf, limit, monkeypatch):
    monkeypatch.setattr(f"bayesref.files.netcdf.{limit}", 2)
    with pytest.raises(InvalidError, match=r"not 1 to 2|limit of 2 parameters"):
        read_draws([netcdf])


def test_a_truncated_netcdf_file_is_named(netcdf):
    netcdf.write_bytes(netcdf.read_bytes()[:-200])
    with pytest.raises(InvalidError, match=r"fit\.nc is truncated"):
        read_draws([netcdf])
