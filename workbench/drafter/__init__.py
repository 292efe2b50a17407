"""Prompt-lookup drafting: guess the next tokens from n-gram counts, for speculative decoding."""

from workbench.drafter.drafter import Drafter
from workbench.drafter.static import StaticCache

__all__ = ["Drafter", "StaticCache"]
