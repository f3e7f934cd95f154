//! Builds a file that is known to be right. A failure that it shares is the machine's.

use super::{Compiler, Entry, Request, select};
use crate::model::snapshot::Snapshot;
use crate::util::error::Trouble;
use crate::util::scratch::Scratch;

const ENTRY: &str = "known_good";

/// It needs the C, C++ and mathematical libraries.
const HOST: &str = r#"
#include <cmath>
#include <cstdio>
#include <functional>
#include <vector>
extern "C" int known_good(int count) {
  std::vector<float> values(count, std::exp(1.0f * count));
  return run(values.data()) + std::printf("%f", values[0]);
}
"#;
const DEVICE: &str = r#"
__global__ void kernel(float *values) { values[threadIdx.x] = sinf(*values); }
static int run(float *values) { kernel<<<1, 32>>>(values); return cudaDeviceSynchronize(); }
"#;
const NO_DEVICE: &str = "static int run(float *values) { return *values; }";

impl Compiler {
    /// It goes the way of a hand-in, through nvcc's own stages only `with_device_code`.
    pub(super) fn build_known_good(&self, with_device_code: bool) -> Result<(), Trouble> {
        let (name, start) = if with_device_code { ("known_good.cu", DEVICE) } else { ("known_good.cpp", NO_DEVICE) };
        let folder = Scratch::new()?;
        let files = [(name.to_owned(), [start, HOST].concat().into())].into();
        let (snapshot, entries) = (Snapshot { files, ..Snapshot::default() }, [ENTRY.to_owned()]);
        let request = Request { strict: true, ..Request::new(&snapshot, &entries, folder.path()) };
        let words = match select::entries(&self.context(&request, None)?)?.entries.remove(ENTRY) {
            Some(Entry::Ready(_)) => return Ok(()),
            Some(Entry::Rejected(findings)) => findings.into_iter().next().map(|it| it.detail.unwrap_or(it.message)),
            _ => None,
        };
        let words = words.unwrap_or("it made no code".into());
        Err(self.toolchain.damaged(format!("the compiler fails on a correct program too: {words}")))
    }
}
