"""The templates of the HTML pages, and what they all may use."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ..engine.files.stored import load_case
from ..engine.severity import NAMES
from ..engine.vocabulary import KINDS
from .diagnosis import remarks
from .pictures import PIXEL, Canvas, planes
from .script import script
from .text import call_lines, counted, when


@cache
def environment() -> Environment:
    pages = Environment(
        loader=PackageLoader(f"{__package__}.templates", ""),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = call_lines, load_case, remarks, script, planes, Canvas
    pages.globals |= {each.__name__: each for each in helpers} | {"kinds": KINDS, "PIXEL": PIXEL}
    pages.globals["severities"] = NAMES
    pages.filters["counted"] = counted
    pages.filters["when"] = when
    return pages


def template(name: str) -> Template:
    return environment().get_template(f"{name}.html.jinja")
