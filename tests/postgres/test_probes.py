import pytest

from handrail.model.verdicts import UserError
from support.databases import GRANT, NOTES


def definer(head, body, returns="void"):
    return (
        f"create function public.{head} returns {returns} language plpgsql security definer set search_path = '' "
        f"as $$ begin {body} end $$; revoke all on function public.{head.partition('(')[0]} from public;"
        f"grant execute on function public.{head.partition('(')[0]} to authenticated;"
    )


def objects(flaws):
    return [(each.check, each.object) for each in flaws]


def test_an_empty_schema_fails(check):
    report = check("-- nothing yet")
    assert not report.ok
    assert "nothing to examine" in report.findings[0].message


def test_rows_follow_types_keys_and_constraints(check):
    schema = r"""
        create extension citext; create extension btree_gist;
        create type mood as enum ('up', 'down'); create type pair as (a int, b int);
        create domain code as varchar(7) not null check (value ~ '^[A-Z]{3}-\d{3}$');
        create table kinds (name text primary key); insert into kinds values ('plain');
        create table a (id smallint generated always as identity primary key, b_code code unique, user_id uuid not null
            references auth.users, friend uuid not null references auth.users check (friend <> user_id));
        create table b (
            code code primary key, a_id smallint not null references a, kind text not null references kinds,
            mood mood not null, pair pair not null, tags mood[] not null check (cardinality(tags) = 2),
            mail citext not null unique check (mail like '%@example.org'), price numeric(3, 2) not null,
            starts date not null, ends date not null, check (ends > starts), span tstzrange not null,
            exclude using gist (kind with =, span with &&), doc jsonb not null check (doc ? 'title'),
            letter char(1) not null, host inet not null, raw bytea not null, wait interval not null,
            cost money not null, words tsvector not null, one int, two int, check (num_nonnulls(one, two) = 1),
            twice numeric generated always as (price * 2) stored, parent code references b);
        alter table a add foreign key (b_code) references b;
        create table c (at timestamptz not null, user_id uuid not null references auth.users) partition by range (at);
        create table c_old partition of c for values from ('2001-01-01') to ('2002-01-01');
    """
    for table in "abc":
        schema += f"alter table {table} enable row level security; create policy p on {table} using (true);"
        schema += f"grant select, insert, update on {table} to authenticated;"
    report = check(schema)
    assert ([each for each in report.findings if each.check != "isolation"], report.undecided) == ([], [])


def test_a_table_that_takes_no_made_up_row_is_undecided_until_the_seed_has_one(check):
    schema = NOTES + GRANT + "alter table notes add check (md5(body) = '5d41402abc4b2a76b9719d911017c592');"
    assert objects(check(schema).undecided) == [("policies", "public.notes")]
    seed = "insert into auth.users default values; insert into notes (user_id, body) select id, 'hello' from auth.users"
    assert check(schema, seed=seed).ok


def test_a_defect_that_shows_only_with_the_rows_of_the_seed(check):
    schema = NOTES + GRANT
    schema += definer(
        "wipe(p_user uuid)", "delete from public.notes where user_id = p_user and md5(body) like '5d41%';"
    )
    assert objects(check(schema).undecided) == [("definers", "public.wipe")]
    seed = "insert into auth.users default values; insert into notes (user_id, body) select id, 'hello' from auth.users"
    assert objects(check(schema, seed=seed).findings) == [("definers", "public.wipe")]


def test_a_finding_or_an_undecided_probe_can_be_accepted(check):
    schema = NOTES + definer("f(p_user uuid)", "perform from public.notes; raise 'closed for stocktaking';")
    accept = [
        {"check": "policies", "object": "notes", "reason": "granted by the platform"},
        {"check": "definers", "object": "public.f", "reason": "switched off"},
        {"check": "drift", "object": "public.f", "reason": "long ago"},
    ]
    report = check(schema, accept=accept)
    assert report.ok
    assert [reason for _, reason in report.accepted] == ["granted by the platform", "switched off"]
    assert report.notes == ["drift finds nothing on public.f, so that need not be accepted"]
    assert not check(schema, accept=accept[:1]).ok


