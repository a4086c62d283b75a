//! The runs of MLIR and LLVM that make a GPU's code. The caller runs the programs.

use super::Accelerator;
use crate::llvm::Step;

/// Those that LLVM 19 knows and the vendors' current drivers run. The first of each is the usual one: a driver compiles
/// PTX for any later GPU, and `gfx1151` is that of Strix Halo.
const CHIPS: [(Accelerator, &str); 2] = [
    (Accelerator::Nvidia, "sm_52 sm_60 sm_61 sm_70 sm_75 sm_80 sm_86 sm_87 sm_89 sm_90"),
    (
        Accelerator::Amd,
        "gfx1151 gfx900 gfx902 gfx906 gfx908 gfx90a gfx90c gfx942 gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 gfx1033 \
         gfx1034 gfx1035 gfx1036 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1152 gfx1200 gfx1201",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toolchain {
    pub accelerator: Accelerator,
    pub chip: &'static str,
}

impl Toolchain {
    pub fn all() -> impl Iterator<Item = Self> {
        CHIPS.into_iter().flat_map(|(accelerator, chips)| chips.split(' ').map(move |chip| Self { accelerator, chip }))
    }

    /// None for the NPU, whose tools clefc does not run.
    pub fn usual(accelerator: Accelerator) -> Option<Self> {
        Self::all().find(|toolchain| toolchain.accelerator == accelerator)
    }

    /// That of the file that a driver loads.
    pub fn extension(self) -> &'static str {
        if self.accelerator == Accelerator::Amd { "hsaco" } else { "ptx" }
    }

    /// From the module to one that holds its assembly text.
    pub fn lowering(self) -> Step {
        let chip = self.chip;
        let (target, conversion) = if self.accelerator == Accelerator::Amd {
            let waves = if chip.starts_with("gfx9") { "true" } else { "false" };
            (format!("rocdl-attach-target{{chip={chip} wave64={waves}}}"), format!("rocdl{{chipset={chip}}}"))
        } else {
            // The first release of PTX that has the chip.
            let release = match chip {
                "sm_75" => 63,
                "sm_80" | "sm_86" | "sm_87" | "sm_89" | "sm_90" => 78,
                _ => 60,
            };
            (format!("nvvm-attach-target{{chip={chip} features=+ptx{release}}}"), "nvvm".to_owned())
        };
        // The conversion for the GPU would give each `func.func` a wrapper for C, and keep that.
        let functions = "convert-scf-to-cf,convert-func-to-llvm";
        let kernel = format!("gpu.module(convert-gpu-to-{conversion},reconcile-unrealized-casts)");
        let pipeline = format!("builtin.module({target},{functions},{kernel},gpu-module-to-binary{{format=isa}})");
        Step { tool: "mlir-opt", arguments: vec![format!("--pass-pipeline={pipeline}")] }
    }

    /// The text in what [`Self::lowering`] gives.
    pub fn assembly_in(module: &[u8]) -> Option<Vec<u8>> {
        let (_, literal) = str::from_utf8(module).ok()?.split_once("assembly = \"")?;
        let (mut bytes, mut text) = (literal.bytes(), Vec::new());
        loop {
            text.push(match bytes.next()? {
                b'"' => return Some(text),
                b'\\' => match bytes.next()? {
                    b'\\' => b'\\',
                    high => u8::from_str_radix(str::from_utf8(&[high, bytes.next()?]).ok()?, 16).ok()?,
                },
                plain => plain,
            });
        }
    }

    /// From that text to the file.
    pub fn assembling(self) -> Vec<Step> {
        if self.accelerator != Accelerator::Amd {
            return Vec::new();
        }
        vec![
            Step::new("llvm-mc", &format!("--triple=amdgcn-amd-amdhsa --mcpu={} --filetype=obj -o -", self.chip)),
            Step::new("ld.lld", "--shared --no-undefined /dev/stdin -o -"),
        ]
    }
}
