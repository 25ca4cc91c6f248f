"""Grading a model's code against its model file, with no sampling.

Each module imports only those above it.

    statement    the model file as lines and named parameters, whatever its kind
    summation    its density with discrete parameters summed out
    layout       where numbers stand in the code's lists and matrices
    forms        the arguments that the code takes, and the density that they then have
    points       where to ask: near the posterior, and far out, where weak lines show
    careless     what textbook formulas lose to rounding and overflow, far from the posterior
    comparison   the code's answers beside the file's, with what rounding allows
    floors       guards against log(0), which show only far from the posterior
    asking       the code's replies, read as numbers
    matching     how the code holds the parameters, where the user has not said
    mistakes     the usual faults, each as a change to the log density
    diagnosis    which mistake gives the answers, or else which line is at fault
    conclusion   a quantity's verdict and failures
    stan_output  the answers that a Stan CSV holds, in lp__
    run          a whole check
"""
