"""Search by meaning, with a quantised MiniLM on onnxruntime. Needs the `semantic` extra."""

import sqlite3
from functools import cache

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from changeover.memory.database import unspaced

# Stored vectors belong to this model, so a change needs a migration that deletes them.
MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MAX_TOKENS = 256
_PASSAGES_PER_CALL = 2000
_LEAST_SIMILARITY = 0.25
# Commands and their output get no vector, because people look for them by their exact words.
_UNEMBEDDED = "FROM passages WHERE role != 'command' AND id NOT IN (SELECT passage FROM vectors)"


class Embedder:
    def __init__(self) -> None:
        """Load the model, first downloading it into the Hugging Face cache if it is not there."""
        weights = hf_hub_download(MODEL, "onnx/model_quantized.onnx", revision=_REVISION)
        self._model = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=_REVISION))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

    def embed(self, text: str) -> NDArray[np.float32]:
        """Return the mean of the text's token vectors, at unit length."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._model.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def catch_up(self, database: sqlite3.Connection) -> int:
        """Embed the newest passages that have no vector, and return how many are still without one."""
        rows = database.execute(f"SELECT id, text {_UNEMBEDDED} ORDER BY id DESC LIMIT {_PASSAGES_PER_CALL}")
        vectors = [(id_, self.embed(unspaced(text)).astype("<f2").tobytes()) for id_, text in rows.fetchall()]
        with database:
            database.executemany("INSERT INTO vectors VALUES (?, ?)", vectors)
        return int(database.execute(f"SELECT count(*) {_UNEMBEDDED}").fetchone()[0])

    def nearest(self, database: sqlite3.Connection, query: str, count: int) -> list[int]:
        """Return the ids of up to `count` passages, the nearest in meaning first."""
        rows = database.execute("SELECT passage, vector FROM vectors").fetchall()
        if not rows:
            return []
        vectors = np.frombuffer(b"".join(vector for _, vector in rows), "<f2").reshape(len(rows), -1)
        similarity = vectors @ self.embed(query)
        return [
            rows[row][0] for row in np.argsort(-similarity)[:count] if similarity[row] >= _LEAST_SIMILARITY
        ]


@cache
def embedder() -> Embedder:
    """Load the model. It is cached because the MCP server answers many queries."""
    return Embedder()
