"""Names a file's format: by its signature, else by its ending, else by the look of its text."""

import re
import zipfile

from cospace_app.readers.options import Format, ReadOptions
from cospace_app.readers.source import Source

_SIGNATURES: dict[bytes, Format] = {
    b"\x93NUMPY": "npy",
    b"PAR1\x15": "parquet",
    b"\x89HDF\r\n\x1a\n": "hdf5",
    b"MATLAB 7.3 MAT": "hdf5",
    b"MATLAB 5.0 MAT": "mat",
    b"%%MatrixMarket": "mtx",
    b"%MatrixMarket": "mtx",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_ENDINGS: dict[Format, str] = {
    "table": "csv tsv tab",
    "xlsx": "xlsx xlsm xlsb ods",
    "npy": "npy",
    "npz": "npz",
    "parquet": "parquet pq",
    "arrow": "arrow arrows feather ipc",
    "safetensors": "safetensors",
    "fvecs": "fvecs ivecs bvecs",
    "faiss": "faiss",
    "phylip": "phylip phy",
    "mtx": "mtx",
    "ply": "ply",
    "obj": "obj",
    "off": "off",
    "json": "json",
    "jsonl": "jsonl ndjson",
    "vec": "vec glove",
    "h5ad": "h5ad",
    "hdf5": "h5 hdf5",
    "pdb": "pdb ent",
    "mmcif": "cif mmcif",
}
# These openings settle the format whatever the ending, as a signature does.
_OPENINGS: dict[Format, bytes] = {
    "ply": rb"ply\r?\n(?:format|comment) ",
    "off": rb"(?:#.*\n)*(?:ST)?C?N?OFF\s*(?:#.*\n\s*)*\d+ +\d+ +\d+\s*\n",
    "safetensors": rb'(?s).{4}\0{4}\{"',
    "faiss": rb"(?s)I[xwvHBRN][A-Za-z0-9]{2}.{2}\0\0.{4}\0{4}",
    # A lower triangle: a name alone, then a name and one number, then a name and two.
    "phylip": rb"\s*(?:\d+\s*\n\s*)?[A-Za-z]\S*+"
    + b"".join(rb"[ \t\r]*\n\S++(?:[ \t]++[\d.eE-]++){%d}" % count for count in (1, 2, 3)),
}
_LOOKS: dict[Format, bytes] = {
    "mmcif": rb"(?s)\A(?:\s*#[^\n]*\n)*\s*data_\S*\s*\n(?:.*\n)?(?:_|loop_)",
    "pdb": rb"(?m)^(?:ATOM  |HETATM).{24}[ \d-]{4}\.\d{3}|\AHEADER {4}.{40}\d\d-[A-Z]{3}-",
    "obj": rb"(?m)^v +-?[\d.][\d.eE +-]*\r?\n(?:\s*(?:#|[gso] |usemtl ).*\n)*\s*(?:f +\d|v[nt] )"
    rb"|\A(?:(?:#|[go] |mtllib ).*\n|\s*\n)*(?:v +-?[\d.][\d.eE +-]*\r?\n){20}",
    "json": rb'\A(?:\xef\xbb\xbf)?\s*(?:\{\s*"|\[\s*[\[{"]|\[\s*-?\d[\d.eE+-]*\s*,)',
}
# Two lines of a word and many decimals. Read as a table, words that hold spaces would be faults.
_GLOVE = re.compile(rb"(?:(?:[a-z]++|[,.]|<\w++>)(?: -?[0-9]++\.[0-9e-]++){25}[ 0-9.e-]*+\r?\n){2}")
_UNSUPPORTED = {
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code and is never opened",
    rb"X\n\x00\x00\x00[\x02\x03]|RD[XA][23]\n": "an R data file",
    rb"\xba\x16\x4f\x2f": "a fastText model, whose vectors are in the .vec file beside it",
    rb"(?i)\s*<(?:!doctype|html|\?xml)": "a web page or XML",
    rb"version https://git-lfs": "a Git LFS pointer, not the data itself",
    rb"(?s).{257}ustar": "a tar archive",
}


def detect_format(source: Source) -> Format:
    start = source.start(1 << 16)
    if not start.strip():
        raise source.error("empty_file", "is empty.")
    for signature, format in _SIGNATURES.items():
        if start.startswith(signature):
            return format
    if opening := next((it for it, pattern in _OPENINGS.items() if re.match(pattern, start)), None):
        return opening
    if start.startswith(b"PK\x03\x04"):
        return _zip_format(source)
    if source.ending in _ENDINGS["fvecs"].split():
        return "fvecs"  # a length of 640 or 1152 opens like a pickle
    for pattern, kind in _UNSUPPORTED.items():
        if re.match(pattern, start):
            raise _unsupported(source, kind)
    ending = source.ending
    by_ending = next((it for it, known in _ENDINGS.items() if ending in known.split()), None)
    if by_ending in (None, "vec") and (vectors := _word_vector_format(start, ending)):
        return vectors
    if by_ending is None and _GLOVE.match(start) and not _asks_for_columns(source):
        return "vec"
    # Version 4 has no signature, and other programs give text matrices the same ending.
    if ending == "mat" and b"\0" in start[:20]:
        return "mat"
    looks = (format for format, pattern in _LOOKS.items() if re.search(pattern, start))
    return by_ending or next(looks, "table")


def _asks_for_columns(source: Source) -> bool:
    given = source.options.model_dump(include=set(ReadOptions.model_fields), exclude_none=True)
    return not given.keys() <= {"row_limit", "encoding"}


def _word_vector_format(start: bytes, ending: str) -> Format | None:
    """Both forms open with the number of words and of dimensions."""
    match = re.match(rb"\d{1,12} (\d{1,9}) ?\r?\n(\S*) ", start)
    if match is None:
        return None
    width = int(match[1])
    numbers = start[match.end() :].partition(b"\n")[0]
    if re.fullmatch(rb"[\d.eE+\- \r]+", numbers) and len(numbers.split()) == width > 1:
        return "vec"
    binary = re.search(rb"[\x00-\x08\x0e-\x1a]", start[match.end() :])
    return "word2vec" if binary or ending == "bin" else None


def _zip_format(source: Source) -> Format:
    try:
        with source.decompressed() as plain, zipfile.ZipFile(plain.path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise source.error("unreadable_file", "is a damaged or cut-short archive.") from error
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return "xlsx"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    pickled = any(name.endswith(".pkl") for name in names)
    raise _unsupported(source, "a PyTorch file, which is a pickle" if pickled else "a zip archive")


def _unsupported(source: Source, kind: str) -> Exception:
    remedy = "Send the matrix by itself, as .npy, CSV or Parquet."
    return source.error("unsupported_format", f"is {kind}. {remedy}")
