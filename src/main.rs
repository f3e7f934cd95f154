use std::process::ExitCode;

fn main() -> ExitCode {
    grade::sandbox::enter_if_helper();
    ExitCode::from(grade::cli::main() as u8)
}
