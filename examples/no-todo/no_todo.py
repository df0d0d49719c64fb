"""no_todo: work is finished or reported, and not left in a comment."""

from collections.abc import Iterator

from handrail import BeforeCall, Finding, Guard, GuardSettings, Trial, Views


class Settings(GuardSettings):
    words: tuple[str, ...] = ("TODO",)


def check(event: BeforeCall, settings: Settings, views: Views) -> Iterator[Finding]:
    for change in event.call.changes:
        before, after = views.files.before_and_after(change)
        for word in settings.words:
            if after.count(word) > before.count(word):
                evidence = f"{views.project.display(change.path)} would gain a {word}"
                advice = "Do it now, or tell the user what is left."
                yield Finding("this write leaves work for later", (evidence,), advice, change.path)


def trials(settings: Settings, views: Views) -> Iterator[Trial]:
    for word in settings.words:
        yield Trial.write(f"a new {word}", "handrail_planted.py", f"# {word}: later\n")
        yield Trial.command(f"a {word} through the shell", f"cat >> handrail_planted.py <<'END'\n{word}\nEND")
    yield Trial.write("finished work", "handrail_planted.py", "total = 1\n", fires=False)


GUARD = Guard(
    name="no_todo",
    purpose="no write adds a TODO",
    events=(BeforeCall,),
    settings=Settings,
    check=check,
    trials=trials,
)
