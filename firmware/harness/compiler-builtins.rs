//! rustc links this crate into everything. It can be empty, since the C toolchain has the same routines.
#![feature(compiler_builtins)]
#![compiler_builtins]
#![no_std]
