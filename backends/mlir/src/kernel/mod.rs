//! Kernels: a pure function, and the module that applies it to every element on a GPU or an NPU.
//!
//! | Query | Module | Gives |
//! |---|---|---|
//! | `kernel_interface`, `kernel_shape` | `interface`, `shape` | The function and its types; the elements and the grain |
//! | `kernel_function`, `kernel_code` | `code` | The IR of each function, checked by `purity`; their text, with `traps` as results and `addresses` in a pool |
//! | `tile_array` | `npu` | Tiles, FIFOs, cores and transfers around that code |
//! | `gpu_launch` | `gpu` | The `gpu.func` around it |
//!
//! Only `tile_array` reads the shape.

mod addresses;
mod code;
mod gpu;
mod interface;
mod npu;
mod purity;
mod shape;
mod toolchain;
mod traps;

use clef_front::diagnostic::Diagnostic;
use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, DefKey, Loc};
use clef_ir::optimise::Target;
use clef_lowering::{Floats, Layout, Lowering};

use self::code::KernelCode;
use self::interface::Interface;
pub use self::toolchain::Toolchain;
use crate::{Calls, Machine};

type Error = Diagnostic<Loc>;
type Outcome<T> = Result<T, Vec<Error>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accelerator {
    Npu,
    Nvidia,
    Amd,
}

impl Accelerator {
    pub(crate) fn is_gpu(self) -> bool {
        self != Self::Npu
    }

    /// An address that is computed has 64 bits, of which the NPU uses the low ones. Its scalar unit has no floating point,
    /// and its vector unit does not round as IEEE 754 does, so there the library computes.
    fn machine(self) -> Machine {
        let (layout, floats) = (Layout::Bits64, if self.is_gpu() { Floats::All } else { Floats::None });
        Machine {
            lowering: Lowering { layout, floats, runtime: "ClefRegion" },
            target: Target::general(layout.stride_function(), None),
            calls: Calls::Plain,
        }
    }
}

#[salsa::interned(revisions = usize::MAX)]
struct KernelKey<'db> {
    #[returns(copy)]
    def: DefId,
    #[returns(copy)]
    accelerator: Accelerator,
}

/// A kernel that has no error.
pub struct Kernel<'db> {
    db: &'db dyn Db,
    accelerator: Accelerator,
    interface: &'db Interface,
    code: &'db KernelCode,
    /// What stands after the code.
    dispatch: &'db str,
    /// On the NPU all of them, and on a GPU those of one block.
    elements: u32,
}

impl<'db> Kernel<'db> {
    pub fn new(db: &'db dyn Db, def: DefId, accelerator: Accelerator) -> Outcome<Self> {
        let key = KernelKey::new(db, def, accelerator);
        let interface = found(interface::kernel_interface(db, DefKey::new(db, def)))?;
        let shape = || found(shape::kernel_shape(db, DefKey::new(db, def)));
        purity::check_start_up(db, accelerator)?;
        let code = found(code::kernel_code(db, key))?;
        let (dispatch, elements) = if accelerator.is_gpu() {
            // The shape decides nothing here, but a kernel is to mean the same on every board.
            if !interface.is_indexed {
                shape()?;
            }
            (found(gpu::gpu_launch(db, key))?, gpu::elements_in_block(interface))
        } else {
            (found(npu::tile_array(db, key))?, shape()?.elements)
        };
        Ok(Self { db, accelerator, interface, code, dispatch, elements })
    }

    /// The `.mlir` file.
    pub fn text(&self) -> String {
        self.module(&self.code.module.locations(self.db))
    }

    /// The same, in a form that few edits change.
    pub fn text_without_lines(&self) -> String {
        self.module(&self.code.module.aliases(|_, _| (String::new(), 0)))
    }

    /// The script that hands the module of an NPU to the MLIR-AIE tools.
    pub fn script(&self, stem: &str) -> String {
        npu::script(stem, &self.description())
    }

    pub fn ir(&self) -> &str {
        &self.code.ir
    }

    fn module(&self, locations: &str) -> String {
        let contents = format!("{}{}", self.code.module.definitions, self.dispatch);
        match self.accelerator {
            Accelerator::Npu => npu::module(&contents) + locations,
            Accelerator::Nvidia | Accelerator::Amd => gpu::module(&contents, &self.description()) + locations,
        }
    }

    /// What the library's `Accelerator` reads. Its lines are the types of the inputs, that of the output, a count of
    /// elements, and then the place of each trap.
    fn description(&self) -> String {
        let view = View::new(self.db, Reader::Driver);
        let place = |loc: &Loc| {
            let path = loc.def.file.path().replace(char::is_control, " ");
            format!("{path}:{}", view.lines(loc.def).of(loc.site))
        };
        let inputs: Vec<String> = self.interface.inputs.iter().map(ToString::to_string).collect();
        let head = [inputs.join(" "), self.interface.output.to_string(), self.elements.to_string()];
        head.into_iter().chain(self.code.traps.iter().map(place)).map(|line| line + "\n").collect()
    }
}

fn found<T>(outcome: &Outcome<T>) -> Outcome<&T> {
    outcome.as_ref().map_err(Clone::clone)
}
