//! The table of symbols that lives from build to build.

use std::sync::Arc;

use clef_front::diagnostic::Diagnostic;
use clef_front::gateway::Stale;
use clef_front::{Db, DefId, FileId, Loc};
use clef_ir::{Instance, Symbol};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use salsa::Setter;

use crate::debug::{DebugUnits, is_described};
use crate::layout::{self, Extent, Graph, MemoryMap, Node, References, SymbolId, Tables};
use crate::part::Parts;
use crate::relocate::Contents;
use crate::stack::{Frame, Roots};
use crate::walk::Walk;
use crate::{CallTarget, Fragment};

pub struct Linker {
    pub(crate) entries: Vec<Entry>,
    /// What every build reads of every entry, packed so that those passes stay in the processor's cache.
    marks: Vec<Marks>,
    references: Vec<References>,
    files: Files,
    walk: Walk,
    ids: FxHashMap<Symbol, SymbolId>,
    by_owner: FxHashMap<DefId, Vec<SymbolId>>,
    /// The entries whose fragment the tables do not describe yet.
    unpublished: Vec<SymbolId>,
    pub(crate) tables: Tables,
    pub(crate) contents: Contents,
    debug: DebugUnits,
    pub(crate) has_foreign_code: bool,
    /// The debug information of the image, in its order.
    pub(crate) units: Vec<Arc<Parts>>,
}

pub(crate) type Files = IndexSet<FileId, FxBuildHasher>;
pub(crate) type FileIndex = u32;

pub(crate) struct Entry {
    pub symbol: Symbol,
    /// With the path of its file, a key that is the same in every build.
    pub name: Arc<str>,
    path: &'static str,
    pub fragment: Arc<Fragment>,
    /// The target of each relocation.
    pub targets: Arc<[SymbolId]>,
}

#[derive(Clone, Copy)]
struct Marks {
    file: FileIndex,
    is_stale: bool,
    is_described: bool,
    uses_fpu: bool,
    /// Whether it has diagnostics or captures.
    has_findings: bool,
}

impl Linker {
    pub fn new(db: &dyn Db) -> Self {
        Self {
            entries: Vec::new(),
            marks: Vec::new(),
            references: Vec::new(),
            files: Files::default(),
            walk: Walk::default(),
            ids: FxHashMap::default(),
            by_owner: FxHashMap::default(),
            unpublished: Vec::new(),
            tables: Tables::new(db, Graph::default(), Vec::new(), MemoryMap::default(), Vec::new(), Roots::default()),
            contents: Contents::default(),
            debug: DebugUnits::default(),
            has_foreign_code: false,
            units: Vec::new(),
        }
    }

    pub fn invalidate(&mut self, stale: Stale) {
        let owned = stale.code.iter().filter_map(|def| self.by_owner.get(def)).flatten();
        owned.for_each(|&id| self.marks[id as usize].is_stale = true);
        let files = stale.debug.iter().filter_map(|file| self.files.get_index_of(file));
        files.for_each(|file| self.debug.invalidate_file(file as FileIndex));
    }

    pub fn invalidate_all(&mut self) {
        self.marks.iter_mut().for_each(|marks| marks.is_stale = true);
    }

    /// Starts a walk over everything that the program reaches.
    pub fn start_walk(&mut self, vector_table: Symbol) {
        let root = self.id(vector_table);
        self.walk.start(root, |id| self.marks[id as usize].is_stale);
    }

    /// The next symbols to compile and [`Self::supply`]; none once all that is reachable is up to date.
    pub fn next_stale(&mut self) -> Vec<Symbol> {
        let stale = self.walk.next_stale(|id| self.marks[id as usize].is_stale, |id| &self.references[id as usize]);
        stale.into_iter().map(|id| self.entries[id as usize].symbol).collect()
    }

    /// How many symbols the last walk reached, and how many any has met.
    pub fn symbol_counts(&self) -> (usize, usize) {
        (self.walk.found_count(), self.entries.len())
    }

    /// Whether the finished walk has come to `symbol`.
    pub fn has_reached(&self, symbol: Symbol) -> bool {
        self.ids.get(&symbol).is_some_and(|&id| self.walk.is_seen[id as usize])
    }

    /// What the finished walk has come to, in no lasting order.
    pub fn walked(&self) -> impl Iterator<Item = (Symbol, &Fragment)> {
        let seen = self.entries.iter().zip(&self.walk.is_seen).filter(|(_, is_seen)| **is_seen);
        seen.map(|(entry, _)| (entry.symbol, &*entry.fragment))
    }

    /// Whether the finished walk has come to code for the floating-point unit.
    pub fn has_reached_fpu(&self) -> bool {
        self.marks.iter().zip(&self.walk.is_seen).any(|(marks, &is_seen)| marks.uses_fpu && is_seen)
    }

