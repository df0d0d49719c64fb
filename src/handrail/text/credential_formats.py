"""The formats of secrets, as data. To cover a new token, add a row to `_TOKENS`."""

from __future__ import annotations

from handrail.model.record import Record


class Format(Record):
    kind: str
    mark: str  # a literal that every such secret holds; no regex is compiled for text without it
    rest: str  # a regex for what follows the mark
    judge: str = "token"  # the check in `lookalikes` that tells a real one from a stand-in
    lead: str = ""  # a regex for the part before the mark, if there is one


_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-f]"
_SAFE = r"[\w-]"

# kind, prefixes, what follows a prefix
_TOKENS = (
    ("Anthropic API key", "sk-ant-api", rf"\d\d-{_SAFE}{{32,}}"),
    ("Anthropic admin key", "sk-ant-admin", rf"\d\d-{_SAFE}{{32,}}"),
    ("Anthropic OAuth token", "sk-ant-oat sk-ant-ort sk-ant-sid", rf"\d\d-{_SAFE}{{32,}}"),
    ("OpenAI API key", "sk-proj- sk-svcacct- sk-admin-", f"{_SAFE}{{40,}}"),
    ("OpenAI API key", "sk-", f"{_ALNUM}{{48}}"),
    ("OpenRouter API key", "sk-or-v1-", f"{_HEX}{{64}}"),
    ("Groq API key", "gsk_", f"{_ALNUM}{{52}}"),
    ("xAI API key", "xai-", f"{_ALNUM}{{80}}"),
    ("Perplexity API key", "pplx-", f"{_ALNUM}{{48}}"),
    ("Replicate API token", "r8_", f"{_ALNUM}{{37}}"),
    ("Hugging Face token", "hf_", f"{_ALNUM}{{34}}"),
    ("LangSmith API key", "lsv2_", f"(?:pt|sk)_{_HEX}{{32}}_{_HEX}{{10}}"),
    ("GitHub personal access token", "ghp_", f"{_ALNUM}{{36,}}"),
    ("GitHub OAuth token", "gho_", f"{_ALNUM}{{36,}}"),
    ("GitHub app token", "ghu_ ghs_ ghr_", f"{_ALNUM}{{36,}}"),
    ("GitHub installation token", "ghs_", rf"\d{{1,12}}_eyJ{_SAFE}{{8,}}\.{_SAFE}{{8,}}\.{_SAFE}{{20,}}"),
    ("GitHub fine-grained token", "github_pat_", f"{_ALNUM}{{22}}_{_ALNUM}{{59}}"),
    ("GitLab personal access token", "glpat-", rf"{_SAFE}{{20,}}(?:\.\d\d\.[0-9a-z]{{9}})?"),
    ("GitLab runner token", "glrt-", rf"{_SAFE}{{20,}}(?:\.\d\d\.[0-9a-z]{{9}})?"),
    ("GitLab deploy token", "gldt-", f"{_SAFE}{{20,}}"),
    ("AWS access key ID", "AKIA ASIA", "[A-Z0-9]{16}"),
    ("Google API key", "AIza", f"{_SAFE}{{35}}"),
    ("Gemini API key", "AQ.", f"Ab{_SAFE}{{46,}}"),
    ("Google OAuth client secret", "GOCSPX-", f"{_SAFE}{{28}}"),
    ("Google OAuth token", "ya29.", rf"(?:[a-z]\.)?{_SAFE}{{50,}}"),
    ("Slack token", "xoxb- xoxp- xoxa- xoxs-", rf"(?:\d{{1,14}}-){{2,3}}{_ALNUM}{{24,}}"),
    ("Slack app token", "xapp-", rf"\d-[A-Z0-9]{{9,13}}-\d{{10,14}}-{_HEX}{{64}}"),
    ("Slack webhook", "https://hooks.slack.com/services/", rf"T\w{{8,12}}/B\w{{8,12}}/{_ALNUM}{{24}}"),
    ("Discord webhook", "https://discord.com/api/webhooks/", rf"\d{{17,20}}/{_SAFE}{{60,}}"),
    ("Discord webhook", "https://discordapp.com/api/webhooks/", rf"\d{{17,20}}/{_SAFE}{{60,}}"),
    ("Stripe secret key", "sk_live_ rk_live_", f"{_ALNUM}{{24,}}"),
    ("Stripe test-mode secret key", "sk_test_ rk_test_", f"{_ALNUM}{{90,}}"),  # the short ones are in Stripe's docs
    ("Stripe webhook secret", "whsec_", f"{_ALNUM}{{32,}}"),
    ("Shopify token", "shpat_ shpss_ shpca_ shppa_", f"{_HEX}{{32}}"),
    ("SendGrid API key", "SG.", rf"{_SAFE}{{22}}\.{_SAFE}{{43}}"),
    ("Brevo API key", "xkeysib-", f"{_HEX}{{64}}-{_ALNUM}{{16}}"),
    ("npm token", "npm_", f"{_ALNUM}{{36}}"),
    ("PyPI token", "pypi-AgE", f"{_SAFE}{{60,}}"),
    ("RubyGems API key", "rubygems_", f"{_HEX}{{48}}"),
    ("Docker Hub token", "dckr_pat_ dckr_oat_", f"{_SAFE}{{27,}}"),
    ("Supabase access token", "sbp_", f"{_HEX}{{40}}"),
    ("Supabase secret key", "sb_secret_", f"{_SAFE}{{31,}}"),
    ("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    ("Databricks token", "dapi", f"{_HEX}{{32}}"),
    ("Vault token", "hvs. hvb.", f"{_SAFE}{{24,}}"),
    ("Vercel token", "vcp_", f"{_ALNUM}{{56}}"),
    ("Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", rf"(?:[a-z0-9_-]{{2,35}}\.)?{_ALNUM}{{40,44}}"),
    ("Pulumi access token", "pul-", f"{_HEX}{{40}}"),
    ("PlanetScale credential", "pscale_pw_ pscale_tkn_", f"{_SAFE}{{32,}}"),
    ("Grafana service token", "glsa_", f"{_ALNUM}{{32}}_{_HEX}{{8}}"),
    ("Sentry token", "sntryu_", f"{_HEX}{{64}}"),
    ("Linear API key", "lin_api_", f"{_ALNUM}{{40}}"),
    ("Notion token", "ntn_", rf"\d{{11}}{_ALNUM}{{35}}"),
    ("Postman API key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    ("age secret key", "AGE-SECRET-KEY-1", "[0-9A-Z]{58}"),
)

_DATABASES = "postgres postgresql mysql mariadb mongodb redis rediss valkey amqp amqps mssql sqlserver oracle"
_DATABASES += " cockroachdb clickhouse neo4j"
# A command may take a URL for a path, which leaves it one slash.
_URL = r"(?:\+\w{1,20})?://?(?P<user>[^\s:/@\"'`]{0,100}):(?P<password>[^\s/\"'`]{1,200})@(?P<host>[\w.${}\[\]-]+)[\w:/?=&.%-]*"
_URL_WITH_QUERY = r"://(?P<host>[\w.-]+)[^\s\"'`]{0,200}?[?&;]password=(?P<password>[^\s&;\"'`]{1,200})(?P<user>)"

# Between the lines of a key there may be quotes, escapes, indentation, comment marks and `+`.
_GAP = r"(?:\\+[nr]|[\s\"'`,#*>|\\]|//\s|\+\s|\b[bru](?=[\"']))"
_ARMOR_HEADER = r"[A-Z][\w-]{1,20}: [^\n\\\"]{1,100}"
_KEY = (
    r"(?:[A-Z0-9]{2,12} ){0,2}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}{{0,80}}+{_ARMOR_HEADER}){{0,4}}"
    rf"(?P<body>(?:{_GAP}{{0,80}}+[A-Za-z0-9+/=]{{16,}}+)++)"
    rf"(?:(?:{_GAP}{{0,80}}+[A-Za-z0-9+/=]++){{0,2}}{_GAP}{{0,80}}+-----END [A-Z0-9 ]{{1,40}}-----)?"
)

FORMATS = (
    *(
        Format(kind, mark, f"(?P<body>{rest})(?!{_ALNUM})", lead="https://?" if scheme else "")
        for kind, prefixes, rest in _TOKENS
        for scheme, _, mark in (prefix.rpartition("://") for prefix in prefixes.split())
    ),
    Format("Telegram bot token", ":AA", f"(?P<body>{_SAFE}{{33}})(?!{_ALNUM})", lead=r"\d{8,10}"),
    Format("JWT", "eyJ", rf"(?<![\w-]{{9}}){_SAFE}{{8,}}+\.(?P<claims>ey{_SAFE}++)\.(?P<body>{_SAFE}{{20,}})", "jwt"),
    Format("private key", "-----BEGIN ", _KEY, "key"),
    *(Format("database URL with a password", scheme, _URL, "url") for scheme in _DATABASES.split()),
    Format("database URL with a password", "jdbc:", r"\w{1,20}" + _URL_WITH_QUERY, "url"),
)
