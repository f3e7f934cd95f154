//! PTX's scalar types.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    Predicate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    /// Of the whole value.
    pub bits: u32,
    /// Two 16-bit floats in one word.
    pub pair: bool,
}

impl Type {
    pub const PREDICATE: Self = Self::new(Class::Predicate, 32);
    pub const U32: Self = Self::new(Class::Unsigned, 32);
    pub const U64: Self = Self::new(Class::Unsigned, 64);

    pub const fn new(class: Class, bits: u32) -> Self {
        Self { class, bits, pair: false }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len())) {
            ("pred", "") => return Some(Self::PREDICATE),
            ("b", bits @ ("8" | "16" | "32" | "64")) => (Class::Bits, bits),
            ("u", bits @ ("8" | "16" | "32" | "64")) => (Class::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits),
            ("f", bits @ ("16" | "16x2" | "32" | "64")) => (Class::Float, bits),
            ("bf", bits @ ("16" | "16x2")) => (Class::BrainFloat, bits),
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().unwrap_or(32), pair: bits == "16x2" })
    }

    pub fn bytes(self) -> u32 {
        self.bits / 8
    }

    pub fn is_wide(self) -> bool {
        self.bits == 64
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self::new(self.class, bits)
    }

    /// The type of one half of a pair; any other type is its own element.
    pub fn element(self) -> Self {
        if self.pair { self.with_bits(16) } else { self }
    }

    /// The integer that the low bits of `raw` stand for.
    pub fn integer(self, raw: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.is_signed() { ((raw << spare) as i64 >> spare).into() } else { (raw << spare >> spare).into() }
    }

    pub fn saturate(self, value: i128) -> i128 {
        let span = 1i128 << self.bits;
        if self.is_signed() { value.clamp(-span / 2, span / 2 - 1) } else { value.clamp(0, span - 1) }
    }
}
