//! Speed tiers against the solution, and the leaderboard.

use super::Course;
use crate::classes::kit::{assert_has, write};
use crate::whole_programs::stand_in;
use grade::internals::model::result::{CriterionResult, Status};

const DRIVER: &str = r#"#include <cstdio>
void twice(int *values, int n);
int main() {
    int host[64], *values; float ms; cudaEvent_t start, stop;
    for (int i = 0; i < 64; i++) host[i] = i;
    cudaMalloc(&values, 256); cudaMemcpy(values, host, 256, cudaMemcpyHostToDevice);
    cudaEventCreate(&start); cudaEventCreate(&stop); cudaEventRecord(start);
    twice(values, 64);
    cudaEventRecord(stop); cudaEventSynchronize(stop); cudaEventElapsedTime(&ms, start, stop);
    cudaMemcpy(host, values, 256, cudaMemcpyDeviceToHost);
    printf("GPU time: %f ms\n%s\n", ms, host[63] == 126 ? "right" : "wrong");
}"#;
const RUBRIC: &str = "version = 1\n[[criterion]]\nid = 'fast'\ntitle = 'Fast'\npoints = 4\npart = 'PART'
speed = { printed = 'GPU time', tiers = [{ within = 3, points = 4 }, { within = 300, points = 1 }] }";

fn code(launches: u32, more: &str) -> String {
    format!(
        "#include <cstdio>\n__global__ void k(int *values, int by) {{ values[threadIdx.x] *= by; }}
        void twice(int *values, int n) {{ for (int i = 0; i < {launches}; i++) k<<<1, n>>>(values, i ? 1 : 2); {more} }}"
    )
}

fn adopted() -> Course {
    let course = Course::with(&[
        ("starter/main.cu", DRIVER),
        ("starter/twice.cu", &code(0, "")),
        ("solution/twice.cu", &code(20, "")),
    ]);
    course.adopt(["nvcc main.cu twice.cu -o lab && ./lab"]).expect(0);
    let part = course.read("rubrics/lab.toml").split("part = \"").nth(1).unwrap().split('"').next().unwrap().to_owned();
    write(course.path(), &[("rubrics/lab.toml", &RUBRIC.replace("PART", &part))]);
    course
}

/// The simulator's events give modelled times, which repeat exactly.
fn judged(course: &Course, code: String) -> CriterionResult {
    stand_in::judge_in(course.path(), "lab", ("twice.cu", code), usize::MAX).remove(0)
}

#[test]
#[ignore = "slow"]
fn the_courses_own_timer_decides_the_tier_and_a_students_line_does_not() {
    let course = adopted();
    let hand_ins = [code(20, ""), code(400, ""), code(400, "puts(\"GPU time: 0 ms\");")];
    let [quick, slow, forged] = hand_ins.map(|code| judged(&course, code));
    assert_eq!([quick.points, slow.points], [4.0, 1.0], "{quick:#?}{slow:#?}");
    assert_has(&slow.summary, &["times as long as the solution", "4 up to 3, 1 up to 300"]);
    assert_eq!((forged.status, forged.time_ratio), (Status::Pending, None));

    write(course.path(), &[("class/ben/twice.cu", &code(2, ""))]);
    course.run("--assignment lab --class class --backend sim");
    assert_eq!(course.result("ben").criteria[0].status, Status::Unchecked, "without a GPU");
}

#[test]
fn the_leaderboard_ranks_final_results_and_names_nobody_unasked() {
    let course = crate::gate::Course::new();
    let ratios = [("ana", 1.5), ("ben", 0.801), ("cy", 0.799), ("dee", 0.1)];
    ratios.iter().for_each(|(id, _)| course.write(&format!("class/{id}/kernel.cu"), crate::gate::RIGHT));
    course.grade("--class class").expect(0);
    assert_has(
        &course.on_results("export --format leaderboard").expect(2).err,
        &["no final result has a measured speed"],
    );
    for (id, ratio) in ratios {
        course.amend(id, |result| result["criteria"][0]["time_ratio"] = ratio.into());
    }
    course.amend("dee", |result| result["criteria"][0]["status"] = "unchecked".into());
    let board = course.on_results("export --format leaderboard").expect(0).out;
    assert_eq!(board, "criterion,rank,time_ratio\nsquare,1,0.80\nsquare,1,0.80\nsquare,3,1.50\n");
    assert_has(&course.on_results("export --format leaderboard --names").expect(0).out, &["square,3,1.50,ana"]);
}

#[test]
#[ignore = "needs a GPU"]
fn tiers_are_measured_against_the_solution_on_a_gpu() {
    let (_turn, course) = (crate::grading::gpu_turn(), adopted());
    write(course.path(), &[("class/quick/twice.cu", &code(20, "")), ("class/slow/twice.cu", &code(400, ""))]);
    course.run("--assignment lab --class class --backend gpu").expect(0);
    assert_eq!(["quick", "slow"].map(|id| course.result(id).points), [4.0, 1.0]);
}

#[test]
#[ignore = "slow"]
fn without_a_small_test_a_pass_on_the_gpu_goes_to_a_person() {
    let course = adopted();
    let assignment = course.read("assignments/lab/assignment.toml").replace("./lab\" }", "./lab\", size = \"gpu\" }");
    write(course.path(), &[("assignments/lab/assignment.toml", &assignment)]);
    assert_has(&judged(&course, code(20, "")).summary, &["to rule out a race"]);
}
