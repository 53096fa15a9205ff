"""What a check says of some runs: a finding, or that they passed."""

from dataclasses import dataclass, field

MOST_NAMES = 3
MOST_LISTED = 6


@dataclass
class Finding:
    headline: str
    detail: str
    is_problem: bool = True
    is_about_speed: bool = False  # and so no reason to doubt the answer
    names: list[str] = field(default_factory=list)  # the detail is about the first

    def whose(self) -> str:
        more = len(self.names) - MOST_NAMES
        names = "; ".join(self.names[:MOST_NAMES]) + (f"; and {more:,} more" if more > 0 else "")
        if len(self.names) < 2:
            return names
        return f"In {len(self.names):,} runs (details are of the first): {names}"

    def line(self) -> str:
        detail = " ".join(self.detail.split())
        return f"{self.headline}. {detail}" + (f" [{self.whose()}]" if self.names else "")


@dataclass
class Passed:
    claim: str
    evidence: str = ""


Outcome = Finding | Passed


def listed(texts: list[str]) -> str:
    more = len(texts) - MOST_LISTED
    return "; ".join(texts[:MOST_LISTED]) + (f"; and so for {more:,} more" if more > 0 else "")
