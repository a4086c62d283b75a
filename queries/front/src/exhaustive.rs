//! Finds the values that a match misses and the arms that it never reaches.
//!
//! The algorithm is the usefulness check of Maranget, "Warnings for pattern matching" (2007): a row of patterns is
//! useful if some value matches it and none of the rows above. An arm that is not useful is unreachable, and if a row
//! of wildcards is useful after all arms, the value that shows it is a missing case.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::gateway::View;
use crate::typed::{Arm, Body, Expr, ExprKind, Pattern, PatternKind, Statement, ViewKey};
use crate::types::{Primitive, Ty, TyKind, TypeDefKind};
use crate::{DefId, Loc, Name, Site};

pub(crate) fn check(view: View, def: DefId, body: &Body) -> Vec<Diagnostic<Loc>> {
    let mut checker = Checker { view, def, body, fuel: 0, diagnostics: Vec::new() };
    for lambda in &body.lambdas {
        lambda.parameters.iter().for_each(|pattern| checker.binding(pattern));
        checker.expression(&lambda.body);
    }
    checker.diagnostics
}

/// A pattern for each case that the arms of a match leave values of, or else a wildcard.
pub(crate) fn missing_cases(view: View, def: DefId, body: &Body, subject: &Expr, arms: &[Arm]) -> Vec<String> {
    let mut checker = Checker { view, def, body, fuel: FUEL, diagnostics: Vec::new() };
    let rows: Vec<Row> = arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| vec![Some(&arm.pattern)]).collect();
    let ty = body.resolve(subject.ty, &[]);
    let kind = if let TyKind::Named(named, _) = ty.kind() { Some(&view.type_def(*named).kind) } else { None };
    let cases: Vec<(Constructor, usize, String)> = match kind {
        Some(TypeDefKind::Union(cases)) => {
            let numbered = (0..).map(Constructor::Case).zip(cases);
            numbered.map(|(number, case)| (number, case.fields.len(), checker.render(ty, number, None))).collect()
        }
        Some(TypeDefKind::Enum(_, cases)) => {
            cases.iter().map(|(name, value)| (Constructor::Integer(*value), 0, name.to_string())).collect()
        }
        _ if ty.primitive() == Some(Primitive::Bool) => {
            [false, true].map(|value| (Constructor::Integer(value.into()), 0, value.to_string())).into()
        }
        _ => Vec::new(),
    };
    let is_missing = |(case, arity, _): &(Constructor, usize, String)| {
        checker.under(ty, *case, vec![None; *arity], &rows, &Row::new()).is_some()
    };
    let mut missing: Vec<String> = cases.into_iter().filter(is_missing).map(|case| case.2).collect();
    // An enum can hold any number.
    missing.extend((matches!(kind, Some(TypeDefKind::Enum(..))) || missing.is_empty()).then(|| "_".to_owned()));
    missing
}

/// The check is exponential at worst. A match that takes more steps than this gets no warnings.
const FUEL: u32 = 4_000_000;

struct Checker<'a> {
    view: View<'a>,
    def: DefId,
    body: &'a Body,
    fuel: u32,
    diagnostics: Vec<Diagnostic<Loc>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Constructor {
    Parts,
    Case(u32),
    Integer(i64),
    Text(Name),
    Constant(DefId),
    Length(usize),
    View(ViewKey),
}

/// The patterns of one row, the first column last. `None` is a wildcard.
type Row<'a> = Vec<Option<&'a Pattern>>;

/// Rows by the constructors in their first column, which spares each case of a long match a pass over all others.
#[derive(Default)]
struct RowIndex {
    /// Each with its arity.
    constructors: FxHashMap<Constructor, (usize, Vec<usize>)>,
    wildcards: Vec<usize>,
}