@pytest.mark.parametrize(
    ("head", "body", "returns", "defective"),
    [
        ("f(payload jsonb)", "delete from public.notes where user_id = (payload->>'user_id')::uuid;", "void", True),
        ("f(p_users uuid[])", "delete from public.notes where user_id = any (p_users);", "void", True),
        ("f(uuid)", "return (select count(*) from public.notes where user_id = $1);", "bigint", True),
        ("f(x uuid)", "insert into public.notes (user_id, body) values (x, 'hi');", "void", True),
        (
            "f(p_user uuid, p_force boolean)",
            "if p_user <> auth.uid() and not p_force then raise 'no'; end if;"
            "delete from public.notes where user_id = p_user;",
            "void",
            True,
        ),
        (
            "f(p_user uuid)",
            "delete from public.notes where user_id = p_user; insert into public.audit_log values (auth.uid());",
            "void",
            True,
        ),
        (
            "f(p_user uuid)",
            "insert into public.audit_log values (p_user);"
            "delete from public.notes where user_id = p_user and p_user = auth.uid();",
            "void",
            True,
        ),
        ("f(p_user uuid)", "delete from public.notes where user_id = auth.uid();", "void", False),
        ("f(p_user uuid)", "return 'Hello ' || p_user;", "text", False),
        (
            "f(p_user uuid)",
            "insert into public.audit_log values (auth.uid());"
            "delete from public.notes where user_id = p_user and p_user = auth.uid();",
            "void",
            False,
        ),
        (
            "f(p_user uuid)",
            "if auth.jwt() ->> 'staff' is null then raise 'Staff only'; end if;"
            "delete from public.notes where user_id = p_user;",
            "void",
            False,
        ),
        (
            "f(p_user uuid)",
            "return query select body from public.notes where user_id = p_user and (shared or user_id = auth.uid());",
            "setof text",
            False,
        ),
    ],
)
def test_acting_as_another_user(check, head, body, returns, defective):
    schema = NOTES + GRANT + "alter table notes add shared boolean default true; create table audit_log (actor uuid);"
    report = check(schema + definer(head, body, returns))
    assert (objects(report.findings), report.undecided) == ([("definers", "public.f")] * defective, [])


def test_a_path_without_pg_temp_counts_only_where_a_table_can_be_shadowed(check):
    made = "create function f() returns bigint language sql security definer set search_path = public as '{}'"
    assert check(NOTES + GRANT + made.format("select count(*) from public.notes")).ok
    [flaw] = check(NOTES + GRANT + made.format("select count(*) from notes")).findings
    assert flaw.fix == "alter routine public.f() set search_path = public, pg_temp;"


def test_another_stack_names_its_roles_and_its_identity(check):
    schema = """
        create role "App User"; create table members (id bigserial primary key);
        create table posts (id serial primary key, author bigint not null references members, body text);
        alter table posts enable row level security; grant select on posts to "App User";
        create policy own on posts using (author = current_setting('app.member')::bigint);
        create function wipe(who bigint) returns void language sql security definer set search_path = '' as
        $$ delete from public.posts where author = who {} $$;
    """
    stack = {"preset": None, "roles": "App User", "users": "members"}
    sound = schema.format("and who = current_setting('app.member')::bigint")
    assert "set [postgres] identity" in check(sound, **stack).undecided[0].message
    assert check(sound, identity="app.member", **stack).ok
    assert objects(check(schema.format(""), identity="app.member", **stack).findings) == [("definers", "public.wipe")]


