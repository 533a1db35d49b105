"""The user's own code, named by import path."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gengap.errors import GengapError, unknown


def import_object(path: str) -> Any:
    """The object at `module:name`, from the working directory or an installed package."""
    if sys.path[0] != str(Path.cwd()):
        sys.path.insert(0, str(Path.cwd()))
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise GengapError(f"cannot import {path!r} (expected module:name): {error}") from error


def check_call(
    name: str, function: Callable[..., Any], given: Sequence[str], options: Mapping[str, Any]
) -> None:
    """Refuse a function that cannot take the arguments `given` in order, and then the options."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled code need not state one
        return
    rest = list(signature.parameters.values())[len(given) :]
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        taken = [each.name for each in rest if each.kind is not each.VAR_POSITIONAL]
        if stray := [option for option in options if option not in taken]:
            raise unknown(f"option of {name}:", stray[0], taken)
    try:
        signature.bind(*given, **options)
    except TypeError as error:
        arguments = ", ".join([*given, *(f"{option}=..." for option in options)])
        raise GengapError(f"{name} cannot be called with ({arguments}): {error}") from None


def is_import_path(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", name) is not None and not Path(name).exists()
