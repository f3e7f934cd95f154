//! Reproduces the figures in `docs/speed.md`, each beside its baseline: `cargo bench [ROW...]`.
//! Run it in the project's folder. `GRADE` names another binary to measure.

mod class;
mod floor;
mod measure;
mod native;
mod profile;
mod rows;
mod similar;
mod whole;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Row = (&'static str, fn() -> Outcome);

const ROWS: [Row; 12] = [
    ("simulator", rows::simulator),
    ("native", native::against_plain_loops),
    ("student", rows::student),
    ("memory", rows::memory),
    ("again", rows::again),
    ("full", profile::at_the_real_size),
    ("similar", similar::memory),
    ("gpu", rows::gpu),
    ("gpu-cpu", profile::on_a_gpu),
    ("thousand", rows::thousand),
    ("whole", whole::on_the_simulator),
    ("whole-gpu", whole::on_a_gpu),
];

fn main() -> Outcome {
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if asked == [floor::CONTEXT] {
        return floor::make_a_context();
    }
    if let Some(unknown) = asked.iter().find(|word| ROWS.iter().all(|(name, _)| name != word)) {
        return Err(format!("there is no row {unknown}, only {}", ROWS.map(|(name, _)| name).join(", ")).into());
    }
    println!("{} cores", std::thread::available_parallelism()?);
    let mut missing = Vec::new();
    for (name, row) in ROWS.into_iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|word| word == name)) {
        println!("\n{name}");
        if let Err(error) = row() {
            println!("  not measured: {error}");
            missing.push(name);
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(format!("not measured: {}", missing.join(", ")).into()) }
}
