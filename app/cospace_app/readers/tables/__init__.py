"""Files that hold columns: text tables, workbooks, Parquet and JSON."""
