import numpy as np
from made_up_results import analyse, family, one_task

from gengap.report import findings


def test_the_findings_say_what_the_numbers_do():
    noise = np.array([[-1], [0], [1]])
    returns = {
        "brittle": np.add(noise, [100, 850, 900, 200]),
        "steady": np.add(noise, [700, 700, 700, 650]),
        "idle": np.add(noise, [2, 2, 2, 2]),
        "twin": np.add(noise, [700, 700, 700, 649]),
    }
    results = one_task(
        returns,
        family(4, scale=[0.5, 0.8, 1, 2]),
        nominal=2,
        missing=[("twin", 9)],
        highest_return=1000,
    )
    analysis = analyse(results, requirements={"name": "robust", "min_ratio": 0.9})
    (task,) = findings.by_task(analysis)
    assert task.headline == (
        "At the nominal instance brittle is best, at 900. "
        "Over the family steady is best, at 688 (95% interval 685 to 690), within noise of twin."
    )
    assert task.details[:3] == [
        "The ranking reverses over the family, beyond noise: "
        "steady overtakes brittle and twin overtakes brittle.",
        "Within noise over the family: steady against twin.",
        "brittle keeps 90% of its nominal return of 900 for scale 0.8 to 1. "
        "It is worst at scale 0.5, with a return of 100.",
    ]
    requirement, not_learned, *_ = findings.summary(analysis)
    assert "is met by steady (task), and not met by brittle" in requirement
    assert not_learned.startswith("Did not learn: idle (task).")
    assert findings.absences(analysis) == ["twin on task: seed 9 missing."]


def test_where_lower_is_better_the_worst_is_the_highest():
    results = one_task({"a": [[10, 10.5, 30]], "b": [[9, 50, 9]]}, lower_is_better=True)
    (task,) = findings.by_task(analyse(results))
    assert "instance b is best" in task.headline and "family a is best" in task.headline
    assert task.details[1].endswith(
        "2 of the 3 instances run. It is worst at instance 2, with a return of 30."
    )


def test_ratios_of_negative_returns_name_their_origin():
    analysis = analyse(one_task({"a": [[-100, -150]]}, lowest_return=-3000))
    assert "from the lowest return: -3000 on task." in " ".join(findings.limits(analysis))


def test_a_lead_at_nominal_that_is_noise_is_called_so():
    results = one_task({"a": [[90, 10], [112, 10]], "b": [[90, 80], [110, 80]]})
    (task,) = findings.by_task(analyse(results))
    assert task.headline.startswith("At the nominal instance a is best, at 101, within noise of b.")
