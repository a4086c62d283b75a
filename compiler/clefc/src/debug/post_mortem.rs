//! Tells where a program under QEMU trapped or faulted, at no cost to its image.
//!
//! Through QEMU's debugger stub, the fault vectors are pointed at a breakpoint outside the code. A breakpoint inside it
//! would make QEMU step through the whole page. After the report, the program's own handler runs.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::stub::Stub;
use super::symbols::{Place, ReturnAddress, Symbols};
use crate::messages;

const FAULT_SLOT: usize = 3;
/// The page size of QEMU's breakpoints is at most this.
const PAGE: u32 = 4096;
const TRAP_INSTRUCTION: u16 = 0xDE00;
/// A return address from here up means that an exception's frame comes next.
const EXCEPTION_RETURN: u32 = 0xFF00_0000;
const MOST_FRAMES: usize = 32;

/// What the report needs of the build.
pub struct Subject {
    pub elf: Vec<u8>,
    pub folder: PathBuf,
    pub stack_room: u32,
}

/// Makes `qemu` wait for a thread of ours, which reports the first fault.
pub fn attach(qemu: &mut Command, subject: Subject) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let socket =
        format!("socket,id=stub,host={},port={},nodelay=on", Ipv4Addr::LOCALHOST, listener.local_addr()?.port());
    qemu.args(["-S", "-chardev", &socket, "-gdb", "chardev:stub"]);
    std::thread::spawn(move || {
        let stub = Stub::new(listener.accept().ok()?.0)?;
        Examiner { stub, symbols: Symbols::new(&subject.elf).ok()? }.await_fault(&subject)
    });
    Ok(())
}

struct Examiner<'elf> {
    stub: Stub,
    symbols: Symbols<'elf>,
}

#[derive(Clone, Copy)]
struct Frame {
    /// An address within the frame's current instruction.
    address: u32,
    stack: u32,
    /// None where a call has overwritten it.
    link: Option<u32>,
}

impl Examiner<'_> {
    fn await_fault(&mut self, subject: &Subject) -> Option<()> {
        let (table, vectors) = self.symbols.vectors()?;
        let (handler, catch) = (*vectors.get(FAULT_SLOT)?, self.symbols.end_of_code()?.next_multiple_of(PAGE) + PAGE);
        for (slot, _) in (0..).zip(&vectors).filter(|(_, vector)| **vector == handler) {
            self.stub.set_word(table + 4 * slot, catch | 1)?;
        }
        self.stub.set_breakpoint(catch)?;
        make_output_wait();
        self.stub.resume(None)?;
        let (what, places) = self.examine(vectors[0] - subject.stack_room).unwrap_or(("faulted", Vec::new()));
        report(what, &places, &subject.folder);
        while self.stub.resume(Some(handler)).is_some() {}
        Some(())
    }

    fn examine(&mut self, stack_limit: u32) -> Option<(&'static str, Vec<Place>)> {
        let (stack, link) = self.stub.stack_and_link()?;
        if stack < stack_limit {
            return Some(("overflowed its stack", self.last_call(stack_limit)));
        }
        let frame = self.interrupted(stack, link)?;
        let halfword = self.stub.word(frame.address).map(|word| word as u16);
        let frames: Vec<Frame> =
            std::iter::successors(Some(frame), |&callee| self.caller(callee)).take(MOST_FRAMES).collect();
        let places = frames.into_iter().flat_map(|frame| self.symbols.places(frame.address)).collect();
        Some((if halfword == Some(TRAP_INSTRUCTION) { "trapped" } else { "faulted" }, places))
    }

    /// The core could not save its registers, so the deepest return address on the stack has to do.
    fn last_call(&mut self, stack_limit: u32) -> Vec<Place> {
        const SEARCHED_BYTES: u32 = 16 * 1024;
        let words = (stack_limit..stack_limit + SEARCHED_BYTES).step_by(4).map_while(|address| self.stub.word(address));
        let mut calls = words.filter(|word| word % 2 == 1 && *word > 2).map(|word| self.symbols.places(word - 2));
        calls.find(|places| places.iter().any(|place| !is_library(place))).unwrap_or_default()
    }

    /// The frame that an exception interrupted, from the registers that the core pushed.
    fn interrupted(&mut self, stack: u32, exception_return: u32) -> Option<Frame> {
        const WITHOUT_FPU: u32 = 1 << 4;
        const REALIGNED: u32 = 1 << 9;
        let [link, address, status] = [20, 24, 28].map(|offset| self.stub.word(stack + offset));
        let pushed = if exception_return & WITHOUT_FPU != 0 { 32 } else { 104 };
        Some(Frame { address: address?, stack: stack + pushed + if status? & REALIGNED != 0 { 4 } else { 0 }, link })
    }

    fn caller(&mut self, frame: Frame) -> Option<Frame> {
        let unwinding = self.symbols.unwinding(frame.address)?;
        let stack = frame.stack.checked_add(unwinding.size)?;
        let return_address = match unwinding.return_address {
            ReturnAddress::InRegister => frame.link?,
            ReturnAddress::Saved(offset) => self.stub.word(stack.checked_add_signed(offset)?)?,
        };
        if return_address >= EXCEPTION_RETURN {
            return self.interrupted(stack, return_address);
        }
        Some(Frame { address: (return_address & !1).checked_sub(1)?, stack, link: None })
    }
}

/// QEMU has made the standard output that it shares with us non-blocking, and would drop what a full pipe refuses. The
/// program has not started yet.
fn make_output_wait() {
    #[cfg(unix)]
    let _ = rustix::io::ioctl_fionbio(io::stdout(), false);
}

fn is_library(place: &Place) -> bool {
    place.file.starts_with('<')
}

/// The program's own innermost line is the one to show.
fn report(what: &str, places: &[Place], folder: &Path) {
    let own_count = places.iter().rposition(|place| !is_library(place)).map_or(places.len(), |last| last + 1);
    let mut lines: Vec<String> = places[..own_count].iter().map(|place| format!("at {place}")).collect();
    lines.dedup();
    let own = places.iter().find(|place| !is_library(place));
    messages::tell_of_fault(
        &format!("the program {what}"),
        own.map(|place| (folder.join(&place.file), place.line)),
        &lines.join("\n"),
    );
}
