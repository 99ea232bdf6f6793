"""The wide benchmark: hundreds of alignments on the core alone, all scored by one rule.

`python -m benchmarks.wide --help` runs it. From a script:

    from benchmarks.wide import build
    trial = build("bunny/2000 points, draw 0", "FOLDER")
    solution = trial.solve(effort="fast")
    print(trial.assess(solution))
"""

from benchmarks.wide.cases import build, select

__all__ = ["build", "select"]
