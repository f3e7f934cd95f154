//! Which libraries the students of an adopted assignment may use.

use crate::assignment::Tree;
use crate::compile::build::needs_permission;
use crate::compile::toolchain::MathLibrary;
use crate::judge::is_source_or_header;
use crate::util::lex::{self, Token};
use crate::util::text::file_name;
use std::collections::BTreeSet;

/// Libraries whose use can be told from the names in the code.
const NAMESPACES: [&str; 2] = ["thrust", "cub"];

fn tokens(files: &Tree) -> Vec<Token<'_>> {
    files.iter().filter(|(path, _)| is_source_or_header(path)).flat_map(|(_, source)| lex::tokens(source)).collect()
}

/// Patterns of headers. NVIDIA's libraries count only if the student's files of the `solution` use them.
pub fn allowed(whole: &Tree, solution: &Tree) -> Vec<String> {
    let own = tokens(solution);
    let called = own.windows(2).filter(|pair| pair[0].kind == lex::Kind::Word && pair[1].is("("));
    let called = BTreeSet::from_iter(called.map(|pair| pair[0].string()));
    let linked = BTreeSet::from_iter(called.iter().filter_map(|name| MathLibrary::of_function(name)));
    let draws_in_kernels = called.iter().any(|name| name == "curand" || name.starts_with("curand_"));
    let names = |namespace: &str| {
        let is_use =
            |it: &[Token]| (it[0].is(namespace) && it[1].is(":")) || (it[0].is("namespace") && it[1].is(namespace));
        own.windows(2).any(is_use)
    };
    let is_used = |glob: &String| match MathLibrary::of_file(glob) {
        Some(_) if glob.starts_with("curand_") => draws_in_kernels,
        Some(library) => linked.contains(&library),
        None => !glob.strip_suffix("/*").is_some_and(|folder| NAMESPACES.contains(&folder)),
    };

    let included = tokens(whole).into_iter().filter_map(|token| Some(token.header()?.name));
    let foreign =
        included.filter(|name| needs_permission(name) && !whole.keys().any(|path| file_name(path) == file_name(name)));
    let globs = foreign.map(|name| name.split_once('/').map_or(name.clone(), |(folder, _)| format!("{folder}/*")));
    // Another header may have brought a library in.
    let used = linked.iter().map(|library| match library {
        MathLibrary::Blas => "cublas_v2.h".to_owned(),
        other => format!("{}.h", other.prefix()),
    });
    let used = used.chain(NAMESPACES.into_iter().filter(|it| names(it)).map(|folder| format!("{folder}/*")));
    BTreeSet::from_iter(globs.filter(is_used).chain(used)).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_solution_uses_itself_is_allowed() {
        let driver = "#include <cublas_v2.h>\n#include <curand_kernel.h>\n#include <thrust/sort.h>\n#include <png.h>\n\
            int main() { cublasSgemm(); curand_init(); thrust::sort(); }";
        let with = |own: &str| {
            let solution = Tree::from([("own.cu".to_owned(), own.into())]);
            let mut whole = solution.clone();
            whole.insert("main.cu".to_owned(), driver.into());
            allowed(&whole, &solution).join(" ")
        };
        assert_eq!(with("#include <cufft.h>\nvoid f(cublasHandle_t h) { /* thrust::sort(); */ }"), "png.h");
        assert_eq!(with("void f() { cublasSaxpy(); thrust::fill(); }"), "cublas_v2.h png.h thrust/*");
        assert_eq!(with("void f() { curandGenerate(); }"), "curand.h png.h");
        assert_eq!(with("void f() { curand_uniform(); }"), "curand_kernel.h png.h");
    }
}
