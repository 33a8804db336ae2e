"""What a reader must know before trusting a task's figures."""

from collections import Counter
from collections.abc import Iterable, Iterator

from bridgezone.reports.arms import MOST_DRAWN, Arm, Task

ENOUGH_SEEDS = 10
_MOST_NAMED = 6


def cautions(task: Task) -> Iterator[str]:
    for arm in task.arms:
        yield from _about(arm)
    learners = [arm for arm in task.arms if not arm.scripted]
    if single := [arm for arm in learners if len(arm.finished) == 1]:
        yield f"One finished seed gives no interval{_which(single, task)}."
    if few := [arm for arm in learners if 1 < len(arm.finished) < ENOUGH_SEEDS]:
        yield (
            f"With fewer than {ENOUGH_SEEDS} seeds, bootstrap intervals are too narrow"
            f"{_which(few, task)}."
        )
    if not task.one_team:
        yield (
            "The agents may be rivals, and the return averages over all of them. A higher one "
            "does not show that an arm would win against another."
        )
    if len({arm.settings.get("steps") for arm in learners}) > 1:
        yield "The arms were given different numbers of env steps."
    if len(task.progress_episodes) > 1:
        yield (
            "The arms differ in evaluation.progress_episodes, so their evaluation curves are on "
            "different episodes. Their final returns are on the same ones."
        )
    if mixed := [name for name, ways in task.reductions.items() if len(ways) > 1]:
        yield f"The arms' env.metrics reduce {_some(mixed)} in different ways."
    if len(task.arms) > MOST_DRAWN:
        yield (
            f"The figures and the pairs show the {MOST_DRAWN} arms of {len(task.arms)} with the "
            "highest mean return. Picking the best of many overstates them."
        )
    yield from task.notes


def _about(arm: Arm) -> Iterator[str]:
    if unfinished := Counter(seed.entry["status"] for seed in arm.seeds if not seed.done):
        statuses = ", ".join(f"{count} {status}" for status, count in unfinished.items())
        yield (
            f"“{arm.name}”: {len(arm.finished)} of {len(arm.seeds)} seeds finished ({statuses}). "
            "Only finished seeds count."
        )
    if arm.repeats:
        numbers = dict.fromkeys(str(seed.number) for seed in arm.repeats)
        yield f"“{arm.name}”: a seed that several runs hold counts once (seed {_some(numbers)})."
    if len({tuple(sorted(seed.versions.items())) for seed in arm.seeds}) > 1:
        yield f"“{arm.name}”: its runs were trained with different versions of packages."
    if len({seed.entry["env_steps"] for seed in arm.finished}) > 1:
        yield f"“{arm.name}”: its seeds finished after different numbers of env steps."
    if infinite := [name for name in arm.values if name not in arm.means]:
        yield f"“{arm.name}”: what is infinite in a seed has no mean ({_some(infinite)})."


def _which(arms: list[Arm], task: Task) -> str:
    names = _some(f"“{arm.name}”" for arm in arms)
    return "" if len(arms) == len(task.arms) else f" ({names})"


def _some(names: Iterable[str]) -> str:
    names = list(names)
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest
