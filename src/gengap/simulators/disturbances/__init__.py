"""Faults of sensors and motors, and pushes, around any world."""

from gengap.simulators.disturbances.world import DisturbedWorld

__all__ = ["DisturbedWorld"]
