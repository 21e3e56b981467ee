#!/bin/sh
# Tests the lines of every CPython that cltrace knows, and of one that it does not. It needs
# micromamba, and installs the interpreters from conda-forge.
set -eu
cd "$(dirname "$0")/.."

install() {
    [ -x "target/pythons/$1/bin/python" ] ||
        micromamba create --quiet --yes --prefix "$PWD/target/pythons/$1" --channel conda-forge "$2"
}
for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do install $version python=$version; done
install free python-freethreading

cargo test --locked --test e2e -- --ignored python::
