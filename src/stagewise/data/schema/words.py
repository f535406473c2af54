"""What the words in a column's name hint that it holds. They only break ties that its values leave."""

import re

_ID_WORDS = {"id", "uuid", "guid", "key", "username", "email"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "code", "ref"}
_PERSON_WORDS = {"person", "student", "pupil", "learner", "user", "customer", "client", "member", "subscriber"}
_PERSON_WORDS |= {"patient", "employee", "account", "cust"}
_ID_WORDS |= {"matricula", "matrícula", "matrikelnummer", "kundennummer", "kundennr", "学号", "编号", "客户号"}
_NAME_WORDS = {"name", "surname", "firstname", "lastname", "fullname", "nome", "nombre", "nom", "姓名", "имя"}
_AMOUNT_WORDS = {"salary", "income", "amount", "price", "fee", "balance", "pay", "revenue", "turnover", "cost", "value"}


def words_in(name: str) -> list[str]:
    """
    >>> words_in("lastLogin_date")
    ['last', 'login', 'date']
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_an_id(name: str) -> bool:
    """
    >>> [names_an_id(name) for name in ["ManagerID", "student no.", "userid", "paid"]]
    [True, True, True, False]
    """
    words = words_in(name)
    return "id" in words or bool(_ID_WORDS.intersection(words[-1:])) or names_a_person(name)


def holds_names(name: str) -> bool:
    """
    >>> [holds_names(name) for name in ["Full name", "nome", "course_name"]]
    [True, True, False]
    """
    words = set(words_in(name))
    return bool(words & _NAME_WORDS) and words <= _NAME_WORDS | _PERSON_WORDS | {"first", "last", "full", "completo"}


def names_an_amount(name: str) -> bool:
    return bool(_AMOUNT_WORDS.intersection(words_in(name)[-1:]))


def names_a_person(name: str) -> bool:
    """
    >>> [names_a_person(name) for name in ["id", "id_student", "CustomerNo", "manager_id", "customer_type_id"]]
    [True, True, True, False, False]
    """
    words = words_in(name)
    if len(words) == 1:
        return words[0] in _ID_WORDS or (words[0].endswith("id") and words[0][:-2] in _PERSON_WORDS)
    person_first = len(words) == 2 and words[0] in _PERSON_WORDS and words[1] in _ID_WORDS | _NUMBER_WORDS - {"code"}
    return person_first or (len(words) == 2 and words[0] == "id" and words[1] in _PERSON_WORDS)
