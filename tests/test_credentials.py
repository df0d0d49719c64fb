import pytest

from handrail.text.credentials import find_secrets, mask
from support import secrets_gen
from support.scratch import cases, github_token


@pytest.mark.parametrize("seed", range(3))
def test_every_format_is_found_once_and_masked(seed):
    for case in secrets_gen.secrets(seed):
        assert len(find_secrets(case["text"])) == 1, (case["kind"], case["context"])
        assert case["secret"][-40:-25] not in mask(case["text"]) or len(case["secret"]) < 40
        assert case["secret"] not in mask(case["text"])


def test_lookalikes_pass():
    texts = [case["text"] for case in (*secrets_gen.harmless(), *cases("lookalikes"))]
    assert [text for text in texts if find_secrets(text)] == []


@pytest.mark.parametrize(
    ("claims", "found"),
    [
        ({"iss": "supabase", "role": "anon"}, 0),
        ({"iss": "supabase-demo", "role": "service_role"}, 0),
        ({"sub": "1234567890", "name": "John Doe"}, 0),
        ({"iss": "supabase", "role": "service_role"}, 1),
    ],
)
def test_a_jwt_is_judged_by_its_claims(claims, found):
    assert len(find_secrets(secrets_gen.jwt(secrets_gen.Dice(1), claims))) == found


@pytest.mark.parametrize("template", ['"a\\n{}"', "x?next=a%3D{}", "https://x:{}@github.com/a", "\x1b[1m{}", "KEY_{}"])
def test_a_token_is_found_after_an_escape(template):
    assert [secret.text for secret in find_secrets(template.format(github_token()))] == [github_token()]


@pytest.mark.parametrize("line", ['    "{}\\n"\n', '  "{}\\n" +\n', "# {}\n", "{}\r\n", "{} "])
def test_a_key_is_the_same_key_however_it_is_wrapped(line):
    key = secrets_gen.ec_key(secrets_gen.Dice(1))
    (wrapped,) = find_secrets("".join(map(line.format, key.splitlines())))
    assert wrapped.identity == find_secrets(key)[0].identity


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("postgresql+psycopg://app:{word}@db.acme.io/app", 1),
        ("postgres://app:{word}@localhost/app", 0),
        ("postgres://app:{generated}@localhost/app", 1),
        ("jdbc:mysql://db.acme.io/app?user=app&password={word}", 1),
        ("postgres://app:changeme@db.acme.io/app", 0),
    ],
)
def test_a_database_password_is_real_unless_it_is_stock_or_local(url, found):
    text = url.format(word="Winter" + "2019!", generated=github_token()[4:28])
    assert len(find_secrets(text)) == found
