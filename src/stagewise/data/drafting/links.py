"""A database's tables as a recipe needs them: with one name for the columns that a foreign key ties together."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from stagewise.data.databases.keys import Keys, TableColumn
from stagewise.data.drafting.sample import Sample


def linked(samples: list[Sample], keys: Keys) -> list[Sample]:
    columns = {(each.file, name) for each in samples for name in each.columns}
    foreign = {own: theirs for own, theirs in keys.foreign.items() if {own, theirs} <= columns}
    names = _common_names(foreign, columns)
    return [_with_keys(each, keys.primary.get(each.file, []), names) for each in samples]


def _common_names(foreign: Mapping[TableColumn, TableColumn], columns: set[TableColumn]) -> dict[TableColumn, str]:
    groups: dict[TableColumn, list[TableColumn]] = defaultdict(list)
    for column in foreign:
        target, seen = column, set()
        while target in foreign and target not in seen:
            seen.add(target)
            target = foreign[target]
        if all(table != column[0] for table, _ in groups[target]):  # of a sender and a recipient, the first
            groups[target].append(column)
    names: dict[TableColumn, str] = {}
    for target, pointing in groups.items():
        members = {target, *pointing}
        taken = {name for table, name in columns - members if table in dict(members)} | {*names.values(), "id"}
        usual = [name for name, _ in Counter(name for _, name in pointing).most_common()]
        name = next((each for each in (*usual, target[1]) if each not in taken), "_".join(target))
        names |= dict.fromkeys(members, name)
    return names


def _with_keys(table: Sample, primary: list[str], names: Mapping[TableColumn, str]) -> Sample:
    links = {own: names[table.file, own] for own in table.columns if (table.file, own) in names}
    renamed = {own: name for own, name in links.items() if own != name}
    # A row's number, which nothing points to, would pass for an id that the tables share.
    is_a_counter = len(primary) == 1 and bool(links) and primary[0] not in links
    rows = table.rows.drop(primary if is_a_counter else [], strict=False).rename(renamed)
    key = [] if is_a_counter else [links.get(name, name) for name in primary if name in table.columns]
    return replace(table, rows=rows, renamed=renamed, primary_key=key, links=list(links.values()))
