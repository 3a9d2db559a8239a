"""Rank tools by how well their words fit a query."""

import math
import re
from collections.abc import Mapping


def best_matches(query: str, texts: Mapping[str, str], limit: int) -> list[str]:
    """Names from `texts`. A word counts for more the fewer tools have it, and double in a name."""
    words = {name: (_words(name), _words(text)) for name, text in texts.items()}
    scores = {name: 1000.0 * (name in query.replace(",", " ").split()) for name in texts}
    for word in _words(query):
        having = [name for name, (own, others) in words.items() if word in own or word in others]
        for name in having:
            scores[name] += math.log(1 + len(texts) / len(having)) * (1 + (word in words[name][0]))
    return sorted(filter(scores.get, scores), key=lambda name: -scores[name])[:limit]


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced)}
