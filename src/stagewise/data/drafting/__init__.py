"""A first recipe for a user's own tables, with every doubt marked for them to settle."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import yaml

from stagewise.data.drafting.columns import columns_block
from stagewise.data.drafting.draft import Draft
from stagewise.data.drafting.first_rows import FirstRows
from stagewise.data.drafting.lines import line, remark
from stagewise.data.drafting.shipped import shipped_recipe_for
from stagewise.data.drafting.survey import survey
from stagewise.data.drafting.unknown_data import UnknownData
from stagewise.data.sources.opening import Data
from stagewise.recipe import Recipe

_OPENING = "# A draft, guessed from the first rows of your tables. Settle each CHECK and TODO before training."


def draft_recipe(data: Data) -> str:
    """Commented YAML for one table or several. It quotes column names and classes, and no other value."""
    unknown = UnknownData(data)
    with _quietly():
        if shipped := shipped_recipe_for(unknown):
            return (
                f"# The shipped recipe `{shipped.stem}` fits these files: stagewise train {shipped.stem} --data PATH\n"
                "# CHECK: its label, cutoff and other days. To change them, save this copy and edit it.\n\n"
            ) + shipped.read_text(encoding="utf-8")
        samples, problems = survey(unknown)
        name = line("name", re.sub(r"[^\w.-]+", "_", unknown.name))
        sections = [[_OPENING, *(remark(f"TODO: {each}") for each in problems), name]]
        sections += Draft(samples, in_folder=not unknown.is_one_table).sections()
        recipe = Recipe.parse(yaml.safe_load(_text(sections)))
        return _text([*sections, columns_block(recipe, FirstRows(unknown.under(recipe), has_all_people=True))])


def _text(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(each) for each in sections if each) + "\n"


@contextmanager
def _quietly() -> Iterator[None]:
    """Trial readings would warn of recipes that the user never sees."""
    logger = logging.getLogger("stagewise.data")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
