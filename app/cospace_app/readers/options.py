"""What a user may say about a file, how large it may be, and the account of how it was read."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from cospace_core.schema import Options, Report

Format = Literal[
    "table", "xlsx", "npy", "npz", "parquet", "arrow", "json", "jsonl", "vec", "word2vec",
    "safetensors", "fvecs", "faiss", "mat", "mtx", "hdf5", "h5ad", "phylip",
    "pdb", "mmcif", "ply", "obj", "off",
]  # fmt: skip

# The options that give one column, or one array, a role beside the values.
ROLE_OPTIONS = ("id_column", "label_column", "weight_column", "group_column")


class ReadOptions(Options):
    """Every field is optional: an ordinary file needs none.

    A column is given by its name, or by its position counting from 0. In a file of several arrays,
    the id, label and weight columns name arrays.
    """

    format: Format | None = Field(None, description="Overrides the file's ending and content.")
    key: str | None = Field(
        None, description="The array, matrix or vector column to read, where there are several."
    )
    sheet: str | None = Field(None, description="A workbook's sheet, by name or position.")
    id_column: str | None = Field(None, description="The column of row names, or `none`.")
    label_column: str | None = Field(None, description="The column of class labels, or `none`.")
    weight_column: str | None = Field(None, description="The column of row weights.")
    group_column: str | None = Field(
        None, description="The column that says which rows belong together: a donor, a batch."
    )
    ignore_columns: str | None = Field(None, description="Columns to leave out, comma-separated.")
    transpose: bool | None = Field(None, description="Whether the samples stand in columns.")
    row_limit: int | None = Field(None, ge=1, description="Read only this many rows from the top.")
    header: bool | None = Field(None, description="Whether a table's first row names its columns.")
    skip_rows: int | None = Field(None, ge=0, description="Lines to pass over above a table.")
    separator: str | None = Field(
        None, description="What parts a text table's cells: one character, `tab` or `space`."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    encoding: str | None = Field(None, description="A text file's encoding, such as `cp1252`.")
    pairs: bool | None = Field(
        None, description="Whether the first two columns are names: a dictionary or an edge list."
    )
    model: int | None = Field(None, description="A structure's model number; else its first.")
    chain: str | None = Field(None, description="A structure's chains, comma-separated; else all.")


@dataclass(frozen=True)
class ReadLimits:
    """`max_bytes` bounds a file once decompressed, and the matrix that it becomes."""

    max_bytes: int = 4 << 30
    max_rows: int = 10_000_000
    max_columns: int = 1_000_000
    max_json_depth: int = 32


class ReadReport(Report):
    """How a file was read. The fields down to `chain` are the options that would change it."""

    format: Format
    key: str | None = None
    sheet: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    weight_column: str | None = None
    group_column: str | None = None
    ignore_columns: list[str] = Field(default=[])
    transpose: bool = False
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    pairs: bool = False
    model: int | None = None
    chain: str | None = None
    category_columns: list[str] = Field(default=[], description="Text that embeddings use.")
    missing_values: int = 0
    absent_rows: int = Field(0, description="Rows that have an id but no values, and are left out.")
    notes: list[str] = Field(default=[], description="What was decided or left out, in words.")
