"""Tests of a sampler's draws, at a stated rate of false alarms.

Start at `run`, which takes a user's input through these steps.

1. Read the draws: `sources`, `axes`, `mapping`, `rounding`, `weights`, `repairs` and `labels`.
2. Tabulate the reference as a `marginal` for each parameter: `expectations` and `tabulation` for
   stated distributions, and `models` and `integrated` for a model's posterior.
3. Test each `parameter` by its `moments` and `frequencies`, and then `pairs` of parameters. Their
   Monte Carlo errors come from `montecarlo` and `ordering`. A model that cannot be integrated gets
   the tests of `identities` instead.
4. Reach `verdicts`: `findings` words a failure, and `sufficiency` and `mixing` decide whether the
   draws are enough for a pass. `divergences` and `evidence` add to the result.
5. Name the likely cause of a failure: `mistakes` and `rival_models`.

Two more entries are for samplers that can be called. `sequential` asks for more draws while the
result is in doubt. `simulations` runs simulation-based `calibration` on data sets that are drawn
from the `prior_predictive`.
"""
