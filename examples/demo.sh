#!/bin/sh
# Installs what is missing, builds cltrace, traces an example and shows the result.
set -eu
cd "$(dirname "$0")/.."

scripts/install-packages.sh
cargo build --release --locked
cltrace=${CARGO_TARGET_DIR:-target}/release/cltrace
demo=target/demo
mkdir -p $demo
cc -O2 -g examples/blur.c -o $demo/blur -lOpenCL

show() {
    printf '\n$ cltrace %s\n' "$*"
    "$cltrace" "$@"
}
show run -o $demo/blur.cltrace -- $demo/blur
show explain $demo/blur.cltrace
show profile -o $demo/profile.cltrace -- $demo/blur
# It exits with 1 because it finds the overrun.
show sanitize -o $demo/overrun.cltrace -- $demo/blur overrun || [ $? -eq 1 ]
show report $demo/blur.cltrace -o $demo/blur.html
echo "Open $demo/blur.html in a browser."
