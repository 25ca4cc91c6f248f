"""Posteriors of regressions and multilevel models, of any size that their structure allows.

Parameters that are jointly normal, independent groups and discrete scalars are integrated out. What
is left is called the grid: at most 12 dimensions, which get a numerical rule.

| Step | Modules |
|---|---|
| Vectorised formulas, and their gradients | `formulas`, `functions`, `gradients`, `magnitudes` |
| Read a model's lines into its joint density | `indexing`, `declarations` → `joint` |
| Integrate out what needs no grid | `structure`, `switches` → `collapsed` |
| … normal parameters | `rotation` → `gaussian` |
| … independent groups | `repeats`, `group_densities`, `elements` → `groups` |
| Find where the rest has its mass | `modes`, `tail_checks`, `edges`, `axis_maps` → `transport` |
| Integrate the rest | `rules`, `averages`, `quantities` → `integral` |
| Distribution functions | `interpolation`, `marginals`, `slices`, `polynomial`, `sampling` |
| Choose a method for each result | `covariances`, `maxima`, `growth`, `ties` → `solution` |
| What users call | `posterior` |
| A method of its own for censored normal regressions | `censored` |
"""
