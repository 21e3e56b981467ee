//! The `cltrace` command.

/// The readers make and drop several small objects for each command, where this is much quicker
/// than glibc's allocator. Drivers in a worker process keep glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cltrace::main()
}
