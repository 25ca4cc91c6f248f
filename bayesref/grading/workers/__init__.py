"""What happens in a worker, which may be on another machine.

Each task is given the `job`, and borrows one of the open `sessions`. A `block` of cases is graded
into a `tally`. Later tasks put `follow_up` questions.
"""
