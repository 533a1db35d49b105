"""The user's own code and files, named by import path or by path."""

import hashlib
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


def content_digest(*names: str | None) -> str | None:
    """Of these files, folders, and modules in the working directory. None if there are none.

    A time stamp would not do: copies and archives keep old ones.
    """
    if not (files := [file for name in filter(None, names) for file in _files(name)]):
        return None
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _files(name: str) -> list[Path]:
    if is_import_path(name):
        module = Path(*name.partition(":")[0].split("."))
        candidates = [Path(f"{module}.py"), module / "__init__.py"]
    else:
        candidates = [Path(name), *sorted(Path(name).rglob("*"))]
    return [path for path in candidates if path.is_file()]
