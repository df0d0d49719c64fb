"""drift: making a function anew has not changed who may call it, or how it runs."""

from collections.abc import Iterator

from handrail.postgres.bench import Bench
from handrail.postgres.flaws import Flaw
from handrail.postgres.history import DEFINER, EXECUTE, Lineage
from handrail.postgres.session import literal


def examined(bench: Bench) -> list[Lineage]:
    own = {each.oid for each in bench.catalog.functions if each.own}
    return [each for each in bench.history.lineages.values() if each.exists and each.now.oid in own]


def check(bench: Bench) -> Iterator[Flaw]:
    for lineage in examined(bench):
        now, signature = lineage.now.traits, lineage.now.signature
        changed = [each for each in sorted(lineage.causes) if now.get(each) != lineage.intended.get(each)]
        changed = [each for each in changed if each[0] != EXECUTE or each in now]
        if not changed:
            continue
        said, fixes = zip(*_differences(bench, lineage, changed), strict=True)
        causes = " and ".join(dict.fromkeys(lineage.causes[each] for each in changed))
        roles = [name for kind, name in changed if kind == EXECUTE and name != "public"]
        role = min(roles, key=lambda each: each not in bench.roles, default=bench.roles[0])
        statement = f"select proacl, prosecdef, proconfig from pg_proc where oid = $f${signature}$f$::regprocedure"
        message = f"{causes} made it anew, and now {'; '.join(said)}"
        yield Flaw("drift", lineage.now.name, message, role, None, statement, " ".join(fixes))


def plant(bench: Bench) -> tuple[str, list[str]]:
    for function in sorted(bench.catalog.functions, key=lambda each: not each.definer):
        if function.own and function.kind == "f":
            text = bench.session.value("select pg_get_functiondef(%s)", function.oid)
            head, language, rest = text.partition("\n LANGUAGE ")
            if function.definer:
                text = head + language + rest.replace("SECURITY DEFINER", "", 1)
            else:
                text = f"{head}\n SECURITY DEFINER{language}{rest}"
            return f"{function.name} replaced with another definer flag", [text]
    made = "create or replace function public.handrail_planted() returns int language sql {} as 'select 1'"
    return "a function replaced without its settings", [made.format("set search_path = ''"), made.format("")]


def _differences(bench: Bench, lineage: Lineage, changed: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Each in words, and as the SQL that undoes it."""
    now, routine = lineage.now.traits, f"routine {lineage.now.signature}"
    roles = [name for kind, name in changed if kind == EXECUTE]
    if gained := [name for name in roles if now[EXECUTE, name]]:
        named = ["public", *(name for name in gained if name in bench.roles)] if "public" in gained else gained
        yield (
            f"{', '.join(named)} may execute it",
            f"revoke execute on {routine} from {', '.join(map(bench.quoted, named))};",
        )
    # Those who had it in their own name have it now only as part of the public.
    meant = [name for (kind, name), may in lineage.intended.items() if kind == EXECUTE and may and (kind, name) in now]
    if lost := [name for name in roles if not now[EXECUTE, name]]:
        yield (
            f"{', '.join(lost)} may not execute it",
            f"grant execute on {routine} to {', '.join(map(bench.quoted, meant))};",
        )
    elif "public" in gained and meant:
        yield (
            f"only {', '.join(meant)} could before",
            f"grant execute on {routine} to {', '.join(map(bench.quoted, meant))};",
        )
    for trait in (each for each in changed if each[0] != EXECUTE):
        name, before = trait[1], lineage.intended.get(trait)
        if trait == DEFINER:
            if before:
                yield "it is security invoker", f"alter {routine} security definer;"
            else:
                yield "it is security definer", f"alter {routine} security invoker;"
        elif before is None:
            yield f"it sets {name}", f"alter {routine} reset {name};"
        else:
            value = str(before).replace('""', "''") if name == "search_path" else literal(str(before))
            yield f"its {name} is {now.get(trait, 'not set')}, not {before}", f"alter {routine} set {name} = {value};"
