"""Alignments and embeddings in this process: no server, and no Redis."""
