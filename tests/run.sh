#!/bin/sh
# Installs what is missing and runs all tests. Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")/.."

scripts/install-packages.sh g++ clinfo clpeak ffmpeg ltrace python3-pyopencl python3-venv sqlite3 \
    opencl-clhpp-headers time oclgrind gdb openssh-server openssh-client openmpi-bin git man-db \
    clang-19 rocm-device-libs intel-opencl-icd make python3-dev firefox-esr hashcat darktable

# Real programs and independent readers that only PyPI has.
venv=target/test-venv
if ! cmp -s tests/requirements.txt $venv/requirements.txt; then
    /usr/bin/python3 -m venv --clear $venv
    $venv/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt $venv/
fi

# The browser for the report's page, and what drives it.
command -v npm >/dev/null || scripts/install-packages.sh nodejs npm
command -v chromium >/dev/null || scripts/install-packages.sh chromium
if ! cmp -s package-lock.json node_modules/package-lock.json; then
    npm ci --silent --no-audit --no-fund
    cp package-lock.json node_modules/
fi

cargo test --locked --no-fail-fast "$@"
