//! A small PTX parser. It outlines a whole module quickly, and parses a function's body only when asked.

mod body;
mod declaration;
mod items;
mod kernels;
mod lexer;
mod outline;
mod sources;
mod types;

pub use body::{Body, Instruction, Operand};
pub use declaration::{Declaration, StateSpace};
pub use items::{Item, Module, is_word_letter, location, unescape, words};
pub use kernels::KernelOutline;
pub use lexer::Number;
pub use outline::{Function, Outline};
pub use sources::{SourceLine, Sources};
pub use types::{Class, Type};
