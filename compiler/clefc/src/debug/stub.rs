//! The few requests of GDB's remote serial protocol that a post-mortem needs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

/// Each request gives None once the emulator has gone, or if it refuses.
pub struct Stub(BufReader<TcpStream>);

impl Stub {
    pub fn new(connection: TcpStream) -> Option<Self> {
        connection.set_nodelay(true).ok()?;
        Some(Self(BufReader::new(connection)))
    }

    pub fn word(&mut self, address: u32) -> Option<u32> {
        word_from(&self.request(&format!("m{address:x},4"))?)
    }

    pub fn set_word(&mut self, address: u32, value: u32) -> Option<()> {
        self.command(&format!("M{address:x},4:{:08x}", value.swap_bytes()))
    }

    /// The stack pointer and the link register.
    pub fn stack_and_link(&mut self) -> Option<(u32, u32)> {
        let registers = self.request("g")?;
        let register = |index: usize| word_from(registers.get(8 * index..8 * index + 8)?);
        register(13).zip(register(14))
    }

    pub fn set_breakpoint(&mut self, address: u32) -> Option<()> {
        self.command(&format!("Z0,{address:x},2"))
    }

    /// Runs until the next breakpoint, from the current instruction or another.
    pub fn resume(&mut self, at: Option<u32>) -> Option<()> {
        let reply = self.request(&at.map_or("c".to_owned(), |address| format!("c{address:x}")))?;
        reply.starts_with(['T', 'S']).then_some(())
    }

    fn command(&mut self, request: &str) -> Option<()> {
        (self.request(request)? == "OK").then_some(())
    }

    /// A packet is `$`, its text, `#` and two digits of checksum. The other side answers each with `+`.
    fn request(&mut self, request: &str) -> Option<String> {
        let checksum = request.bytes().fold(0, u8::wrapping_add);
        self.0.get_mut().write_all(format!("+${request}#{checksum:02x}").as_bytes()).ok()?;
        let mut reply = Vec::new();
        self.0.skip_until(b'$').ok()?;
        self.0.read_until(b'#', &mut reply).ok()?;
        self.0.read_exact(&mut [0; 2]).ok()?;
        reply.pop();
        String::from_utf8(reply).ok()
    }
}

/// From four bytes in hexadecimal, the lowest first.
fn word_from(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 8).map(u32::swap_bytes)
}
