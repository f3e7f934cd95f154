//! What a student is told does not depend on a hidden case's name or data, whatever the rule.

use crate::classes::kit::assert_has;
use crate::gate::Course;
use grade::internals::judge::RULES;

/// Each criterion's part and rule, and its status for [`WORK`].
const CRITERIA: [(&str, &str, &str); 13] = [
    ("narrow", "on_gpu = true", "passed"),
    ("narrow", "parallel = true", "failed"),
    ("wide", "blocks = 'one'", "failed"),
    ("wide", "blocks = 'many'", "passed"),
    ("narrow", "blocks = 'many'", "failed"),
    ("wide", "require = [{ name = 'threads', figure = 'threads', max = 64 }]", "failed"),
    ("series", "overlap = true", "passed"),
    ("stuck", "over_seeds.max_rms_error = 'n'", "failed"),
    ("noisy", "over_seeds.max_rms_error = 'n'", "passed"),
    ("noisy", "over_seeds = { max_rms_error = 'n / 9000', same_within = 0 }", "failed"),
    ("narrow", "no_leaks = true", "failed"),
    ("wide", "bank_conflicts = { pass = 1, fail = 2 }", "failed"),
    ("wide", "speed = { pass = 1, fail = 2 }", "unchecked"),
];

/// The parts and rules of [`CRITERIA`], and the example of each rule that has no row there.
fn criteria() -> Vec<(&'static str, &'static str)> {
    let has_row = |name: &str| CRITERIA.iter().any(|(_, rule, _)| rule.split([' ', '.']).next() == Some(name));
    let others = RULES.iter().filter(|key| !has_row(key.name()));
    let examples = others.flat_map(|key| ["narrow", "wide"].map(|part| (part, key.example)));
    CRITERIA.iter().map(|&(part, rule, _)| (part, rule)).chain(examples).collect()
}

const WORK: &str = r#"
__global__ void alone(const int *in, int *out, int n) { for (int i = 0; i < n; i++) out[i] = in[i] * in[i]; }
__global__ void spread(const int *in, int *out, int n) {
    __shared__ volatile int tile[32 * 32];
    int i = blockIdx.x * 32 + threadIdx.x;
    if (i < n) tile[threadIdx.x * 32] = in[i], out[i] = tile[threadIdx.x * 32] * in[i];
}
extern "C" void narrow(const int *in, int *out, int n) {
    void *lost;
    if (n > 16) cudaMalloc(&lost, n);
    alone<<<1, 1>>>(in, out, n);
}
extern "C" void wide(const int *in, int *out, int n) { spread<<<(n + 31) / 32, 32>>>(in, out, n); }
extern "C" void series(void fill(int, int *, int), void deliver(int, const int *, int), int n, int runs) {
    int *in, *out;
    cudaMallocHost(&in, 4 * n * runs), cudaMallocHost(&out, 4 * n * runs);
    for (int run = 0; run < runs; run++) {
        cudaStream_t stream;
        cudaStreamCreate(&stream), fill(run, in + run * n, n);
        spread<<<(n + 31) / 32, 32, 0, stream>>>(in + run * n, out + run * n, n);
    }
    cudaDeviceSynchronize();
    for (int run = 0; run < runs; run++) deliver(run, out + run * n, n);
}
extern "C" double stuck(int n) { return n; }
extern "C" double noisy(int n) { static int calls; return n + calls++; }
"#;

/// The hidden case is each part's first and largest.
fn course(name: &str, n: u32) -> Course {
    let course = Course::new();
    let skeleton = course.read("assignments/sq/assignment.toml");
    let start = skeleton.split("[parts").next().unwrap().replace("n = \"i32\"", "n = 'i32'\nruns = 'i32'");
    let start = start.replace("[outputs]", "[outputs]\nguess = { type = 'f64', expected = 'n', absolute = 100 }");
    let part = |id: &str, keys: &str, [hidden, visible]: [&str; 2]| {
        let cases =
            format!("{{ name = '{name}', with = {{ n = {n}{hidden} }}, {{ name = 'open', with = {{ n = 16{visible} }}");
        format!("[parts.{id}]\nfunction = '{id}'\n{keys}\ncases = [{cases}]\n")
    };
    let (plain, guess) = ("args = ['in', 'out', 'n']\nreference = 'square'", "args = ['n']\nreturns = 'guess'");
    let series = "args = ['fill:in', 'deliver:out', 'n', 'runs']\nruns = 'runs'\nreference = 'square'";
    let parts = [
        part("narrow", plain, [" }"; 2]),
        part("wide", plain, [" }"; 2]),
        part("series", series, [&format!(", runs = {} }}", n / 100), ", runs = 2 }"]),
        part("stuck", guess, [" }, repeat = 8", " }"]),
        part("noisy", guess, [" }, repeat = 8", " }"]),
    ];
    course.write("assignments/sq/assignment.toml", &(start + &parts.concat()));
    let criterion = |(id, (part, rule))| {
        format!("[[criterion]]\nid = 'c{id}'\ntitle = 'T'\npoints = 1\npart = '{part}'\nhidden = ['{name}']\n{rule}\n")
    };
    let criteria: String = criteria().into_iter().enumerate().map(criterion).collect();
    course.write("rubrics/sq.toml", &format!("version = 1\n{criteria}"));
    course.write("class/ana.cu", WORK);
    course
}

#[test]
#[ignore = "slow"]
fn no_rule_tells_a_student_anything_of_a_hidden_case() {
    let courses = [course("a surprise", 900), course("a secret", 1300)];
    let [first, second] = courses.each_ref().map(|course| {
        course.grade("--class class --seed 7").expect(3);
        course.result("ana")
    });
    for (index, (_, rule, status)) in CRITERIA.into_iter().enumerate() {
        assert_eq!(first["criteria"][index]["status"], status, "{rule}: {:#}", first["criteria"][index]);
    }
    for (index, (_, rule)) in criteria().into_iter().enumerate() {
        assert_eq!(first["criteria"][index], second["criteria"][index], "{rule}");
    }
    assert_eq!([&first["findings"], &first["notes"]], [&second["findings"], &second["notes"]]);
    assert_has(&courses[0].on_results("mark --student ana").out, &["all 8 seeds in case \"a surprise\" give 900"]);
}
