#!/bin/sh
# Installs what building and tracing need, and any further Debian packages that are named.
set -eu

if ! command -v cargo >/dev/null; then
    echo "cltrace is built with Rust 1.94 or later, and cargo is not on the PATH" >&2
    exit 1
fi

missing=
for package in gcc libc6-dev opencl-headers ocl-icd-opencl-dev pocl-opencl-icd "$@"; do
    if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Going on, in the hope that you have the likes of:$missing" >&2
    exit 0
fi
echo "Installing:$missing" >&2
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086 # The list is meant to be split.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
