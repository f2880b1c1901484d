"""The results of a small run, kept as the sample of their format.

opdiff run grid_sample conv2d --dtype float32,float16 --check forward,gradient --examples 24, with
the ledger's entry for "same" padding left out.
"""

from pathlib import Path

from opdiff.engine.files.resultfiles import read_results

PATH = Path(__file__).parents[1] / "data/results-1.json"
RESULTS = read_results(PATH)
MARKUP = "</pre></noscript></script><img src=x onerror=alert(1)><script>alert(1)</script>]]>&\"'"
