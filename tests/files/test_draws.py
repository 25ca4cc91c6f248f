import gzip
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


def test_a_path_that_the_system_rejects_is_bad_input():
    with pytest.raises(InvalidError, match="cannot read"):
        read_draws(["x" * 300])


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
        ("b.1.1.", "b[1,1]"),
        ("b.1..2.", "b[1,2]"),
        ("a.Aitkin.", "a[Aitkin]"),
        ("t:2.1", "t.2[1]"),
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
    with pytest.raises(InvalidError, match=r"cut\.csv: line 41 is truncated"):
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
        ("iter=10000;grad_samples=1;output_samples=4;algorithm=meanfield", 1, False),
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


@pytest.mark.parametrize("settings", ["method = optimize", "iter=2000;save_iterations=0"])
def test_an_optimum_is_not_a_draw(write, settings):
    with pytest.raises(InvalidError, match="optimize"):
        read_draws([write("a.csv", stan_file(settings, 0, 1))])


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


def test_the_files_that_jags_writes_beside_its_chains(write):
    chains = [write(f"fitchain{i}.txt", f"1  {i}\n2  {i}\n") for i in (0, 1, 2)]
    index, pooled = write("fitindex.txt", "t.2[1] 1 2\n"), write("fitindex0.txt", "pD 1 2\n")
    tables = [write(f"fittable{i}.txt", "y[1] 0.11\ny[2] 0.1\n") for i in (0, 1)]
    for given in ([*chains, index, pooled, *tables], [index, *chains]):
        found = read_draws(given)
        assert column(found, "t.2[1]") == [1, 1, 2, 2] and "fitchain0.txt" in found.notes[0]
    assert column(read_draws([pooled, chains[0]]), "pD") == [0, 0]
    with pytest.raises(InvalidError, match="tables of summaries"):
        read_draws(tables)
    with pytest.raises(InvalidError, match="needs its own CODA index"):
        read_draws([pooled, chains[1]])
    pooled.unlink()  # Without it, these are chains that another program numbered from 0.
    assert read_draws([index, *chains]).lengths == (2, 2, 2)


@pytest.mark.parametrize(
    "text",
    [
        "# stan_version_major = 2\nlp__,energy__,s,b.1,p_s,p_b.1,g_s,g_b.1\n0,0,1,2,3,4,5,6\n",
        "lp__,s,p_s,g_s\n0,1,2,3\n",
        "# stan_version_major = 2\n# iter,time_in_seconds,ELBO\n100,0.001,-6.1\n",
    ],
)
def test_a_stan_diagnostic_file_is_not_draws(write, text):
    with pytest.raises(InvalidError, match="diagnostic_file"):
        read_draws([write("a.csv", text)])


def test_stan_tuples_are_named_as_cmdstanpy_names_them(write):
    text = "# stan_version_major = 2\nlp__,t:1,t:2.1,u.3:2,p_t\n0,1,2,3,4\n"
    assert read_draws([write("a.csv", text)]).names == ("t.1", "t.2[1]", "u[3].2", "p_t")


def test_a_negative_index_from_r_is_not_the_positive_one(write):
    assert not read_draws([write("a.csv", "b..1.,x\n1,2\n")]).has("b[1]")


def test_empty_lines_in_one_column_are_refused_unless_they_are_very_few(write):
    rows = ["x", *["0.5"] * 500]
    few = read_draws([write("a.csv", "\n".join([*rows, "", "0.25", ""]))])
    assert few.lengths == (501,) and "empty lines" in few.notes[0]
    with pytest.raises(InvalidError, match="line 502 is empty, as are 1 more"):
        read_draws([write("a.csv", "\n".join([*rows, "", "", "0.25", ""]))])


def test_compressed_files_of_each_format(tmp_path):
    texts = {
        "plain.csv": "b.1.2.\n0\n1\n",
        "stan.csv": stan_file("num_samples = 2", 0, 2),
        "index.txt": "b[1,2] 1 2\n",
        "chain.txt": "1 0\n2 1\n",
    }
    paths = [tmp_path / f"{name}.gz" for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_bytes(gzip.compress(text.encode()))
    for given in (paths[:1], paths[1:2], paths[2:]):
        assert column(read_draws(given), "b[1,2]") == [0, 1]
