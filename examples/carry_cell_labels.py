"""Carry cell types from an annotated assay to another assay of other cells.

    python examples/carry_cell_labels.py rna.h5ad atac.h5ad --labels cell_type --key obsm/X_pca

Give each assay in a few dozen components (PCA for RNA, LSI for ATAC), not as raw counts.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import cospace
from cospace import View
from cospace_app.exports.spreadsheet import guard_formula


def main() -> None:
    parser = argparse.ArgumentParser(description="Label one assay's cells from another's.")
    parser.add_argument("annotated", help="cells with known types")
    parser.add_argument("unknown", help="cells to label")
    parser.add_argument("--labels", required=True, help="the column that holds the types")
    parser.add_argument("--key", help="which matrix to read, in files that hold several")
    parser.add_argument("--output", type=Path, default="labels.csv", help="a new file to write")
    arguments = parser.parse_args()
    if arguments.output.exists():
        parser.error(f"{arguments.output} exists; choose another --output")

    matrix = {"key": arguments.key}
    annotated = View(arguments.annotated, labels=arguments.labels, read=matrix)
    # Rows of length 1 take out each cell's sequencing depth.
    result = cospace.align(annotated, View(arguments.unknown, read=matrix), normalize="unit")
    print(f"Verdict: {result.verdict}.", *result.reasons, *result.advice)

    carried = result.model.classify("target", train_on="source")
    cells = result.ids("target") or range(len(carried.labels))
    # A cell with support under 0.5 is like no annotated cell, so its label is only a guess.
    rows = zip(
        cells, carried.labels, carried.probabilities.max(axis=1), carried.support, strict=True
    )
    with arguments.output.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["cell", "label", "probability", "support"])
        for cell, label, certainty, support in rows:
            names = [guard_formula(str(cell)), guard_formula(str(label))]
            writer.writerow([*names, f"{certainty:.3f}", f"{support:.3f}"])
    for label, count in Counter(carried.labels).most_common():
        print(f"{count:7}  {label}")


if __name__ == "__main__":
    main()
