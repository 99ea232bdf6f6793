"""From rows of text cells to a table. Text files and workbooks both end here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cospace_app.readers.source import Reading, Source
from cospace_app.readers.tables.assembly import Batch, assemble, gather
from cospace_app.readers.tables.footer import TAIL_ROWS, count_notes, count_totals
from cospace_app.readers.tables.head import COMMENT_MARKS, Row
from cospace_app.readers.tables.layout import Layout
from cospace_app.readers.tables.lines import SPACE, Record


def read_grid(
    source: Source, layout: Layout, blocks: Iterable[tuple[Batch | list[Record], bool]]
) -> Reading:
    """`blocks` are the rows from the first of data on, each with whether it is the last."""
    notes, tail = list(layout.notes), list[Row]()

    def batches() -> Iterator[Batch]:
        rows = 0
        for block, last in blocks:
            if not isinstance(block, Batch):
                block = [record for record in block if not _is_comment(record, layout)]
                if last:
                    tail.extend(map(Row.of, block[-TAIL_ROWS:]))
                    if count := count_notes(tail, layout.numeric, len(layout.columns)):
                        notes.append(f"Passed over the footer from line {tail[-count].line}.")
                        del block[-count:], tail[-count:]
                block = block[: source.rows_wanted(rows + len(block)) - rows]
                _check_lengths(source, block, layout)
                block = Batch.of_records(block, len(layout.columns))
            rows += block.rows
            yield block

    gathered = gather(source, layout.dialect, layout.columns, layout.bulk, batches())
    values = gathered.values
    whole = len(values) != source.options.row_limit
    if whole and layout.promised not in (None, len(values)):
        raise source.error(
            "ambiguous_file",
            f"starts with the count {layout.promised}, but has {len(values)} rows. "
            "If none is missing, pass over that line with `skip_rows`.",
        )
    if whole and tail and layout.promised is None and (count := count_totals(source, tail, values)):
        notes.append(f"Passed over the totals from line {tail[-count].line}.")
        gathered = replace(gathered, values=values[:-count])
    return assemble(source, layout.dialect, layout.columns, gathered).adding(*notes, **layout.found)


def _is_comment(record: Record, layout: Layout) -> bool:
    return record[1][0].startswith(COMMENT_MARKS) and Row.of(record).is_comment(layout.numeric)


def _check_lengths(source: Source, records: list[Record], layout: Layout) -> None:
    width = len(layout.columns)
    filled = [column.position for column in layout.columns if column.kind != "empty"]
    # Cut at whitespace, a short row has shifted its cells, wherever the gap was.
    shifts = layout.dialect.separator == SPACE
    needed = max(filled if shifts else layout.numeric or filled[:2], default=0) + 1
    for line, row in records:
        if len(row) != width and (len(row) < needed or any(map(str.strip, row[width:]))):
            raise source.error(
                "ragged_rows",
                f"has {len(row)} cells on line {line}, where {width} are expected. "
                "Correct that line, or set `separator` or `skip_rows`.",
            )
