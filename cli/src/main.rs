//! The `cltrace` command.

fn main() -> std::process::ExitCode {
    cltrace::main()
}
