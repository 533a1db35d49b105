"""Score tables and instance tables from outside gengap."""

from gengap.ingest.scores.instances import read_instances
from gengap.ingest.scores.options import Options
from gengap.ingest.scores.table import read_scores

__all__ = ["Options", "read_instances", "read_scores"]
