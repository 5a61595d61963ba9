"""Where a hosted model is, and which key may be sent there.

A file of parameters can name any host, so a key goes only to the host that it was set for. No
message here repeats a faulty URL, because the fault may be a password.
"""

import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from nblib import cache
from nblib.errors import NblibError

_EXAMPLE = "http://localhost:11434/v1 or https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    """A model behind an OpenAI-compatible API. It holds no key, and making one contacts nobody.

    Attributes:
        name: The model's name on the server.
        url: The API's base, which usually ends in ``/v1``.
    """

    name: str
    url: str

    def __post_init__(self) -> None:
        if any(mark in self.url for mark in "@?#"):
            raise NblibError(
                "An endpoint's URL must hold no user name, password or query, since it is shown "
                "and saved. Give the bare URL, and put the key in the environment."
            )
        try:
            parts = urlsplit(self.url.strip())
            is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_url = False
        if not is_url or not re.fullmatch(r"[!-~]+", self.url.strip()):
            raise NblibError(f"An endpoint's URL looks like {_EXAMPLE}.")
        if not self.name.strip():
            raise NblibError(
                "Give the name that the server knows the model by, as well as its URL."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        object.__setattr__(self, "url", f"{parts.scheme}://{parts.netloc.lower()}{path}")

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        """Read ``NAME@URL``. The name may hold an ``@`` of its own."""
        if not (match := re.fullmatch(r"(.*?)@(https?://.*)", text.strip(), re.I)):
            raise NblibError(f"Name a hosted model as NAME@URL, with a URL like {_EXAMPLE}.")
        return cls(*match.groups())

    def __str__(self) -> str:
        return f"{self.name} at {self.url}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def takes_openai_key(self) -> bool:
        """Whether this is OpenAI, this machine, or the server that OPENAI_BASE_URL names."""
        is_openai = self.url.startswith("https:") and f".{self.host}".endswith(".api.openai.com")
        paired = os.environ.get("OPENAI_BASE_URL", "").strip().lower()
        origin = "/".join(self.url.split("/")[:3])
        address = _ip_address(self.host)
        is_here = address.is_loopback if address else self.host == "localhost"
        return is_openai or is_here or f"{paired}/".startswith(f"{origin}/")

    @property
    def key_variable(self) -> str:
        """The environment variable that this endpoint's key is read from."""
        # A hyphen and a dot are spelt differently, or a look-alike host would get the key.
        own = "NBLIB_KEY_" + re.sub("[.:]", "_", self.host.upper().replace("-", "__"))
        return "OPENAI_API_KEY" if self.takes_openai_key and not os.environ.get(own) else own

    def key(self) -> str:
        """The key, or nothing if none is set."""
        key = os.environ.get(self.key_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise NblibError(
                f"{self.key_variable} holds a space or an odd character. Set it again."
            )
        if key and self.url.startswith("http:") and not (self.takes_openai_key or self._is_private):
            raise NblibError(f"{self.key_variable} would travel unencrypted. Use an https URL.")
        return key

    def forget(self) -> None:
        """Ask afresh from now on, as when the server has another model under the same name."""
        cache.write_json("endpoints", [self.name, self.url], self.cache_key()[-1] + 1)

    def cache_key(self) -> list:
        """The name, the URL, and how many times the replies have been forgotten."""
        return [self.name, self.url, cache.read_json("endpoints", [self.name, self.url]) or 0]

    @property
    def _is_private(self) -> bool:
        if address := _ip_address(self.host):
            return not address.is_global
        return "." not in self.host or self.host.endswith((".local", ".internal", ".lan"))


def is_hosted(name: str) -> bool:
    """Whether a model's name is meant as ``NAME@URL``. No Hugging Face id has an ``@``."""
    return ("@" in name or "://" in name) and not Path(name).expanduser().is_dir()


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
