#!/bin/sh
# Builds a .deb and a tarball, each with the binary, the library, the header, the man pages, the
# shell completions and the manual, and a wheel with the binary and the Python module.
#
#     scripts/package.sh [DIRECTORY [BINARY]]
#
# They go into DIRECTORY, or target/packages. With BINARY it packs that and builds nothing.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
output=${1:-$target/packages}
binary=${2:-$target/release/cltrace}

for tool in cargo dpkg-deb objdump python3; do
    if ! command -v $tool >/dev/null; then
        echo "package.sh needs $tool, which is not on the PATH" >&2
        exit 1
    fi
done
tools=$target/package-venv
if ! cmp -s "$root/scripts/requirements.txt" "$tools/requirements.txt"; then
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check -r "$root/scripts/requirements.txt"
    cp "$root/scripts/requirements.txt" "$tools/"
fi
[ $# -ge 2 ] || cargo build --release --locked --manifest-path "$root/Cargo.toml"

umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
version=$("$binary" --version | cut -d ' ' -f 2)
name=cltrace-$version-x86_64-linux
prefix=$stage/$name
share=$prefix/share
doc=$share/doc/cltrace

install -D "$binary" "$prefix/bin/cltrace"
library=$(XDG_CACHE_HOME=$stage "$binary" lib-path)
install -D -m 644 "$library" "$prefix/lib/libcltrace.so"
install -D -m 644 "$root/include/cltrace.h" "$prefix/include/cltrace.h"
install -D -m 644 -t "$doc" "$root/README.md"
install -D -m 644 -t "$doc/docs" "$root"/docs/*
"$binary" man -o "$share/man/man1"
gzip -9n "$share"/man/man1/*
mkdir -p "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
"$binary" completions bash >"$share/bash-completion/completions/cltrace"
"$binary" completions zsh >"$share/zsh/site-functions/_cltrace"
"$binary" completions fish >"$share/fish/vendor_completions.d/cltrace.fish"

crates=$(cargo tree --locked --manifest-path "$root/Cargo.toml" --edges normal,no-proc-macro \
    --prefix none --no-dedupe --format '{p}: {l}')
{
    cat "$root/LICENSE"
    printf '\nThe binary and the library contain these crates, each under its own licence:\n\n'
    echo "$crates" | grep -v -e '^cltrace' -e '^$' | sort -u
} >"$doc/copyright"

mkdir -p "$output"
tar -C "$stage" --owner=0 --group=0 --numeric-owner --sort=name -czf - "$name" >"$output/$name.tar.gz"

glibc=$(objdump -p "$prefix/bin/cltrace" "$prefix/lib/libcltrace.so" |
    sed -n 's/.* GLIBC_\(2\.[0-9]*\).*/\1/p' | sort -V | tail -n 1)

wheel=$stage/wheel
tag=py3-none-manylinux_$(echo "$glibc" | tr . _)_x86_64
install -D "$binary" "$wheel/cltrace-$version.data/scripts/cltrace"
install -D -m 644 -t "$wheel/cltrace" "$root"/python/cltrace/*.py "$root/python/cltrace/py.typed"
install -D -m 644 -t "$wheel/cltrace-$version.dist-info/licenses" "$doc/copyright"
cat >"$wheel/cltrace-$version.dist-info/METADATA" <<END
Metadata-Version: 2.1
Name: cltrace
Version: $version
Summary: Tracer, profiler and debugger for OpenCL applications
Requires-Python: >=3.9
Requires-Dist: pyarrow
END
cat >"$wheel/cltrace-$version.dist-info/WHEEL" <<END
Wheel-Version: 1.0
Generator: package.sh
Root-Is-Purelib: false
Tag: $tag
END
"$tools/bin/wheel" pack --dest-dir "$output" "$wheel" >/dev/null

mkdir -p "$stage/deb/DEBIAN"
# Debian's zsh looks only here.
mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
mv "$prefix" "$stage/deb/usr"
cat >"$stage/deb/DEBIAN/control" <<END
Package: cltrace
Version: $version
Architecture: amd64
Maintainer: The cltrace developers
Installed-Size: $(du -sk "$stage/deb/usr" | cut -f 1)
Depends: libc6 (>= $glibc), libgcc-s1 | libgcc1
Suggests: gdb, oclgrind, openssh-client
Section: devel
Priority: optional
Description: tracer, profiler and debugger for OpenCL applications
 It records every OpenCL call with its arguments and every command's time on
 the device, and keeps the trace when the application crashes.
END
deb=$output/cltrace_${version}_amd64.deb
dpkg-deb --root-owner-group -Zgzip --build "$stage/deb" "$deb" >/dev/null
printf '%s\n' "$output/$name.tar.gz" "$deb" "$output/cltrace-$version-$tag.whl"
echo "They need glibc $glibc or later." >&2
