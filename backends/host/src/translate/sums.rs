//! Finds the sums over adjacent 8- and 16-bit elements, or over their products, that can be vector instructions.
//!
//! The optimiser has unrolled such a loop by [`LANES`] and taken its checks out, so the whole sum stands in one block.
//! Words wrap, which makes the order of the terms free.

use clef_ir::{BinaryOp, Block, Function, Op, Scalar, Value};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::LANES;

/// The loads that a term multiplies: one or two.
pub(super) type Factors = SmallVec<[Value; 2]>;

#[derive(Default)]
pub(super) struct Sums {
    pub by_result: FxHashMap<Value, Sum>,
    /// The instructions that those make needless.
    pub absorbed: FxHashSet<Value>,
}

pub(super) struct Sum {
    /// The first term of each run of [`LANES`].
    pub runs: Vec<Factors>,
    pub other_terms: Vec<Value>,
}

/// What the terms of a run have in common, for one factor.
#[derive(PartialEq, Eq, Hash)]
struct Stream {
    array: Value,
    element: Scalar,
    /// The index is the sum of these and a number.
    index_parts: SmallVec<[Value; 2]>,
    /// That number, less the first factor's.
    lead: i64,
}

impl Sums {
    pub fn find(function: &Function) -> Self {
        let mut sums = Self::default();
        let has_enough = |&block: &Block| {
            function.code_in(block).filter(|&inst| function[inst].op.loads_lane()).count() >= LANES as usize
        };
        let mut use_counts = None;
        for block in function.blocks.keys().filter(has_enough) {
            let use_counts = use_counts.get_or_insert_with(|| function.use_counts());
            let code: Vec<Value> = function.code_in(block).collect();
            // A load moves down to its sum, so no store may lie between them.
            for stretch in code.split(|&inst| function[inst].op.has_effect()) {
                let mut finder = Finder { function, use_counts, unvisited: stretch.iter().copied().collect() };
                stretch.iter().rev().for_each(|&result| finder.visit(result, &mut sums));
            }
        }
        sums
    }
}

struct Finder<'a> {
    function: &'a Function,
    use_counts: &'a mut SecondaryMap<Value, u32>,
    /// The instructions of the stretch that are no inner part of a later sum.
    unvisited: FxHashSet<Value>,
}

impl Finder<'_> {
    fn visit(&mut self, result: Value, sums: &mut Sums) {
        if self.operands(result, BinaryOp::Add).is_none() {
            return;
        }
        let (terms, additions) = self.terms_of(result);
        let runs = self.runs_among(&terms);
        if runs.is_empty() {
            return;
        }
        let packed: FxHashSet<usize> = runs.iter().flatten().copied().collect();
        let others = (0..terms.len()).filter(|index| !packed.contains(index));
        let sum = Sum {
            runs: runs.iter().map(|run| self.factors(terms[run[0]])).collect(),
            other_terms: others.map(|index| terms[index]).collect(),
        };
        sums.by_result.insert(result, sum);
        sums.absorbed.extend(additions);
        runs.iter().flatten().for_each(|&index| self.release(terms[index], &mut sums.absorbed));
    }

    /// The terms of a sum, and the additions inside it.
    fn terms_of(&mut self, result: Value) -> (Vec<Value>, Vec<Value>) {
        let (mut terms, mut additions, mut pending) = (Vec::new(), Vec::new(), self.function[result].args.to_vec());
        while let Some(value) = pending.pop() {
            match self.operands(value, BinaryOp::Add).filter(|_| self.use_counts[value] == 1) {
                Some(operands) => {
                    self.unvisited.remove(&value);
                    additions.push(value);
                    pending.extend(operands);
                }
                None => terms.push(value),
            }
        }
        (terms, additions)
    }

    /// Indexes into `terms`, in the order of their addresses.
    fn runs_among(&self, terms: &[Value]) -> Vec<Vec<usize>> {
        let mut groups: IndexMap<Vec<Stream>, Vec<(i64, usize)>, FxBuildHasher> = IndexMap::default();
        for (index, &term) in terms.iter().enumerate() {
            let places: Option<Vec<Stream>> = self.factors(term).iter().map(|&load| self.stream(load)).collect();
            let Some(mut streams) = places else { continue };
            streams.sort_by_key(|stream| (stream.array, stream.index_parts.clone(), stream.lead));
            let offset = streams[0].lead;
            streams.iter_mut().for_each(|stream| stream.lead -= offset);
            groups.entry(streams).or_default().push((offset, index));
        }
        let mut runs = Vec::new();
        for mut group in groups.into_values() {
            group.sort_unstable();
            let adjacent = group.chunk_by(|earlier, later| later.0 == earlier.0 + 1);
            let whole = adjacent.flat_map(|members| members.chunks_exact(LANES as usize));
            runs.extend(whole.map(|run| run.iter().map(|member| member.1).collect::<Vec<_>>()));
        }
        runs
    }

    fn factors(&self, term: Value) -> Factors {
        self.operands(term, BinaryOp::Multiply).map_or_else(|| [term][..].into(), Factors::from)
    }

    /// Every index has passed its check, so indexes that differ by one as words are neighbours.
    fn stream(&self, load: Value) -> Option<Stream> {
        const MOST_INDEX_PARTS: usize = 4;
        let function = self.function;
        let Op::Load(shape, _) = function[load].op else { return None };
        if !function[load].op.loads_lane() || !self.unvisited.contains(&load) {
            return None;
        }
        let address = function[load].args[0];
        let (array, mut pending) = match function[address].args[..] {
            [array, index] if function[address].op == Op::Element(shape) => (array, vec![index]),
            _ => (address, Vec::new()),
        };
        let mut stream = Stream { array, element: shape.field(0), index_parts: SmallVec::new(), lead: 0 };
        while let Some(part) = pending.pop() {
            let has_room = stream.index_parts.len() + pending.len() < MOST_INDEX_PARTS;
            match (function.as_integer(part), function.as_binary(part, BinaryOp::Add)) {
                (Some(number), _) => stream.lead += number,
                (None, Some((left, right))) if has_room => pending.extend([left, right]),
                _ => stream.index_parts.push(part),
            }
        }
        stream.index_parts.sort_unstable();
        Some(stream)
    }

    /// Those of an operation on words in the stretch.
    fn operands(&self, value: Value, op: BinaryOp) -> Option<[Value; 2]> {
        let is_near_word = self.unvisited.contains(&value) && self.function[value].ty.computed() == Scalar::I32;
        self.function.as_binary(value, op).filter(|_| is_near_word).map(Into::into)
    }

    /// Takes one use from a term or a factor.
    fn release(&mut self, value: Value, absorbed: &mut FxHashSet<Value>) {
        self.use_counts[value] -= 1;
        if self.use_counts[value] == 0 {
            absorbed.insert(value);
            let factors = self.operands(value, BinaryOp::Multiply).into_iter().flatten();
            factors.for_each(|factor| self.release(factor, absorbed));
        }
    }
}
