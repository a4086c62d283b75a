//! A project as data, so that an edit to it leaves a program that compiles.

use clef_compiler::{Emit, Options};
use fastrand::Rng;

/// Each package may use those before it. The last is the application.
pub const PACKAGES: usize = 3;
pub const NUMBER_TYPES: [&str; 6] = ["int", "uint8", "int16", "uint32", "int64", "uint64"];

pub struct Project {
    /// In compile order.
    pub files: Vec<File>,
    pub board: Board,
    pub output: u32,
    pub stack_size: u32,
    pub region_size: u32,
    /// Whether the memory model refuses allocation, and so may refuse the program.
    pub is_static: bool,
    /// Decides what `main` uses.
    pub main: u64,
    pub options: Options,
    next_name: u32,
}

pub struct Board {
    pub is_used: bool,
    pub core: &'static str,
    pub flash_origin: u32,
    pub ram_size: u32,
    pub vectors: u32,
    /// What its `Start` writes to a register.
    pub start: u32,
}

pub struct File {
    pub package: usize,
    pub path: u32,
    pub module: u32,
    pub opens_others: bool,
    pub comments: usize,
    pub items: Vec<Item>,
}

pub struct Item {
    /// Stays through renames and moves.
    pub id: u32,
    pub name: u32,
    pub kind: Kind,
    /// Decides the shape and the numbers of its body.
    pub body: u64,
    /// The ids of what its body uses. One that is out of sight is left out.
    pub uses: Vec<u32>,
    /// Of its result, field or payload.
    pub number_type: &'static str,
    pub arity: usize,
    pub is_private: bool,
    pub is_inline: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    Generic,
    Recursive,
    Literal,
    Value,
    Variable,
    Table,
    Record,
    Union,
    Enum,
    /// Gives a closure, which outlives its frame.
    Closure,
    /// A generic union that holds an array.
    Holder,
    /// Takes an array, which it may keep, write or only read.
    Borrower,
    /// A union that an edit makes recursive, or not.
    Tree,
    Sequence,
    /// A record with an operator and `ToString`, which generic code calls.
    Members,
    Class,
    /// An active pattern that uses `result { }`.
    Pattern,
    Measured,
    /// An `async { }` that may be a loop, with an array in its frame.
    Task,
}

impl Kind {
    pub fn random(rng: &mut Rng) -> Self {
        use Kind::*;
        let others = [
            Generic, Recursive, Literal, Value, Variable, Table, Record, Union, Enum, Closure, Holder, Borrower, Tree,
            Sequence, Members, Class, Pattern, Measured, Task,
        ];
        if rng.u32(..3) == 0 { Function } else { pick(rng, &others) }
    }
}

impl Project {
    pub fn random(rng: &mut Rng) -> Self {
        let board =
            Board { is_used: true, core: "CortexM4", flash_origin: 0, ram_size: 16 * 1024, vectors: 16, start: 1 };
        let options = Options { emit: vec![Emit::Map, Emit::Asm], ..Options::default() };
        let mut project = Self {
            files: Vec::new(),
            board,
            output: 0,
            stack_size: 512,
            region_size: 1024,
            is_static: false,
            main: rng.u64(..),
            options,
            next_name: 0,
        };
        for package in [0, 0, 1, 2, 2] {
            let file = project.new_file(package, rng);
            project.files.push(file);
            for _ in 0..4 {
                let item = project.new_item(rng);
                project.files.last_mut().expect("one was just added").items.push(item);
            }
        }
        project
    }

    pub fn new_name(&mut self) -> u32 {
        self.next_name += 1;
        self.next_name
    }

    pub fn new_file(&mut self, package: usize, rng: &mut Rng) -> File {
        let name = self.new_name();
        File { package, path: name, module: name, opens_others: rng.bool(), comments: 0, items: Vec::new() }
    }

    pub fn new_item(&mut self, rng: &mut Rng) -> Item {
        let id = self.new_name();
        Item {
            id,
            name: id,
            kind: Kind::random(rng),
            body: rng.u64(..),
            uses: self.some_items(rng),
            number_type: pick(rng, &NUMBER_TYPES),
            arity: rng.usize(1..4),
            is_private: rng.u32(..6) == 0,
            is_inline: rng.u32(..4) == 0,
        }
    }

    pub fn some_items(&self, rng: &mut Rng) -> Vec<u32> {
        let ids = self.files.iter().flat_map(|file| &file.items).map(|item| item.id);
        let count = rng.usize(..4);
        rng.choose_multiple(ids, count)
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
