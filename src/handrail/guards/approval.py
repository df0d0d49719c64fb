"""approval: whoever is asked for a go-ahead hears first what it commits them to."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.guards import Trial
from handrail.model.events import Event, Origin, Prompt
from handrail.model.record import Json
from handrail.model.verdicts import Finding
from handrail.text.approvals import concerns_approval

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.guards import Results
    from handrail.guards.world import World


def check(event: Event, settings: Json, world: World) -> Results:
    assert isinstance(event, Prompt)
    if concerns_approval(event.text):
        yield Finding(
            "this prompt concerns an approval. Before you ask for one or act on one, state",
            ("what will be done", "what happens if it is declined", "whether it is reversible", "the top risks"),
        )


def trials(settings: Json, world: World) -> Iterator[Trial]:
    yield Trial("a question about approval", True, (Prompt(Origin(), "Do you need my approval to run the migration?"),))
    yield Trial("an ordinary prompt", False, (Prompt(Origin(), "Add an approve button to the review page."),))
