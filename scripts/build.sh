#!/bin/sh
# Builds cltrace for other machines: with none of this one's paths in it, and for glibc 2.17 if
# micromamba is there to install conda-forge's compiler. Prints the paths of the binary and the library.
#
#     scripts/build.sh x86_64|aarch64
#
# It exits with 3 if it finds no toolchain for that processor.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
processor=${1:?name a processor: x86_64 or aarch64}
triple=$processor-unknown-linux-gnu

lacks() {
    echo "Nothing is built for $processor: $1" >&2
    exit 3
}
[ -d "$(rustc --print target-libdir --target "$triple")" ] || lacks "run \`rustup target add $triple\`"

variable=CARGO_TARGET_$(echo "$triple" | tr a-z- A-Z_)_LINKER
if cc=$(printenv "$variable"); then
    :
elif command -v micromamba >/dev/null; then
    platform=linux-${processor#x86_}
    prefix=$target/toolchains/$processor
    cc=$prefix/bin/$processor-conda-linux-gnu-gcc
    if [ ! -x "$cc" ]; then
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
            "gcc_impl_$platform=14" "sysroot_$platform=2.17" >&2
    fi
    # It would make its own directory a search path of whatever it links.
    find "$prefix/lib/gcc" -name specs -exec sed -i 's/-rpath [^ }]*//g' {} +
elif [ "$processor" = "$(uname -m)" ]; then
    cc=cc
else
    cc=$processor-linux-gnu-gcc
    command -v "$cc" >/dev/null || lacks "install micromamba, or $cc"
fi

# With one directory for both processors, each build would undo the other's macros.
build=$target/portable-$processor
# Of two that match, the later one counts.
flags=
for mapping in "${CARGO_HOME:-$HOME/.cargo}=cargo" "$(rustc --print sysroot)=rust" "$root=." "$target=target"; do
    flags=${flags:+$flags$(printf '\037')}--remap-path-prefix=$mapping
done
env "$variable=$cc" "CC_$(echo "$triple" | tr - _)=$cc" CARGO_ENCODED_RUSTFLAGS="$flags" \
    CC_SHELL_ESCAPED_FLAGS=1 CFLAGS="'-ffile-prefix-map=${CARGO_HOME:-$HOME/.cargo}=cargo'" \
    cargo build --release --locked --manifest-path "$root/Cargo.toml" --package cltrace \
    --target "$triple" --target-dir "$build"
binary=$build/$triple/release/cltrace
if grep -qF -e "$root/cli" -e "$root/collector" -e "$target" -e "${CARGO_HOME:-$HOME/.cargo}/" "$binary"; then
    echo "$binary has a path of this machine in it" >&2
    exit 1
fi
echo "$binary"
echo "$build/$triple/embedded/$triple/release/libcltrace.so"
