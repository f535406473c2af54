"""The templates' environment. Everything that is put into a template is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

TEMPLATES = Path(__file__).with_name("templates")


def percent(share: float) -> str:
    """Never rounds something to nothing, or to certainty.

    >>> [percent(share) for share in (0, 0.002, 0.3, 0.998)]
    ['0%', '<1%', '30%', '>99%']
    """
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def amount(value: float) -> str:
    """
    >>> [amount(value) for value in (0.456, 12.5, 1234.56)]
    ['0.46', '12.50', '1,235']
    """
    return f"{value:,.{0 if abs(value) >= 100 else 2}f}"


_environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    amount=amount,
    auc="{:.3f}".format,
    fine="{:.4f}".format,
    percent=percent,
    thousands="{:,}".format,
)


def render(template: str, /, **values: object) -> str:
    return _environment.get_template(template).render(values, asset=asset)


def asset(name: str) -> Markup:
    """A style sheet or script of our own, to be put into a page as it is."""
    return Markup((TEMPLATES / name).read_text(encoding="utf-8"))
