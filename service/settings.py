"""Settings, read from `MLE_*` environment variables. docs/operations.md describes each."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEBIBYTE = 2**20


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _split_commas(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [item.strip() for item in value.split(",") if item.strip()]


def _check_postgres(url: SecretStr) -> SecretStr:
    if not re.match(r"postgres(ql)?(\+\w+)?://", url.get_secret_value()):
        raise ValueError("it should start with postgresql://")
    return url


_COMMA_SEPARATED = BeforeValidator(_split_commas)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MLE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    api_keys: Annotated[list[SecretStr], NoDecode, _COMMA_SEPARATED] = []
    allow_unauthenticated: bool = False
    cors_origins: Annotated[list[str], NoDecode, _COMMA_SEPARATED] = []
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_json_mb: int = Field(default=256, ge=1)
    max_file_mb: int = Field(default=1024, ge=1)
    body_budget_mb: int = Field(default=2048, ge=1)
    compute_processes: int = Field(default_factory=usable_cores, ge=1)
    compute_queue_limit: int = Field(default=128, ge=0)
    compute_memory_mb: int = Field(default=8192, ge=256)
    deadline_seconds: float = Field(default=120, gt=0)
    drain_seconds: int = Field(default=20, ge=0)

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local/share/mle-service")
    database_url: Annotated[SecretStr, AfterValidator(_check_postgres)] | None = None
    job_processes: int = Field(default_factory=usable_cores, ge=0)
    job_queue_limit: int = Field(default=100, ge=1)
    job_retention_days: float = Field(default=7, gt=0)
