"""Which cases are asked.

The `source` mixes `known` hard cases, a `sweep` of special values and random draws. The `search`
then adds cases near the least accurate passes.
"""
