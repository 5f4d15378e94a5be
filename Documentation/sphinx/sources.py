# SPDX-License-Identifier: GPL-2.0-only
"""Directives that take text from the sources, so that the manual cannot drift from them.

.. kernel-doc:: PATH    a header's kernel-doc, in which each DOC: block starts a section
.. kernel-abi:: PATH    the entries of a file in the form of Documentation/ABI/

PATH is relative to the top of the tree.
"""

from __future__ import annotations

import re
import subprocess
import textwrap
from pathlib import Path

import sphinx
from docutils import nodes
from docutils.statemachine import StringList, string2lines
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective, switch_source_input
from sphinx.util.nodes import nested_parse_with_titles


def heading(title: str) -> str:
    return f"{title}\n{'-' * len(title)}\n"


class SourceDirective(SphinxDirective):
    required_arguments = 1

    def convert(self, path: Path) -> str:
        """Return the file as reStructuredText."""
        raise NotImplementedError

    def run(self) -> list[nodes.Node]:
        path = Path(self.env.srcdir).parent / self.arguments[0]
        self.env.note_dependency(str(path))

        # kernel-doc marks where its text came from, which lets a warning name the line.
        content, number = StringList(), 0
        for line in string2lines(self.convert(path), convert_whitespace=True):
            if line.startswith(".. LINENO "):
                number = int(line.split()[-1])
            else:
                content.append(line, str(path), number)
                number += 1

        parent = nodes.section()
        with switch_source_input(self.state, content):
            nested_parse_with_titles(self.state, content, parent)
        return parent.children


class KernelDoc(SourceDirective):
    def convert(self, path: Path) -> str:
        if not self.config.kernel_doc:
            raise self.error("kernel_doc is not set: build the manual with tools/manual")
        result = subprocess.run(
            [self.config.kernel_doc, "-rst", "-enable-lineno",
             "-sphinx-version", sphinx.__version__, str(path)],
            capture_output=True, text=True, check=False)
        if result.returncode or result.stderr:
            raise self.error(f"kernel-doc objects:\n{result.stderr}")
        return re.sub(r"^\.\. _(.+):\n+\*\*\1\*\*\n", lambda match: heading(match[1]),
                      result.stdout, flags=re.MULTILINE)


class KernelAbi(SourceDirective):
    def convert(self, path: Path) -> str:
        entries = re.findall(r"^What:\s*(\S+)\n.*?^Description:\n(.*?)(?=^What:|\Z)",
                             path.read_text(), flags=re.MULTILINE | re.DOTALL)
        if not entries:
            raise self.error(f"{path} has no entry")
        return "\n".join(f"{heading(what)}\n{textwrap.dedent(text)}" for what, text in entries)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("kernel_doc", "", "env")
    app.add_directive("kernel-doc", KernelDoc)
    app.add_directive("kernel-abi", KernelAbi)
    return {"parallel_read_safe": True}
