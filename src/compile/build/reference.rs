//! Compiles the course's own kernels, once per machine.

use super::tool::Step;
use super::{Compiler, Failure};
use crate::compile::toolchain::cache_dir;
use crate::util::error::Error;
use crate::util::log;
use crate::util::scratch::Scratch;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

const OPTIONS: &[&str] =
    &["-cubin", "-o", "reference.cubin", "--keep", "--extended-lambda", "--expt-relaxed-constexpr", "reference.cu"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReferenceCode {
    pub ptx: String,
    pub cubin: Vec<u8>,
}

impl Compiler {
    /// A source that does not compile is the instructor's mistake. `name` is what messages call it.
    pub fn reference(&self, name: &str, source: &str) -> Result<ReferenceCode, Error> {
        // A starter repository carries references that are compiled already.
        if name.ends_with(".ptx") {
            return Ok(ReferenceCode { ptx: source.to_owned(), cubin: Vec::new() });
        }
        let key = format!("2\0{}\0{:?}\0{OPTIONS:?}\0{source}", self.toolchain.version(), (self.arch, self.card));
        let cached = cache_dir().join("references").join(&blake3::hash(key.as_bytes()).to_hex()[..32]);
        if let Some(code) = fs::read(&cached).ok().and_then(|bytes| ReferenceCode::unpack(&bytes)) {
            tracing::info!(target: log::CACHE, "hit: the reference {name} is in {}", cached.display());
            return Ok(code);
        }
        tracing::info!(target: log::CACHE, "miss: the reference {name} has to be compiled");
        let code = self.compile_reference(name, source)?;
        // A cache that cannot be written only costs time.
        let _ = store(&cached, &code.pack());
        Ok(code)
    }

    fn compile_reference(&self, name: &str, source: &str) -> Result<ReferenceCode, Error> {
        let folder = Scratch::new()?;
        let step = Step { compiler: self, scratch: folder.path().to_owned(), readable: Vec::new() };
        step.write("reference.cu", source)?;
        let complaint = match step.nvcc(OPTIONS) {
            Ok(said) if said.succeeded => {
                let ptx = String::from_utf8_lossy(&step.read("reference.ptx")?).into_owned();
                return Ok(ReferenceCode { ptx, cubin: step.read("reference.cubin")? });
            }
            Ok(said) => said.text.replace("reference.cu", name),
            Err(Failure::Student(findings)) => findings.into_iter().map(|finding| finding.message).collect(),
            Err(Failure::Trouble(trouble)) => return Err(trouble.into()),
        };
        if let Some((compiler, trouble)) = self.without_old_card(name) {
            return compiler.reference(name, source).and(Err(trouble.into()));
        }
        self.build_known_good(true)?;
        Err(Error::usage(format!("the reference {name} does not compile:\n{}", complaint.trim_end())))
    }
}

impl ReferenceCode {
    /// A hash of the rest, the PTX, a zero byte and the cubin.
    fn pack(&self) -> Vec<u8> {
        let body = [self.ptx.as_bytes(), &[0], &self.cubin].concat();
        [blake3::hash(&body).as_bytes(), &body[..]].concat()
    }

    fn unpack(bytes: &[u8]) -> Option<Self> {
        let (_, body) = bytes.split_first_chunk().filter(|(hash, body)| blake3::hash(body) == **hash)?;
        let end = memchr::memchr(0, body)?;
        Some(Self { ptx: String::from_utf8(body[..end].to_vec()).ok()?, cubin: body[end + 1..].to_vec() })
    }
}

fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_cache_entry_is_not_used() {
        let code = ReferenceCode { ptx: ".version 9.0".into(), cubin: vec![0, 1, 2] };
        let packed = code.pack();
        assert_eq!(ReferenceCode::unpack(&packed), Some(code));
        assert_eq!(ReferenceCode::unpack(&packed[..packed.len() - 1]), None);
    }
}
