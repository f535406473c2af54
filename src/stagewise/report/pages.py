"""The templates' environment. Everything that is put into a template is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

TEMPLATES = Path(__file__).with_name("templates")

_environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    auc="{:.3f}".format,
    fine="{:.4f}".format,
    percent="{:.0%}".format,
    thousands="{:,}".format,
)


def render(template: str, /, **values: object) -> str:
    return _environment.get_template(template).render(values, asset=asset)


def asset(name: str) -> Markup:
    """A style sheet or script of our own, to be put into a page as it is."""
    return Markup((TEMPLATES / name).read_text(encoding="utf-8"))