impl RowIndex {
    fn add(&mut self, number: usize, head: Option<&Pattern>) {
        let mut heads = Vec::new();
        alternatives(head, &mut heads);
        for head in heads {
            match head.and_then(constructor) {
                Some((found, parts)) => {
                    self.constructors.entry(found).or_insert((parts.len(), Vec::new())).1.push(number)
                }
                None => self.wildcards.push(number),
            }
        }
    }

    /// The rows that can match one of `wanted`, in their order.
    fn select<'a>(&self, rows: &[Row<'a>], wanted: &[Constructor]) -> Vec<Row<'a>> {
        let named = wanted.iter().filter_map(|wanted| self.constructors.get(wanted)).flat_map(|entry| &entry.1);
        let mut numbers: Vec<usize> = named.chain(&self.wildcards).copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().map(|number| rows[number].clone()).collect()
    }
}

impl<'a> Checker<'a> {
    fn expression(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Match(subject, arms) => {
                self.arms(subject.site, arms.iter().map(|arm| (&arm.pattern, arm.guard.is_some())));
            }
            ExprKind::For(pattern, ..) => self.binding(pattern),
            ExprKind::Block(statements, _) => {
                for statement in statements {
                    if let Statement::Let(pattern, _) = statement {
                        self.binding(pattern);
                    }
                }
            }
            _ => {}
        }
        expr.for_each_child(|child| self.expression(child));
    }

    fn binding(&mut self, pattern: &'a Pattern) {
        if !matches_all(pattern) {
            self.arms(pattern.site, [(pattern, false)]);
        }
    }

    fn arms(&mut self, site: Site, arms: impl IntoIterator<Item = (&'a Pattern, bool)>) {
        self.fuel = FUEL;
        let mut rows: Vec<Row> = Vec::new();
        let mut index = RowIndex::default();
        for (pattern, has_guard) in arms {
            let mut heads = Vec::new();
            alternatives(Some(pattern), &mut heads);
            let wanted: Option<Vec<_>> = heads.into_iter().map(|head| Some(constructor(head?)?.0)).collect();
            let selected = wanted.map(|wanted| index.select(&rows, &wanted));
            if self.witness(selected.as_ref().unwrap_or(&rows), vec![Some(pattern)]).is_none() && self.fuel > 0 {
                let hint = "the arms above it match all that it does: move it up, or check for a misspelt case above";
                self.warn(Code::UnreachableArm, pattern.site, "this arm is never reached".to_owned(), hint);
            }
            if !has_guard {
                index.add(rows.len(), Some(pattern));
                rows.push(vec![Some(pattern)]);
            }
        }
        if let Some(missing) = self.witness(&rows, vec![None]).and_then(|mut values| values.pop()) {
            let hint = "add an arm for it; a value that matches nothing stops the program";
            let what = if missing == "_" { "every value".to_owned() } else { format!("`{missing}`") };
            self.warn(Code::IncompleteMatch, site, format!("this match does not cover {what}"), hint);
        }
    }

    fn warn(&mut self, code: Code, site: Site, message: String, hint: &str) {
        self.diagnostics.push(Diagnostic::new(code, Loc::new(self.def, site), message, hint));
    }

    /// Values, written as patterns, that `row` matches and `rows` do not.
    fn witness(&mut self, rows: &[Row<'a>], mut row: Row<'a>) -> Option<Vec<String>> {
        self.fuel = self.fuel.saturating_sub(rows.len() as u32 + 1);
        if self.fuel == 0 {
            return None;
        }
        let Some(head) = row.pop() else { return rows.is_empty().then(Vec::new) };
        let mut heads = Vec::new();
        alternatives(head, &mut heads);
        heads.into_iter().find_map(|head| match head.and_then(|pattern| Some((pattern.ty, constructor(pattern)?))) {
            Some((ty, (constructor, parts))) => {
                self.under(ty, constructor, parts.iter().map(Some).collect(), rows, &row)
            }
            None => self.under_wildcard(rows, &row),
        })
    }

    fn under_wildcard(&mut self, rows: &[Row<'a>], rest: &Row<'a>) -> Option<Vec<String>> {
        let mut heads = Vec::new();
        rows.iter().for_each(|row| alternatives(row.last().copied().flatten(), &mut heads));
        let ty = heads.iter().flatten().next().map_or_else(Ty::error, |pattern| pattern.ty);
        let all = self.constructors(ty, heads.into_iter().flatten().find_map(constructor).map(|first| first.0));
        let mut index = RowIndex::default();
        rows.iter().enumerate().for_each(|(number, row)| index.add(number, row.last().copied().flatten()));
        let arity_of = |wanted: &Constructor| index.constructors.get(wanted).map(|entry| entry.0);
        if !all.is_empty() && all.iter().all(|constructor| arity_of(constructor).is_some()) {
            return all.iter().find_map(|&wanted| {
                self.under(ty, wanted, vec![None; arity_of(&wanted)?], &index.select(rows, &[wanted]), rest)
            });
        }
        let mut values = self.witness(&specialise(rows, None, 0), rest.clone())?;
        let missing = all.iter().find(|constructor| arity_of(constructor).is_none());
        values.push(match missing {
            Some(&constructor) => self.render(ty, constructor, None),
            None => self.unused_number(ty, |number| arity_of(&Constructor::Integer(number)).is_some()),
        });
        Some(values)
    }

    /// An example of what a column misses: for an enum a case, if there is one left.
    fn unused_number(&self, ty: Ty, is_used: impl Fn(i64) -> bool) -> String {
        let TyKind::Named(def, _) = self.body.resolve(ty, &[]).kind() else { return "_".to_owned() };
        let TypeDefKind::Enum(_, cases) = &self.view.type_def(*def).kind else { return "_".to_owned() };
        match cases.iter().find(|case| !is_used(case.1)) {
            Some((case, _)) => format!("{}.{case}", def.name),
            None => format!("enum<{}> {}", def.name, (0..).find(|&number| !is_used(number)).unwrap_or(0)),
        }
    }

    fn under(
        &mut self,
        ty: Ty,
        constructor: Constructor,
        parts: Row<'a>,
        rows: &[Row<'a>],
        rest: &Row<'a>,
    ) -> Option<Vec<String>> {
        let arity = parts.len();
        let row = rest.iter().copied().chain(parts.into_iter().rev()).collect();
        let mut values = self.witness(&specialise(rows, Some(constructor), arity), row)?;
        let mut parts = values.split_off(values.len() - arity);
        parts.reverse();
        values.push(self.render(ty, constructor, Some(parts)));
        Some(values)
    }

    /// All the constructors of `ty`; none if there are too many to list.
    fn constructors(&self, ty: Ty, example: Option<Constructor>) -> Vec<Constructor> {
        match (example, self.body.resolve(ty, &[]).kind()) {
            (Some(only @ (Constructor::Parts | Constructor::View(_))), _) => vec![only],
            (Some(_), TyKind::Primitive(Primitive::Bool)) => vec![Constructor::Integer(0), Constructor::Integer(1)],
            (Some(_), TyKind::Named(def, _)) => match &self.view.type_def(*def).kind {
                TypeDefKind::Union(cases) => (0..cases.len() as u32).map(Constructor::Case).collect(),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    fn render(&self, ty: Ty, constructor: Constructor, parts: Option<Vec<String>>) -> String {
        let ty = self.body.resolve(ty, &[]);
        let type_def = if let TyKind::Named(def, _) = ty.kind() { Some(self.view.type_def(*def)) } else { None };
        match (constructor, type_def, parts) {
            (Constructor::Case(index), Some(union), parts) => {
                let case = &union.cases()[index as usize];
                match parts.filter(|parts| parts.iter().any(|part| part != "_")) {
                    Some(parts) if case.name.as_str() == "::" => format!("({} :: {})", parts[0], parts[1]),
                    None if case.name.as_str() == "::" => "_ :: _".to_owned(),
                    Some(parts) => format!("{}({})", case.name, parts.join(", ")),
                    None if case.fields.is_empty() => case.name.to_string(),
                    None => format!("{} _", case.name),
                }
            }
            (Constructor::Parts, Some(record), Some(parts)) => {
                let fields = record.fields().iter().zip(parts).filter(|(_, part)| part != "_");
                format!(
                    "{{ {} }}",
                    fields.map(|(field, part)| format!("{} = {part}", field.name)).collect::<Vec<_>>().join("; ")
                )
            }
            (Constructor::View(ViewKey::Global(def)), _, Some(parts)) => {
                let is_missing = |(number, _): &(u32, &str)| parts[0].starts_with(&format!("Choice{number}"));
                (1..)
                    .zip(crate::items::active_cases(def.name))
                    .find(is_missing)
                    .map_or("_", |(_, case)| case)
                    .to_owned()
            }
            (Constructor::Parts, None, Some(parts)) => format!("({})", parts.join(", ")),
            (Constructor::Integer(value), ..) if ty.primitive() == Some(Primitive::Bool) => (value != 0).to_string(),
            _ => "_".to_owned(),
        }
    }
}

/// Whether that is plain from its form.
fn matches_all(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Bind(_) | PatternKind::Wildcard => true,
        PatternKind::Parts(parts) => parts.iter().all(matches_all),
        PatternKind::Both(both) => both.iter().all(matches_all),
        _ => false,
    }
}

/// Adds the alternatives of `pattern` to `found`, with variables as wildcards.
fn alternatives<'a>(pattern: Option<&'a Pattern>, found: &mut Row<'a>) {
    match pattern.map(|pattern| &pattern.kind) {
        None | Some(PatternKind::Wildcard | PatternKind::Bind(_)) => found.push(None),
        Some(PatternKind::Any(all)) => all.iter().for_each(|alternative| alternatives(Some(alternative), found)),
        Some(PatternKind::Both(both)) => {
            let is_variable = matches!(both[0].kind, PatternKind::Wildcard | PatternKind::Bind(_));
            alternatives(Some(&both[usize::from(is_variable)]), found);
        }
        Some(_) => found.push(pattern),
    }
}

fn constructor(pattern: &Pattern) -> Option<(Constructor, &[Pattern])> {
    Some(match &pattern.kind {
        PatternKind::Parts(parts) => (Constructor::Parts, parts),
        PatternKind::Case(index, parts) => (Constructor::Case(*index), parts),
        PatternKind::Array(parts) => (Constructor::Length(parts.len()), parts),
        PatternKind::View(view) => (Constructor::View(view.key), std::slice::from_ref(&view.result)),
        PatternKind::Integer(value) => (Constructor::Integer(*value), &[]),
        PatternKind::Text(text) => (Constructor::Text(*text), &[]),
        PatternKind::Constant(def) => (Constructor::Constant(*def), &[]),
        PatternKind::Wildcard | PatternKind::Bind(_) | PatternKind::Any(_) | PatternKind::Both(_) => return None,
    })
}

/// The rows that can match `wanted`, with its parts in place of their first column. For `None`, the wildcard rows.
fn specialise<'a>(rows: &[Row<'a>], wanted: Option<Constructor>, arity: usize) -> Vec<Row<'a>> {
    let (mut kept, mut heads) = (Vec::new(), Vec::new());
    for (head, rest) in rows.iter().filter_map(|row| row.split_last()) {
        alternatives(*head, &mut heads);
        for head in heads.drain(..) {
            let parts: Row = match head.and_then(constructor) {
                None => vec![None; arity],
                Some((found, parts)) if Some(found) == wanted => parts.iter().rev().map(Some).collect(),
                Some(_) => continue,
            };
            kept.push([rest, &parts].concat());
        }
    }
    kept
}
