# Judges the frameworks in shards, merges them, and compares the result with the last green run
# on main. To use it in another project, change the two install steps.
name: conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  actions: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install -c constraints.txt ".[torch,paddle]"
      - name: Judge
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # Status 1 is a finding, which the merged report shows and fails on.
        run: opdiff run --backend torch,paddle --shard "$SHARD" --out part || test $? -eq 1
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: opdiff-shard-${{ matrix.shard }}
          path: part/results.json
          overwrite: true

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: pip install .
      - uses: actions/download-artifact@v4
        with:
          pattern: opdiff-shard-*
          path: shards
      - name: Merge
        run: opdiff report shards --strict
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('opdiff-report/summary.md') != '' }}
        run: cat opdiff-report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Compare with main
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          last=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch main --event push \
            --status success --limit 1 --json databaseId --jq '.[0].databaseId // empty')
          if [ -z "$last" ] || ! gh run download "$last" --name opdiff-report --dir baseline; then
            echo "Not compared: main has no report yet." >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          opdiff compare baseline opdiff-report || status=$?
          if [ -f opdiff-report/compare.md ]; then
            cat opdiff-report/compare.md >> "$GITHUB_STEP_SUMMARY"
          fi
          exit "${status:-0}"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: opdiff-report
          path: opdiff-report
          overwrite: true
