"""The base of every config model."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from bridgezone.errors import suggestion

Fraction = Annotated[float, Field(ge=0, le=1)]


def name_or_code(*names: str) -> AfterValidator:
    """For a key that takes one of our `names`, or the user's `module:name` or `file.py:name`."""

    def check(value: str) -> str:
        if value not in names and ":" not in value:
            raise ValueError(f"there is no {value!r}. {suggestion(value.lower(), names)}")
        return value

    return AfterValidator(check)


class Settings(BaseModel):
    """Immutable, and strict about names. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def unused(self) -> dict[str, str]:
        """Dotted keys that have no effect, each with the key whose value makes it so.

        Both are relative to this model. The loader refuses such a key when the user wrote it, and
        drops it when it was inherited.
        """
        return {}
