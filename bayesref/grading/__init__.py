"""Grading an implementation: cases → its answers → verdicts → a report.

Each part imports only those above it.

    verdict         the rule itself, on plain numbers
    answers         an answer's numbers, whatever its form
    implementation  what is graded: a picklable recipe, the `Session` that it opens, and `Reply`
    judging/        one `Case`: its truth, its accepted range and the judgement of an answer
    report          what was found
    settings/       what to grade, over which domain and to what accuracy
    adapters/       programs, Python functions and the built-in libraries
    questions/      which cases are asked
    diagnosis/      the usual mistakes, as the answers that they would give
    workers/        grading a block of cases, in any process
    failures/       grouping and shrinking the wrong answers
    samplers/       grading draws
    *_check         the tasks that ask with invalid parameters, run the laws and grade a sampler
    run/            a whole check
    model_code/     a model's code against its model file
    baseline/       living with known faults
    vectors/        test vectors, and files of answers

This module imports nothing, so that each user pays only for the part that it needs.
"""
