"""What words hint at. A column's name only chooses among the columns whose values could play a part."""

import re
from collections.abc import Iterable
from enum import Enum

from stagewise.data.schema.words import words_in

WHO = "student|user|username|customer|learner|person|member|client|account|enrol+ment|subscriber|employee"
# Of an outcome's classes:
BAD_END = re.compile(
    r"(?i)^(fail|withdr|drop|churn|left$|lost$|cancel|reprov|suspens|desist|evad|abandon|不及格|退学|流失)"
)
YES = re.compile(r"(?i)(yes|true|1|sim|s[ií]|oui|ja|да|是)$")
_CODED = "( ?(id|code|name|no))?$"  # a `course_id` is a course, and a `course_grade` is not


class Hint(Enum):
    """The words in the names of such columns, the most telling first."""

    PERSON = (rf"({WHO}) ?(id|no|number|key)$", rf"^id ({WHO})", rf"^({WHO})$")
    ITEM = ("id|object|item|(stock|product) code|sku|url",)
    COHORT = (f"^((code|id) )?(course|module|cohort|section|programme){_CODED}", "^class id$")
    TERM = (f"^((code|id) )?(term|semester|presentation|intake|academic year){_CODED}",)
    OUTCOME = (
        "label|target|churn(ed)?|drop ?out|dropped",
        "result|outcome|final status|attrition|exited|^(class|y)$",
    )
    TOTAL = ("(course|final) (total|grade|mark|score)|^total$",)
    TIME = ("time ?(stamp|created)?|datetime|date|day|submitted|created",)
    CALENDAR = ("^(week|month|year)$",)
    START = ("^(from|start|start ?date|starts at)$",)
    JOINED = ("joined|registration|registered|enrolled at|join date|sign(ed)? ?up",)
    LEFT = ("left|unregistration|withdrawal|withdrawn|cancelled|cancellation",)
    EVENT = ("event name|^event$", "activity|action|event type", "type|category|component")
    COUNT = ("clicks?|count|views",)
    VALUE = ("score|mark|grade|points|amount|price|quantity",)
    WEIGHT = ("weight",)
    DUE = ("due|deadline",)
    SHOW = ("^((first|last|full) )?name$|surname|(e ?mail|phone|advis[eo]r)( (address|number|name))?$",)
    AUDIT = ("gender|sex|race$|ethnicity|disability",)
    STATUS = ("^((account|member(ship)?|subscription|current) )?status$",)
    STAFF = ("^role$",)

    def among(self, columns: Iterable[str]) -> list[str]:
        words = {name: " ".join(words_in(name)) for name in columns}
        patterns = [re.compile(rf"\b({each})\b") for each in self.value]
        return list(dict.fromkeys(name for each in patterns for name in words if each.search(words[name])))

    def first(self, columns: Iterable[str]) -> str | None:
        return next(iter(self.among(columns)), None)

    def fits(self, name: str) -> bool:
        return bool(self.among([name]))
