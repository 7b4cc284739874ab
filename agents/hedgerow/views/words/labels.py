"""Short labels for users' names and values. Things that differ never share one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

LONGEST = 28
SEPARATOR = re.compile(r"(>|, )")  # of a path's nodes, and of a table's entries


def shortened(names: Iterable[Any], longest: int = LONGEST) -> dict[Any, str]:
    """A label for each name. Long ones lose their middle or, if that is where they differ, their ends.

    >>> trips = [f"Central Station>{via}>Business District" for via in ("Bridge", "Tunnel")]
    >>> list(shortened([*trips, "Central Station>Bridge>Airport, Terminal 2", 0.1, 0.10000001]).values())
    ['…>Bridge>…', '…>Tunnel>…', 'Central Stati…rt, Terminal 2', '0.1', '0.10000001']
    """
    texts = {name: as_text(name) for name in names}
    labels = _apart(list(dict.fromkeys(texts.values())), longest)
    uses = Counter(labels.values())
    return {name: labels[text] if uses[labels[text]] == 1 else text for name, text in texts.items()}


def differing(texts: list[str]) -> list[str]:
    """Each text without the nodes or entries with which all of them begin and end.

    >>> differing(["{ initial = 1, decay = 0.5 }", "{ initial = 2, decay = 0.5 }"])
    ['{ initial = 1, …', '{ initial = 2, …']
    """
    parts = [SEPARATOR.split(text) for text in texts]  # with separators at the odd places
    spare = min(map(len, parts)) // 2
    head = min(_shared(parts) // 2, spare)
    tail = min(_shared([each[::-1] for each in parts]) // 2, spare - head)
    cores = (each[max(2 * head - 1, 0) : len(each) - max(2 * tail - 1, 0)] for each in parts)
    return [("…" if head else "") + "".join(core) + ("…" if tail else "") for core in cores]


def as_text(name: Any) -> str:
    """A number with all its digits, and text in quotes if its spacing would not show."""
    if isinstance(name, float):
        return f"{name:.12g}" if float(f"{name:.12g}") == name else str(name)
    text = str(name)
    return text if text == " ".join(text.split()) else repr(text).replace("  ", " ␣")


def _shared(lists: list[list[str]]) -> int:
    """How many first items are the same in all."""
    alike = [len(set(items)) == 1 for items in zip(*lists, strict=False)]
    return [*alike, False].index(False)


def _apart(texts: list[str], longest: int) -> dict[str, str]:
    alike = defaultdict(list)
    for text in texts:
        alike[_cut(text, longest)].append(text)
    labels = {}
    for cut, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = cut
        elif len((cores := differing(group))[0]) < len(group[0]):
            shorter = _apart(cores, longest)
            labels |= {text: shorter[core] for text, core in zip(group, cores, strict=True)}
        else:
            labels |= {text: text for text in group}
    return labels


def _cut(text: str, longest: int) -> str:
    """Between a path's nodes if it can be, since part of a node's number reads as another node."""
    if len(text) <= longest:
        return text
    head = text[: longest // 2 - 1]
    tail = text[-(longest // 2) :]
    return f"{head[: head.rfind('>') + 1] or head}…{tail[max(tail.find('>'), 0) :]}"
