# SPDX-License-Identifier: GPL-2.0-only
"""Link each mention of rchunk_function() or struct rchunk_name to the API reference.

The pages need no markup for it. A function that the reference lacks is a warning.
"""

from __future__ import annotations

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

MENTION = re.compile(r"\b(rchunk_\w+)\(\)|\bstruct (rchunk_\w+)")
LEFT_ALONE = (nodes.FixedTextElement, nodes.title, nodes.reference, addnodes.pending_xref,
              addnodes.desc_signature)


def link(mention: re.Match[str]) -> addnodes.pending_xref:
    function, struct = mention.groups()
    return addnodes.pending_xref("", nodes.literal(text=mention[0]), refdomain="c",
                                 reftype="func" if function else "struct",
                                 reftarget=function or struct, refwarn=bool(function))


def may_link(node: nodes.Node | None) -> bool:
    while node is not None and not isinstance(node, LEFT_ALONE):
        node = node.parent
    return node is None


def link_text(text: nodes.Text) -> None:
    pieces: list[nodes.Node] = []
    end = 0
    for mention in MENTION.finditer(text):
        pieces += [nodes.Text(text[end:mention.start()]), link(mention)]
        end = mention.end()
    text.parent.replace(text, pieces + [nodes.Text(text[end:])])


def link_mentions(app: Sphinx, doctree: nodes.document) -> None:
    for text in list(doctree.findall(nodes.Text)):
        if not MENTION.search(text) or not may_link(text):
            continue
        if not isinstance(text.parent, nodes.literal):
            link_text(text)
        elif mention := MENTION.fullmatch(text):
            text.parent.replace_self(link(mention))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", link_mentions)
    return {"parallel_read_safe": True}
