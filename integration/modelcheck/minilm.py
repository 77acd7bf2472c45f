"""Serves all-MiniLM-L6-v2 as an embeddings endpoint in OpenAI's format, on one thread, for measurements.

    pip install huggingface_hub numpy onnxruntime "tokenizers>=1"
    hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir FOLDER
    python minilm.py FOLDER 8081
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

PADDING = 0

folder, port = Path(sys.argv[1]), int(sys.argv[2])
tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = onnxruntime.InferenceSession(str(folder / "onnx" / "model.onnx"), options)


def embed(text):
    """Returns the mean of the tokens' vectors."""
    ids = np.array([[i for i in tokenizer.encode(text).ids if i != PADDING]], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return model.run(None, inputs)[0][0].mean(axis=0).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": i, "embedding": embed(text)} for i, text in enumerate(texts)]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


HTTPServer(("127.0.0.1", port), Handler).serve_forever()
