"""Copies of the files that the page links to, so that it can be passed on alone."""

import base64
from collections.abc import Sequence
from pathlib import Path

from gengap.analysis.core.table import Table
from gengap.report.figures.figure import Figure
from gengap.report.latex import table_files
from gengap.report.page.tables import labelled
from gengap.report.spreadsheet import csv_text
from gengap.report.view import View


def copies(
    study: View, directory: Path, figures: Sequence[Figure], tables: Sequence[Table], room: int
) -> str:
    """The smallest files that fit into `room` bytes. A figure's CSV gains the page's labels."""
    of_figures = {table_files(each.table)[0]: each.table for each in figures}
    files = [file for each in tables for file in table_files(each)] + [x.files[1] for x in figures]
    blocks = []
    for size, file in sorted(((directory / file).stat().st_size, file) for file in files):
        if size > room:
            break
        if file in of_figures:
            content = csv_text(labelled(of_figures[file], study)).encode()
        else:
            content = (directory / file).read_bytes()
        text = base64.b64encode(content).decode()
        block = f'<script type="application/octet-stream" id="{file}">{text}</script>'
        if len(block) <= room:
            blocks.append(block)
            room -= len(block)
    return "\n".join(blocks)
