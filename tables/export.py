"""Write the row tables for other languages: `python tables/export.py FOLDER`.

This folder is not installed and has no `__init__.py`, because PyTables owns the import name.
"""

import argparse
import hashlib
import io
import textwrap
from pathlib import Path

import numpy as np

from bitboard2048 import tables
from bitboard2048._util.files import write_atomically

NAMES = ("LEFT", "RIGHT", "UP", "DOWN", "GAIN", "LEGAL")


def exported_files() -> dict[str, bytes]:
    """Return the contents of every file to write, by its name."""
    files, sums = {}, ""
    header = "/* The row tables of bitboard2048. */\n#pragma once\n#include <stdint.h>\n"
    for name in NAMES:
        table = getattr(tables, name)
        entries, npy, stem = np.array(table, f"<u{table.itemsize}"), io.BytesIO(), name.lower()
        np.save(npy, entries)
        files[f"{stem}.npy"], files[f"{stem}.bin"] = npy.getvalue(), entries.tobytes()
        sums += f"{hashlib.sha256(entries).hexdigest()}  {stem}.bin\n"
        body = textwrap.fill(", ".join(map(hex, table)), 100)
        declaration = f"static const uint{8 * table.itemsize}_t BITBOARD2048_{name}[65536]"
        header += f"\n{declaration} = {{\n{body}\n}};\n"
    return files | {"SHA256SUMS": sums.encode(), "bitboard2048_tables.h": header.encode()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in exported_files().items():
            write_atomically(folder / name, content)
    except OSError as error:
        parser.error(f"cannot write to {folder}: {error.strerror}")


if __name__ == "__main__":
    main()
