# SPDX-License-Identifier: GPL-2.0-only
"""Sphinx's settings. tools/manual runs it, and supplies the version and kernel-doc."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "sphinx"))

project = "rchunk"
needs_sphinx = "5.0"
extensions = ["sources", "links"]
exclude_patterns = ["output"]

primary_domain = "c"
highlight_language = "none"
smartquotes = False
c_id_attributes = ["__must_check"]
toc_object_entries = False

html_copy_source = False
html_show_copyright = False
html_show_sphinx = False
html_static_path = ["sphinx/custom.css"]
html_sidebars = {"**": ["about.html", "navigation.html", "searchbox.html"]}
html_theme_options = {
    "description": "RPC-over-RDMA for Linux kernel modules",
    "page_width": "72em",
    "body_max_width": "none",
    "show_powered_by": False,
}
