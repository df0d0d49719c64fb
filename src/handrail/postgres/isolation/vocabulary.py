"""What names say about data. A query shows who can read a row, but only names show whether that is meant."""

import re

from handrail.postgres.people import name_parts


class Words:
    """It matches a name that has one of these words, or its plural."""

    def __init__(self, listed: str) -> None:
        self._words = set(listed.split())

    def __call__(self, name: str) -> bool:
        parts = name_parts(name)
        singulars = (
            each for part in parts for each in (part, part[:-1], part[:-2], f"{part[:-3]}y") if part[-1] == "s"
        )
        return not self._words.isdisjoint((*parts, *singulars))


_SECRET = "secret password passwd token credential apikey otp"
_is_secret = Words(_SECRET)
is_contact = Words("email phone mobile")
is_address = Words("url host")
is_value = Words("value val content data key")
_is_personal = Words(
    f"{_SECRET} email phone mobile ssn iban salary birth birthday birthdate dob passport diagnosis stripe billing"
    " balance ip cpf"
)
_is_about = Words("is has show count enabled verified confirmed at notifications public contact business support total")
is_private_table = Words(
    "private enquiry inquiry subscriber waitlist"
    " diary journal message conversation chat dm inbox order invoice payment transaction subscription wallet note todo"
    " task document file upload notification setting preference address booking appointment reservation patient record"
    " payslip salary expense budget receipt ticket lead customer contact client session log secret token key credential"
    " cart application submission report invitation invite draft prescription statement contract payout billing"
)
is_public_table = Words(
    "profile post article blog comment review rating reply thread topic product listing category tag like reaction vote"
    " follow follower event recipe course lesson job badge achievement leaderboard score poll question answer story"
    " video photo image avatar logo public page faq announcement package place venue restaurant store shop seller"
    " author artist track game asset banner thumbnail cover"
)
says_it_is_public = Words("public publicly publica publico everyone anyone anybody everybody world directory")
_OPTING_IN = (
    "public published publish visible visibility listed shared sharing share private privacy hidden opt opted optin"
    " discoverable searchable show consent directory"
)
is_opting_in = Words(_OPTING_IN)
is_about_visibility = Words(f"{_OPTING_IN} draft status state approved active open live featured enabled verified")
is_invitation = Words("invitation invite")
is_about_removal = Words("deleted archived removed trashed expires expired")
is_for_display = Words(
    "name nick nickname username handle avatar slug bio picture photo image logo initials created updated score points"
    " rank level count"
)
is_tenant = Words(
    "org organization organisation team tenant workspace company account business household clinic school"
)
is_request = Words("request application invitation invite report flag follow follower block waitlist enquiry inquiry")
is_right = Words(
    "role admin administrator staff moderator superuser super permission privilege plan tier premium pro vip paid"
    " verified approved level access type kind status subscription manager owner banned suspended clearance group"
    " credit scope"
)
entitles = Words(
    "role admin administrator staff moderator superuser permission privilege grant access acl share collaborator"
    " subscription entitlement purchase licence license"
)
is_proof_of_access = Words("token code secret hash key password pin nonce signature invite invitation link")
is_counter = Words("count views likes clicks hits downloads plays votes updated modified viewed seen accessed")


def is_private_column(name: str) -> bool:
    return (_is_personal(name) or is_secret(name)) and not _is_about(name)


def is_a_switch(name: str) -> bool:
    """For the whole row, as `is_public` is and `public_email` is not."""
    return [part for part in name_parts(name) if part != "is"] in (
        ["public"],
        ["private"],
        ["published"],
        ["visibility"],
    )


def is_secret(name: str) -> bool:
    key = r"(?i)(?:api|private|access|service|secret|signing|mail|license|stripe|openai)_?(?:role_?)?key"
    return _is_secret(name) or bool(re.search(key, name))
