"""The blocking client and the asyncio one."""

from typing import Any, Self

import httpx

from service.client.calls import Calls

CONNECT_SECONDS = 10


class _Connected(Calls):
    _connect: Any

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float | None = 150,  # past the service's own deadline, which explains itself
        retries: int = 4,
    ) -> None:
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):  # httpx's own error would quote the key
            raise ValueError("The API key should be printable ASCII.")
        if not url.startswith(("http://", "https://")):
            raise ValueError("The URL should start with http:// or https://.")
        self._retries = retries
        self._http = self._connect(
            base_url=url,
            headers={"authorization": f"Bearer {key}"} if key else None,
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
        )


class Client(_Connected):
    """Keeps its connections open until it is closed. Threads may share it."""

    _connect = httpx.Client
    _http: httpx.Client

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connected):
    """The same calls as `Client`, to be awaited."""

    _connect = httpx.AsyncClient
    _http: httpx.AsyncClient

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