    pub fn supply(&mut self, symbol: Symbol, fragment: Arc<Fragment>) {
        let id = self.id(symbol);
        let before = self.references[id as usize].clone();
        if !Arc::ptr_eq(&self.entries[id as usize].fragment, &fragment) {
            self.replace(id, fragment);
        }
        self.marks[id as usize].is_stale = false;
        self.walk.pass(&before, &self.references[id as usize]);
    }

    fn replace(&mut self, id: SymbolId, fragment: Arc<Fragment>) {
        let targets: Arc<[SymbolId]> =
            fragment.relocations.iter().map(|relocation| self.id(relocation.target)).collect();
        fragment.written.iter().for_each(|write| _ = self.id(write.0));
        for &(target, _) in &fragment.stack.calls {
            if let CallTarget::Symbol(callee) = target {
                self.id(callee);
            }
        }
        let mut references = targets.to_vec();
        references.sort_unstable();
        references.dedup();
        self.references[id as usize] = References::from_slice(&references);
        let marks = &mut self.marks[id as usize];
        marks.uses_fpu = fragment.uses_fpu;
        marks.has_findings = !fragment.diagnostics.is_empty() || !fragment.captures.is_empty();
        self.debug.invalidate_symbol(id, marks.file);
        let entry = &mut self.entries[id as usize];
        (entry.fragment, entry.targets) = (fragment, targets);
        self.unpublished.push(id);
    }

    fn id(&mut self, symbol: Symbol) -> SymbolId {
        *self.ids.entry(symbol).or_insert_with(|| {
            let id = self.entries.len() as SymbolId;
            let file = symbol.owner().map_or(FileId::Library(clef_front::Name::new("")), |def| def.file);
            let (FileId::Project(path) | FileId::Library(path)) = file;
            let fragment = Arc::new(Fragment::data(Vec::new(), 1));
            let name = symbol.to_string().into();
            self.entries.push(Entry { symbol, name, path: path.as_str(), fragment, targets: Arc::default() });
            self.has_foreign_code |= matches!(symbol, Symbol::Foreign(_));
            self.walk.is_seen.push(false);
            self.references.push(References::new());
            self.marks.push(Marks {
                file: self.files.insert_full(file).0 as FileIndex,
                is_stale: true,
                is_described: is_described(symbol),
                uses_fpu: false,
                has_findings: false,
            });
            symbol.owner().into_iter().for_each(|owner| self.by_owner.entry(owner).or_default().push(id));
            self.unpublished.push(id);
            id
        })
    }

    /// Publishes the tables after a finished walk. Only what differs is set, so that the queries over them rest.
    #[tracing::instrument(skip_all)]
    pub fn publish(&mut self, db: &mut dyn Db, vector_table: Symbol, roots: &Roots<Instance>, memory: MemoryMap) {
        let (tables, vector_table) = (self.tables, self.id(vector_table));
        self.publish_frames(db, roots);
        self.contents.update(&self.entries, &self.unpublished);
        let described = std::mem::take(&mut self.unpublished).into_iter().map(|id| (id as usize, self.describe(id)));
        let described: Vec<(usize, (Node, Extent))> = described.collect();
        let graph = tables.graph(db);
        if graph.vector_table != vector_table
            || described.iter().any(|(id, (node, _))| graph.nodes.get(*id) != Some(node))
        {
            let mut graph = tables.set_graph(db).to(Graph::default());
            graph.vector_table = vector_table;
            graph.nodes.resize(self.entries.len(), Node::default());
            described.iter().for_each(|(id, (node, _))| graph.nodes[*id].clone_from(node));
            self.extend_order(&mut graph.order);
            tables.set_graph(db).to(graph);
        }
        if described.iter().any(|(id, (_, extent))| tables.extents(db).get(*id) != Some(extent)) {
            let mut extents = tables.set_extents(db).to(Vec::new());
            extents.resize(self.entries.len(), Extent::default());
            described.iter().for_each(|(id, (_, extent))| extents[*id] = *extent);
            tables.set_extents(db).to(extents);
        }
        if tables.memory(db) != memory {
            tables.set_memory(db).to(memory);
        }
    }

    fn publish_frames(&mut self, db: &mut dyn Db, roots: &Roots<Instance>) {
        let tables = self.tables;
        let roots = roots.map(|code| self.id(Symbol::Function(code)));
        if *tables.roots(db) != roots {
            tables.set_roots(db).to(roots);
        }
        let frame = |&id: &SymbolId| (id as usize, Frame::new(&self.entries[id as usize], |symbol| self.ids[&symbol]));
        let changed: Vec<(usize, Frame)> = self
            .unpublished
            .iter()
            .map(frame)
            .filter(|(id, frame)| tables.frames(db).get(*id) != Some(frame))
            .collect();
        if !changed.is_empty() {
            let mut frames = tables.set_frames(db).to(Vec::new());
            frames.resize(self.entries.len(), Frame::default());
            changed.into_iter().for_each(|(id, frame)| frames[id] = frame);
            tables.set_frames(db).to(frames);
        }
    }

