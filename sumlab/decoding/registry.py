"""The decoding strategies by name."""

from typing import Any

from sumlab.base.plugins import resolve_plugin
from sumlab.config.decoding import DecodingConfig
from sumlab.decoding.beam import BeamSearch
from sumlab.decoding.sampling import Sampling
from sumlab.decoding.state import SearchStrategy, SpecialTokens

STRATEGIES = {"beam": BeamSearch, "sampling": Sampling}


def create_strategy(decoding: DecodingConfig, special_tokens: SpecialTokens) -> SearchStrategy[Any]:
    name = decoding.strategy or ("sampling" if decoding.do_sample else "beam")
    return resolve_plugin(name, STRATEGIES)(decoding, special_tokens)
