"""What share of a whole model's calls get a verdict on Paddle?

    python benchmarks/models.py [MODEL ...] [--out FOLDER] [--hidden 128]

Each model of `transformers` is built from its configuration, with two layers and its real
vocabulary. One step of training with AdamW is recorded, and replayed at the default settings. Every
call counts as often as it was made, and so does each one that was only listed, or left out.
The exit status is 1 if under 95% of the calls of a model's two passes got a verdict.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import torch

import opdiff
from opdiff.engine.files.resultfiles import read_results

# transformers would take the folder `kernels` beside this script for its optional package.
sys.path[:] = [each for each in sys.path if Path(each).resolve() != Path(__file__).resolve().parent]
import transformers as hf  # noqa: E402

BATCH, LENGTH, HEADS, LAYERS = 2, 16, 4, 2
TARGET = 0.95


def built(name: str, hidden: int) -> hf.PreTrainedModel:
    sizes = {"hidden_size": hidden, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    wide = sizes | {"intermediate_size": 4 * hidden}
    t5 = {"d_ff": 4 * hidden, "d_kv": hidden // HEADS, "decoder_start_token_id": 0}
    return {
        "llama": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**wide, num_key_value_heads=2)),
        "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(**sizes)),
        "bert": lambda: hf.BertForMaskedLM(hf.BertConfig(**wide)),
        "t5": lambda: hf.T5ForConditionalGeneration(
            hf.T5Config(d_model=hidden, num_layers=LAYERS, num_heads=HEADS, **t5)
        ),
        "vit": lambda: hf.ViTForImageClassification(hf.ViTConfig(**wide, num_labels=1000)),
    }[name]()


def record(name: str, hidden: int, passes: Path, step: Path) -> None:
    torch.manual_seed(0)
    model = built(name, hidden).train()
    if name == "vit":
        batch = {"pixel_values": torch.randn(BATCH, 3, 224, 224), "labels": torch.arange(BATCH)}
    else:
        tokens = torch.randint(model.config.vocab_size, (BATCH, LENGTH))
        # The last text is shorter than the others, so the model builds its masks.
        mask = torch.ones_like(tokens)
        mask[-1, -3:] = 0
        batch = {"input_ids": tokens, "attention_mask": mask, "labels": tokens}
    optimiser = torch.optim.AdamW(model.parameters())
    with opdiff.record(passes):
        model(**batch).loss.backward()
    with opdiff.record(step):
        optimiser.step()


def replayed(file: Path) -> tuple[Counter[str], Counter[str]]:
    """Count a recording's calls by their verdict, and those without one by the reason."""
    folder = file.with_suffix("")
    replay = ["replay", str(file), "--backend", "paddle", "--out", str(folder)]
    subprocess.run([sys.executable, "-m", "opdiff", *replay], stdout=subprocess.DEVNULL)
    results = read_results(folder / "results.json")
    statuses, reasons = Counter[str](), Counter(results.missing)
    for call in results.calls:
        result = call.backends["paddle"]
        if result.status in ("pass", "known", "fail"):
            statuses[result.status] += call.count
        else:
            reasons[f"{call.op}: {result.note}"] += call.count
    for part in results.left_out:
        reasons[part.reason] += part.count
    return statuses, reasons


def show(title: str, statuses: Counter[str], reasons: Counter[str]) -> float:
    made = statuses.total() + reasons.total()
    share = statuses.total() / made
    print(f"{title}: {share:.1%} of {made:,} calls got a verdict: {dict(statuses)}", flush=True)
    for reason, count in reasons.most_common():
        print(f"  {count:4} {reason}")
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["llama", "gpt2", "bert", "t5", "vit"])
    parser.add_argument("--out", type=Path, help="a folder in which to keep the reports")
    parser.add_argument("--hidden", type=int, default=128, help="the width of the models")
    options, shares = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.models:
            folder = options.out or Path(scratch)
            files = folder / f"{name}.jsonl", folder / f"{name}-step.jsonl"
            record(name, options.hidden, *files)
            statuses, reasons = replayed(files[0])
            shares.append(show(f"{name}, forward and backward", statuses, reasons))
            more, more_reasons = replayed(files[1])
            show(f"{name}, with AdamW's step", statuses + more, reasons + more_reasons)
    sys.exit(min(shares) < TARGET)


if __name__ == "__main__":
    main()
