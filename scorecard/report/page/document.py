"""What both pages share: one file that works offline, and whose policy lets it load and run nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from scorecard.util.text import printable
from scorecard.version import __version__


def render_page(template: str, styles: Sequence[str], scripts: Sequence[str], **values: Any) -> str:
    """Fill a template, with these style sheets and scripts inside the page."""
    style, script = _joined(styles), _joined(scripts)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=spelled_out,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(values, zip=zip)
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template(template)
    return page.render(style=Markup(style), script=Markup(script), policy=policy, version=__version__)


def spelled_out(value: Any) -> Any:
    """Spell out the control characters in every text of some data."""
    if isinstance(value, dict):
        return {key: spelled_out(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [spelled_out(each) for each in value]
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _joined(names: Sequence[str]) -> str:
    return "\n".join((files(__package__) / "templates" / name).read_text(encoding="utf-8") for name in names)


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
