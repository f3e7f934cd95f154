//! The memory that `grade similar` needs for a class, and for one ten times as large.

use super::Outcome;
use super::class::Class;
use super::measure::{grade, watch};
use std::fs;
use std::path::Path;
use std::time::Duration;

/// So many students share each made-up function.
const COPIES: usize = 3;

/// Functions with different numbers differ in more than their names and constants.
fn function(number: usize) -> String {
    let statement = |byte: &u8| {
        let [first, second, third] = [0, 2, 4].map(|shift| ["+", "*", "^", "-"][usize::from((byte >> shift) & 3)]);
        format!("    a[0] {first}= a[1] {second} (a[2] {third} a[3]);\n")
    };
    let body: String = blake3::hash(&number.to_le_bytes()).as_bytes().iter().map(statement).collect();
    format!("void mix(int *a) {{\n{body}}}\n")
}

fn peak(size: usize) -> Outcome<f64> {
    let class = Class::of(size)?;
    for student in 0..size {
        let file = class.hand_in(student).join("compact.cu");
        fs::write(&file, fs::read_to_string(&file)? + &function(student / COPIES))?;
    }
    // Without a compiler every hand-in is unchecked at once, and its files are stored all the same.
    class.grade_all("sim", Path::new("/no/nvcc")).output()?;
    let mut similar = grade();
    similar.args(["similar", "--out"]).arg(class.path("out"));
    let pairs = similar.output()?.stdout.iter().filter(|&&byte| byte == b'\n').count().saturating_sub(1);
    if pairs < size / COPIES {
        return Err(format!("only {pairs} pairs of {size} students were found").into());
    }
    let (seconds, peak) = watch(&mut similar, Duration::from_millis(5))?;
    println!("  {size} students, {pairs} pairs listed: {:.0} MB, {seconds:.1} s", peak.own);
    Ok(peak.own)
}

pub fn memory() -> Outcome {
    let (small, large) = (peak(300)?, peak(3000)?);
    println!("  {:.1} times the memory", large / small);
    Ok(())
}