def test_awkward_names_stay_names(check):
    table, column = '"My ""App"""."No%s; it\'s.x"', '"Se\\cret {0}"'
    schema = f"""
        create schema "My ""App\"\"\"; grant usage on schema "My ""App\"\"\" to authenticated;
        create table {table} ("The User" uuid not null references auth.users, {column} int not null default 0);
        alter table {table} enable row level security; grant select, update on {table} to authenticated;
        create policy "A ""b"" %" on {table} using ("The User" = auth.uid());
        create function "Do It"("For Whom" uuid) returns void language sql security definer set search_path = ''
        as $$ delete from {table} where "The User" = "For Whom" $$;
    """
    settings = {"sealed": f"{table}.{column}", "invariant": [{"table": table, "holds": f"{column} % 7 < 3"}]}
    report = check(schema, functions={}, **settings)
    name = 'My "App".No%s; it\'s.x'
    assert objects(report.findings) == [
        ("definers", "public.Do It"),
        ("invariants", name),
        ("sealed", name),
        ("registry", "public.Do It"),
    ]
    assert check(schema, *(each.fix for each in report.findings), functions={}, **settings).ok


def test_a_quota_is_broken_by_many_rows(check):
    schema = NOTES + "create policy add on notes for insert with check (user_id = auth.uid());"
    schema += "grant select, insert on notes to authenticated; grant usage on notes_id_seq to authenticated;"
    holds = "(select count(*) from notes other where other.user_id = notes.user_id) <= 5"
    assert objects(check(schema, invariant=[{"table": "notes", "holds": holds}]).findings) == [
        ("invariants", "public.notes")
    ]


def test_an_invariant_that_nothing_was_found_to_break_is_undecided(check):
    schema = "create table t (word text not null); grant update on t to authenticated"
    report = check(schema, invariant=[{"table": "t", "holds": "md5(word) <> 'x'"}])
    assert objects(report.undecided) == [("invariants", "public.t")]


@pytest.mark.parametrize(
    ("shown", "leaks"), [("right(body, 2)", False), ("to_jsonb(notes)", True), ("md5(body)", True)]
)
def test_a_view_may_mask_a_sealed_column(check, shown, leaks):
    view = f"create view v as select {shown} as shown from notes where user_id = auth.uid();"
    report = check(
        NOTES + view + "grant select (id) on notes to authenticated; grant select on v to authenticated",
        sealed="notes.body",
    )
    assert (objects(report.findings), report.undecided) == ([("sealed", "public.v")] * leaks, [])


def test_a_deliberate_alter_or_grant_is_no_drift(check):
    made = "create function f() returns int language sql as 'select 1'; revoke all on function f from public"
    assert check(made, "alter function f set work_mem = '8MB'; grant execute on function f to anon").ok


def test_drift_follows_a_function_to_its_new_parameters(check):
    made = "create function f({}) returns int language sql as 'select 1';"
    [flaw] = check(
        made.format("") + "revoke all on function f from public", "\ndrop function f;\n" + made.format("int")
    ).findings
    assert flaw.message.startswith("2.sql, line 3 made it anew, and now public, anon, authenticated may execute it")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"roles": "web"}, "no migration creates the role web"),
        ({"sealed": "notes.bdy"}, "there is no column notes.bdy"),
        ({"users": "people"}, "there is no table people"),
        ({"invariant": [{"table": "nots", "holds": "true"}]}, "there is no table nots"),
        ({"invariant": [{"table": "notes", "holds": "size < 3"}]}, 'column "size" does not exist'),
        ({"migrations": "db/*.sql"}, "no file matches 'db/*.sql'"),
    ],
)
def test_a_setting_that_names_nothing_is_an_error(check, settings, cause):
    with pytest.raises(UserError) as error:
        check(NOTES, **settings)
    assert cause in str(error.value)


def test_a_granted_partition_goes_round_the_policies_even_if_no_user_owns_its_rows(check):
    schema = """
        create table t (open boolean not null) partition by list (open); create table t_all partition of t default;
        alter table t enable row level security; create policy p on t using (open); grant select on t, t_all to anon;
    """
    assert objects(check(schema).findings) == [("policies", "public.t_all")]
