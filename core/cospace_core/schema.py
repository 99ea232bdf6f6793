"""The bases of options and reports, which the API publishes as they are declared here."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Verdict = Literal["reliable", "ambiguous", "unreliable"]


class Options(BaseModel):
    """What a user may set. A misspelt field is refused, never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Report(BaseModel):
    """Part of a result, as JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Quality(Report):
    verdict: Verdict
    reasons: list[str] = Field(description="What the verdict rests on, in plain words.")
    advice: list[str] = Field(default=[], description="What to change for a better result.")
    evidence: dict[str, float] = Field(default={}, description="The measurements behind it.")
