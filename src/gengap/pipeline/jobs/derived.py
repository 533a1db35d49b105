"""What the jobs after the runs do: each writes the files of one `Derived`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gengap.files import write_json, write_text
from gengap.pipeline.jobs.runs import await_results
from gengap.pipeline.plan.derived import CURVES, Derived, DerivedFiles
from gengap.pipeline.plan.runs import StoredStudy
from gengap.store.records import Record, remove_result


@dataclass(frozen=True)
class DerivedJob:
    """Each method imports what it needs, so that the head and trivial jobs stay light."""

    derived: Derived
    action: Callable[["DerivedJob"], None]
    """The method of this class that does the work."""
    latency_wait: float = 0
    command: str | None = None

    def do(self, threads: int, log_file: str) -> None:
        self.action(self)

    def describe(self) -> None:
        """Write the scope, and remove the figures and videos that the study no longer has."""
        root = self.derived.design.layout.root
        kept = {each.name for each in DerivedFiles(self.derived.design).all}
        for name in Record.all_in(root).keys() - kept:
            remove_result(root, name)
        with self.derived.result().making():
            write_text(root / self.derived.outputs[0], str(self.derived.settings))

    def gather(self) -> None:
        from gengap.evaluation.table import write_episodes
        from gengap.pipeline.results.evidence import finished_evidence
        from gengap.pipeline.results.folder import FRAMES

        stored = self._await_runs()
        with self.derived.result().making():
            evidence = finished_evidence(stored)
            for name, file in FRAMES.items():
                if file in self.derived.outputs:
                    write_episodes(getattr(evidence, name), stored.root / file)

    def tabulate(self) -> None:
        from gengap.pipeline.results.folder import AnalysisFile, gathered_analysis
        from gengap.report.outputs import write_tables

        design = self.derived.design
        with self.derived.result().making():
            write_tables(gathered_analysis(design), design.layout.root)
            AnalysisFile(settings=design.study.analysis).write(design.layout.root)

    def typeset(self) -> None:
        from gengap.pipeline.results.folder import gathered_view
        from gengap.report.outputs import write_latex

        with self.derived.result().making():
            write_latex(gathered_view(self.derived.design), self.derived.design.layout.root)

    def draw(self) -> None:
        from gengap.pipeline.results.folder import gathered_view
        from gengap.report.outputs import write_figures

        design, names = self.derived.design, {Path(file).stem for file in self.derived.outputs}
        if not (evaluated := self.derived.name != CURVES or bool(design.study.selected())):
            self._await_runs()
        with self.derived.result().making():
            view = gathered_view(design, evaluated=evaluated)
            write_figures(view, design.layout.root, sorted(names))

    def write_page(self) -> None:
        from gengap.pipeline.results.folder import gathered_view
        from gengap.pipeline.results.provenance import provenance
        from gengap.report.outputs import write_page

        design = self.derived.design
        study, root = design.study, design.layout.root
        with self.derived.result().making():
            write_json(root / "study.json", study.model_dump(mode="json"))
            trained = {run: design.layout.directory(run) for run in design.trained_runs}
            facts = provenance(study, trained, self.command)
            made = DerivedFiles(design).shown_videos(asked=False).items()
            videos = {key: x.outputs[0] for key, x in made if not x.result().why_stale()}
            write_page(gathered_view(design), root, study.name, facts, videos)

    def film(self) -> None:
        from gengap.pipeline.jobs.videos import write_comparison, write_worst_case

        stored, ((stage, runs),) = self._await_runs(), self.derived.runs.items()
        path, family = stored.root / self.derived.outputs[0], stored.design.families[runs[0].task]
        with self.derived.result().making():
            if stage == "explore":
                write_worst_case(path, family, stored[runs[0]].search)
            else:
                write_comparison(path, family, [stored[run] for run in runs])

    def _await_runs(self) -> StoredStudy:
        return await_results(self.derived.design, self.derived.runs, self.latency_wait, copies=True)
