"""PDB and mmCIF: one model's C-alpha atoms, named `chain:residue number`."""

import gemmi
import numpy as np

from cospace_app.readers.arrays.matrices import to_values
from cospace_app.readers.source import Source, listing
from cospace_core.data.table import Table

_CARBON = gemmi.Element("C")


def read_structure(source: Source) -> Table:
    format = gemmi.CoorFormat.Pdb if source.found["format"] == "pdb" else gemmi.CoorFormat.Mmcif
    source.check_bytes(source.path.stat().st_size)
    structure = gemmi.read_structure(str(source.path), format=format)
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
    source.found.update(model=model.num, chain=",".join(dict.fromkeys(chains)))
    ids = [f"{chain}:{number}" for chain, number, _ in atoms]
    return Table(to_values(source, np.array(positions)), ids)


def _choose_model(source: Source, structure: gemmi.Structure) -> gemmi.Model:
    numbers = [model.num for model in structure]
    if not numbers:
        raise source.error("empty_file", "has no atoms.")
    if source.options.model is None:
        if len(numbers) > 1:
            source.notes.append(f"Read the first of {len(numbers)} models; `model` picks another.")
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
