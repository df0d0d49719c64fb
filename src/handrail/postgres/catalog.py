"""Read the schema from the server's catalogs."""

from collections.abc import Collection
from functools import cache

from handrail.postgres.objects import Column, Constraint, Function, Policy, Relation, Type, words
from handrail.postgres.session import Session, literal

# A project without the preset may bring stand-ins for these.
_PLATFORM_NAMES = ("auth.users", "auth.uid", "auth.jwt", "auth.role", "auth.email")
_NOT_BUILT_IN = "nspname !~ '^pg_' and nspname <> 'information_schema'"
_IN_EXTENSION = "exists (select from pg_depend where classid = {0}.tableoid and objid = {0}.oid and deptype = 'e')"
_NAMES = "(select array_agg(attname::text order by place) from unnest({}) with ordinality as k (number, place) \
join pg_attribute on attrelid = {} and attnum = number)"

_TYPES = """
select t.oid, typname, typcategory::text, typbasetype, typelem, format_type(t.oid, null),
       array(select enumlabel::text from pg_enum where enumtypid = t.oid order by enumsortorder),
       array(select pg_get_constraintdef(oid) from pg_constraint where contypid = t.oid)
from pg_type t
"""
_RELATIONS = f"""
select c.oid, nspname || '.' || relname, format('%I.%I', nspname, relname), relname, quote_ident(nspname),
       relkind::text, relrowsecurity,
       exists (select from pg_options_to_table(reloptions)
               where case when option_name = 'security_invoker' then option_value::boolean end),
       case when relkind in ('v', 'm') then pg_get_viewdef(c.oid) else '' end,
       array(select inhparent from pg_inherits where inhrelid = c.oid),
       array(select tgfoid from pg_trigger where tgrelid = c.oid and not tgisinternal)
from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('r', 'p', 'v', 'm') and {_NOT_BUILT_IN} and not {_IN_EXTENSION.format("c")}
order by c.oid
"""
_COLUMNS = """
select attrelid, attname, quote_ident(attname), format_type(atttypid, atttypmod), atttypid, attnotnull or typnotnull,
       coalesce(pg_get_expr(adbin, adrelid), typdefault, case when attidentity <> '' then 'identity' end),
       attgenerated <> '' or attidentity = 'a',
       case when typcategory = 'S' then nullif(greatest(atttypmod, typtypmod), -1) - 4 end
from pg_attribute join pg_type t on t.oid = atttypid left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
where attrelid = any (%s) and attnum > 0 and not attisdropped
order by attnum
"""
_CONSTRAINTS = f"""
select conrelid, conname::text, contype::text, {_NAMES.format("conkey", "conrelid")},
       coalesce(pg_get_expr(conbin, conrelid), ''), confrelid, {_NAMES.format("confkey", "confrelid")}
from pg_constraint c
where contype in ('c', 'f', 'p', 'u', 'x') and conrelid <> 0
  and not exists (select from pg_constraint where oid = c.conparentid and conrelid = c.conrelid)
union all
select indrelid, relname, 'u', {_NAMES.format("indkey::int2[]", "indrelid")},
       concat(pg_get_expr(indexprs, indrelid), ' ' || pg_get_expr(indpred, indrelid)), 0, null
from pg_index join pg_class c on c.oid = indexrelid
where indisunique and indrelid >= 16384
  and not exists (select from pg_constraint where conindid = indexrelid and contype in ('p', 'u'))
union all
select oid, '', 'b', null, coalesce(pg_get_partition_constraintdef(oid), ''), 0, null
from pg_class where relispartition and relkind in ('r', 'p')
order by 1, 2
"""
_POLICIES = """
select polrelid, polname, quote_ident(polname),
       case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete'
                   else 'all' end,
       polpermissive,
       array(select client from unnest(%s::text[]) as client
             where exists (select from unnest(array_remove(polroles, 0)) as named
                           where pg_has_role(client, named, 'usage'))),
       0 = any (polroles), concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
from pg_policy order by oid
"""
FUNCTIONS = f"""
pg_proc p join pg_namespace n on n.oid = pronamespace where {_NOT_BUILT_IN} and not {_IN_EXTENSION.format("p")}
"""
ARGUMENTS = """
array_to_string(array(select format_type(type, null) from unnest(proargtypes::oid[]) as type), ',')
"""
_FUNCTIONS = f"""
select p.oid, nspname || '.' || proname, quote_ident(nspname) || '.' || quote_ident(proname), proname,
       quote_ident(nspname), {ARGUMENTS}, prokind::text, format_type(prorettype, null), prosecdef,
       coalesce(proconfig, '{{}}'), case when prosrc = '' then pg_get_functiondef(p.oid) else prosrc end,
       array(select client from unnest(%s::text[]) as client
             where has_schema_privilege(client, n.oid, 'usage') and has_function_privilege(client, p.oid, 'execute')
               and prorettype not in ('trigger'::regtype, 'event_trigger'::regtype)
               and not 'internal'::regtype = any (proargtypes)),
       (select coalesce(json_agg(json_build_array(coalesce(mode, 'i'), coalesce(name, ''), quote_ident(name),
                                                  type::bigint)), '[]')
        from unnest(coalesce(proallargtypes, proargtypes::oid[]), proargmodes, proargnames) as a (type, mode, name))
from {FUNCTIONS} order by p.oid
"""


