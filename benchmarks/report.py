"""Figures as a Markdown table that also reads well in a terminal."""

from collections.abc import Sequence

from benchmarks.figure import Figure, Unit

_HEADINGS = ("figure", "ours", "target", "holds", "peer", "ratio", "baseline", "note")


def table(figures: Sequence[Figure]) -> str:
    rows = [_HEADINGS, *map(_cells, figures)]
    widths = [max(len(row[column]) for row in rows) for column in range(len(_HEADINGS) - 1)] + [4]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def _cells(figure: Figure) -> tuple[str, ...]:
    return (
        figure.name,
        _amount(figure.value, figure.unit),
        _target(figure),
        {True: "yes", False: "NO", None: ""}[figure.holds],
        _peer(figure),
        "" if figure.ratio is None else _amount(figure.ratio, "x"),
        _before(figure),
        figure.note,
    )


def _target(figure: Figure) -> str:
    if figure.at_least is not None:
        return f">= {_amount(figure.at_least, figure.unit)}"
    return "" if figure.at_most is None else f"<= {_amount(figure.at_most, figure.unit)}"


def _peer(figure: Figure) -> str:
    if figure.peer is None:
        return ""
    text = f"{figure.peer.name} {_amount(figure.peer.value, figure.unit)}"
    return f"{text} (stated)" if figure.peer.stated else text


def _before(figure: Figure) -> str:
    if figure.before is None:
        return ""
    ratio, text = figure.ratio_to(figure.before), _amount(figure.before, figure.unit)
    return text if ratio is None else f"{text}, {_amount(ratio, 'x')}"


def _amount(value: float, unit: Unit) -> str:
    if unit == "%":
        return f"{value:.2f}".rstrip("0").rstrip(".") + "%"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number}x" if unit == "x" else f"{number} {unit}".strip()
