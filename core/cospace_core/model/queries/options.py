"""What a user may set when asking a model."""

from typing import Annotated, Literal

from pydantic import Field

from cospace_core.schema import Options

ViewName = Annotated[str, Field(max_length=64, examples=["source"])]
Count = Annotated[int, Field(ge=1, le=1000, strict=True)]


class TransformOptions(Options):
    view: ViewName = Field(description="The view that the rows belong to.")
    to: ViewName | None = Field(None, description="Answer in this view's own coordinates.")


class MatchOptions(Options):
    view: ViewName = Field(description="The view that the queries belong to.")
    to: ViewName = Field(description="The view to search.")
    k: Count = Field(10, description="Matches for each query; all rows, if there are fewer.")


class ClassifyOptions(Options):
    view: ViewName = Field(description="The view that the rows to label belong to.")
    train_on: list[ViewName] = Field(
        min_length=1, description="Views with labels. An object's views are averaged."
    )
    method: Literal["auto", "knn"] = Field(
        "auto", description="`auto` picks by cross-validation; `knn` is a plain majority vote."
    )
    k: Count | None = Field(None, description="Neighbours that vote, 5 if absent. Implies `knn`.")
    leave_one_out: bool = Field(
        False, strict=True, description="A fitted row's own object has no vote. Implies `knn`."
    )

    @property
    def votes(self) -> bool:
        return self.method == "knn" or self.k is not None or self.leave_one_out


class EvaluateOptions(Options):
    view: ViewName = Field(description="The view that the queries belong to.")
    to: ViewName = Field(description="The view that holds their partners, or the known labels.")
    k: list[Count] = Field([1, 5, 10], min_length=1, max_length=20, description="Where to cut.")