    fn extend_order(&self, order: &mut Vec<SymbolId>) {
        const FEW: usize = 64;
        let key = |&id: &SymbolId| {
            let entry = &self.entries[id as usize];
            (entry.path, &entry.name, rank_among_namesakes(entry.symbol))
        };
        let added = order.len() as SymbolId..self.entries.len() as SymbolId;
        if added.len() > FEW {
            order.extend(added);
            return order.sort_by_key(key);
        }
        for id in added {
            order.insert(order.partition_point(|other| key(other) < key(&id)), id);
        }
    }

    fn describe(&self, id: SymbolId) -> (Node, Extent) {
        let Entry { symbol, fragment, .. } = &self.entries[id as usize];
        let references = self.references[id as usize].clone();
        let written = fragment.written.iter().map(|&(symbol, is_behind)| (self.ids[&symbol], is_behind)).collect();
        let is_static = symbol.is_static();
        let Fragment { size, alignment, is_code, is_mutable, .. } = **fragment;
        (
            Node { references, written, is_static },
            Extent { size, alignment, is_code, is_mutable, is_zero: fragment.bytes.is_empty() },
        )
    }

    fn reached(&self, db: &dyn Db) -> impl Iterator<Item = SymbolId> {
        layout::reachable(db, self.tables).symbols.iter().map(|&(id, _)| id)
    }

    fn with_findings<'a>(&'a self, db: &'a dyn Db) -> impl Iterator<Item = &'a Entry> {
        self.reached(db).filter(|&id| self.marks[id as usize].has_findings).map(|id| &self.entries[id as usize])
    }

    /// The errors in the code that the program reaches, each with the symbol that has it.
    pub fn diagnostics<'a>(&'a self, db: &'a dyn Db) -> impl Iterator<Item = (Symbol, &'a Diagnostic<Loc>)> {
        self.with_findings(db).flat_map(|entry| entry.fragment.diagnostics.iter().map(|found| (entry.symbol, found)))
    }

    /// What the closures of the code that the program reaches lead to.
    pub fn captures(&self, db: &dyn Db) -> Vec<clef_ir::Capture> {
        self.with_findings(db).flat_map(|entry| &entry.fragment.captures).copied().collect()
    }

    /// The functions on a shortest way from the vector table to `symbol`.
    pub fn way_to(&self, db: &dyn Db, symbol: Symbol) -> Vec<Instance> {
        let root = self.tables.graph(db).vector_table;
        let mut parents: FxHashMap<SymbolId, SymbolId> = FxHashMap::default();
        let mut queue = std::collections::VecDeque::from([root]);
        while let Some(id) = queue.pop_front() {
            for &target in &*self.entries[id as usize].targets {
                parents.entry(target).or_insert_with(|| {
                    queue.push_back(target);
                    id
                });
            }
        }
        let backwards = std::iter::successors(self.ids.get(&symbol), |id| parents.get(id));
        let mut way: Vec<Instance> =
            backwards.filter_map(|&id| self.entries[id as usize].symbol.as_function()).collect();
        way.reverse();
        way
    }

    /// The functions of the image, in its order.
    pub fn functions<'a>(&'a self, db: &'a dyn Db) -> impl Iterator<Item = Instance> + 'a {
        self.reached(db).filter_map(|id| self.entries[id as usize].symbol.as_function())
    }

    /// Brings the debug information up to date. It belongs between [`Self::publish`] and [`crate::Image::elf`].
    #[tracing::instrument(skip_all)]
    pub fn publish_debug(&mut self, db: &mut dyn Db) {
        let marked = self.reached(db).map(|id| (self.marks[id as usize], id));
        let mut symbols = Vec::with_capacity(self.entries.len());
        symbols.extend(marked.filter(|(marks, _)| marks.is_described).map(|(marks, id)| (marks.file, id)));
        self.units = self.debug.update(db, &symbols, &self.entries, &self.files);
    }

    /// A name for people: the contents of a constant are cut short.
    pub(crate) fn display_name(&self, id: SymbolId) -> String {
        const LONGEST_TEXT: usize = 32;
        let entry = &self.entries[id as usize];
        match entry.symbol {
            Symbol::Constant(_) => "a constant table".to_owned(),
            Symbol::Text(_) if entry.name.chars().count() > LONGEST_TEXT => {
                entry.name.chars().take(LONGEST_TEXT).chain("...\"".chars()).collect()
            }
            _ => entry.name.to_string(),
        }
    }
}

/// A variable and its first object have one name.
pub(crate) fn rank_among_namesakes(symbol: Symbol) -> u32 {
    if let Symbol::Static(_, index) = symbol { index + 1 } else { 0 }
}
