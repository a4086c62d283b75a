//! The files of a linked image.

use std::collections::BTreeSet;

use clef_image::{Image, formats};
use clef_ir::{Instance, Symbol};
use clef_middle::Context;

use super::{Firmware, llvm};
use crate::board::{Board, ImageKind};
use crate::database::Database;
use crate::project::Project;
use crate::{Artifact, Emit, Options};

/// What the artifacts are made from, beside the image.
pub(super) struct Sources<'a> {
    pub project: &'a Project,
    pub board: &'a Board,
    pub vector_table: Symbol,
    /// LLVM's listing, if the code is LLVM's.
    pub assembly: Option<Vec<u8>>,
}

impl Firmware {
    /// Keeps the memory of an ELF for the next one, with some room to grow.
    pub fn recycle(&mut self, mut bytes: Vec<u8>) {
        bytes.fill(0);
        bytes.resize(bytes.len() + bytes.len() / 64, 0);
        self.spare.set(bytes);
    }

    pub(super) fn artifacts(
        &self,
        db: &Database,
        image: &Image,
        Sources { project, board, vector_table, assembly }: &Sources,
        options: &Options,
    ) -> Vec<Artifact> {
        let usual = board.images.iter().map(|kind| match kind {
            ImageKind::Bin => Emit::Bin,
            ImageKind::Hex => Emit::Hex,
            ImageKind::Uf2(_) => Emit::Uf2,
        });
        let kinds: BTreeSet<Emit> =
            usual.chain(options.emit.iter().copied().filter(|&kind| kind != Emit::Obj)).chain([Emit::Elf]).collect();
        let family =
            board.images.iter().find_map(|kind| if let ImageKind::Uf2(family) = kind { Some(*family) } else { None });
        let listing = |text: &dyn Fn(Instance) -> String| {
            self.linker
                .functions(db)
                .map(|instance| format!("{instance}:\n{}\n", text(instance)))
                .collect::<String>()
                .into_bytes()
        };
        let artifact = |kind| {
            let (extension, bytes) = match kind {
                Emit::Elf => ("elf", image.elf(db, board.architecture, self.spare.take())),
                Emit::Bin => ("bin", image.flash()),
                Emit::Hex => ("hex", formats::hex(image.origin, &image.flash())),
                Emit::Uf2 => ("uf2", formats::uf2(image.origin, &image.flash(), family)),
                Emit::Obj => unreachable!("an object is not made from the image"),
                Emit::Map => ("map", image.map().into_bytes()),
                Emit::Mlir => ("mlir", llvm::mlir(db, board, *vector_table).into_bytes()),
                Emit::Asm if let Some(text) = assembly => ("asm", text.clone()),
                Emit::Asm => ("asm", listing(&|instance| clef_thumb::listing(db, instance))),
                Emit::Ir => (
                    "ir",
                    listing(&|instance| {
                        Context::new(db, instance.def).finished(instance, clef_thumb::target(db)).function.to_string()
                    }),
                ),
            };
            Artifact { name: format!("{}.{extension}", project.name), bytes }
        };
        kinds.into_iter().map(artifact).collect()
    }
}
