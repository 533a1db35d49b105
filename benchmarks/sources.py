"""Ways to choose sources, on one matrix of every policy on every instance.

gengap run config/sources.yaml policies
python benchmarks/sources.py config/sources.yaml
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from scipy.optimize import milp

import gengap
from gengap.analysis.core.arrays import FamilyArrays
from gengap.analysis.core.averages import Average
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.prepare import prepare
from gengap.search.sources import Sources
from gengap.simulators.build import build_world
from gengap.simulators.rollout import legal_actions
from gengap.simulators.seeds import choice_seed, evaluation_seed
from gengap.study import load_study

MOST, RANDOM_ORDERS = 10, 200


def matrix(design: Design, task: str, agent: str, seed: int) -> np.ndarray:
    """Mean returns, as (trials or reported episodes, policy, instance). It is kept in a file.

    All of a policy's episodes run as one batch, which is much faster than `evaluation.transfer`.
    """
    if (file := design.layout.root / f"matrix-{task}-{seed}.npy").exists():
        return np.load(file)
    family, episodes = design.families[task], range(design.study.evaluation.episodes)
    points = [family.points[instance] for instance in design.instances(task, agent)]
    kinds = choice_seed, evaluation_seed
    starts = [(point, kind(seed, n)) for kind in kinds for point in points for n in episodes]
    world, rows = build_world(family.world), []
    for run in (run for run in design.groups[task, agent] if run.seed == seed):
        policy = gengap.load_policy(design.layout.directory(run) / "policy.onnx")
        with closing(world.simulator(len(starts))) as simulator:
            seen = np.stack([simulator.reset(slot, *start) for slot, start in enumerate(starts)])
            totals, playing = np.zeros(len(starts)), np.arange(len(starts))
            while playing.size:
                step = simulator.step(playing, legal_actions(policy(seen), world.action_space))
                totals[playing] += step.reward
                going = ~(step.terminated | step.truncated)
                playing, seen = playing[going], step.observation[going]
        rows.append(totals.reshape(2, len(points), -1).mean(axis=2))
    np.save(file, found := np.stack(rows, axis=1))
    return found


def in_turn(choose: Callable[[list[int]], int]) -> list[int]:
    chosen: list[int] = []
    while len(chosen) < MOST:
        chosen.append(choose(chosen))
    return chosen


def best_set(scores: np.ndarray, weights: np.ndarray, k: int) -> list[int]:
    """The k policies whose best on each instance has the highest mean, found exactly.

    This is the k-median problem. Its variables say who serves whom, and then who is trained.
    """
    size, eye = len(scores), sparse.eye_array(len(scores))
    nobody, ones = sparse.csr_array((size, size)), np.ones((1, size))
    served_once = sparse.hstack([sparse.kron(ones, eye), nobody])
    only_if_trained = sparse.hstack([sparse.eye_array(size**2), -sparse.kron(eye, ones.T)])
    trained = np.append(np.zeros(size**2), ones)
    found = milp(
        -np.append((scores * weights).ravel(), np.zeros(size)),
        constraints=[(served_once, 1, 1), (only_if_trained, -np.inf, 0), (trained, k, k)],
        integrality=trained,
        bounds=(0, 1),
    )
    return np.flatnonzero(found.x[-size:] > 0.5).tolist()


def compared(design: Design, task: str, agent: str, seed: int) -> Iterator[tuple[str, int, float]]:
    """Each way's score with k sources. As in a study, trials choose and other episodes score."""
    trials, scored = matrix(design, task, agent, seed)
    family, labels = design.families[task], design.instances(task, agent)
    sources, places = Sources(family, labels), range(len(labels))
    index = (arrays := FamilyArrays.of(family)).instances.index
    average = Average.estimated(arrays, index.isin(labels)) or Average.exact(arrays.p)
    weights = average.weights(len(index))[index.get_indexer(labels)]

    def score(chosen: Sequence[int]) -> float:
        return scored[chosen][trials[chosen].argmax(axis=0), places] @ weights

    def named(chosen: list[int]) -> list[int]:
        return [labels[place] for place in chosen]

    rng = np.random.default_rng(seed)
    orders = {
        "by gain": [in_turn(lambda x: labels.index(sources.next_by_gain(named(x), trials[x])))],
        "evenly spread": [in_turn(lambda x: labels.index(sources.next_by_spread(named(x))))],
        "random": [rng.permutation(places) for _ in range(RANDOM_ORDERS)],
    }
    for k in range(1, MOST + 1):
        for way, some in orders.items():
            yield way, k, np.mean([score(order[:k]) for order in some])
        yield "best in hindsight", k, score(best_set(trials, weights, k))
    yield "a policy for each", len(labels), scored.diagonal() @ weights


def draw(table: pd.DataFrame, path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    tasks = table.groupby("task")
    for axes, (task, rows) in zip(figure.subplots(1, len(tasks)), tasks, strict=True):
        for (way, own), marker in zip(rows.groupby("way", sort=False), "os^d ", strict=True):
            means = own.groupby("k")["overall"].mean()
            if len(means) == 1:
                axes.axhline(means.item(), color="grey", ls="--", lw=1, label=way)
            else:
                axes.plot(means, marker=marker, ms=4, label=way)
        axes.set(title=task, xlabel="sources", ylabel="family's return", xticks=range(1, MOST + 1))
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main(study: str) -> None:
    design = prepare(load_study(study))
    rows = [
        (task, seed, *row)
        for task, agent in design.groups
        if design.trained(agent).train_on == "each"
        for seed in design.study.seeds
        for row in compared(design, task, agent, seed)
    ]
    table = pd.DataFrame(rows, columns=["task", "seed", "way", "k", "overall"])
    table.round(2).to_csv(design.layout.root / "ways.csv", index=False)
    draw(table, design.layout.root / "ways.png")
    print(table.pivot_table("overall", ["task", "way"], "k", sort=False).round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1])
