"""Generated text as sparse matrices, for the races that need more of it than can be shipped."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def term_counts(documents: int = 100_000, terms: int = 50_000, topics: int = 20) -> Any:
    """Zipf's law, in documents of log-normal length. Half of a document's words follow its topic's ranking."""
    random = np.random.default_rng(0)
    lengths = random.lognormal(4.6, 0.6, documents).astype(int) + 1
    rows = np.repeat(np.arange(documents, dtype=np.int32), lengths)
    ranks = (terms ** random.random(rows.size)).astype(np.int32) - 1
    rankings = np.array([random.permutation(terms) for _ in range(topics + 1)], dtype=np.int32)
    topic = random.integers(1, topics + 1, documents)[rows] * (random.random(rows.size) < 0.5)
    return sp.csr_array((np.ones(rows.size), (rows, rankings[topic, ranks])), shape=(documents, terms))


def trigram_counts(names: int = 500_000, words: int = 100_000) -> Any:
    """Of names of three words each, which follow Zipf's law. Letters come about as often as in English."""
    random = np.random.default_rng(0)
    letters, longest = 27, 9
    frequency = 0.87 ** np.arange(letters - 1)
    spelling = random.choice(np.arange(1, letters, dtype=np.int32), (words, longest + 2), p=frequency / frequency.sum())
    spelling[:, 0] = 0
    spelling[np.arange(longest + 2) > random.integers(4, longest + 1, (words, 1))] = 0
    word, place = np.nonzero(spelling[:, 1:-1])
    trigram = (spelling[word, place] * letters + spelling[word, place + 1]) * letters + spelling[word, place + 2]
    in_words = sp.csr_array((np.ones(word.size), (word.astype(np.int32), trigram)), shape=(words, letters**3))
    chosen = (10 * (words / 10) ** random.random(3 * names)).astype(np.int32) - 10
    rows = np.repeat(np.arange(names, dtype=np.int32), 3)
    counts = sp.csr_array((np.ones(rows.size), (rows, chosen)), shape=(names, words)) @ in_words
    counts.sort_indices()
    return counts


def tf_idf(counts: Any) -> Any:
    """With rows of length one, so that products are cosines."""
    weights = counts.copy()
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    weights.data *= (np.log((1 + counts.shape[0]) / (1 + documents)) + 1)[counts.indices]
    weights.data /= np.repeat(np.sqrt((weights**2).sum(axis=1)), np.diff(counts.indptr))
    return weights
