"""Runs in vLLM's environment, which has compressed-tensors: `python THIS PAIRS.json`.

For each name's [checkpoint, artifact], loads both in transformers, in float32, and writes how far
their logits are apart in place of the pair.
"""

import json
import sys
from pathlib import Path

import torch
import transformers

TOKENS = torch.arange(10, 490, 5)[None]  # more than any sliding window or original context


def logits_of(folder):
    config = transformers.AutoConfig.from_pretrained(folder)
    auto_class = transformers.AutoModelForCausalLM
    if config.architectures[0].endswith("ForSequenceClassification"):
        auto_class = transformers.AutoModelForSequenceClassification
    elif config.model_type == "mistral3":
        auto_class = transformers.AutoModelForImageTextToText
    model = auto_class.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    with torch.no_grad():
        return model(input_ids=TOKENS).logits


def main():
    file = Path(sys.argv[1])
    gaps = {}
    for name, folders in json.loads(file.read_text()).items():
        expected, found = map(logits_of, folders)
        gaps[name] = ((found - expected).norm() / expected.norm()).item()
    file.write_text(json.dumps(gaps))


if __name__ == "__main__":
    main()
