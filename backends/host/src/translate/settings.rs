//! How Cranelift is set up.

use std::sync::OnceLock;

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use crate::Processor;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub processor: Processor,
    /// Our optimiser has run already. Cranelift's moves each computation to its use, away from its loads, which spills
    /// them in an unrolled loop. It is worth that only for turning a division by a constant into a multiplication.
    pub optimises: bool,
}

impl Settings {
    /// The baseline of the processor, so that a program runs on every such computer.
    pub fn isa(self) -> &'static dyn TargetIsa {
        static KNOWN: [[OnceLock<OwnedTargetIsa>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
        &**KNOWN[self.processor as usize][usize::from(self.optimises)].get_or_init(|| self.configure())
    }

    fn configure(self) -> OwnedTargetIsa {
        let mut flags = settings::builder();
        let chosen = [
            ("opt_level", if self.optimises { "speed" } else { "none" }),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            // Tail calls and the report of a trap need them.
            ("preserve_frame_pointers", "true"),
            ("enable_multi_ret_implicit_sret", "true"),
            // A large frame must not step over the end of the stack.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("unwind_info", "false"),
        ];
        chosen.into_iter().for_each(|(name, value)| flags.set(name, value).expect("Cranelift has this setting"));
        let triple = match self.processor {
            Processor::X86_64 => "x86_64-unknown-linux-gnu",
            Processor::AArch64 => "aarch64-unknown-linux-gnu",
        };
        let builder = isa::lookup_by_name(triple).expect("Cranelift is built with this processor");
        builder.finish(settings::Flags::new(flags)).expect("the settings agree")
    }
}
