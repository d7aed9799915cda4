//! The host's driver in Rust, so that checking Rust needs no C compiler that matches rustc's linker.
#![no_std]

#[path = "harness-adapter.rs"]
mod adapter;

mod driver {
    extern crate std;
    use crate::adapter;
    use std::{fs, slice, vec::Vec};

    static mut NEXT: *const u8 = core::ptr::null();

    unsafe extern "C" fn take(to: *mut u8, size: usize) {
        to.copy_from_nonoverlapping(NEXT, size);
        NEXT = NEXT.add(size);
    }

    pub fn main() {
        let rows = fs::read("rows.in").unwrap();
        let mut answers = Vec::new();
        let mut answer = [0_u32; adapter::ANSWER_WORDS];
        for row in rows.chunks_exact(adapter::ROW_BYTES) {
            unsafe {
                NEXT = row.as_ptr();
                adapter::treegen_harness_answer(adapter::treegen_harness_load(take), &mut answer);
                answers.extend_from_slice(slice::from_raw_parts(answer.as_ptr().cast(), 4 * answer.len()));
            }
        }
        fs::write("rows.out", answers).unwrap();
    }
}

fn main() {
    driver::main();
}
