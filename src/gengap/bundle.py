"""The workflow's own files: inside an installed wheel, or at the root of a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").exists() else _PACKAGE.parents[1]

SNAKEFILE = ROOT / "Snakefile"
SLURM_PROFILE = ROOT / "profiles" / "slurm"


def studies() -> dict[str, Path]:
    """The ready-made studies, by name. One with code of its own has a folder."""
    single = {path.stem: path for path in sorted((ROOT / "config").glob("*.yaml"))}
    return single | {path.parent.name: path for path in sorted(ROOT.glob("config/*/study.yaml"))}


def companions(study: Path) -> list[Path]:
    """The files that a ready-made study needs in the working folder."""
    own = study.parent.iterdir() if study.parent != ROOT / "config" else ()
    return sorted(path for path in own if path.is_file() and path != study)
