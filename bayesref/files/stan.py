"""Stan's CSV output, as CmdStan and RStan write it. The settings are in `#` comments."""

import re
from dataclasses import replace

from bayesref.errors import InvalidError, quoted
from bayesref.files.chains import STAN_DIVERGENT, Chains, element_name
from bayesref.files.plain_draws import draws_in
from bayesref.files.tables import Table

_SETTING = re.compile(r"(\w+)\s*=\s*([^\s,;]*)")
_INDICES = re.compile(r"(?:\.[0-9]+)+")
_METHOD_OF_SETTING = {"output_samples": "variational", "save_iterations": "optimize"}


def is_stan(table: Table) -> bool:
    """Whether the table came with Stan's settings."""
    return any(comment.text.startswith("stan_version_major") for comment in table.comments)


def refuse_diagnostics(table: Table) -> None:
    """Refuse a `diagnostic_file`, which holds unconstrained values under the parameters' names.

    Their momenta p_NAME follow, and then their gradients g_NAME. ADVI's file holds the ELBO.
    """
    own = [name for name in table.columns if not name.endswith("__")]
    parameters = own[: len(own) // 3]
    has_gradients = own == [prefix + name for prefix in ("", "p_", "g_") for name in parameters]
    if own == ["iter", "time_in_seconds", "ELBO"] or (own and has_gradients and table.has("lp__")):
        raise InvalidError(
            f"{table.source} is Stan's diagnostic_file, which does not hold the draws;"
            " give the output file of the same run"
        )


def stan_chain(table: Table) -> Chains:
    """The draws in one file, without warm-up and diagnostics, and with b.1.2 named b[1,2]."""
    settings = _Settings(table)
    skipped, promised, note = _layout(table, settings)
    if len(table) <= skipped or len(table) < skipped + promised:
        found = max(len(table) - skipped - table.unterminated, 0)
        of = f" of the {promised:,} that its header promises" if promised else ""
        raise InvalidError(
            f"{table.source} is truncated: it has {found:,} whole draws{of}; run the chain again"
        )
    columns = {_bracketed(name): name for name in table.columns if not name.endswith("__")}
    chain = Chains(
        table.source, tuple(columns), (len(table),), lambda name: draws_in(table, columns[name])
    )
    if table.has(STAN_DIVERGENT):
        chain = replace(chain, divergent=table.floats(STAN_DIVERGENT) > 0)
    return chain.without_first(skipped, note) if skipped else chain


class _Settings(dict[str, str]):
    def __init__(self, table: Table) -> None:
        found = (_SETTING.match(comment.text) for comment in reversed(table.comments))
        super().__init__((match[1], match[2]) for match in found if match)
        self.source = table.source

    def count(self, name: str, default: int = 0) -> int:
        text = self.get(name, str(default))
        if not re.fullmatch("[0-9]{1,18}", text):
            raise InvalidError(f"{self.source}: the setting {name} is {quoted(text)}, not a count")
        return int(text)


def _layout(table: Table, settings: _Settings) -> tuple[int, int, str]:
    """How many rows come before the draws, how many draws there should be, and a note."""
    # RStan names no method, but writes settings that only one of them has.
    implied = (each for setting, each in _METHOD_OF_SETTING.items() if setting in settings)
    method = settings.get("method", next(implied, "sample"))
    if method in ("optimize", "diagnose", "log_prob"):
        raise InvalidError(f"{table.source} is the output of Stan's {method}, which draws nothing")
    if method == "variational":
        note = "the first row of Stan's variational output is a mean, and was left out"
        return 1, settings.count("output_samples"), note
    if method != "sample":
        return 0, 0, ""
    thin = max(settings.count("thin", 1), 1)
    warmup = settings.count("num_warmup", settings.count("warmup"))
    samples = settings.count("num_samples", max(settings.count("iter") - warmup, 0))
    # Without a Markov chain there is no warm-up to save, whatever the header says.
    chained = settings.get("algorithm", settings.get("sampler_t", "")).lower() != "fixed_param"
    saved = chained and settings.get("save_warmup", "0").lower() in ("1", "true")
    skipped = -(-warmup // thin) if saved else 0
    ends = (c.rows_before for c in table.comments if c.text.startswith("Adaptation terminated"))
    skipped = next(ends, skipped)
    return skipped, -(-samples // thin), f"{skipped:,} saved warm-up draws a chain were left out"


def _bracketed(name: str) -> str:
    """As CmdStanPy writes it: b.1.2 is b[1,2], and t:2.1, in a tuple's second slot, is t.2[1]."""
    indexed = _INDICES.sub(lambda found: element_name("", found[0].split(".")[1:]), name)
    return indexed.replace(":", ".")
