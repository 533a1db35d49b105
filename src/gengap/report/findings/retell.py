"""The tables' remarks, which use a study's own names and numbers, in the words of its readers."""

import re

from gengap.report.view import View
from gengap.report.words import percent

_NUMBER = r"-?[\d.]+(?:e[+-]\d+)?"


def retell(view: View, text: str) -> str:
    """`scale 0.7 to 2` becomes `hip motor gear 70 to 200 N·m`, and `R0` the nominal return."""
    if not view.is_task:
        return text
    names = "|".join(map(re.escape, view.family.axes)) or "$^"
    labels = {str(label): label for label in view.family.points}

    def stretch(found: re.Match[str]) -> str:
        ends = [float(end) for end in (found["low"], found["high"]) if end]
        return view.setting(found["name"], *ends) + " only" * (len(ends) == 1)

    def instances(found: re.Match[str]) -> str:
        listed = found["labels"].split(", ")
        if len(view.parameters) != 1 or not all(label in labels for label in listed):
            return found[0]
        (name,) = view.parameters
        values = (view.axis(name).text(view.family.points[labels[label]][name]) for label in listed)
        return f"{view.axis(name).label} {', '.join(values)}"

    text = text.replace("R0", "nominal return")
    if view.measure == "cost":
        text = re.sub(r"\breturn(s?)\b", r"cost\1", text)
    text = re.sub(
        rf"a mass of ({_NUMBER})", lambda m: f"{percent(float(m[1]))} of the family", text
    )
    text = re.sub(
        rf"and ({_NUMBER}) was not run", lambda m: f"and {percent(float(m[1]))} was not run", text
    )
    text = re.sub(
        rf"(?<!\w)(?P<name>{names}) (?P<low>{_NUMBER}) (?:to (?P<high>{_NUMBER})|only)",
        stretch,
        text,
    )
    return re.sub(r"instances? (?P<labels>\d+(?:, \d+)*)", instances, text)
