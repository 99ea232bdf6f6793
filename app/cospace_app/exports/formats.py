"""The formats of a download. This module is light enough for the command line to import."""

from typing import Literal

ExportFormat = Literal["npy", "json", "jsonl", "csv", "parquet", "vec"]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "npy": "application/x-npy",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "vec": "text/plain; charset=utf-8",
}
