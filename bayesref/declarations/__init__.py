"""The vocabulary for declaring a distribution or a model.

| Module | Declares |
|---|---|
| `kinds` | An argument: its valid values, its role, its typical range and what it is mistaken for |
| `constraints` | The sets in which vectors and matrices lie |
| `arguments` | The common kinds, as annotations |
| `operations` | An operation: its result's shape and how its error is measured |

Test cases, laws, likely mistakes and gradients are derived from these, and never from a name.
"""
