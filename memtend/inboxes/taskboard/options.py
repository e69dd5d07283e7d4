"""The `[inbox]` table for a Taskboard. What the board would refuse on every task is refused here, once."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator


def _within(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if not 0 < len(text.strip().encode()) <= limit:
            raise ValueError(f"must be 1 to {limit} bytes long")
        return text.strip()

    return AfterValidator(check)


def _person(name: str) -> str:
    if len(name.split()) > 1 or name.startswith(("agent:", "cloudflare_access:service_token:")):
        raise ValueError("must be a person's principal id, with no spaces")
    return name


class TaskboardOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    token_env: str = "TASKBOARD_TOKEN"
    project: Annotated[str, _within(120)] | None = None
    section: Annotated[str, _within(80)] | None = None
    priority: Literal["low", "normal", "high", "urgent"] = "low"
    answerers: list[Annotated[str, _within(200), AfterValidator(_person)]] = Field([], max_length=20)
    session_key: Annotated[str, _within(200)] | None = None

    @field_validator("url")
    @classmethod
    def _endpoint(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        return parts._replace(path=parts.path.rstrip("/").removesuffix("/mcp") + "/mcp").geturl()
