from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import HOSTILE, analyse, episodes, evidence, family, family_of

from gengap.analysis.stats.approximation import Plan
from gengap.spec.scope import UNKNOWN
from gengap.spec.search import SearchSettings


def searches(tasks, agent, unit):
    """One policy's search of each family, which played every instance and then the last again."""
    played = []
    for task, own in tasks.items():
        numbers = [own.nominal, *(n for n in own.points if n != own.nominal)]
        rows = pd.DataFrame([own.points[n] for n in [*numbers, numbers[-1]]])
        rows["instance"], rows["chosen_for"] = [1, 2, 3, 4, 4], ["cover"] * 4 + ["replay"]
        rows["return"] = unit * np.array([890, 850, 880, 700, 702])
        played.append(rows.assign(task=task, agent=agent, seed=0, terminated=False))
    return pd.concat(played, ignore_index=True)


@pytest.fixture(scope="session")
def everything():
    """Makes a study that asks for every table and figure, with names that could do harm.

    Its returns are multiples of `unit`. With None, all runs are missing.
    """

    def analysis(unit=1, **facts):
        each, randomised, outside = agents = HOSTILE[1:]
        line = family(4, scale=[0.5, 1, 1.5, 2])
        grid = family(4, x=[1, 1, 2, 2], y=["<s>ice</s>", "a&b"] * 2)
        ends = {"lowest_return": 0, "highest_return": 1000}
        tasks = {
            "walker-walk": family_of(line, 1, **ends),
            HOSTILE[0]: family_of(grid, 1, plan=Plan.given(grid, [0, 1, 2]).picks, **ends),
        }
        noise = np.array([[0], [1e-6], [3], [1]])
        levels = [[100, 900, 900 + 1e-6, 300], [850, 890, 880, 700], [9, 20, 9, 9]]
        returns = {a: (noise + x) * (unit or 1) for a, x in zip(agents, levels, strict=True)}
        table = pd.concat([episodes(returns, task) for task in tasks]).assign(terminated=True)
        table = table.query("task == 'walker-walk' or instance < 3").head(None if unit else 0)
        missing = [(t, a, 0) for t in tasks for a in agents] if unit is None else []
        own = table[table["agent"] == each]
        results = evidence(
            table.assign(fault="<u>fault</u>"),
            tasks,
            train_on={each: "each", randomised: "random", outside: UNKNOWN, "grown": "adaptive"}
            | {"few": "sources"},
            ranges={randomised: {"walker-walk": {"scale": (1, 2)}}},
            missing=[*missing, ("walker-walk", each, 7)],
            transfer=own.assign(trained_on=own["instance"]),
            curves=True,
            snapshots={randomised: (0, 10, 20)},
            parents={randomised: {task: (task, each) for task in tasks}},
            sources={"few": 2},
            selected=(outside,),
            recorded=("terminated",),
            search=SearchSettings(min_ratio=0.95, budget=12),
            floors={"walker-walk": 30},
            **facts,
        )
        curves = own.rename(columns={"instance": "step"})
        grown = curves.query("task == 'walker-walk'").assign(
            agent="grown", scale_low=0.5, scale_high=1
        )
        earlier = table[table["agent"] == randomised].assign(step=10, taken_at=12)
        earlier = pd.concat([earlier.assign(step=0, taken_at=0), earlier])
        few = own.assign(agent="few", trained_on=1)
        sources = [
            few.assign(source_number=k, takes_over=few["instance"] >= 2 * k - 2) for k in (1, 2)
        ]
        results = replace(
            results,
            curves=pd.concat([curves, grown]),
            snapshots=earlier,
            sources=pd.concat(sources),
        )
        if unit is not None:
            results = replace(results, searches=searches(tasks, randomised, unit))
        return analyse(results, requirements={"min_ratio": 0.95})

    return analysis
