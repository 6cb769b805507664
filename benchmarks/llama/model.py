"""A tiny Llama with random weights from a seed, as a GGUF file."""

from __future__ import annotations

from pathlib import Path

import gguf
import numpy as np

SEED = 1
LAYERS = 2
WIDTH = 256  # the smallest row that Q4_K can hold
# With less, llama.cpp puts a fused product's result over its own input, which is right only if all
# blocks run at the same time. The simulator's do not.
HIDDEN = 3 * WIDTH
HEADS = 4
VOCABULARY = 320


def write_model(path: Path, head: int, key_heads: int) -> None:
    """F16 weights, scaled so that every activation, and so every logit, has a variance near 1."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(key_heads)
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    _add_tokens(writer)

    random = np.random.default_rng(SEED)

    def matrix(name: str, rows: int, columns: int = WIDTH, scale: float = 1) -> None:
        weights = random.standard_normal((rows, columns)) * scale / columns**0.5
        writer.add_tensor(f"{name}.weight", weights.astype(np.float16))

    def norm(name: str) -> None:
        writer.add_tensor(f"{name}.weight", random.uniform(0.8, 1.2, WIDTH).astype(np.float32))

    matrix("token_embd", VOCABULARY, scale=WIDTH**0.5)
    for layer in range(LAYERS):
        for name in ("attn_norm", "ffn_norm"):
            norm(f"blk.{layer}.{name}")
        matrix(f"blk.{layer}.attn_q", HEADS * head)
        matrix(f"blk.{layer}.attn_output", WIDTH, HEADS * head)
        for name in ("ffn_gate", "ffn_up"):
            matrix(f"blk.{layer}.{name}", HIDDEN)
        matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)
        for name in ("attn_k", "attn_v"):
            matrix(f"blk.{layer}.{name}", key_heads * head)
    norm("output_norm")
    matrix("output", VOCABULARY)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokens(writer: gguf.GGUFWriter) -> None:
    """One for each byte, so that any text can be read."""
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    tokens |= {f"<{number}>": kinds.NORMAL for number in range(len(tokens), VOCABULARY)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * VOCABULARY)
