import gzip

import gemmi
import pytest


def atom(name, residue, chain, number, x, record="ATOM", element="C", alternate=" "):
    place = f"{x:8.3f}{0:8.3f}{0:8.3f}"
    head = f"{record:<6}{1:>5} {name:<4}{alternate}{residue:>3} {chain}{number:>4}"
    return f"{head}    {place}  1.00  0.00          {element:>2}\n"


def model(number):
    return "".join(
        [
            f"MODEL     {number:>4}\n",
            atom(" N", "ALA", "A", 1, 9, element="N"),
            atom(" CA", "ALA", "A", 1, number),
            atom(" CA", "MSE", "A", 2, 20, "HETATM"),
            atom(" CA", "SER", "A", 3, 30, alternate="A"),
            atom(" CA", "SER", "A", 3, 31, alternate="B"),
            "TER\n",
            atom(" CA", "GLY", "B", 1, 40),
            atom(" CA", "GLY", "B", 2, 50),
            "TER\n",
            atom("CA", "CA", "A", 101, 60, "HETATM", "CA"),
            atom(" CA", "SAM", "A", 102, 70, "HETATM"),
            "ENDMDL\n",
        ]
    )


PDB = model(1) + model(2)


def mmcif():
    structure = gemmi.read_pdb_string(PDB)
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


@pytest.mark.parametrize(
    ("content", "filename"),
    [(PDB, "a.pdb"), (PDB, None), (gzip.compress(PDB.encode()), "a.ent.gz"), (mmcif(), None)],
    ids=["pdb", "unnamed", "gzip", "mmcif"],
)
def test_only_the_chains_c_alpha_atoms_are_read(read, content, filename):
    table, _ = read(content, filename)
    assert table.values[:, 0].tolist() == [1, 20, 30, 40, 50]
    assert table.ids == ["A:1", "A:2", "A:3", "B:1", "B:2"]


def test_model_and_chain_can_be_chosen(read, refusal):
    assert read(PDB, None, model=2, chain="A")[0].values[:, 0].tolist() == [2, 20, 30]
    assert "`model` from 1 to 2" in refusal(PDB, None, model=3)
    assert "`chain` from 'A', 'B'" in refusal(PDB, None, chain="Z")


def test_lines_may_end_with_the_entry_code_and_their_number(read):
    lines = (atom(" CA", "ALA", "A", n, n)[:72] + f"1ABC{n + 179:>4}\n" for n in (1, 2, 3))
    assert read("".join(lines), "a.pdb")[0].values[:, 0].tolist() == [1, 2, 3]
