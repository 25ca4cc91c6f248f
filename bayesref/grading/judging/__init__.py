"""One question and the judgement of an answer to it.

A `case` holds its `truth`, and applies the verdict rule with the allowances for `ties`,
`conventions` and `simulation`.
"""
