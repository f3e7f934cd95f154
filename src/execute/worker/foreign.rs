//! Crossing into and out of the student's machine code.
#![allow(unsafe_code)]

use super::parameters::Parameter;
use crate::execute::cudart;
use crate::model::values::{Element, little_endian};
use libffi::middle::{Cif, Type};
use std::ffi::c_void;
use std::fs::File;
use std::os::fd::FromRawFd;

fn c_type(element: Element) -> Type {
    match element {
        Element::U8 => Type::u8(),
        Element::I32 => Type::i32(),
        Element::U32 => Type::u32(),
        Element::I64 => Type::i64(),
        Element::U64 => Type::u64(),
        Element::F32 => Type::f32(),
        Element::F64 => Type::f64(),
    }
}

/// Calls the function at `address`, and gives the word that holds its result.
pub fn call(address: usize, parameters: &[Parameter], returns: Option<Element>) -> [u8; 8] {
    let type_of = |parameter: &Parameter| match parameter {
        Parameter::Plain(value) => c_type(value.element),
        Parameter::Struct(fields) => Type::structure(fields.iter().map(|field| c_type(field.element))),
    };
    let signature = Cif::new(parameters.iter().map(type_of), returns.map_or_else(Type::void, c_type));
    // libffi reads whole, aligned words.
    let in_words = |parameter: &Parameter| Vec::from_iter(parameter.bytes().chunks(8).map(little_endian));
    let mut values = Vec::from_iter(parameters.iter().map(in_words));
    let mut places = Vec::from_iter(values.iter_mut().map(|words| words.as_mut_ptr().cast::<c_void>()));
    let mut result = 0u64;
    // SAFETY: each place holds a value of its type in the signature, and no result is wider than a word. Whatever
    // the student's code does stays in this sandboxed process.
    cudart::shielded(|| unsafe {
        let function = std::mem::transmute::<usize, unsafe extern "C" fn()>(address);
        libffi::raw::ffi_call(signature.as_raw_ptr(), Some(function), (&raw mut result).cast(), places.as_mut_ptr());
    });
    result.to_ne_bytes()
}

/// Lends `bytes` bytes of the student's memory to `write`.
pub fn write_to(address: usize, bytes: usize, write: impl FnOnce(&mut [u8])) {
    if bytes > 0 {
        // SAFETY: the runtime has checked that this is host memory. If it is not the student's to give, the damage
        // is that of any other stray pointer of theirs, and stays in this process.
        write(unsafe { std::slice::from_raw_parts_mut(address as *mut u8, bytes) });
    }
}

/// Makes `copy` hold `bytes` bytes of the student's memory.
pub fn read_from(address: usize, bytes: usize, copy: &mut Vec<u8>) {
    copy.clear();
    if bytes > 0 {
        // SAFETY: as in `write_to`.
        copy.extend_from_slice(unsafe { std::slice::from_raw_parts(address as *const u8, bytes) });
    }
}

/// The socket that the sandbox left open for the worker.
pub fn inherited_channel() -> File {
    // SAFETY: `serve` calls this once, and nothing else in the process owns the descriptor.
    unsafe { File::from_raw_fd(crate::sandbox::CHANNEL_FD) }
}

/// Ends the process without running the student's destructors, which could hang after all is said.
pub fn leave() -> ! {
    // SAFETY: both calls take no pointer but null, which asks to flush every stream.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(0)
    }
}
