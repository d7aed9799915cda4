//! The root of the static library that puts a Rust model into C firmware.
#![no_std]

#[path = "harness-adapter.rs"]
pub mod adapter;

#[panic_handler]
fn hang(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
