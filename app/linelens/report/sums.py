"""The sums of one task or check over many frames, as its task declares them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from linelens.line.limits import limited_fields
from linelens.results.components import rounded
from linelens.results.distribution import Distribution
from linelens.results.quantities import Quantity
from linelens.tasks.task import Task

Reply = Mapping[str, Any]


def short_name(path: str) -> str:
    """The field's name in summary.json."""
    return path.removeprefix("measurements.").removeprefix("summary.")


def group_name(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


class Sums:
    def __init__(self, task: Task) -> None:
        self.task, declared = task, task.over_frames
        paths = (*declared.totals, *declared.histograms, *declared.groups, *declared.amounts, *declared.worst_by)
        fields = limited_fields(task)
        self.fields = {path: Quantity.at(path, fields) for path in (*paths, *declared.left_out, *declared.of_lot)}
        self.frames = self.count = 0
        self._totals: dict[str, float] = defaultdict(int)
        self._of_lot: dict[str, float | None] = {}
        self._spreads: dict[str, Distribution] = defaultdict(Distribution)
        self._groups: dict[str, dict[str, dict[str, float]]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(int))
        )
        self._crossed: dict[str, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(int))

    def sized(self, reply: Reply) -> list[Reply]:
        """The components whose sizes and grades are true."""
        flags = [self.fields[path] for path in self.task.over_frames.left_out]
        return [
            each
            for each in reply["components"]
            if (self.task.judges_truncated or not each["truncated"]) and not any(flag.read(each) for flag in flags)
        ]

    def badness(self, reply: Reply) -> float:
        values = (self.fields[path].read(reply) for path in self.task.over_frames.worst_by)
        return float(next((value for value in values if value is not None), reply["count"]))

    def add(self, reply: Reply) -> None:
        declared, components = self.task.over_frames, self.sized(reply)
        self.frames, self.count = self.frames + 1, self.count + reply["count"]
        for path in declared.totals:
            if (value := self.fields[path].read(reply)) is not None:
                self._totals[path] += value
        for path in declared.of_lot:
            if (value := self.fields[path].read(reply)) is not None:
                self._of_lot[path] = value if self._of_lot.get(path, value) == value else None
        for path in declared.histograms:
            if values := [value for each in components if (value := self.fields[path].read(each)) is not None]:
                self._spreads[path].add(values)
        for component in components:
            groups, amounts = self.groups_of(component), self.amounts_of(component)
            weights = {"count": 1, **amounts} | (
                {"mass": declared.mass(component["measurements"])} if declared.mass else {}
            )
            for path, name in groups.items():
                for key, weight in weights.items():
                    self._groups[path][name][key] += weight
            if len(groups) == len(declared.groups) == 2:
                for path, amount in amounts.items():
                    self._crossed[path][tuple(groups.values())] += amount

    def groups_of(self, component: Reply) -> dict[str, str]:
        values = ((path, self.fields[path].read(component)) for path in self.task.over_frames.groups)
        return {path: group_name(value) for path, value in values if value is not None}

    def amounts_of(self, component: Reply) -> dict[str, float]:
        values = ((path, self.fields[path].read(component)) for path in self.task.over_frames.amounts)
        return {path: value for path, value in values if value is not None}

    def figures(self) -> dict[str, Any]:
        declared = self.task.over_frames
        figures = {
            "task": self.task.name,
            "frames": self.frames,
            "count": self.count,
            "totals": {short_name(path): exact(self._totals[path]) for path in declared.totals if path in self._totals},
            "lot": {short_name(path): value for path, value in self._of_lot.items() if value is not None},
            "histograms": {
                short_name(path): self._spreads[path].figures() for path in declared.histograms if path in self._spreads
            },
            "groups": {short_name(path): self._shares(path) for path in declared.groups if path in self._groups},
        }
        crossed: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for path, amounts in self._crossed.items():
            for (row, column), amount in sorted(amounts.items()):
                crossed[short_name(path)][row][column] = exact(amount)
        return figures | ({"crossed": crossed} if crossed else {})

    def ordered(self, path: str, names: Any) -> list[str]:
        """Grades in the order of their declaration, and other names alphabetically."""
        declared = [group_name(value) for value in getattr(self.fields[path].kind, "__args__", (True, False))]
        return sorted(names, key=lambda name: (declared.index(name) if name in declared else len(declared), name))

    def _shares(self, path: str) -> dict[str, dict[str, float]]:
        groups = self._groups[path]
        whole = {key: sum(group.get(key, 0) for group in groups.values()) for key in ("count", "mass")}
        return {
            name: {short_name(key): exact(value) for key, value in groups[name].items() if key != "mass"}
            | {f"by_{key}": rounded(groups[name][key] / total) for key, total in whole.items() if total}
            for name in self.ordered(path, groups)
        }


def exact(total: float) -> float:
    """Without the noise of adding floats. Whole numbers stay whole."""
    return round(total, 4)
