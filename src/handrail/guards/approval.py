"""approval: whoever is asked for a go-ahead hears first what it commits them to."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.model.events import Origin, Prompt
from handrail.model.guard import Guard, Results, Trial
from handrail.model.settings import GuardSettings, Switch
from handrail.model.verdicts import Finding
from handrail.model.views import Views
from handrail.text.approvals import concerns_approval


class Settings(GuardSettings):
    mode: Switch = "on"


def check(event: Prompt, settings: Settings, views: Views) -> Results:
    if concerns_approval(event.text):
        yield Finding(
            "this prompt concerns an approval. Before you ask for one or act on one, state",
            ("what will be done", "what happens if it is declined", "whether it is reversible", "the top risks"),
        )


def trials(settings: Settings, views: Views) -> Iterator[Trial]:
    yield Trial("a question about approval", True, (Prompt(Origin(), "Do you need my approval to run the migration?"),))
    yield Trial("an ordinary prompt", False, (Prompt(Origin(), "Add an approve button to the review page."),))


GUARD = Guard(
    name="approval",
    purpose='state the stakes before asking for a go-ahead ("on" or "off")',
    events=(Prompt,),
    settings=Settings,
    check=check,
    trials=trials,
)
