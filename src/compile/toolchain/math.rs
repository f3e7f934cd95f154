//! NVIDIA's linked libraries whose calls the runtime takes over. See `docs/libraries.md`.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MathLibrary {
    Blas,
    Fft,
    Rand,
}

impl MathLibrary {
    pub const ALL: [Self; 3] = [Self::Blas, Self::Fft, Self::Rand];

    pub fn name(self) -> &'static str {
        match self {
            Self::Blas => "cuBLAS",
            Self::Fft => "cuFFT",
            Self::Rand => "cuRAND",
        }
    }

    /// How its functions, headers and files are named.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Blas => "cublas",
            Self::Fft => "cufft",
            Self::Rand => "curand",
        }
    }

    pub fn of_function(symbol: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|library| has_prefix(symbol, library.prefix()))
    }

    /// Of a header, or of the name after `-l`.
    pub fn of_file(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|library| name.starts_with(library.prefix()))
    }

    /// In a toolkit of this major version.
    pub fn file_name(self, release: u32) -> String {
        let version = match self {
            Self::Blas => release,
            Self::Fft => release.saturating_sub(1),
            Self::Rand => 10,
        };
        format!("lib{}.so.{version}", self.prefix())
    }
}

/// Whether a function is named as those of a C library are: its prefix, and then a capital letter.
pub fn has_prefix(symbol: &str, prefix: &str) -> bool {
    symbol.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase))
}
