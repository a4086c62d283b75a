//! Host programs, their calls to C, and `clefc test`.

mod foreign;
mod processes;
mod signatures;
mod testing;
#[cfg(target_arch = "x86_64")]
mod vectors;
