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
show dump $demo/blur.cltrace --function 'clCreate*,clBuild*'
show summary $demo/blur.cltrace
show check $demo/blur.cltrace
show convert $demo/blur.cltrace -o $demo/blur.pftrace
show report $demo/blur.cltrace -o $demo/blur.html
echo "Open $demo/blur.html in a browser, or $demo/blur.pftrace in Perfetto."
