//! One Cranelift function under construction, with the symbols and places that it mentions.

use clef_front::Loc;
use clef_ir::{Scalar, Symbol};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, FuncRef, Function, GlobalValue, GlobalValueData, InstBuilder, MemFlagsData,
    Signature, SourceLoc, StackSlotData, StackSlotKind, Type, UserExternalName, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::settings::Settings;
use crate::Processor;
use crate::piece::{Piece, Relocation, RelocationKind, Target};

pub(super) struct Emitter<'a> {
    pub builder: FunctionBuilder<'a>,
    pub processor: Processor,
    /// By the number that Cranelift gives its name.
    symbols: IndexSet<Symbol, FxBuildHasher>,
    /// With one for each symbol, Cranelift sees that its uses are the same address.
    globals: FxHashMap<Symbol, GlobalValue>,
    places: IndexSet<Loc, FxBuildHasher>,
}

/// With `listing`, also gives the instructions as text.
pub(super) fn compile(
    signature: Signature,
    settings: Settings,
    listing: Option<&mut String>,
    build: impl FnOnce(&mut Emitter),
) -> Piece {
    let (isa, processor) = (settings.isa(), settings.processor);
    let mut context = Context::for_function(Function::with_name_signature(UserFuncName::default(), signature));
    context.set_disasm(listing.is_some());
    let mut scratch = FunctionBuilderContext::new();
    let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let mut emitter = Emitter {
        builder,
        processor,
        symbols: IndexSet::default(),
        globals: FxHashMap::default(),
        places: IndexSet::default(),
    };
    build(&mut emitter);
    let Emitter { mut builder, symbols, places, .. } = emitter;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());

    let compiled = context.compile(isa, &mut Default::default());
    let compiled = compiled.unwrap_or_else(|error| panic!("Cranelift refuses a function: {:?}", error.inner));
    if let (Some(listing), Some(text)) = (listing, &compiled.vcode) {
        *listing += text;
    }
    let buffer = &compiled.buffer;
    let relocations = buffer.relocs().iter().map(|found| relocation(found, &symbols)).collect();
    let located = buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default());
    let mut places: Vec<(u32, Loc)> = located.map(|range| (range.start, places[range.loc.bits() as usize])).collect();
    places.dedup_by_key(|place| place.1);
    Piece { places, ..Piece::code(buffer.data().to_vec(), relocations) }
}

fn relocation(found: &FinalizedMachReloc, symbols: &IndexSet<Symbol, FxBuildHasher>) -> Relocation<Target> {
    let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = found.target else {
        panic!("Cranelift wants {:?}, which no program has", found.target)
    };
    let kind = match found.kind {
        Reloc::X86PCRel4 | Reloc::X86CallPCRel4 => RelocationKind::Relative32,
        Reloc::Arm64Call => RelocationKind::Branch26,
        Reloc::Aarch64AdrPrelPgHi21 => RelocationKind::Page21,
        Reloc::Aarch64AddAbsLo12Nc => RelocationKind::InPage12,
        other => panic!("Cranelift wants the relocation {other} for a near symbol"),
    };
    Relocation {
        offset: found.offset,
        kind,
        target: Target::Own(symbols[name.as_u32() as usize]),
        addend: found.addend,
    }
}

/// The type in which values of a scalar are computed.
pub(super) fn computed(scalar: Scalar) -> Type {
    if scalar.computed() == Scalar::I32 { I32 } else { I64 }
}

/// That of a Clef function. The callee pops its arguments, so that every tail call is a jump.
pub(super) fn signature(parameters: impl Iterator<Item = Scalar>, results: impl Iterator<Item = Scalar>) -> Signature {
    let param = |scalar| AbiParam::new(computed(scalar));
    Signature {
        params: parameters.map(param).collect(),
        returns: results.map(param).collect(),
        call_conv: CallConv::Tail,
    }
}

impl Emitter<'_> {
    pub fn at(&mut self, loc: Loc) {
        self.builder.set_srcloc(SourceLoc::new(self.places.insert_full(loc).0 as u32));
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    pub fn integer(&mut self, ty: Type, value: i64) -> Value {
        self.builder.ins().iconst(ty, if ty == I32 { i64::from(value as u32) } else { value })
    }

    fn name(&mut self, symbol: Symbol) -> ExternalName {
        let index = self.symbols.insert_full(symbol).0 as u32;
        ExternalName::User(self.builder.func.declare_imported_user_function(UserExternalName { namespace: 0, index }))
    }

    pub fn address(&mut self, symbol: Symbol) -> Value {
        let data = GlobalValueData::Symbol { name: self.name(symbol), offset: 0.into(), colocated: true, tls: false };
        let global = *self.globals.entry(symbol).or_insert_with(|| self.builder.create_global_value(data));
        self.builder.ins().symbol_value(I64, global)
    }

    pub fn function(&mut self, symbol: Symbol, signature: Signature) -> FuncRef {
        let (name, signature) = (self.name(symbol), self.builder.import_signature(signature));
        self.builder.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    /// The address of new room in the frame, a whole number of words. Even an empty object has one of its own.
    pub fn frame_memory(&mut self, size: u32) -> Value {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size.max(1).next_multiple_of(8), 3);
        let slot = self.builder.create_sized_stack_slot(slot);
        self.builder.ins().stack_addr(I64, slot, 0)
    }

    pub fn load(&mut self, scalar: Scalar, address: Value, offset: u32) -> Value {
        let (flags, offset, ins) = (MemFlagsData::new(), offset as i32, self.builder.ins());
        match scalar {
            Scalar::Bool | Scalar::U8 => ins.uload8(I32, flags, address, offset),
            Scalar::I8 => ins.sload8(I32, flags, address, offset),
            Scalar::U16 => ins.uload16(I32, flags, address, offset),
            Scalar::I16 => ins.sload16(I32, flags, address, offset),
            _ => ins.load(computed(scalar), flags, address, offset),
        }
    }

    pub fn store(&mut self, scalar: Scalar, value: Value, address: Value, offset: u32) {
        let (flags, offset, ins) = (MemFlagsData::new(), offset as i32, self.builder.ins());
        match scalar.bits() {
            8 => ins.istore8(flags, value, address, offset),
            16 => ins.istore16(flags, value, address, offset),
            _ => ins.store(flags, value, address, offset),
        };
    }

    /// The same bits as an integer or a float.
    pub fn bits_as(&mut self, ty: Type, value: Value) -> Value {
        if self.type_of(value) == ty { value } else { self.builder.ins().bitcast(ty, MemFlagsData::new(), value) }
    }
}
