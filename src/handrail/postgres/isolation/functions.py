"""Call each definer function with the ids of the owner's rows, or their email. `definers` tries their own id."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from handrail.postgres.checks.calls import Calls
from handrail.postgres.flaws import Flaw, Undecided
from handrail.postgres.isolation import vocabulary
from handrail.postgres.isolation.cast import Cast
from handrail.postgres.isolation.fixes import first_that_closes
from handrail.postgres.isolation.harms import Call, harm_of
from handrail.postgres.isolation.rows import who
from handrail.postgres.objects import Column, Function
from handrail.postgres.situations import Situation, arrange, choices, likeliest
from handrail.postgres.values import combinations

_TRIES = 6


def function_flaws(cast: Cast, function: Function) -> Iterator[Flaw]:
    calls = Calls(cast.bench, function)
    flaws = (_flaw(cast, function, calls, *each) for each in _scenes(cast, function, calls))
    yield from islice(filter(None, flaws), 1)
    for start, statement in cast.bench.session.hung.items():
        if start.endswith(f" {function.sql}("):
            message = "a call did not end, and was cut off"
            yield Undecided("isolation", function.name, message, function.callers[0], None, statement)


def _scenes(cast: Cast, function: Function, calls: Calls) -> Iterator[tuple[dict[Column, str | None], Situation]]:
    bench = cast.bench
    cells = choices(bench, function.source, bench.people.owner) if "'" in calls.source else {}
    options = {each: _options(cast, calls, each) or [None] for each in calls.inputs}
    for number, arguments in enumerate(combinations(options, _TRIES)):
        yield arguments, {}
        if not number and (guess := likeliest(cells, calls.source)):
            yield arguments, guess


def _options(cast: Cast, calls: Calls, parameter: Column) -> list[str | None]:
    """The caller names themselves as the user, and knows no token or password of the owner's."""
    bench, people, is_user = cast.bench, cast.bench.people, calls.is_user(parameter)
    if is_user or (is_user is None and parameter.type.base.startswith("json")):
        return [calls.naming(parameter, people.stranger)]
    columns = calls.columns_for(parameter)
    is_proof = any(map(vocabulary.is_proof_of_access, (parameter.name, *(name for _, name in columns))))
    if is_proof and any(cast.ownership.is_owned(table) for table, _ in columns):
        return list(islice(bench.maker.options(None, parameter), 1))
    known = [each for each in calls.known(parameter, people.owner) if each != people.owner]
    if known and (parameter.type.base == "uuid" or calls.is_compared(parameter)):
        return list(dict.fromkeys(known[:3]))
    unwanted = (people.owner, *calls.known(parameter, people.other))
    return [each for each in calls.options(parameter, people.owner) if each not in unwanted][:2]


def _flaw(
    cast: Cast, function: Function, calls: Calls, arguments: dict[Column, str | None], situation: Situation
) -> Flaw | None:
    bench, statement, given = cast.bench, calls.statement(arguments), tuple(filter(None, arguments.values()))
    has_tenants = any(map(cast.ownership.is_membership, calls.tables))
    actors = (*cast.anonymous, *cast.strangers, *(cast.neighbours if has_tenants else ()))
    tries = [Call(cast, function, calls, actor, statement, given) for actor in actors if actor.role in function.callers]
    with bench.session.undone():
        arrange(bench, situation)
        for call in tries:
            if harm := harm_of(call):
                actor, message = call.actor, f"{who(cast, call.actor)} can {harm} by calling it"
                fix = first_that_closes(bench, _fixes(call), lambda: any(map(harm_of, tries)))
                flaw = Flaw("isolation", function.name, message, actor.role, actor.user, statement, fix)
                return replace(flaw, script=bench.script(statement, actor, *calls.tables))
    return None


def _fixes(call: Call) -> list[str]:
    """It may run with the caller's rights instead, if it then still works for the owner."""
    bench, invoker = call.cast.bench, f"alter routine {call.function.signature} security invoker;"
    with bench.session.undone():
        bench.session.attempt(invoker)
        results = [bench.session.observe(call.statement, actor) for actor in call.cast.owners]
    still_works = any(effects or any(row[0] for row in outcome.rows) for outcome, effects in results)
    return [*[invoker] * still_works, bench.closing(call.function)]
