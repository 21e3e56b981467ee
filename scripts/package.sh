#!/bin/sh
# Builds a .deb and a tarball, each with the binary, the library, the header, the man pages, the
# shell completions and the manual, and a wheel with the binary and the Python module. It does so for
# each processor for which build.sh finds a toolchain.
#
#     scripts/package.sh [DIRECTORY [BINARY]]
#
# They go into DIRECTORY, or target/packages. With BINARY it packs that and builds no other.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
output=${1:-$target/packages}
own_processor=$(uname -m)

for tool in cargo dpkg-deb readelf python3; do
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

umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$output"

# What is the same for every processor. The argument is a binary that runs here.
stage_common() {
    share=$stage/common/share
    doc=$share/doc/cltrace
    version=$("$1" --version | cut -d ' ' -f 2)
    install -D -m 644 "$root/include/cltrace.h" "$stage/common/include/cltrace.h"
    install -D -m 644 -t "$doc" "$root/README.md" "$root/CHANGELOG.md" "$root/CONTRIBUTING.md"
    # The manual links to these.
    install -D -m 644 -t "$doc/include" "$root/include/cltrace.h"
    install -D -m 644 -t "$doc/examples" "$root"/examples/*.[ch]
    install -D -m 644 -t "$doc/docs" "$root"/docs/*
    "$1" man -o "$share/man/man1"
    gzip -9n "$share"/man/man1/*
    mkdir -p "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
    "$1" completions bash >"$share/bash-completion/completions/cltrace"
    "$1" completions zsh >"$share/zsh/site-functions/_cltrace"
    "$1" completions fish >"$share/fish/vendor_completions.d/cltrace.fish"
    python3 "$root/scripts/licences.py" >"$stage/licences"
    cat "$root/LICENSE" "$stage/licences" >"$doc/copyright"
}

pack_wheel() {
    wheel=$stage/wheel-$processor
    info=$wheel/cltrace-$version.dist-info
    tag=py3-none-manylinux_$(echo "$glibc" | tr . _)_$processor
    install -D "$prefix/bin/cltrace" "$wheel/cltrace-$version.data/scripts/cltrace"
    install -D -m 644 -t "$wheel/cltrace" "$root"/python/cltrace/*.py "$root/python/cltrace/py.typed"
    install -D -m 644 -t "$info/licenses" "$doc/copyright"
    cat >"$info/METADATA" <<END
Metadata-Version: 2.1
Name: cltrace
Version: $version
Summary: Tracer, profiler and debugger for OpenCL applications
Requires-Python: >=3.9
Requires-Dist: pyarrow
END
    cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Generator: package.sh
Root-Is-Purelib: false
Tag: $tag
END
    "$tools/bin/wheel" pack --dest-dir "$output" "$wheel" >/dev/null
    echo "$output/cltrace-$version-$tag.whl"
}

pack_deb() {
    deb=$stage/deb-$processor
    architecture=$(echo "$processor" | sed 's/x86_64/amd64/; s/aarch64/arm64/')
    mkdir -p "$deb/DEBIAN"
    mv "$prefix" "$deb/usr"
    # Debian's zsh looks only here.
    mv "$deb/usr/share/zsh/site-functions" "$deb/usr/share/zsh/vendor-completions"
    cat >"$deb/DEBIAN/control" <<END
Package: cltrace
Version: $version
Architecture: $architecture
Maintainer: The cltrace developers
Installed-Size: $(du -sk "$deb/usr" | cut -f 1)
Depends: libc6 (>= $glibc), libgcc-s1 | libgcc1
Suggests: gdb, oclgrind, openssh-client
Section: devel
Priority: optional
Description: tracer, profiler and debugger for OpenCL applications
 It records every OpenCL call with its arguments and every command's time on
 the device, and keeps the trace when the application crashes.
END
    dpkg-deb --root-owner-group -Zgzip --build "$deb" "$output/cltrace_${version}_$architecture.deb" >/dev/null
    echo "$output/cltrace_${version}_$architecture.deb"
}

# The arguments are a processor, its binary and its library.
pack() {
    processor=$1
    [ -d "$stage/common" ] || stage_common "$2"
    name=cltrace-$version-$processor-linux
    prefix=$stage/$name
    cp -r "$stage/common" "$prefix"
    install -D "$2" "$prefix/bin/cltrace"
    install -D -m 644 "$3" "$prefix/lib/libcltrace.so"
    # Rust's own limit is 2.17, whatever the symbols say.
    glibc=$(readelf --version-info "$2" "$3" | sed -n '1i 2.17
        s/.*Name: GLIBC_\(2\.[0-9]*\).*/\1/p' | sort -V | tail -n 1)

    tar -C "$stage" --owner=0 --group=0 --numeric-owner --sort=name -czf - "$name" >"$output/$name.tar.gz"
    echo "$output/$name.tar.gz"
    pack_wheel
    pack_deb
    echo "Those for $processor need glibc $glibc or later." >&2
}

if [ $# -ge 2 ]; then
    pack "$own_processor" "$2" "$(XDG_CACHE_HOME=$stage "$2" lib-path)"
    exit
fi
# This machine's comes first, because it writes the man pages.
for each in "$own_processor" $(printf '%s\n' x86_64 aarch64 | grep -vx "$own_processor"); do
    if built=$("$root/scripts/build.sh" "$each"); then
        pack "$each" "$(echo "$built" | head -n 1)" "$(echo "$built" | tail -n 1)"
    elif [ $? != 3 ]; then
        exit 1
    fi
done
