//! The `cltrace` command.

/// Reading makes and drops several small values for each command, on several threads.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cltrace::main()
}
