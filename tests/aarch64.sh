#!/bin/sh
# Builds cltrace for aarch64, and runs the tests of recording, reach, survival and timing under
# qemu-user, with Debian's arm64 loader and PoCL. It needs x86-64 Debian and Linux 6.7.
# Arguments choose other tests, as they do for `cargo test --test e2e --`.
set -eu
cd "$(dirname "$0")/.."
triple=aarch64-unknown-linux-gnu
arm=$PWD/target/arm64

# Debian cannot install arm64 PoCL beside the native one, so its files are unpacked here.
unpack() {
    rm -rf "$arm"
    mkdir -p "$arm/apt/lists/partial" "$arm/apt/archives/partial" "$arm/all"
    mkdir -p "$arm/usr/lib" "$arm/usr/share" "$arm/usr/bin"
    touch "$arm/apt/status"
    set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$arm/apt" -o Dir::State::status="$arm/apt/status" -o Dir::Cache="$arm/apt"
    apt-get "$@" update
    apt-get "$@" install --download-only --no-install-recommends ocl-icd-opencl-dev pocl-opencl-icd dash
    for package in "$arm"/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x -C "$arm/all" --transform 's,^\./\(bin\|lib\)/,usr/\1/,S'
    done
    cp -al "$arm"/all/usr/lib/*aarch64* "$arm"/all/usr/lib/llvm-* "$arm/all/usr/lib/gcc" "$arm/usr/lib"
    cp -al "$arm/all/usr/share/pocl" "$arm/usr/share"
    cp -al "$arm/all/usr/bin/dash" "$arm/usr/bin"
    rm -r "$arm/all" "$arm/apt"
    touch "$arm/complete"
}

if [ -z "${AARCH64_CLTRACE:-}" ]; then
    scripts/install-packages.sh gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-user-static
    [ -d "$(rustc --print target-libdir --target $triple)" ] || rustup target add $triple
    [ -e "$arm/complete" ] || unpack
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        cargo build --locked --config profile.dev.debug=false --config profile.dev.incremental=false \
        --config 'profile.dev.package."*".opt-level=0' \
        --config profile.dev.package.cltrace-replay.opt-level=0 --target $triple --package cltrace
    E2E=$(cargo test --locked --no-run 2>&1 | sed -n 's/.*(\(.*\/e2e-[0-9a-f]*\))$/\1/p')
    export E2E AARCH64_CLTRACE="$PWD/target/$triple/debug/cltrace"
    exec unshare --mount --map-root-user tests/aarch64.sh "$@"
fi

# From here on, this namespace alone runs aarch64 programs, has their libraries, and has an Arm clock.
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
echo arch_sys_counter >"$arm/clocksource"
mount --bind "$arm/clocksource" /sys/devices/system/clocksource/clocksource0/current_clocksource
mount -t overlay -o "lowerdir=$arm/usr:/usr" overlay /usr
# The emulator's own cipher for signed pointers is much faster than the architecture's.
export QEMU_CPU=max,pauth-impdef=on

[ $# -eq 0 ] || exec "$E2E" --include-ignored "$@"

# Left out, line by line, are the tests that need:
# - Python, the sanitizers' runtimes or x86 code;
# - seccomp or MADV_WIPEONFORK, which the emulator lacks;
# - unwind tables for the linker's stubs, which aarch64 lacks, so that they fail untraced too;
# - the native PoCL, or minutes of the emulated one.
"$E2E" --include-ignored aarch64:: recording:: reach:: changes_nothing:: loses_nothing:: threads:: \
    extensions:: device_timing:: vendor_habits:: \
    --skip from_python_ctypes --skip from_a_build_with_a_sanitizer --skip run_says_why_nothing_was_recorded \
    --skip without_close_range --skip fork_while_other_threads_record \
    --skip an_asynchronous_cancellation_unwinds \
    --skip an_image_over_a_buffer --skip launches_have_their_arguments --skip command_buffers
