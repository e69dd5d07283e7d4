"""The store's table in memtend.toml."""

from pydantic import BaseModel, ConfigDict, Field


class WayminderOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    token_env: str = "WAYMINDER_TOKEN"
    # Wayminder keeps 256 bytes of it, and a restored memory's has an id added.
    source: str = Field("memtend", min_length=1, max_length=200)
    # Wayminder's own defaults, which no tool reports.
    requests_per_minute: float = Field(120, gt=0, allow_inf_nan=False)
    burst: int = Field(30, ge=1)
    max_bytes: int = Field(16_384, ge=1)
    tool_prefix: str = ""
