//! Walks a file's declarations, and gives each definition its id and its place among the names.

use std::sync::Arc;

use clef_syntax::SyntaxKind::*;
use clef_syntax::{Node, SyntaxKind, TextRange, TextSize};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{
    DefSource, Item, Items, Role, active_cases, binding_name, has_attribute, members, pattern_variables, segments,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::ids::DefPath;
use crate::names::scope::{Access, Entry, FileScope, Import, ModuleInfo, Namespace, Target};
use crate::{DefId, FileId, ModulePath, Name};

/// With `is_lenient`, no declaration counts as broken, and each is taken for what it looks like.
pub(crate) fn collect(file: FileId, parsed: &clef_syntax::Parse, is_lenient: bool) -> Items {
    let syntax_error = |error: &clef_syntax::SyntaxError| {
        Diagnostic::new(Code::Syntax, error.range, error.message.clone(), error.hint).labelled(error.label)
    };
    let mut collector = Collector {
        file,
        defs: IndexMap::default(),
        scope: FileScope::default(),
        import_ranges: Vec::new(),
        module_ranges: Vec::new(),
        diagnostics: parsed.errors.iter().map(syntax_error).collect(),
        syntax_errors: parsed.errors.iter().filter(|_| !is_lenient).map(|error| error.range.start()).collect(),
        doubtful_names: FxHashSet::default(),
        position: 0,
    };
    collector.file(parsed.root());
    let Collector { defs, scope, import_ranges, module_ranges, diagnostics, doubtful_names, .. } = collector;
    Items { defs, scope: Arc::new(scope), import_ranges, module_ranges, diagnostics, doubtful_names }
}

pub(super) struct Collector {
    file: FileId,
    pub defs: IndexMap<DefId, Item, FxBuildHasher>,
    scope: FileScope,
    import_ranges: Vec<TextRange>,
    module_ranges: Vec<TextRange>,
    diagnostics: Vec<Diagnostic<TextRange>>,
    syntax_errors: Vec<TextSize>,
    doubtful_names: FxHashSet<Name>,
    /// Counts declarations. A name is visible from the position in its entry onwards.
    pub position: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Context {
    pub module: ModulePath,
    pub access: Access,
}

impl Context {
    /// The access of something in this context, given the modifiers on `node`.
    pub fn restrict(self, node: Node) -> Access {
        if node.has(PrivateKw) {
            Access::Private(self.module)
        } else if node.has(InternalKw) && self.access == Access::Public {
            Access::Internal
        } else {
            self.access
        }
    }
}

impl Collector {
    fn file(&mut self, root: Node) {
        let top = Context { module: ModulePath::ROOT, access: Access::Public };
        let mut context = top;
        let has_header = root.first().is_some_and(|first| matches!(first.kind(), ModuleHeader | NamespaceHeader));
        if !has_header {
            context.module = top.module.child(implicit_module_name(self.file));
            self.add_module(
                ModuleInfo { path: context.module, is_namespace: false, is_auto_open: false },
                TextRange::default(),
            );
        }
        let mut is_first = true;
        for (node, is_broken) in self.declarations(root) {
            match node.kind() {
                ModuleHeader if !is_first => {
                    let message = "only a file's first declaration names its module";
                    self.report(
                        Code::Syntax,
                        node.range(),
                        message,
                        "for a nested module, write `module Name =` and indent its body",
                    );
                }
                ModuleHeader | NamespaceHeader => context = self.enter_module(node, top),
                _ => self.declaration(node, context, is_broken),
            }
            is_first = false;
        }
    }

    /// The children of `parent`, each with whether a syntax error lies in it or in the skipped text after it.
    fn declarations<'a>(&self, parent: Node<'a>) -> Vec<(Node<'a>, bool)> {
        let mut found = Vec::new();
        let mut end = parent.range().end() + TextSize::new(1);
        for node in parent.nodes().collect::<Vec<_>>().into_iter().rev() {
            let start = node.range().start();
            let first_error = self.syntax_errors.partition_point(|&error| error < start);
            let has_message = self.syntax_errors.get(first_error).is_some_and(|&error| error < end);
            found.push((node, has_message || !self.syntax_errors.is_empty() && contains_error(node)));
            if node.kind() != Error {
                end = start;
            }
        }
        found.reverse();
        found
    }

    fn declaration(&mut self, node: Node, context: Context, is_broken: bool) {
        self.position += 1;
        let has_broken_members = is_broken && node.kind() == TypeGroup && members::are_all_that_is_broken(node);
        let is_broken = is_broken && !has_broken_members;
        match node.kind() {
            ModuleDecl => {
                let inner = self.enter_module(node, context);
                for (child, is_broken) in self.declarations(node) {
                    self.declaration(child, inner, is_broken);
                }
                if has_attribute(node, "AutoOpen") {
                    self.add_import(node, context, None);
                }
            }
            OpenDecl if !is_broken => self.add_import(node, context, None),
            ModuleAlias => self.add_import(node, context, node.first().and_then(|name| segments(name).pop())),
            LetGroup => self.let_group(node, Namespace::Value, context, is_broken),
            TypeGroup => {
                node.nodes().for_each(|child| self.static_values(child, context, is_broken));
                let declared: Vec<_> =
                    node.nodes().map(|child| (child, self.type_declaration(child, context, is_broken))).collect();
                self.members(&declared, context, |member| {
                    is_broken || has_broken_members && members::is_broken(member)
                });
            }
            DoDecl if !is_broken => {
                self.define(node, Name::new(DefId::STATEMENT), Role::Statement, context);
            }
            ExceptionDecl => {
                let hint = "return a `Result` for what can fail, or stop the program with `failwith`";
                self.report(Code::NotInClef, node.range(), "Clef has no exceptions", hint);
            }
            ExternDecl => {
                self.report(Code::NotInClef, node.range(), "Clef has no `extern`", "write the function in Clef")
            }
            ModuleHeader | NamespaceHeader => {
                self.report(
                    Code::Syntax,
                    node.range(),
                    "a nested module needs `=`",
                    "write `module Name =` and indent its body",
                );
            }
            _ => {}
        }
        if is_broken && node.kind() != ModuleDecl {
            self.lost_names(node, context);
            self.doubt_names(node);
        }
    }

    fn enter_module(&mut self, node: Node, context: Context) -> Context {
        let path = node.node(Path);
        let names = path.map(segments).unwrap_or_default().into_iter().filter(|name| name.as_str() != "global");
        let module = names.fold(context.module, ModulePath::child);
        let range = path.unwrap_or(node).range();
        if let Some(keyword) = node.token(RecKw) {
            let hint = "put definitions before their uses, and join those that need each other with `and`";
            self.report(Code::NotImplemented, keyword.range(), "recursive modules are not available", hint);
        }
        let is_namespace = node.kind() == NamespaceHeader;
        self.add_module(
            ModuleInfo { path: module, is_namespace, is_auto_open: has_attribute(node, "AutoOpen") },
            range,
        );
        // A file's own module has no enclosing one in the file, so there `private` means its package.
        let is_private_header = node.kind() == ModuleHeader && node.has(PrivateKw);
        Context { module, access: if is_private_header { Access::Internal } else { context.restrict(node) } }
    }

    fn add_module(&mut self, module: ModuleInfo, range: TextRange) {
        self.scope.modules.push(module);
        self.module_ranges.push(range);
    }

    fn add_import(&mut self, node: Node, context: Context, alias: Option<Name>) {
        let Some(path) = node.nodes_of(Path).last() else { return };
        self.position += 1;
        self.scope.imports.push(Import {
            within: context.module,
            position: self.position,
            path: segments(path),
            alias,
        });
        self.import_ranges.push(path.range());
    }

    pub fn let_group(&mut self, group: Node, namespace: Namespace, context: Context, is_broken: bool) {
        let is_recursive = group.first().is_some_and(|first| first.has(RecKw));
        let visible_from = self.position + u32::from(!is_recursive);
        let mut members = Vec::new();
        for binding in group.nodes_of(Binding) {
            let context = Context { access: context.restrict(binding), ..context };
            let Some(name) = binding_name(binding) else {
                self.destructuring(binding, context, is_broken);
                continue;
            };
            self.check_unique(namespace, name, binding.node(Name).unwrap_or(binding).range(), context);
            let def = self.define(binding, name, if is_broken { Role::Broken } else { Role::Binding }, context);
            self.declare(namespace, name, Target::whole(def), visible_from, context);
            if has_attribute(binding, "Literal") {
                self.declare(Namespace::Pattern, name, Target::whole(def), visible_from, context);
            }
            for (index, case) in (0..).zip(active_cases(name)) {
                self.declare(
                    Namespace::Pattern,
                    Name::new(case),
                    Target { def, index: Some(index) },
                    visible_from,
                    context,
                );
            }
            members.push(def);
        }
        if is_recursive {
            let group: Arc<[DefId]> = members.into();
            for def in group.iter() {
                self.defs[def].source.recursive_group = group.clone();
            }
        }
    }

    fn destructuring(&mut self, binding: Node, context: Context, is_broken: bool) {
        let mut names = Vec::new();
        for pattern in binding.nodes().filter(|node| node.kind().is_pattern()) {
            pattern_variables(pattern, &mut names);
        }
        let unless_broken = |role| if is_broken { Role::Broken } else { role };
        let whole = self.define(binding, Name::new("let"), unless_broken(Role::Destructuring(names.clone())), context);
        for (index, name) in (0..).zip(names) {
            let def = self.define(binding, name, unless_broken(Role::Component(whole, index)), context);
            self.declare(Namespace::Value, name, Target::whole(def), self.position + 1, context);
        }
    }

    /// Gives the new type; none for an extension.
    fn type_declaration(&mut self, node: Node, context: Context, is_broken: bool) -> Option<DefId> {
        let path = node.node(Path).filter(|_| node.has(Equals) || !node.has(WithKw))?;
        let name = segments(path).pop()?;
        let context = Context { access: context.restrict(node), ..context };
        let arity = node.node(TypeParameters).map_or(0, |parameters| parameters.nodes_of(VariableType).count());
        let namesakes = self.scope.entries(context.module, Namespace::Type, name);
        if namesakes.iter().any(|entry| entry.target.index == Some(arity as u32)) {
            self.check_unique(Namespace::Type, name, path.range(), context);
        }
        let def = self.define(node, name, if is_broken { Role::Broken } else { Role::Type(Vec::new()) }, context);

        self.declare(Namespace::Type, name, Target { def, index: Some(arity as u32) }, self.position, context);

        let Some(representation) = node.node(RecordRepr).or_else(|| node.node(UnionRepr)) else {
            self.possible_lone_case(node, def, context);
            // Resolution tries a name as a type's only if it is capitalised, which spares every local a second search.
            if node.node(Constructor).is_some() && !name.as_str().starts_with(char::is_uppercase) {
                self.declare(Namespace::Value, name, Target::whole(def), self.position, context);
            }
            return Some(def);
        };
        let context = Context { access: context.restrict(representation), ..context };
        let qualified = Context { module: context.module.child(name), ..context };
        let is_enum = representation.nodes().any(|case| case.has(Equals));
        let needs_qualifier = is_enum || has_attribute(node, "RequireQualifiedAccess");
        let namespaces: &[Namespace] = match representation.kind() {
            RecordRepr => &[Namespace::Label],
            _ => &[Namespace::Value, Namespace::Pattern],
        };
        let parts = representation.nodes().filter_map(|part| part.token(Ident));
        for (index, part) in (0..).zip(parts) {
            let (name, target) = (Name::new(part.name()), Target { def, index: Some(index) });
            for &namespace in namespaces {
                self.declare(namespace, name, target, self.position, qualified);
                if !needs_qualifier {
                    self.declare(namespace, name, target, self.position, context);
                }
            }
        }
        Some(def)
    }

    /// `type Token = Token` is a union of one case, although it parses as an abbreviation.
    fn possible_lone_case(&mut self, node: Node, def: DefId, context: Context) {
        if node.node(Abbreviation).is_some_and(|abbreviation| abbreviation.text() == def.name.as_str()) {
            for namespace in [Namespace::Value, Namespace::Pattern] {
                self.declare(namespace, def.name, Target { def, index: Some(0) }, self.position, context);
            }
        }
    }

    /// Declares what a broken declaration may have swallowed, so that later uses of it cause no second error.
    fn lost_names(&mut self, node: Node, context: Context) {
        let mut follows_let = false;
        for token in node.tokens() {
            if follows_let && token.kind() == Ident {
                let name = Name::new(token.name());
                let def = self.define(node, name, Role::Broken, context);
                self.scope.declare_if_absent(
                    context.module,
                    name,
                    self.entry(Target::whole(def), self.position, context),
                );
            }
            follows_let = matches!(token.kind(), LetKw | AndKw) || follows_let && token.kind().is_keyword();
        }
        if let Some(name) = binding_name(node) {
            let def = self.define(node, name, Role::Broken, context);
            self.scope.declare_if_absent(context.module, name, self.entry(Target::whole(def), self.position, context));
        }
        node.nodes().for_each(|child| self.lost_names(child, context));
    }

    fn doubt_names(&mut self, node: Node) {
        let names = node.tokens().filter(|token| token.kind() == Ident);
        self.doubtful_names.extend(names.map(|token| Name::new(token.name())));
        node.nodes().for_each(|child| self.doubt_names(child));
    }

    fn check_unique(&mut self, namespace: Namespace, name: Name, range: TextRange, context: Context) {
        let earlier = self.scope.entries(context.module, namespace, name).iter().find_map(|entry| {
            let item = self.defs.get(&entry.target.def)?;
            let is_same_kind = entry.target.def.is_type == (namespace == Namespace::Type);
            (is_same_kind && item.source.role != Role::Broken).then_some(item.start)
        });
        if let Some(start) = earlier {
            let message = format!("`{name}` is defined twice in this module");
            let diagnostic = Diagnostic::new(Code::Duplicate, range, message, "rename one of them");
            self.diagnostics
                .push(diagnostic.labelled("defined again").related(TextRange::empty(start), "first defined here"));
        }
    }

    pub fn define(&mut self, node: Node, name: Name, role: Role, context: Context) -> DefId {
        let is_type = node.kind() == TypeDecl && !name.as_str().starts_with(DefId::CONSTRUCTOR);
        let repeat = self.scope.count_definition(context.module, name, is_type);
        let def = DefId::new(DefPath { file: self.file, module: context.module, name, is_type, repeat });
        let source = DefSource { tree: node.subtree(), role, recursive_group: Arc::default(), access: context.access };
        self.defs.insert(def, Item { start: node.range().start(), source });
        self.scope.positions.insert(def, self.position);
        def
    }

    fn entry(&self, target: Target, visible_from: u32, context: Context) -> Entry {
        Entry { target, visible_from, access: context.access }
    }

    pub fn declare(&mut self, namespace: Namespace, name: Name, target: Target, visible_from: u32, context: Context) {
        self.scope.declare(context.module, namespace, name, self.entry(target, visible_from, context));
    }

    fn report(&mut self, code: Code, range: TextRange, message: &str, hint: &str) {
        self.diagnostics.push(Diagnostic::new(code, range, message, hint));
    }
}

fn implicit_module_name(file: FileId) -> Name {
    let path = file.path();
    let stem = std::path::Path::new(&path).file_stem().unwrap_or_default().to_string_lossy();
    let mut letters = stem.chars();
    Name::new(&letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>())
}

pub(super) fn contains_error(node: Node) -> bool {
    node.kind() == SyntaxKind::Error || node.nodes().any(contains_error)
}
