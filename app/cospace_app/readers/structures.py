"""PDB and mmCIF: one model's C-alpha atoms, named `chain:residue number`."""

import re

import gemmi
import numpy as np

from cospace_app.readers.arrays.matrices import read_array
from cospace_app.readers.source import Reading, Source, listing

_CARBON = gemmi.Element("C")
# Before 1996, a line ended with the entry's code and its own number, where the element now stands.
_OLD_COLUMNS = re.compile(rb"(?m)^ATOM  .{66}[0-9A-Za-z]{4}[ 0-9A-Z]{3}[0-9]\s*$")


def read_structure(source: Source) -> Reading:
    source.check_bytes(source.path.stat().st_size)
    if source.format == "pdb":
        old = _OLD_COLUMNS.search(source.start(1 << 18))
        structure = gemmi.read_pdb(str(source.path), max_line_length=72 if old else 0)
    else:
        structure = gemmi.read_structure(str(source.path), format=gemmi.CoorFormat.Mmcif)
    structure.add_entity_types()
    model = _choose_model(source, structure)
    atoms = [
        (chain.name, str(residue.seqid), atom.pos.tolist())
        for chain in _choose_chains(source, model)
        for residue in chain.first_conformer()
        # Calcium is also called CA, and so is a carbon of many ligands.
        if (residue.het_flag != "H" or residue.entity_type == gemmi.EntityType.Polymer)
        and (atom := residue.find_atom("CA", "*", _CARBON))
    ][: source.options.row_limit]
    if not atoms:
        raise source.error("empty_file", "has no C-alpha atoms. Send other atoms as a table.")
    chains, _, positions = zip(*atoms, strict=True)
    ids = [f"{chain}:{number}" for chain, number, _ in atoms]
    found = {"model": model.num, "chain": ",".join(dict.fromkeys(chains))}
    reading = read_array(source, np.array(positions), ids).adding(**found)
    if source.options.model is None and len(structure) > 1:
        return reading.adding(f"Read the first of {len(structure)} models; `model` picks another.")
    return reading


def _choose_model(source: Source, structure: gemmi.Structure) -> gemmi.Model:
    numbers = [model.num for model in structure]
    if not numbers:
        raise source.error("empty_file", "has no atoms.")
    if source.options.model is None:
        return structure[0]
    if source.options.model not in numbers:
        raise source.error(
            "bad_read_option",
            f"has no model {source.options.model}. Set `model` from {numbers[0]} to {numbers[-1]}.",
        )
    return structure[numbers.index(source.options.model)]


def _choose_chains(source: Source, model: gemmi.Model) -> list[gemmi.Chain]:
    if source.options.chain is None:
        return list(model)
    wanted = {name.strip() for name in source.options.chain.split(",")}
    present = dict.fromkeys(chain.name for chain in model)
    if missing := wanted - present.keys():
        raise source.error(
            "bad_read_option",
            f"has no chain {listing(sorted(missing))}. Set `chain` from {listing(present)}.",
        )
    return [chain for chain in model if chain.name in wanted]
