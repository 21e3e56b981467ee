#!/bin/sh
# Runs the fuzz target once on each file of a seeded corpus, which is the same every time.
# It needs the Python environment that tests/run.sh installs.
set -eu
cd "$(dirname "$0")/../.."

# Selecting the whole workspace and its benchmarks gives the dependencies the features that they
# have in the tests. With `-p cltrace-fuzz` they would differ, and be built a second time.
cargo build --workspace --locked --bins --benches

corpus=target/fuzz-corpus
rm -rf $corpus
target/test-venv/bin/python tests/fuzz/make_corpus.py $corpus tests/traces/*.cltrace tests/front_end/*.cl

# libFuzzer names each file before it runs it, so the end of the log shows the one that failed.
if ! "${CARGO_TARGET_DIR:-target}/debug/reader" -timeout=60 $corpus/* >$corpus.log 2>&1; then
    tail -n 60 $corpus.log >&2
    exit 1
fi
count=$(grep -c '^Executed ' $corpus.log)
echo "The fuzz target passed on $count files."