class Catalog:
    def __init__(self, session: Session, roles: list[str], platform: Collection[int]) -> None:
        """`platform` are the objects that were there before the first migration."""
        self._session, self._platform = session, platform
        self.relations: dict[int, Relation] = {}
        with session.undone():
            session.rows("set local search_path = pg_catalog")  # so that every other name comes qualified
            self._types = {oid: facts for oid, *facts in session.rows(_TYPES)}
            self._type = cache(self._read_type)
            self._read_relations(roles)
            self.functions = self._read_functions(roles)
        self.tables = [each for each in self.relations.values() if each.is_table]
        self.views = [each for each in self.relations.values() if not each.is_table]
        self.everything: list[Relation | Function] = [*self.relations.values(), *self.functions]
        self.by_sql = {each.sql: each for each in self.relations.values()}
        self.reach = cache(self._reach)
        self._by_name: dict[str, list[Relation | Function]] = {}
        for each in self.everything:
            self._by_name.setdefault(each.bare, []).append(each)
        self._order = {each: place for place, each in enumerate(self.everything)}

    def find(self, name: str) -> Relation | None:
        """By its name as SQL has it or as it is printed. Without a schema, that is `public`."""
        parsed = self._session.attempt(f"select to_regclass({literal(name)})::oid").rows
        printed = (each for each in self.relations.values() if each.name in (name, f"public.{name}"))
        return next(printed, None) or (self.relations.get(parsed[0][0]) if parsed else None)

    def _reach(self, source: str) -> tuple[str, list[Relation]]:
        """SQL text with that of the views and functions that it names, and so on; and the relations among them."""
        named: list[Relation | Function] = []
        seen, names = set[str](), set(words(source))
        while fresh := [each for name in names - seen for each in self._by_name.get(name, ())]:
            named += sorted(fresh, key=self._order.__getitem__)
            seen |= names
            names.update(*(words(each.source) for each in fresh))
        text = "\n".join((source, *(each.source for each in named)))
        return text, [each for each in named if isinstance(each, Relation)]

    def ancestors(self, table: Relation) -> list[Relation]:
        parents = [self.relations[oid] for oid in table.parents if oid in self.relations]
        return [each for parent in parents for each in (parent, *self.ancestors(parent))]

    def descendants(self, table: Relation) -> list[Relation]:
        return [each for each in self.tables if each.parents and table in self.ancestors(each)]

    def _is_own(self, oid: int, name: str) -> bool:
        return oid not in self._platform and name not in _PLATFORM_NAMES

    def _read_type(self, oid: int) -> Type:
        name, category, base, element, _, labels, checks = self._types[oid]
        if base:
            below = self._type(base)
            return Type(below.base, below.category, below.labels, " ".join((below.checks, *checks)), below.element)
        return Type(name, category, tuple(labels), element=self._type(element) if category == "A" and element else None)

    def _read_relations(self, roles: list[str]) -> None:
        rows, relations = self._session.rows, self.relations
        for row in rows(_RELATIONS):
            relations[row[0]] = Relation(*row, own=self._is_own(*row[:2]))  # type: ignore[misc]
        for oid, name, quoted, declared, type_oid, *rest in rows(_COLUMNS, list(relations)):
            relations[oid].columns[name] = Column(name, quoted, declared, self._type(type_oid), *rest)
        for oid, name, kind, columns, condition, target, target_columns in rows(_CONSTRAINTS):
            if table := relations.get(oid):
                columns = columns or [name for name in table.columns if name in words(condition)]
                table.constraints.append(
                    Constraint(name, kind, tuple(columns), condition, target, tuple(target_columns or ()))
                )
        for oid, *facts in rows(_POLICIES, roles):
            if oid in relations:
                relations[oid].policies.append(Policy(*facts))

    def _read_functions(self, roles: list[str]) -> list[Function]:
        functions = []
        for *facts, listed in self._session.rows(_FUNCTIONS, roles):
            parameters = [
                (mode, Column(name, quoted if name else f"${place}", self._types[oid][4], self._type(oid)))
                for place, (mode, name, quoted, oid) in enumerate(listed, 1)
            ]
            functions.append(Function(*facts, own=self._is_own(*facts[:2]), parameters=parameters))  # type: ignore[misc]
        return functions
