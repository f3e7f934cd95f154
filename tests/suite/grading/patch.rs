//! An instructor's patch and a release, through real regrades.

use super::rubric::course;
use grade::internals::model::result::Status;

const SLIP: &str = "extern \"C\" __global__ void twice(const int *a, int *b, int n) {
  int i = blockIdx.x * 64 + threadIdx.x
  if (i < n) b[i] = 2 * a[i];
}
";
const DIFF: &str = "--- a/twice.cu
+++ b/twice.cu
@@ -2 +2 @@
-  int i = blockIdx.x * 64 + threadIdx.x
+  int i = blockIdx.x * 64 + threadIdx.x;
";

#[test]
#[ignore = "slow"]
fn a_patch_is_graded_at_once_and_again_until_it_no_longer_fits() {
    let dir = course();
    let regrade = |status| drop(dir.grade("--assignment x --backend sim --out out ada").assert().code(status));
    dir.write("ada/twice.cu", SLIP).write("slip.diff", DIFF);
    regrade(1);
    dir.grade("mark --out out --student ada --patch slip.diff --deduction 0.5").assert().success();
    let patched = dir.result("ada");
    assert_eq!((patched.points, patched.scoring.patch.unwrap().unpatched[0].status), (3.5, Status::Failed));
    assert!(dir.read("out/ada/report.html").contains("As handed in"));
    regrade(0);
    assert_eq!(dir.result("ada").points, 3.5);

    dir.grade("release --out out --anyway").assert().success();
    dir.write("ada/twice.cu", SLIP.replace("threadIdx.x", "threadIdx.x;"));
    regrade(0);
    let frozen = dir.result("ada");
    assert_eq!((frozen.points, frozen.scoring.held.unwrap().points), (3.5, 4.0));
    dir.grade("release --out out --anyway --reason resubmitted").assert().success();
    let accepted = dir.result("ada");
    assert_eq!((accepted.points, accepted.scoring.patch), (4.0, None));
}
