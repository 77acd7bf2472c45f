"""Converts ibm-granite/granite-4.0-350m for llama.cpp, without changing a weight.

    pip install gguf numpy
    python granite.py FOLDER granite.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

folder, target = Path(sys.argv[1]), sys.argv[2]
config = json.loads((folder / "config.json").read_text())
assert set(config["layer_types"]) == {"attention"} and config["tie_word_embeddings"], "only the dense model is supported"
heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

out = gguf.GGUFWriter(target, "granite")
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_block_count(config["num_hidden_layers"])
out.add_feed_forward_length(config["shared_intermediate_size"])
out.add_head_count(heads)
out.add_head_count_kv(kv_heads)
out.add_rope_freq_base(config["rope_theta"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_attention_scale(config["attention_multiplier"])
out.add_embedding_scale(config["embedding_multiplier"])
out.add_residual_scale(config["residual_multiplier"])
out.add_logit_scale(config["logits_scaling"])

tokenizer = json.loads((folder / "tokenizer.json").read_text())
tokens = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
for t in tokenizer["added_tokens"]:
    tokens[t["id"]] = t["content"], gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED
texts, kinds = zip(*(tokens[i] for i in range(config["vocab_size"])))
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("dbrx")
out.add_token_list(list(texts))
out.add_token_types([int(kind) for kind in kinds])
out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)
out.add_chat_template((folder / "chat_template.jinja").read_text())

data = (folder / "model.safetensors").read_bytes()
start = 8 + int.from_bytes(data[:8], "little")
index = json.loads(data[8:start])


def read(name):
    """Returns the bits of a bfloat16 tensor."""
    entry = index[f"model.{name}.weight"]
    first, last = entry["data_offsets"]
    return np.frombuffer(data[start + first : start + last], np.uint16).reshape(entry["shape"])


def write(name, bits):
    if bits.ndim == 1:
        out.add_tensor(name + ".weight", (bits.astype(np.uint32) << 16).view(np.float32))
    else:
        out.add_tensor(name + ".weight", np.ascontiguousarray(bits), raw_dtype=gguf.GGMLQuantizationType.BF16)


def paired(bits, count):
    """llama.cpp rotates neighbouring rows of a head, where the source rotates its two halves."""
    return bits.reshape(count, 2, -1, bits.shape[1]).swapaxes(1, 2).reshape(bits.shape)


write("token_embd", read("embed_tokens"))
write("output_norm", read("norm"))
for i in range(config["num_hidden_layers"]):
    layer, block = f"layers.{i}.", f"blk.{i}."
    gate, up = np.split(read(layer + "shared_mlp.input_linear"), 2)
    write(block + "attn_norm", read(layer + "input_layernorm"))
    write(block + "attn_q", paired(read(layer + "self_attn.q_proj"), heads))
    write(block + "attn_k", paired(read(layer + "self_attn.k_proj"), kv_heads))
    write(block + "attn_v", read(layer + "self_attn.v_proj"))
    write(block + "attn_output", read(layer + "self_attn.o_proj"))
    write(block + "ffn_norm", read(layer + "post_attention_layernorm"))
    write(block + "ffn_gate", gate)
    write(block + "ffn_up", up)
    write(block + "ffn_down", read(layer + "shared_mlp.output_linear"))

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
