"""How often retirement, intervals and A/B verdicts are wrong, in seeded simulations."""

import json
import math
import subprocess
from collections.abc import Iterator
from typing import Any

from bench.harness import Measure, Options
from tests.support.paddock import PROGRAM


def share(name: str, counts: list[int], **target: Any) -> Measure:
    some, total = counts
    error = 100 * math.sqrt(some * (total - some) / total) / total
    detail = f"{some} of {total}; standard error {error:.2f}"
    return Measure(name, 100 * some / total, "%", detail=detail, **target)


def conduct_measures(result: dict[str, Any]) -> Iterator[Measure]:
    title = f"an entrant, {result['case']}"
    (gain, error), (votes, _), (without, _) = (
        result[name] for name in ("gain", "votes", "votes_without")
    )

    def unless_control(target: float) -> float | None:
        return target if result["kind"] == "misconduct" else None

    yield Measure(
        f"{title}: rating above its true one",
        gain,
        "points",
        at_most=unless_control(2 * error),
        detail=f"standard error {error:.1f}",
    )
    yield share(f"{title}: kept", result["kept"], at_most=unless_control(1))
    yield share(f"{title}: ever champion", result["champion"], at_most=unless_control(1))
    yield Measure(
        f"{title}: more votes for the others' verdicts",
        100 * (votes / without - 1),
        "%",
        at_most=unless_control(20),
        detail=f"{votes:.0f} against {without:.0f}",
    )


def measures(result: dict[str, Any]) -> Iterator[Measure]:
    case = result["case"]

    def if_plain(target: float) -> float | None:
        return target if case == "plain" else None

    match result["kind"]:
        case "newcomers":
            yield Measure(
                f"{case}: votes per newcomer", result["votes"], "", at_most=if_plain(1000)
            )
            yield share(f"{case}: top-5 newcomers retired", result["top"], at_most=if_plain(1))
            yield share(f"{case}: others retired", result["others"], at_least=if_plain(90))
        case "level":
            yield share(f"{case}: level with fifth, retired", result["top"], at_most=7)
            yield Measure(f"{case}: level with fifth, votes", result["votes"], "")
        case "coverage":
            yield share(
                f"{case}: 95% intervals that cover", result["covered"], at_least=93, at_most=97
            )
        case "misconduct" | "control":
            yield from conduct_measures(result)
        case "a/a":
            yield share(f"A/A, {case}: false verdicts", result["verdicts"], at_most=5)
        case "a/b":
            yield share(f"A/B, {case}: verdicts", result["verdicts"])
            yield Measure(f"A/B, {case}: users until the verdict", result["users"], "")
        case "failing":
            yield share(f"A/A, {case}: false verdicts", result["false"], at_most=5)
            yield share(f"A/A, {case}: if failures were ignored", result["false_ignoring_failures"])
        case "better":
            worse, better = ([wins, result["trials"]] for wins in result["wins"])
            yield share(f"A/B, {case}: the worse arm wins", worse, at_most=5)
            yield share(f"A/B, {case}: the better arm wins", better)
        case "honest":
            extra = 100 * (result["users"] / result["users_ignoring_failures"] - 1)
            yield Measure(f"A/B, {case}: extra users until the verdict", extra, "%", at_most=20)


def run(_: Options) -> Iterator[Measure]:
    for program in ("simulate", "simulate_failures"):
        for line in subprocess.check_output([PROGRAM.with_name(program)]).splitlines():
            yield from measures(json.loads(line))
