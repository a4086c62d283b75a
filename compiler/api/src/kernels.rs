//! The leg for GPUs and the NPU: finds the kernel, asks the back end for its module, and runs LLVM on that of a GPU.

use clef_front::diagnostic::{Code, Diagnostic, listed, nearest};
use clef_front::gateway::{Reader, View};
use clef_front::{Db, DefId, Loc};
use clef_mlir::kernel::{Accelerator, Kernel, Toolchain};

use crate::compiler::Job;
use crate::project::Project;
use crate::report::{Problem, located, problem, start_of};
use crate::target::Request;
use crate::{Artifact, Emit, Host, Report, llvm_tools, settings};

/// Each name with its accelerator, and a description.
pub(crate) const BOARDS: [(&str, Accelerator, &str); 3] = [
    ("strix-halo-npu", Accelerator::Npu, "A kernel for AMD's XDNA2 NPU, as an MLIR-AIE module"),
    ("gpu-nvidia", Accelerator::Nvidia, "A kernel for NVIDIA GPUs, as PTX"),
    ("gpu-amd", Accelerator::Amd, "A kernel for an AMD GPU, as a code object"),
];

type Outcome<T> = Result<T, Box<Problem>>;

#[derive(Default)]
pub(crate) struct Kernels {
    /// LLVM takes far longer than the rest, and many edits leave its input alone.
    last: Option<Compiled>,
}

struct Compiled {
    toolchain: Toolchain,
    input: String,
    image: Vec<u8>,
}

impl Kernels {
    pub fn run(&mut self, request: Request, accelerator: Accelerator, report: &mut Report) -> Result<(), Vec<Problem>> {
        let alone = |problem: Box<Problem>| vec![*problem];
        check_supported(&request).map_err(alone)?;
        let Request { db, host, project, options, job, .. } = request;
        settings::publish_for_kernel(db, options.goal);
        let toolchain = toolchain(project, accelerator).map_err(alone)?;
        let Some(def) = find_kernel(db, project, job == Job::Build).map_err(alone)? else { return Ok(()) };
        let kernel = Kernel::new(db, def, accelerator)
            .map_err(|errors| errors.into_iter().map(|found| located(db, found)).collect::<Vec<_>>())?;
        if job != Job::Build {
            return Ok(());
        }
        let mut files: Vec<(&str, Vec<u8>)> = vec![("mlir", kernel.text().into())];
        match toolchain {
            Some(toolchain) => {
                let image = self.compile(host, toolchain, kernel.text_without_lines()).map_err(alone)?;
                files.push((toolchain.extension(), image));
            }
            None => files.push(("sh", kernel.script(&project.name).into())),
        }
        files.extend(options.emit.contains(&Emit::Ir).then(|| ("ir", kernel.ir().into())));
        let artifact = |(extension, bytes)| Artifact { name: format!("{}.{extension}", project.name), bytes };
        (report.artifacts, report.is_kernel) = (files.into_iter().map(artifact).collect(), true);
        Ok(())
    }

    fn compile(&mut self, host: &dyn Host, toolchain: Toolchain, input: String) -> Outcome<Vec<u8>> {
        if let Some(last) = self.last.as_ref().filter(|last| last.toolchain == toolchain && last.input == input) {
            return Ok(last.image.clone());
        }
        let run = |step: &_, input: &[u8]| llvm_tools::run(host, step, input, "a GPU kernel");
        let assembly = Toolchain::assembly_in(&run(&toolchain.lowering(), input.as_bytes())?).ok_or_else(|| {
            problem(Code::Tool, None, "`mlir-opt` gave no code for the GPU", "check that it is of release 19")
        })?;
        let image = toolchain.assembling().iter().try_fold(assembly, |input, step| run(step, &input))?;
        self.last = Some(Compiled { toolchain, input, image: image.clone() });
        Ok(image)
    }
}

fn check_supported(request: &Request) -> Outcome<()> {
    let message = if request.job == Job::Measure {
        "a kernel has no flash or stack bound"
    } else if request.options.emit.iter().any(|kind| !matches!(kind, Emit::Mlir | Emit::Ir)) {
        "`--emit` gives only `mlir`, `ir` and `dep-info` of a kernel"
    } else {
        return Ok(());
    };
    Err(problem(Code::UnknownBoard, None, message, "name a microcontroller with `--board`"))
}

/// None for the NPU. One manifest serves all three boards, so the chip of another vendor is no mistake.
fn toolchain(project: &Project, accelerator: Accelerator) -> Outcome<Option<Toolchain>> {
    let Some((name, place)) = &project.chip else { return Ok(Toolchain::usual(accelerator)) };
    let named = Toolchain::all().find(|toolchain| toolchain.chip == name).ok_or_else(|| {
        let chips = || Toolchain::all().map(|toolchain| toolchain.chip);
        let hint = match nearest(name, chips()) {
            Some(near) => format!("did you mean `{near}`? The chips are {}", listed(chips())),
            None => format!("the chips are {}", listed(chips())),
        };
        problem(Code::Manifest, Some(place.clone()), format!("LLVM has no GPU `{name}`"), hint)
    })?;
    Ok(if named.accelerator == accelerator { Some(named) } else { Toolchain::usual(accelerator) })
}

/// The one `[<KernelModule>]`, or else the last definition that is named `kernel`.
fn find_kernel(db: &dyn Db, project: &Project, is_required: bool) -> Outcome<Option<DefId>> {
    let candidates = &View::new(db, Reader::Driver).program().kernels;
    let marked: Vec<DefId> = candidates.iter().filter(|candidate| candidate.1).map(|candidate| candidate.0).collect();
    if let [first, second, ..] = marked[..] {
        let hint = "keep `[<KernelModule>]` on one, and give the other a project of its own";
        let found = Diagnostic::new(Code::BadKernel, Loc::head(second), "this is a second kernel", hint);
        return Err(Box::new(located(db, found.related(Loc::head(first), "the first"))));
    }
    let kernel = marked.first().or(candidates.last().map(|candidate| &candidate.0)).copied();
    if kernel.is_none() && is_required {
        let place = project.sources.last().and_then(|source| start_of(db, source.id));
        let hint =
            "mark a record with `Compute` and `Shape` as `[<KernelModule>]`, or for a GPU name a function `kernel`";
        return Err(problem(Code::BadKernel, place, "this board needs a kernel, and this project has none", hint));
    }
    Ok(kernel)
}
