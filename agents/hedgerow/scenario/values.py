"""The kinds of value that scenario keys take, and short messages for those that do not fit."""

import functools
import numbers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from hedgerow.compiled.fingerprint import fingerprint
from hedgerow.errors import HedgerowError, suggestion
from hedgerow.filenames import as_path
from hedgerow.scenario.user_files import run_file

LARGEST = 1e100  # beyond it, squares and sums of a setting could overflow


class Section(BaseModel):
    """A table of keys. It cannot be changed, and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = cls._expand(given)
        if isinstance(given, Mapping) and (known := _keys_of(cls)) is not None:
            for key in given:
                if key not in known:
                    raise HedgerowError(f'unknown key "{key}". {suggestion(str(key), known)}')
        return given

    @classmethod
    def _expand(cls, given: Any) -> Any:
        """Turn a shorthand for this section into its table."""
        return given


@functools.cache
def _keys_of(section: type[Section]) -> list[str] | None:
    if section.model_config.get("extra") == "allow":
        return None
    return [field.alias or name for name, field in section.model_fields.items()]


def plain_number(value: Any) -> Any:
    """NumPy's numbers as Python's. `true` is no number."""
    if isinstance(value, bool | np.bool_):
        raise HedgerowError(f"expected a number, got {str(value).lower()}.")
    return value.item() if isinstance(value, np.generic) else value


def _name(value: Any) -> Any:
    return value if value is None or isinstance(value, list | Mapping) else str(value)


def _file(value: Any, info: ValidationInfo) -> Any:
    """An absolute path, a relative one being taken from the scenario's folder."""
    if not isinstance(value, str | Path):
        return value
    return ((info.context or {}).get("folder", Path()) / as_path(value)).resolve()


Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST), BeforeValidator(plain_number)]
NonNegative = Annotated[float, Field(ge=0, le=LARGEST), BeforeValidator(plain_number)]
Positive = Annotated[float, Field(gt=0, le=LARGEST), BeforeValidator(plain_number)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(plain_number)]
Count = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(plain_number)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_name)]
File = Annotated[Path, BeforeValidator(_file)]


def either(expected: str) -> Callable:
    """A validator that replaces a union's complaints, one for each form, with what was `expected`."""

    def validate(value: Any, check: Callable) -> Any:
        try:
            return check(value.item() if isinstance(value, np.generic) else value)
        except ValidationError:
            raise HedgerowError(f"expected {expected}, got {_shown(value)}.") from None

    return validate


Formula = Annotated[Number | str, WrapValidator(either('a number or a formula such as "x^2 + 1"'))]


class Code:
    """A user's Python object: given itself, or named as `file.py:name`."""

    def __init__(self, given: Any, info: ValidationInfo) -> None:
        self.file: Path | None = None
        self.digest: str | None = None  # of the file as it was run, whatever has become of it since
        self.stands_alone = False  # whether the file holds all of its code
        if not isinstance(given, str):
            function = getattr(given, "update", given)
            self.value = given
            self.name = f"<{getattr(function, '__qualname__', type(given).__name__)}>"
            return
        file, _, name = given.rpartition(":")
        if given.startswith("<"):
            raise HedgerowError(
                f"{given} was a Python object, of which only the name is kept. Pass it from Python."
            )
        if not file.endswith(".py"):
            raise HedgerowError(f'expected "file.py:name", got "{given}".')
        self.file = _file(file, info)
        if not self.file.is_file():
            raise HedgerowError(f"there is no file {self.file}.")
        source = run_file(self.file)
        defined = source.definitions
        if name not in defined:
            raise HedgerowError(f'{file} defines no "{name}". {suggestion(name, defined)}')
        self.value = defined[name]
        self.name = f"{self.file}:{name}"
        self.digest = source.digest
        self.stands_alone = source.stands_alone

    @property
    def fingerprint(self) -> str:
        """Of its code, and of all the code and values that this uses, as they are now."""
        return fingerprint(self.value)

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and self.value is other.value

    def __hash__(self) -> int:
        return hash(self.name)


def explain(error: ValidationError) -> HedgerowError:
    """The first of pydantic's complaints, as `dotted.key: what is wrong`."""
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"])
    if first["type"] == "value_error":
        message = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        message = "this key is required. Add it."
    elif first["type"] in ("model_type", "dict_type"):
        message = f"expected a table of keys, as in {{ key = value }}, got {_shown(first['input'])}."
    elif first["type"] == "less_than_equal":
        value = first["input"]
        message = f"should be a finite number, at most {first['ctx']['le']:g}, got {_shown(value)}."
    else:
        message = f"{first['msg'].removeprefix('Input ')}, got {_shown(first['input'])}."
    return HedgerowError(f"{key}: {message}" if key else message)


def _shown(value: Any) -> str:
    text = str(value) if isinstance(value, numbers.Number) else repr(value)
    return text if len(text) < 60 else text[:57] + "…"
