"""What can be chosen about a server. docs/serving.md explains each."""

from enum import StrEnum

from msgspec import Struct

LOOPBACK = "127.0.0.1"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Precision(StrEnum):
    AUTO = "auto"
    INT8 = "int8"
    INT16 = "int16"
    BFLOAT16 = "bfloat16"
    FLOAT16 = "float16"
    FLOAT32 = "float32"


class Attention(StrEnum):
    AUTO = "auto"
    FA2 = "fa2"
    FA3 = "fa3"
    FA4 = "fa4"
    SDPA = "sdpa"


class Limits(Struct, frozen=True):
    body_bytes: int = 16 << 20
    inputs: int = 2048
    queued_tokens: int = 1 << 20  # a full request of inputs of 512 tokens
    requests: int = 1024


class Settings(Struct, frozen=True):
    model: str
    revision: str | None = None
    name: str | None = None
    host: str = LOOPBACK
    port: int = 8080
    api_key: str | None = None
    max_length: int | None = None
    truncate: bool = True
    prompts: dict[str, str] = {}
    default_prompt: str | None = None
    limits: Limits = Limits()

    replicas: int | None = None
    remotes: list[str] = []
    threads: int | None = None
    batch_tokens: int | None = None
    device: Device = Device.AUTO
    precision: Precision = Precision.AUTO
    attention: Attention = Attention.AUTO
    graphs: bool = True
