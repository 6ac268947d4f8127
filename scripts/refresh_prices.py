"""Rewrites the gateway's price table from the installed genai-prices package.

Run it through `scripts/refresh-prices`, which installs the newest release first.

The table has one JSON object a line: a header, the catalogs, then the models in the order in
which they are matched. Prices are billionths of a dollar per million units.
"""

import datetime
import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from importlib import metadata
from pathlib import Path

from genai_prices import types
from genai_prices.data import providers

FOLDER = Path(__file__).resolve().parent.parent / "crates/tendle-gateway/prices"

# The package's name for a price: ours, and how many of its units make a million.
UNITS = {
    "input_mtok": ("input", 1),
    "output_mtok": ("output", 1),
    "cache_read_mtok": ("cache_read", 1),
    "cache_write_mtok": ("cache_write", 1),
    "cache_write_1h_mtok": ("long_cache_write", 1),
    "input_audio_mtok": ("audio_input", 1),
    "cache_audio_read_mtok": ("audio_cache_read", 1),
    "output_audio_mtok": ("audio_output", 1),
    "output_image_mtok": ("image_output", 1),
    "web_searches_kcount": ("web_search", 1000),
    "storage_searches_kcount": ("file_search", 1000),
    "requests_kcount": ("request", 1000),
}

Json = dict[str, object]
Constraint = types.StartDateConstraint | types.TimeOfDateConstraint | None


def clause(logic: types.MatchLogic) -> Json:
    match logic:
        case types.ClauseOr():
            return {"any": [clause(each) for each in logic.or_]}
        case types.ClauseAnd():
            return {"all": [clause(each) for each in logic.and_]}
        case types.ClauseRegex():
            # The gateway's regular expressions have no look-ahead.
            if negated := re.fullmatch(r"\^\(\?!(.*)\)", logic.regex):
                return {"not": {"regex": f"^{negated[1]}"}}
            return {"regex": logic.regex}
        case _:
            return {kind: text.lower() for kind, text in vars(logic).items()}


def steps(price: Decimal | types.TieredPrices, scale: int) -> list[list[int]]:
    """Pairs of the input size from which a price applies, and that price."""
    if isinstance(price, types.TieredPrices):
        pairs = [(0, price.base), *((tier.start + 1, tier.price) for tier in price.tiers)]
    else:
        pairs = [(0, price)]
    return [[start, math.ceil(dollars * scale * 10**9)] for start, dollars in pairs]


def second_of_day(time: datetime.time) -> int:
    moment = datetime.datetime.combine(datetime.date(1970, 1, 2), time, time.tzinfo or datetime.UTC)
    return int(moment.timestamp()) % 86_400


def sheet(prices: types.ModelPrice, constraint: Constraint) -> Json:
    rates = {
        UNITS[key][0]: steps(price, UNITS[key][1])
        for key, price in vars(prices).items()
        if key in UNITS and price is not None
    }
    if isinstance(constraint, types.StartDateConstraint):
        return {
            "rates": rates,
            "from_day": (constraint.start_date - datetime.date(1970, 1, 1)).days,
        }
    if isinstance(constraint, types.TimeOfDateConstraint):
        hours = [second_of_day(constraint.start_time), second_of_day(constraint.end_time)]
        return {"rates": rates, "seconds": hours}
    return {"rates": rates}


def variants(model: types.ModelInfo) -> Iterator[Json]:
    for variant in model.price_variants or []:
        match list(variant.when.items()):
            case [("service_tier" | "speed", tier)]:
                yield {"tier": tier, **sheet(variant.prices, variant.constraint)}


def model_line(provider: types.Provider, model: types.ModelInfo) -> Json:
    prices = model.prices
    dated = prices if isinstance(prices, list) else [types.ConditionalPrice(prices=prices)]
    by_token = all(each.prices.input_mtok is not None for each in dated)
    # An empty price is also how the package lists a model whose price it does not know.
    free = model.id.endswith(":free")
    return {
        "in": provider.id,
        "id": model.id,
        "match": clause(model.match),
        "context": model.context_window,
        "sheets": [sheet(each.prices, each.constraint) for each in dated if by_token or free],
        "variants": list(variants(model)),
    }


def catalog_line(provider: types.Provider) -> Json:
    # The first catalog that matches wins, which does the job of this look-ahead.
    pattern = re.sub(r"\(\?!claude.*?\$\)\)", "", provider.api_pattern)
    fallbacks = provider.fallback_model_providers or []
    return {"catalog": provider.id, "url": f"^(?:{pattern})", "fallbacks": fallbacks}


def main() -> None:
    package = metadata.distribution("genai-prices")
    lines: list[Json] = [{"source": package.name, "version": package.version}]
    lines += map(catalog_line, providers)
    lines += (model_line(provider, model) for provider in providers for model in provider.models)
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (FOLDER / "table.jsonl").write_text(text, encoding="utf-8")
    licence = next(file for file in package.files or [] if file.name == "LICENSE")
    (FOLDER / "LICENSE").write_text(licence.read_text(encoding="utf-8"), encoding="utf-8")
    print(f"wrote {len(lines) - len(providers) - 1} models from genai-prices {package.version}")


if __name__ == "__main__":
    main()
