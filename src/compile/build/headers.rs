//! What is known about headers and libraries by their names.

use crate::compile::toolchain::{MathLibrary, has_prefix};
use crate::util::glob::Globs;
use std::sync::LazyLock;

/// What a rubric allows unless it says otherwise, beyond the standard library and the runtime's own headers.
pub const DEFAULT_ALLOWED_HEADERS: &[&str] = &[
    "cooperative_groups.h",
    "cooperative_groups/*",
    "cuda_profiler_api.h",
    "nvtx3/*",
    "nvToolsExt*.h",
    "cuda/*",
    "cuda_*.h",
    "cuComplex.h",
    "mma.h",
];

/// Always allowed: `cuda_runtime.h` is included by nvcc itself, and these are its parts.
const RUNTIME: &str = "cuda.h cuda_runtime*.h cuda_device_runtime_api.h builtin_types.h channel_descriptor.h \
    common_functions.h crt/* device_*.h* driver_*.h host_*.h library_types.h math_*.h sm_*.h* surface_*.h texture_*.h \
    vector_*.h* nv/*";

/// The C library and POSIX. The C++ library is known by its folder.
const SYSTEM: &str = "assert.h complex.h ctype.h errno.h fenv.h float.h inttypes.h iso646.h limits.h locale.h math.h \
    setjmp.h signal.h std*.h string.h strings.h tgmath.h threads.h time.h uchar.h wchar.h wctype.h aio.h alloca.h \
    byteswap.h dirent.h dlfcn.h endian.h err.h error.h execinfo.h fcntl.h features.h fnmatch.h getopt.h glob.h grp.h \
    libgen.h malloc.h memory.h omp.h poll.h pthread.h pwd.h regex.h sched.h search.h semaphore.h spawn.h syscall.h \
    sysexits.h syslog.h termios.h ucontext.h unistd.h utime.h values.h wait.h sys/* bits/* gnu/* linux/* asm/* \
    asm-generic/* arpa/* net/* netinet/* netdb.h";

/// The parts of a full toolkit that an installation may lack, or may have lost.
const TOOLKIT: &str = "cublas*.h cufft*.h curand*.h cusparse*.h cusolver*.h npp*.h nvjpeg.h nvrtc.h nvml.h nvblas.h \
    nvJitLink.h cufile.h cupti*.h cudnn*.h nccl.h cutensor.h cuda_profiler_api.h cudaProfiler.h nvToolsExt*.h \
    nvtx3/nvToolsExt.h nvtx3/nvtx3.hpp cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h \
    math_constants.h cuda_fp16.h cuda_bf16.h cuda_pipeline.h cuComplex.h mma.h cooperative_groups.h \
    cooperative_groups/reduce.h cooperative_groups/scan.h cuda/atomic cuda/barrier cuda/pipeline";

/// Folders of the toolkit. If one exists, a header that it lacks is a slip of the pen.
const TOOLKIT_FOLDERS: &[&str] = &["thrust", "cub", "cuda", "cooperative_groups"];

/// Linked libraries that are no [`MathLibrary`], by the start of their functions' names.
const OTHER_LIBRARIES: &[(&str, &str)] = &[
    ("cusparse", "cuSPARSE"),
    ("cusolver", "cuSOLVER"),
    ("cudnn", "cuDNN"),
    ("cutensor", "cuTENSOR"),
    ("nccl", "NCCL"),
    ("nppi", "NPP"),
    ("npps", "NPP"),
    ("nvrtc", "NVRTC"),
    ("nvml", "NVML"),
    ("cu", "the CUDA driver API"),
];

/// Whether a rubric must allow a header of this name for code to use it.
pub fn needs_permission(name: &str) -> bool {
    static DEFAULT: LazyLock<Globs> = LazyLock::new(|| Globs::new(DEFAULT_ALLOWED_HEADERS));
    name.contains(['.', '/']) && !is_standard(name) && !DEFAULT.matches(name)
}

pub fn is_standard(name: &str) -> bool {
    static STANDARD: LazyLock<Globs> = LazyLock::new(|| Globs::new(SYSTEM.split(' ').chain(RUNTIME.split(' '))));
    STANDARD.matches(name)
}

/// Whether a header that the compiler did not find is one that a full toolkit has.
pub fn belongs_to_toolkit(name: &str, has_folder: impl Fn(&str) -> bool) -> bool {
    let folder = name.split_once('/').map(|(folder, _)| folder);
    Globs::new(TOOLKIT.split(' ')).matches(name)
        || folder.is_some_and(|folder| TOOLKIT_FOLDERS.contains(&folder) && !has_folder(folder))
}

/// The library that has this C function, and a header of it.
pub fn library_of(symbol: &str) -> Option<(&'static str, String)> {
    let math = MathLibrary::ALL.map(|library| (library.prefix(), library.name()));
    let (prefix, library) = math.iter().chain(OTHER_LIBRARIES).find(|(prefix, _)| has_prefix(symbol, prefix))?;
    Some((library, format!("{prefix}.h")))
}

/// The textbooks show their pictures with these functions.
pub fn is_opengl(symbol: &str) -> bool {
    ["gl", "glu", "glut", "glew", "glfw"].into_iter().any(|prefix| has_prefix(symbol, prefix))
}

/// Whether a rubric's globs allow the functions of a linked library, by one of its headers.
pub fn allows_linked(allowed: &[String], header: &str) -> bool {
    let allowed = Globs::new(allowed);
    allowed.matches(header) || (header == "cublas.h" && allowed.matches("cublas_v2.h"))
}

/// Whether the worker gives the code this function, or else says that it cannot.
pub fn is_imported(symbol: &str) -> bool {
    is_runtime_symbol(symbol) || MathLibrary::of_function(symbol).is_some()
}

pub fn is_runtime_symbol(symbol: &str) -> bool {
    symbol.starts_with("__cuda") || has_prefix(symbol, "cuda")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curands_device_headers_do_not_allow_its_host_functions() {
        let allowed = ["curand_*.h", "cublas_v2.h"].map(String::from);
        assert_eq!(["curand.h", "cublas.h"].map(|header| allows_linked(&allowed, header)), [false, true]);
    }

    #[test]
    fn functions_name_their_library() {
        let library = |symbol| library_of(symbol).map(|(library, _)| library);
        assert_eq!(library("cublasSgemm_v2"), Some("cuBLAS"));
        assert_eq!(library("cuLaunchKernel"), Some("the CUDA driver API"));
        assert_eq!([library("cudaMalloc"), library("cumsum")], [None, None]);
    }
}
