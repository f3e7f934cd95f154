use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(grade::cli::main() as u8)
}
