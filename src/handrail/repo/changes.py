"""A planned change to one file. Commands plan everything first, so that an error or a dry run changes nothing."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail.repo.files import write_atomically


@dataclass(frozen=True)
class Change:
    path: Path
    text: str | None  # None removes the file
    notes: tuple[str, ...] = ()
    private: bool = False  # handrail's own bookkeeping
    executable: bool = False
    folders: int = 1  # how many above a removed file go with it, if they are empty
    moved_from: Path | None = None  # stands in for `text`

    def apply(self) -> None:
        if self.moved_from:
            self.moved_from.replace(self.path)
        elif self.text is None:
            self.path.unlink(missing_ok=True)
            with suppress(OSError):
                for folder in self.path.parents[: self.folders]:
                    folder.rmdir()
        else:
            self.path.parent.mkdir(0o700 if self.private else 0o777, parents=True, exist_ok=True)
            write_atomically(str(self.path), self.text)
            if self.executable:
                self.path.chmod(0o755)
